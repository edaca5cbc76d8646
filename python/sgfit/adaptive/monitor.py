"""The time limit, the progress bar and the record of a fit."""

import math
import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 2.0
"""Seconds after which a fit counts as long."""


class Monitor:
    """A fit is a sequence of stages, each of which ends by a stated share of the whole."""

    def __init__(self, max_time: float | None = None, verbose: bool | None = False) -> None:
        self._start, self._limit = time.monotonic(), max_time or math.inf
        terminal = verbose is None and sys.stderr is not None and sys.stderr.isatty()
        self._shown_after = 0.0 if verbose else PATIENCE if terminal else math.inf
        self._stage, self._done, self._end = "", 0.0, 1.0
        self._bar: Progress | None = None
        self._part, self._parts = 0, 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def part(self, number: int, count: int) -> None:
        """The stages that follow are those of one among some equal parts."""
        self._part, self._parts = number, count

    def stage(self, name: str, end: float) -> None:
        end = (self._part + end) / self._parts
        self._stage, self._done, self._end = name, self._end if self._stage else 0.0, end
        self.show("")

    def expired(self) -> bool:
        """Whether the present stage has used up its share of the time limit."""
        return time.monotonic() - self._start > self._end * self._limit

    def show(self, detail: str) -> None:
        if time.monotonic() - self._start < self._shown_after:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TimeElapsedColumn

            console = Console(stderr=True)
            columns = (BarColumn(24), TimeElapsedColumn(), "{task.description}")
            self._bar = Progress(
                *columns, console=console, transient=console.is_terminal, redirect_stdout=False
            )
            self._bar.add_task("", total=1.0)
            self._bar.start()
        # A stage's length is not known beforehand, so the bar closes in on its end.
        self._done += 0.03 * (self._end - self._done)
        self._bar.update(
            self._bar.task_ids[0], completed=self._done, description=f"{self._stage}  {detail}"
        )
