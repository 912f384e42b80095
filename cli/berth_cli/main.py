"""`berth`: its command line."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from berth_cli.terminal import RED, Text, say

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
    add("--plugins", default="*", metavar="LIST", help="As given to the scheduler.")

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


def main(arguments: Sequence[str] | None = None) -> int:
    options = define_commands().parse_args(arguments)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from berth_cli.inputs.manifest import BadInput  # late, so that --help and mistakes answer at once

    try:
        return _demo(options) if options.command == "demo" else _ask(options)
    except BadInput as error:
        say(Text("error: ", RED), str(error), to=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # such as into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def run() -> int:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(100_000, 50, 100)  # a large dump makes millions of objects, and no garbage
    return main()


def _ask(options: argparse.Namespace) -> int:
    from berth_cli import commands, report

    run_command, show = commands.COMMANDS[options.command]
    answer = run_command(options)
    report.write(answer, options.output) if options.output else show(answer)
    return FITS if answer.fits or options.command == "explain" else DOES_NOT_FIT


def _demo(options: argparse.Namespace) -> int:
    from berth_cli.inputs.manifest import BadInput

    try:
        from berth_cli.demo.show import run_demo
    except ModuleNotFoundError as error:
        raise BadInput(f"the demo needs {error.name}: install this package with its [demo] extra") from None
    return run_demo(options.folder, keep=options.keep)


def _member_context(text: str) -> tuple[str, str]:
    cluster, _, context = text.partition("=")
    return cluster, context or cluster


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"must be a whole number below 2^31, not {text!r}")
    return int(text)
