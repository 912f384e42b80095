"""Text for people: tables, bars, colour and progress. Whatever came from an object is made inert here."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from berth_kube.text import inert

BAR_WIDTH = 10
BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"
_GAP = 2
#: Cells up to this long are names and numbers, which stay whole while longer ones can still wrap.
_SHORT = 24


class Text(NamedTuple):
    text: str
    style: str = ""


def say(*parts: Text | str, to: TextIO | None = None) -> None:
    """Prints one line."""
    progress("")
    stream = to or sys.stdout
    stream.write("".join(_painted(_as_text(part), stream) for part in parts).rstrip() + "\n")


def table(header: Sequence[str], rows: Iterable[Sequence[Text | str]]) -> None:
    """Columns that are empty throughout are left out. Into a pipe, each row stays on one line."""
    body = [[Text(inert(text), style) for text, style in map(_as_text, row)] for row in rows]
    used = [column for column in range(len(header)) if any(row[column].text for row in body)]
    cells = [[row[column] for column in used] for row in ([Text(each, BOLD) for each in header], *body)]
    widths = [max(len(cell.text) for cell in column) for column in zip(*cells, strict=True)]
    if used and sys.stdout.isatty():
        _draw(cells, widths)
        return
    for row in cells if used else ():
        padded = zip(row, widths, strict=True)
        say("".join(cell.text.ljust(width + _GAP) for cell, width in padded))


def bar(amount: int, most: int, then: int = 0) -> str:
    """Anything above nothing shows. `then` is a second amount, in a lighter shade."""
    full, light, empty = "█▒░" if (sys.stdout.encoding or "utf").lower().startswith("utf") else "#+."
    first, second = (-(-max(0, each) * BAR_WIDTH // max(1, most)) for each in (amount, then))
    return (full * min(first, BAR_WIDTH) + light * min(second, BAR_WIDTH) + empty * BAR_WIDTH)[:BAR_WIDTH]


def progress(text: str) -> None:
    """Shows what is taking time, on one line of a terminal, until the next thing is said."""
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K" + inert(text)[: shutil.get_terminal_size().columns - 1])
        sys.stderr.flush()


def clear_screen() -> None:
    sys.stdout.write("\x1b[H\x1b[2J" if sys.stdout.isatty() and os.environ.get("TERM") != "dumb" else "\n")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _draw(cells: list[list[Text]], widths: list[int]) -> None:
    # Loading rich would add a fifth to the time of a small run into a pipe.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text as Cell

    progress("")
    room = shutil.get_terminal_size().columns
    can_spare_the_short = sum(min(width, _SHORT) + _GAP for width in widths) <= room
    drawn = Table(box=None, show_header=False, pad_edge=False, padding=(0, _GAP, 0, 0))
    for width in widths:
        drawn.add_column(overflow="fold", no_wrap=can_spare_the_short and width <= _SHORT)
    for row in cells:
        drawn.add_row(*(Cell.from_ansi(_painted(cell, sys.stdout)) for cell in row))
    Console(file=sys.stdout, width=room, height=1).print(drawn)


def _painted(part: Text, stream: TextIO) -> str:
    coloured = part.style and stream.isatty() and not os.environ.get("NO_COLOR")
    if coloured and os.environ.get("TERM") != "dumb":
        return f"\x1b[{part.style}m{inert(part.text)}\x1b[0m"
    return inert(part.text)


def _as_text(part: Text | str) -> Text:
    return Text(part) if isinstance(part, str) else part
