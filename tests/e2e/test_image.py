"""`make image-test`: builds deploy/Dockerfile with buildah, and runs both services from the image."""

import os
import shutil
import signal
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from berth_sandbox.process import free_port, is_listening
from tests.support.chart import DEPLOY
from tests.support.objects import binding, cluster, node
from tests.support.pki import Pki

BASE = os.environ.get("BERTH_IMAGE_BASE")
pytestmark = pytest.mark.skipif(not BASE, reason="make image-test runs it")
STOCK = "--feature-gates=AllAlpha=true,AllBeta=true", "--logging-format=json", "--v=4"


class Buildah:
    """Needs no container engine, and keeps its images in one folder."""

    def __init__(self, folder):
        if not (path := shutil.which("buildah")):
            pytest.fail("buildah is not installed")
        self.folder = folder
        self.command = [path, "--storage-driver=vfs", f"--root={folder}/root", f"--runroot={folder}/run"]

    def __call__(self, *arguments):
        done = subprocess.run([*self.command, *arguments], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def stand_in_base(self):
        """Debian's Python and pip, trusting the certificates that this machine trusts."""
        archive, trusted = self.folder / "base.tar", "/etc/ssl/trusted.pem"
        packages = "--variant=apt", "--include=python3-pip"
        subprocess.run(["mmdebstrap", "--quiet", *packages, "bookworm", archive], check=True)
        container = self("from", "scratch")
        self("add", container, archive, "/")
        self("copy", container, Path(ssl.get_default_verify_paths().cafile).resolve(), trusted)
        settings = f"SSL_CERT_FILE={trusted}", f"PIP_CERT={trusted}", "PIP_BREAK_SYSTEM_PACKAGES=1"
        self(
            "config",
            *(f"--env={each}" for each in (*settings, "PATH=/usr/local/bin:/usr/bin:/bin")),
            container,
        )
        self("commit", "--rm", container, "localhost/stand-in")
        return "localhost/stand-in"


@pytest.fixture(scope="module")
def buildah():
    with tempfile.TemporaryDirectory(prefix="berth-image-") as folder:
        buildah = Buildah(Path(folder))
        try:
            base = buildah.stand_in_base() if BASE == "stand-in" else BASE
            options = "--isolation=chroot", f"--build-arg=BASE={base}", f"--file={DEPLOY / 'Dockerfile'}"
            buildah("build", *options, "--tag=berth", DEPLOY.parent)
            yield buildah
        finally:
            buildah("rm", "--all")
            buildah("rmi", "--all", "--force")


def test_both_services_run_from_the_image_as_its_user_with_karmadas_command_lines(
    buildah, stage, tmp_path, request
):
    pki, port = Pki(tmp_path), free_port()
    shutil.copy(stage.plane.kubeconfig, tmp_path / "karmada.config")
    shutil.copy(stage.member().kubeconfig, tmp_path / "m1-kubeconfig")
    tmp_path.chmod(0o755)
    run = "run", "--isolation=chroot", f"--volume={tmp_path}:/etc/karmada:ro", buildah("from", "berth"), "--"
    assert buildah(*run, "id", "-u") == "65532"

    def start(*command):
        probes = (f"--{flag}-bind-address=127.0.0.1:{free_port()}" for flag in ("metrics", "health-probe"))
        command = [each.replace(str(tmp_path), "/etc/karmada") for each in (*command, *probes, *STOCK)]
        process = stage.sandbox.run("berth-image", *buildah.command, *run, *command)
        request.addfinalizer(lambda: process.stop(signal.SIGTERM))  # buildah then ends the container
        return process

    stage.member().create(node("n0", 3))
    stage.plane.create(cluster("m1", port=port))
    estimator = start(
        "/bin/karmada-scheduler-estimator",
        *("--kubeconfig=/etc/karmada/m1-kubeconfig", "--cluster-name=m1", *pki.estimator_flags()),
        *("--server-bind-address=127.0.0.1", f"--server-port={port}"),
    )
    estimator.wait_until(lambda: is_listening(port))
    scheduler = start(
        "/bin/karmada-scheduler",
        *(
            "--kubeconfig=/etc/karmada/karmada.config",
            "--enable-scheduler-estimator=true",
            *pki.scheduler_flags(),
        ),
    )
    scheduler.wait_until(lambda: "estimator is up" in scheduler.output())
    assert "room for 3" in stage.refuse(binding("big", 4))
    assert stage.place(binding("web", 2)) == {"m1": 2}
