"""Timing and Markdown tables."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Comparison = tuple[str, Callable[[], object], str, Callable[[], object]]
"""A call and what it is set beside, each after its name."""


def timed(call: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The least wall time of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def best(call: Callable[[], object]) -> float:
    """The time of one run, or the least of a few if it is short."""
    first = timed(call)[0]
    return first if first > 0.2 else min(first, timed(call, 3)[0])


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1000 <= abs(cell) < 1e9 else f"{cell:.3g}"
    return str(cell)


def megabytes(field: str) -> float:
    """Of this process, on Linux: VmRSS now, or VmHWM at its peak."""
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) / 1000


def measured(call: Callable[[], object], repeats: int = 1) -> tuple[float, float]:
    """The seconds, and the megabytes by which the process grew at its peak."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = megabytes("VmRSS")
    return timed(call, repeats)[0], megabytes("VmHWM") - before


def apart(call: Callable[[], T]) -> T:
    """In a process of its own, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(call).result()


def ratio(ours: float, other: float) -> str:
    text = f"{float(f'{ours / other:.2g}'):g}" if ours > other / 100 else "<0.01"
    return f"**{text}**" if ours > other else text


def compare(comparisons: Iterable[Comparison]) -> None:
    header("Call", "Time, s", "Beside", "Our time / its")
    for name, call, title, other in comparisons:
        row(name, seconds := best(call), title, ratio(seconds, best(other)))
