"""The commands and flags of `berth`, and its exit statuses."""

import argparse
import sys
from importlib.metadata import version
from typing import NoReturn

from berth_cli.terminal import say
from berth_contract.gates import GATES, IGNORED_GATES
from berth_kube.flags import boolean, gates_argument

FITS, DOES_NOT_FIT, BAD_INPUT = 0, 1, 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message}", to=sys.stderr)
        self.exit(BAD_INPUT, f"See '{self.prog} --help'.\n")


def define_commands() -> argparse.ArgumentParser:
    reading = _Parser(add_help=False)
    add = reading.add_argument
    add(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="PATH",
        help="A file, a folder, or - for standard input.",
    )
    add("-R", "--recursive", action="store_true", help=argparse.SUPPRESS)  # folders always are
    add("-n", "--namespace", default="", help="For objects that name none. Default: the context's.")
    add("-o", "--output", choices=("json", "yaml"), help="Print this in place of a table.")
    add("--kubeconfig", default="", metavar="PATH", help="Default: $KUBECONFIG, then ~/.kube/config.")
    add("--context", default="", help="The kubeconfig context to use.")

    deciding = _Parser(add_help=False, parents=[reading])
    add = deciding.add_argument
    add(
        "--without-cluster",
        action="append",
        default=[],
        metavar="NAME",
        help="Suppose that this cluster is lost.",
    )
    add(
        "--member-context",
        action="append",
        default=[],
        type=_member_context,
        metavar="CLUSTER[=CONTEXT]",
        help="Read this member through a kubeconfig context, not through Karmada's cluster proxy.",
    )
    add("--summaries-only", action="store_true", help="Read no member, like a scheduler without estimators.")
    add("--scheduler-name", default="", metavar="NAME", help="Leave out other schedulers' workloads.")
    as_given = "As given to the scheduler."
    add("--plugins", default="*", metavar="LIST", help=as_given)
    add("--feature-gates", **gates_argument(GATES, IGNORED_GATES), help=as_given)
    add(
        "--enable-empty-workload-propagation",
        nargs="?",
        const=True,
        default=False,
        type=boolean,
        help=as_given,
    )

    parser = _Parser("berth", description="Asks the scheduler's own code, and writes to no server.")
    parser.add_argument("--version", action="version", version=f"berth {version('berth-scheduler')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, meaning: str, *parents: _Parser) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=meaning, description=meaning, parents=parents, allow_abbrev=False
        )

    explain = command("explain", "Show how each cluster fares for one workload.", deciding)
    explain.add_argument(
        "name", nargs="+", metavar="KIND/NAME", help="A workload, or the name of its binding."
    )
    explain.add_argument("--replicas", type=_count, metavar="N", help="Suppose that it had this many.")
    command("plan", "Show where workloads would go. Exits 1 if one does not fit.", deciding)
    command("capacity", "Count the replicas that fit in one cluster. Exits 1 if too few do.", reading)
    demo = command("demo", "Run the examples on real servers on this machine.")
    demo.add_argument("folder", help="Clusters, their nodes and pods, workloads and policies.")
    demo.add_argument("--keep", action="store_true", help="Stay up until interrupted.")
    return parser


def _member_context(text: str) -> tuple[str, str]:
    cluster, _, context = text.partition("=")
    return cluster, context or cluster


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"must be a whole number below 2^31, not {text!r}")
    return int(text)
