"""Runs the rules over a plugin's files, on as many cores as the work is worth."""

from __future__ import annotations

import atexit
import gc
import multiprocessing
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from .._errors import CompatError
from ..outline import Module
from .analysis.comparison import Comparison
from .analysis.plugin import Plugin
from .analysis.reachability import Reachability
from .analysis.side import Side
from .findings import Finding
from .results import FileResult
from .rules import apply_rules
from .sources.plugin_files import PluginFile
from .sources.snapshot import Snapshot

# Each worker reads its own outline of vLLM, which costs time and about 100 MB.
_MAX_WORKERS = 3
_BYTES_WORTH_A_WORKER = 400_000
_BATCH_BYTES = 100_000


class Engine:
    def __init__(
        self,
        old: Snapshot | None,
        new: Snapshot,
        files: Sequence[PluginFile],
        names_left: dict[str, list[str]],
    ) -> None:
        self._plugin = Plugin(files)
        shared: dict[str, Module] = {}
        self._new = Side(new, self._plugin, shared)
        self._old = Side(old, self._plugin, shared) if old else None
        if self._old:
            self._old.other, self._new.other, self._old.is_old = self._new, self._old, True
            self._old.names_left = self._new.names_left = names_left

    def check(self, path: str) -> FileResult:
        module = self._plugin.by_path[path]
        self._plugin.start_file(module)
        for side in filter(None, (self._old, self._new)):
            side.start_file()
        findings: list[Finding] = []
        problem = ""
        try:
            # Parses every body, also those that no vLLM reaches: the file must be valid whole.
            for function in module.functions:
                _ = function.node
            findings = self._findings(module)
        except CompatError as error:
            problem = str(error) if path in str(error) else f"{path} was not checked. {error}"
        except RecursionError:
            problem = f"{path} nests too deeply to be checked."
        if "functions" in vars(module):
            for function in module.functions:
                function.forget_body()
        plugin = self._plugin
        return FileResult(path, findings, problem, plugin.names_read, plugin.words_searched)

    def _findings(self, module: Module) -> list[Finding]:
        reachability = Reachability(self._new)
        return [
            finding
            for use, finding in list(apply_rules(Comparison(self._old, self._new, module)))
            if not reachability.is_guarded_off(module, use.setting.function)
        ]

    def check_all(self, paths: Sequence[str]) -> Iterator[FileResult]:
        # The trees that we keep hold no garbage, and looking for it would triple the time.
        gc.disable()
        atexit.register(gc.freeze)
        sizes = [len(self._plugin.by_path[path].source) for path in paths]
        workers = min(_cores(), _MAX_WORKERS, sum(sizes) // _BYTES_WORTH_A_WORKER)
        if workers < 2 or "fork" not in multiprocessing.get_all_start_methods():
            yield from map(self.check, paths)
            return
        # Read before the fork, so that the workers share it.
        for in_models in (False, True):
            self._new.snapshot.texts(in_models=in_models)
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(workers, context, _adopt, (self,)) as pool:
            for batch in pool.map(_check_batch, _batches(zip(paths, sizes, strict=True))):
                self._new.snapshot.searches.update(batch.searches)
                yield from batch.results

    def check_batch(self, paths: Sequence[str]) -> _Batch:
        return _Batch([self.check(path) for path in paths], self._new.snapshot.searches)


class _Batch(NamedTuple):
    results: list[FileResult]
    searches: dict[str, list[str]]


_adopted: list[Engine] = []


def _adopt(engine: Engine) -> None:
    _adopted.append(engine)


def _check_batch(paths: Sequence[str]) -> _Batch:
    return _adopted[0].check_batch(paths)


def _batches(files: Iterable[tuple[str, int]]) -> list[list[str]]:
    """Neighbours go together, since they use the same parts of vLLM."""
    batches: list[list[str]] = []
    room = 0
    for path, size in files:
        if room <= 0:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(path)
        room -= size
    return batches


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
