"""Spreads files over as many cores as the work is worth."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any, TypeVar

_Result = TypeVar("_Result")
# Each worker reads its own outline of vLLM, which costs time and memory.
_MAX_WORKERS = 2
_BYTES_WORTH_A_WORKER = 400_000
_BATCH_BYTES = 120_000


def count_for(sizes: Mapping[str, int]) -> int:
    if "fork" not in multiprocessing.get_all_start_methods():
        return 1
    return min(_cores(), _MAX_WORKERS, sum(sizes.values()) // _BYTES_WORTH_A_WORKER)


def while_running(here: Callable[[], object], work: Callable[[], _Result]) -> _Result:
    """The result of `work`, from another process, while this one runs `here`."""
    with _pool(1, work) as pool:
        future = pool.submit(_run_inherited)
        here()
        result: _Result = future.result()
    return result


def in_batches(
    work: Callable[[Sequence[str]], _Result], sizes: Mapping[str, int]
) -> Iterator[_Result]:
    batches, count = _batches(sizes), count_for(sizes)
    if count < 2:
        yield from map(work, batches)
        return
    taken = multiprocessing.get_context("fork").Array("b", len(batches))
    with _pool(count, _Worker(work, batches, taken).next_result) as pool:
        for future in as_completed([pool.submit(_run_inherited) for _ in batches]):
            yield future.result()


class _Worker:
    """Neighbours use the same parts of vLLM, so a worker starts far from others and stays put."""

    def __init__(
        self, work: Callable[[Sequence[str]], Any], batches: list[list[str]], taken: Any
    ) -> None:
        self._work = work
        self._batches = batches
        self._taken = taken
        self._last: int | None = None

    def next_result(self) -> Any:
        with self._taken.get_lock():
            free = [index for index, is_taken in enumerate(self._taken[:]) if not is_taken]
            last = self._last
            if last is None:
                last = free[-1] if self._taken[0] else 0
            self._last = min(free, key=lambda index: abs(index - last))
            self._taken[self._last] = True
        return self._work(self._batches[self._last])


_inherited: list[Callable[[], Any]] = []


def _pool(count: int, work: Callable[[], object]) -> ProcessPoolExecutor:
    """`work` reaches the workers through the fork, and is never pickled."""
    context = multiprocessing.get_context("fork")
    return ProcessPoolExecutor(count, context, _inherited.append, (work,))


def _run_inherited() -> Any:
    return _inherited[0]()


def _batches(sizes: Mapping[str, int]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for path, size in sizes.items():
        if room <= 0:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(path)
        room -= size
    return batches


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
