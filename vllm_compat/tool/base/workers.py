"""Spreads files over as many cores as the work is worth."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from typing import Any, TypeVar

from ..._errors import CompatError
from .progress import progress

_Result = TypeVar("_Result")
# Each worker reads its own outline of vLLM, which costs time and memory.
_MAX_WORKERS = 2
_BYTES_WORTH_A_WORKER = 400_000
_BATCH_BYTES = 40_000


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
    with progress(None, len(batches)) as advance:
        for result in map(work, batches) if count < 2 else _in_workers(work, batches, count):
            advance(1)
            yield result


def _in_workers(
    work: Callable[[Sequence[str]], _Result], batches: list[list[str]], count: int
) -> Iterator[_Result]:
    taken = multiprocessing.get_context("fork").Array("b", len(batches))
    with _pool(count, _Worker(work, batches, taken).next_result) as pool:
        for future in as_completed([pool.submit(_run_inherited) for _ in batches]):
            yield future.result()


class _Worker:
    """Nearby files use the same parts of vLLM, so a worker takes the batch nearest its last."""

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


@contextlib.contextmanager
def _pool(count: int, work: Callable[[], object]) -> Iterator[ProcessPoolExecutor]:
    """`work` reaches the workers through the fork, and is never pickled."""
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(count, context, _start_worker, (work,)) as pool:
        try:
            yield pool
        except BrokenExecutor as error:
            raise CompatError("A worker process was killed. Is memory short?") from error
        except BaseException:
            # The pool would finish all its work first.
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def _start_worker(work: Callable[[], object]) -> None:
    _inherited.append(work)
    # Ctrl-C is for the parent to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work forever."""
    parent = multiprocessing.parent_process()
    assert parent, "this is a worker"
    parent.join()
    os._exit(1)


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
