"""Finds the server binaries, installing them from conda-forge on first use."""

import asyncio
import fcntl
import os
import sys
from pathlib import Path

PACKAGES = {
    "etcd": "etcd>=3.4",
    "kube-apiserver": "kubernetes-server=1.34",
    "kube-controller-manager": "kubernetes-server=1.34",
    "kube-scheduler": "kubernetes-server=1.34",
    "kubectl": "kubernetes-client=1.34",
    "helm": "kubernetes-helm",
}


def binary(name: str) -> Path:
    if (given := os.environ.get("KUBEBUILDER_ASSETS")) and (Path(given) / name).exists():
        return Path(given) / name
    package = PACKAGES[name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth"
    prefix = cache / package.replace(">=", "-").replace("=", "-")
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            print(f"Installing {package} from conda-forge into {prefix}", file=sys.stderr, flush=True)
            asyncio.run(_install(package, prefix))
            (prefix / ".complete").touch()
    return prefix / "bin" / name


async def _install(package: str, prefix: Path) -> None:
    import rattler  # slow to load, and seldom needed

    records = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr, flush=True)
    await rattler.install(records, prefix, show_progress=True)
