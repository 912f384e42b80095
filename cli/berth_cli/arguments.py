"""The commands and flags of `berth`, and its exit statuses."""

import argparse
import sys
from importlib.metadata import version
from typing import NoReturn

from berth_cli.terminal import say
from berth_contract.gates import GATES, IGNORED_GATES
from berth_kube.flags import boolean, gates_argument

FITS, DOES_NOT_FIT, BAD_INPUT, NOT_JUDGED = 0, 1, 2, 3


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
    add(
        "-n",
        "--namespace",
        default="",
        help="For objects that name none. With status or --all, the only one to show.",
    )
    add("-o", "--output", choices=("json", "yaml"), help="Print this in place of a table.")
    add("--kubeconfig", default="", metavar="PATH", help="Default: $KUBECONFIG, then ~/.kube/config.")
    add("--context", default="", help="The kubeconfig context to use.")

    of_members = _Parser(add_help=False, parents=[reading])
    add = of_members.add_argument
    add(
        "--member-context",
        action="append",
        default=[],
        type=_member_context,
        metavar="CLUSTER[=CONTEXT]",
        help="Read this member through a kubeconfig context, not through Karmada's cluster proxy.",
    )
    add("--summaries-only", action="store_true", help="Read no member, like a scheduler without estimators.")

    checking = _Parser(add_help=False)
    checking.add_argument("--allow-not-judged", action="store_true", help="Exit 0 where it would exit 3.")

    deciding = _Parser(add_help=False, parents=[of_members])
    add = deciding.add_argument
    add(
        "--without-cluster",
        action="append",
        default=[],
        metavar="NAME",
        help="Suppose that this cluster is lost.",
    )
    add("--scheduler-name", default="", metavar="NAME", help="Leave out other schedulers' workloads.")
    as_given = "As given to the scheduler."
    add("--plugins", default="*", metavar="LIST", help=as_given)
    add("--policy-defaults", default="", metavar="LIST", help=as_given)
    add("--feature-gates", **gates_argument(GATES, IGNORED_GATES), help=as_given)
    for switch in ("--enable-empty-workload-propagation", "--enable-preemption"):
        add(switch, nargs="?", const=True, default=False, type=boolean, help=as_given)

    parser = _Parser("berth", description="Asks the scheduler's own code, and writes to no server.")
    parser.add_argument("--version", action="version", version=f"berth {version('berth-scheduler')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, meaning: str, *parents: _Parser) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=meaning, description=meaning, parents=parents, allow_abbrev=False
        )

    status = command(
        "status", "Show how the fleet is. Exits 1 if a workload waits or is Pending.", of_members, checking
    )
    status.add_argument("-w", "--watch", action="store_true", help="Look again every few seconds.")
    status.set_defaults(without_cluster=[])
    explain = command("explain", "Show how each cluster fares for one workload.", deciding)
    explain.add_argument(
        "name", nargs="+", metavar="KIND/NAME", help="A workload, or the name of its binding."
    )
    explain.add_argument("--replicas", type=_count, metavar="N", help="Suppose that it had this many.")
    exits = "Exits 1 if one does not fit, and 3 if something is not judged."
    plan = command("plan", f"Show where workloads would go. {exits}", deciding, checking)
    plan.add_argument("--all", action="store_true", help="Audit every binding, as before a migration.")
    capacity = command("capacity", f"Count the replicas that fit in one cluster. {exits}", reading, checking)
    capacity.add_argument(
        "--admission-plugins",
        default=(),
        type=lambda text: tuple(text.replace(",", " ").split()),
        metavar="LIST",
        help="Those that the cluster runs beyond the defaults, such as ExtendedResourceToleration.",
    )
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
