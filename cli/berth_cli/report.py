"""What the commands' answers share. Each is a struct, so `-o json` and the table cannot disagree."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import yaml

from berth_cli.terminal import counted, progress, say
from berth_estimator.counting.reasons import Loss


class Report(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class NodesLost(Report):
    nodes: int
    cause: str


def nodes_lost(losses: Iterable[Loss]) -> list[NodesLost]:
    return [NodesLost(each.nodes, each.cause) for each in losses]


def say_losses(losses: Mapping[str, Sequence[NodesLost]]) -> None:
    if any(losses.values()):
        say()
        say("Nodes that cannot take a replica:")
    for name, lost in losses.items():
        if lost:
            say(f"  {name}: " + ", ".join(f"{counted(each.nodes, 'node')} ({each.cause})" for each in lost))


def write(report: Report, output: str) -> None:
    """Both formats escape control characters by themselves."""
    progress("")
    plain = msgspec.to_builtins(report)
    if output == "json":
        sys.stdout.write(json.dumps(plain, indent=2) + "\n")
    else:
        yaml.dump(plain, sys.stdout, yaml.CSafeDumper, sort_keys=False)
