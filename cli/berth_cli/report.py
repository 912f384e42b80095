"""What the commands' answers share. Each is a struct, so `-o json` and the table cannot disagree."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

import msgspec

from berth_cli.terminal import YELLOW, Text, counted, progress, say
from berth_estimator.counting.reasons import Loss
from berth_scheduler.placement.wording import listing


class Report(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class Verdict(StrEnum):
    FITS = "Fits"
    NOT_JUDGED = "NotJudged"
    DOES_NOT_FIT = "DoesNotFit"


class NotJudged(Report):
    subject: str
    reason: str


class NodesLost(Report):
    nodes: int
    cause: str


def verdict_of(*, fails: object, doubts: object) -> Verdict:
    return Verdict.DOES_NOT_FIT if fails else Verdict.NOT_JUDGED if doubts else Verdict.FITS


def doubts_about(subject: str, doubts: Mapping[str, Sequence[str]]) -> list[NotJudged]:
    """`doubts` has the clusters where each arises."""
    return [NotJudged(subject, f"{doubt} ({listing(clusters)})") for doubt, clusters in doubts.items()]


def nodes_lost(losses: Iterable[Loss]) -> list[NodesLost]:
    return [NodesLost(each.nodes, each.cause) for each in losses]


def say_losses(losses: Mapping[str, Sequence[NodesLost]]) -> None:
    if any(losses.values()):
        say()
        say("Nodes that cannot take a replica:")
    for name, lost in losses.items():
        if lost:
            say(f"  {name}: " + ", ".join(f"{counted(each.nodes, 'node')} ({each.cause})" for each in lost))


def say_caveats(not_judged: Sequence[NotJudged], notes: Iterable[str]) -> None:
    say()
    if not_judged:
        say(Text("Not judged:", YELLOW))
        for each in not_judged:
            say(f"  {each.subject}: {each.reason}")
        say()
    for note in notes:
        say(Text(note, YELLOW))


def write(report: Report, output: str) -> None:
    """Both formats escape control characters by themselves."""
    progress("")
    plain = msgspec.to_builtins(report)
    if output == "json":
        sys.stdout.write(json.dumps(plain, indent=2) + "\n")
    else:
        import yaml  # slow to load, and seldom needed

        yaml.dump(plain, sys.stdout, yaml.CSafeDumper, sort_keys=False)
