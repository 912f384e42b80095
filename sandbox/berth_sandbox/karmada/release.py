"""Where a Karmada release keeps its programs and manifests."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from berth_sandbox.api import Json
from berth_sandbox.process import SandboxError


class MissingProgram(SandboxError):
    pass


def karmada_program(folder: Path, name: str) -> Path:
    """Named as released, or as under Karmada's cmd/."""
    for path in (folder / f"karmada-{name}", folder / name):
        if path.is_file():
            return path.absolute()
    raise MissingProgram(f"{folder} has neither {name} nor karmada-{name}")


class Release:
    def __init__(self, programs: Path, source: Path) -> None:
        self.programs, self.source = programs, source.absolute()
        self.chart = self.source / "charts/karmada"
        if not self.chart.is_dir():
            raise SandboxError(f"{source} is not Karmada's source tree: it has no charts/karmada")

    def program(self, name: str) -> Path:
        return karmada_program(self.programs, name)

    def crds(self) -> list[Json]:
        files = sorted(self.chart.glob("_crds/bases/*/*.yaml"))
        return [yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in files]

    def manifest(self, name: str, replacements: Mapping[str, str]) -> list[Json]:
        text = (self.source / f"artifacts/deploy/{name}.yaml").read_text()
        for old, new in replacements.items():
            text = text.replace(old, new)
        return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
