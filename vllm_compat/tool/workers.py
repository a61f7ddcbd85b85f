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
_BATCH_BYTES = 200_000


def in_batches(
    work: Callable[[Sequence[str]], _Result], sizes: Mapping[str, int], share: Callable[[], None]
) -> Iterator[_Result]:
    """`share` reads, before the fork, what the workers would each read for themselves."""
    batches = _batches(sizes)
    count = min(_cores(), _MAX_WORKERS, sum(sizes.values()) // _BYTES_WORTH_A_WORKER)
    if count < 2 or "fork" not in multiprocessing.get_all_start_methods():
        yield from map(work, batches)
        return
    share()
    context = multiprocessing.get_context("fork")
    worker = _Worker(work, batches, context.Array("b", len(batches)))
    with ProcessPoolExecutor(count, context, _workers.append, (worker,)) as pool:
        for future in as_completed([pool.submit(_work_on_one) for _ in batches]):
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


_workers: list[_Worker] = []


def _work_on_one() -> Any:
    return _workers[0].next_result()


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
