"""What one `-f` stands for: standard input, a file, a folder of files, or a kustomization's output."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from berth_cli.inputs.manifest import BadInput
from berth_cli.terminal import progress
from berth_scheduler.placement.wording import listing

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
RENDERERS = (("kubectl", "kustomize"), ("kustomize", "build"))


class Content(NamedTuple):
    origin: str
    data: bytes
    #: It was only found in a folder, and so may be something other than Kubernetes objects.
    is_found: bool = False


def contents(name: str) -> Iterator[Content]:
    path = Path(name)
    try:
        if name == "-":
            yield Content("standard input", sys.stdin.buffer.read())
        elif path.is_dir():
            yield from _in_folder(path)
        else:
            yield _rendered(path) if path.name in KUSTOMIZATIONS else _read(path)
    except OSError as error:
        raise BadInput(f"{error.filename or name}: {error.strerror}") from None


def _in_folder(folder: Path) -> Iterator[Content]:
    paths = list(_files_in(folder))
    if not paths:
        raise BadInput(f"{folder}: holds no {', '.join(SUFFIXES)} files")
    if len(roots := [str(each.parent) for each in paths if each.name in KUSTOMIZATIONS]) > 1:
        # A base and its overlays describe the same objects, and only the user knows which is applied.
        raise BadInput(f"{folder}: holds several kustomizations; give those to apply, of {listing(roots)}")
    for path in paths:
        yield _rendered(path) if path.name in KUSTOMIZATIONS else _read(path)._replace(is_found=True)


def _files_in(folder: Path) -> Iterator[Path]:
    """A kustomization stands for its whole folder."""
    entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    if kustomization := next((each for each in entries if each.name in KUSTOMIZATIONS), None):
        yield kustomization
        return
    if folder / "Chart.yaml" in entries:
        raise BadInput(f"{folder}: is a Helm chart; run helm template, and give its output with -f -")
    for each in entries:
        if each.is_dir() and not each.is_symlink():
            yield from _files_in(each)
        elif each.suffix.lower() in SUFFIXES and each.is_file():
            yield each


def _read(path: Path) -> Content:
    progress(f"Reading {path}")
    return Content(str(path), path.read_bytes())


def _rendered(kustomization: Path) -> Content:
    command = next((each for each in RENDERERS if shutil.which(each[0])), None)
    if command is None:
        raise BadInput(f"{kustomization}: rendering it needs kubectl or kustomize, and neither is on PATH")
    progress(f"Rendering {kustomization}")
    folder = kustomization.parent.absolute()  # so that it cannot be taken for a flag or a URL
    done = subprocess.run([*command, folder], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").split())
        raise BadInput(f"{kustomization}: {' '.join(command)} failed: {complaint}")
    return Content(str(kustomization), done.stdout)
