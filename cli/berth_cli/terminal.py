"""Text for people: tables, bars, colour and progress. Whatever came from an object is made inert here."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from berth_kube.text import inert

BAR_WIDTH = 10
BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"


class Text(NamedTuple):
    text: str
    style: str = ""


def say(*parts: Text | str, to: TextIO | None = None) -> None:
    """Prints one line."""
    progress("")
    stream, line = to or sys.stdout, ""
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for text, style in map(_as_text, parts):
        line += f"\x1b[{style}m{inert(text)}\x1b[0m" if style and coloured else inert(text)
    stream.write(line.rstrip() + "\n")


def table(header: Sequence[str], rows: Iterable[Sequence[Text | str]]) -> None:
    """Columns that are empty throughout are left out."""
    body = [[Text(inert(text), style) for text, style in map(_as_text, row)] for row in rows]
    widths = [max((len(row[column].text) for row in body), default=0) for column in range(len(header))]
    for row in ([Text(title, BOLD) for title in header], *body):
        line: list[Text | str] = []
        for cell, title, width in zip(row, header, widths, strict=True):
            if width:
                line += cell, " " * (max(width, len(title)) - len(cell.text) + 2)
        say(*line)


def bar(amount: int, most: int) -> str:
    """Anything above nothing shows."""
    filled = min(BAR_WIDTH, -(-amount * BAR_WIDTH // max(1, most)))
    return "█" * filled + "░" * (BAR_WIDTH - filled)


def progress(text: str) -> None:
    """Shows what is taking time, on one line of a terminal, until the next thing is said."""
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K" + inert(text)[: shutil.get_terminal_size().columns - 1])
        sys.stderr.flush()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _as_text(part: Text | str) -> Text:
    return Text(part) if isinstance(part, str) else part
