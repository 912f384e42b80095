"""`berth status --watch`."""

import argparse
import gc
import sys
import time
from typing import NoReturn

from msgspec.structs import replace

from berth_cli import commands, report, status
from berth_cli.inputs.manifest import BadInput
from berth_cli.terminal import RED, Text, clear_screen, say

PAUSE_SECONDS = 5.0


def watch(options: argparse.Namespace) -> NoReturn:
    """A screen is redrawn each time. Anything else is written to only when more than ages has changed."""
    if "-" in options.filename:
        raise BadInput("--watch cannot read standard input again")
    shown = None
    while True:
        try:
            found = commands.run_status(options)
        except BadInput as error:
            if shown is None:
                raise
            say(Text("error: ", RED), f"{error}; trying again", to=sys.stderr)
        else:
            ageless = replace(found, workloads=[replace(each, age_seconds=None) for each in found.workloads])
            if ageless != shown or (sys.stdout.isatty() and not options.output):
                _show(found, options.output)
            shown = ageless
        gc.collect()  # each look leaves its engine and members behind
        time.sleep(PAUSE_SECONDS)


def _show(found: status.Status, output: str | None) -> None:
    if output:
        sys.stdout.write("---\n" * (output == "yaml"))
        report.write(found, output)
    else:
        clear_screen()
        status.show(found)
    sys.stdout.flush()
