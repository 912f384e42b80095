"""Whatever an object holds, a log entry is one line of plain text."""

import json
import subprocess
import sys

import pytest

PROGRAM = r"""
import logging, sys, structlog
from berth_kube import logs

logs.configure(sys.argv[1], 0)
text = "red\x1b[31m\r\nforged\u202e"
structlog.get_logger().info(text, text=text, error=ValueError(text), count=3)
logging.getLogger("library").warning(text)
try:
    raise ValueError(text)
except ValueError:
    structlog.get_logger().exception("failed")
"""


def logged(log_format):
    run = subprocess.run([sys.executable, "-c", PROGRAM, log_format], capture_output=True, check=True)
    return run.stderr.decode().removesuffix("\n").split("\n")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_control_characters_reach_no_log(log_format):
    assert [line.isprintable() for line in logged(log_format)] == [True] * 3


def test_values_are_spelt_out_while_numbers_and_a_tracebacks_lines_stay():
    ours, librarys, failure = map(json.loads, logged("json"))
    assert ours["msg"] == ours["text"] == ours["error"] == librarys["msg"] == r"red\x1b[31m\r\nforged\u202e"
    assert ours["count"] == 3
    assert failure["exception"].startswith("Traceback (most recent call last):\n  File")
    assert r"ValueError: red\x1b[31m\r" in failure["exception"]
