"""Progress bars, on a terminal only."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any


def download_progress(label: str) -> Callable[[int | None], Any]:
    """In the form that pypi-simple takes."""

    @contextlib.contextmanager
    def track(size: int | None) -> Iterator[Any]:
        with progress(f"Downloading {label}", size, in_bytes=True) as advance:
            yield SimpleNamespace(update=advance)

    return track


@contextlib.contextmanager
def progress(
    label: str, total: int | None, *, in_bytes: bool = False
) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich import progress as bars
    from rich.console import Console

    count = bars.DownloadColumn() if in_bytes else bars.MofNCompleteColumn()
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), count
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
