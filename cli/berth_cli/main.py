"""`berth`: runs one command, and turns its end into an exit status."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence

from berth_cli.arguments import BAD_INPUT, DOES_NOT_FIT, FITS, NOT_JUDGED, define_commands
from berth_cli.terminal import RED, Text, say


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
    status = main()
    gc.freeze()  # or leaving would go through them all once more
    return status


def _ask(options: argparse.Namespace) -> int:
    from berth_cli import commands, report

    run_command, show = commands.COMMANDS[options.command]
    if options.command == "status" and options.watch:
        from berth_cli.watching import watch

        watch(options)
    answer = run_command(options)
    report.write(answer, options.output) if options.output else show(answer)
    if options.command == "explain" or answer.verdict is report.Verdict.FITS:
        return FITS
    if answer.verdict is report.Verdict.NOT_JUDGED:
        return FITS if options.allow_not_judged else NOT_JUDGED
    return DOES_NOT_FIT


def _demo(options: argparse.Namespace) -> int:
    from berth_cli.inputs.manifest import BadInput

    try:
        from berth_cli.demo.show import run_demo
    except ModuleNotFoundError as error:
        raise BadInput(f"the demo needs {error.name}: install this package with its [demo] extra") from None
    return run_demo(options.folder, keep=options.keep)
