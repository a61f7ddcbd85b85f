"""One line on a terminal that says what a slow command is doing.

A timer's signal redraws it. Progress libraries use a thread, which is unsafe where workers fork.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .escapes import printable

_QUIET_SECONDS = 0.7
_REDRAW_SECONDS = 0.2


@dataclass(eq=False)
class _Task:
    label: str
    total: int | None
    done: int = 0

    def advance(self, amount: int) -> None:
        self.done += amount

    def __str__(self) -> str:
        share = f" {100 * self.done // self.total}%" if self.total else ""
        return self.label + share


_tasks: list[_Task] = []


def download_progress(label: str) -> Callable[[int | None], Any]:
    """In the form that pypi-simple takes."""

    @contextlib.contextmanager
    def track(size: int | None) -> Iterator[Any]:
        with progress(f"Downloading {label}", size) as advance:
            yield SimpleNamespace(update=advance)

    return track


@contextlib.contextmanager
def progress(label: str | None, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """The innermost task is shown. If it has no label, that of the task around it is used."""
    task = _Task(label or (_tasks[-1].label if _tasks else ""), total)
    _tasks.append(task)
    try:
        yield task.advance
    finally:
        _tasks.remove(task)


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    if not (sys.stderr.isatty() and hasattr(signal, "setitimer")):
        yield
        return
    terminal, started, width = sys.stderr.fileno(), time.monotonic(), 0

    def draw(line: str) -> None:
        nonlocal width
        # Spaces cover the last line, since not every terminal knows the code that erases one.
        covering, width = line.ljust(width), len(line)
        os.write(terminal, f"\r{covering}\r".encode(sys.stderr.encoding, "replace"))

    def redraw(*_: object) -> None:
        if _tasks:
            line = printable(f"{time.monotonic() - started:.0f} s  {_tasks[-1]}")
            draw(line[: (os.get_terminal_size(terminal).columns or 80) - 1])

    handler = signal.signal(signal.SIGALRM, redraw)
    signal.setitimer(signal.ITIMER_REAL, _QUIET_SECONDS, _REDRAW_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if width:
            draw("")
