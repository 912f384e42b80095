"""Measuring, and printing what was measured."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from bench.rig import BERTH, KARMADA
from berth_sandbox.process import wait_for
from berth_sandbox.servers import Program, Server

T = TypeVar("T")


def row(work: str, figures: Mapping[str, float] | float, unit: str, *, more_is_better: bool = False) -> None:
    figures = figures if isinstance(figures, Mapping) else {BERTH: figures}
    cells = [
        f"{_rounded(figures[side])} {unit}".strip() if side in figures else "" for side in (BERTH, KARMADA)
    ]
    ratio = ""
    if KARMADA in figures:
        ratio = f"{(figures[BERTH] / figures[KARMADA]) ** (1 if more_is_better else -1):.1f}x"
    print(f"| {work} | {' | '.join(cells)} | {ratio} |", flush=True)


def timed(call: Callable[[T], object], inputs: Iterable[T]) -> tuple[list[float], list[object]]:
    """The milliseconds that each call took, and what it returned."""
    times, results = [], []
    for each in inputs:
        began = time.perf_counter()
        results.append(call(each))
        times.append((time.perf_counter() - began) * 1000)
    return times, results


def percentile(values: list[float], rank: int) -> float:
    return sorted(values)[len(values) * rank // 100]


def cpu_seconds(program: Program | Server) -> float:
    fields = Path(f"/proc/{program.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def until_idle(program: Program | Server) -> float:
    """Returns the CPU time that it has used by then."""

    def is_idle() -> bool:
        before = cpu_seconds(program)
        time.sleep(1)
        return cpu_seconds(program) - before < 0.04

    wait_for(is_idle, "it to be idle", 300)
    return cpu_seconds(program)


def peak_megabytes(program: Program) -> float:
    status = Path(f"/proc/{program.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def longest_stall(program: Program) -> float:
    """The most milliseconds of CPU time for which one of Berth's services has held its event loop so far."""
    metrics = program.fetch("/metrics") or ""
    return float(metrics.partition("\nberth_event_loop_longest_stall_seconds ")[2].split()[0]) * 1000


def _rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
