"""Runs the rules over a plugin's files."""

from __future__ import annotations

import gc
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..._errors import CompatError
from ...outline import Module
from ..analysis.comparison import Comparison
from ..analysis.memory import free_memory
from ..analysis.plugin import Plugin
from ..analysis.reachability import is_guarded_off, is_idle
from ..analysis.side import SharedModules, Side
from ..base.findings import Finding
from ..base.workers import in_batches
from ..rules import apply_rules
from ..sources.snapshot import Snapshot
from .results import FileResult


class Batch(NamedTuple):
    results: list[FileResult]
    searches: dict[str, list[str]]


class Engine:
    def __init__(
        self,
        old: Snapshot | None,
        new: Snapshot,
        plugin: Plugin,
        names_left: dict[str, list[str]],
        shared: SharedModules,
        *,
        is_backward: bool = False,
    ) -> None:
        """Going backward, what is there for the later vLLM alone is no fault."""
        self._is_backward = is_backward
        self._plugin = plugin
        self._snapshots = old, new
        self._names_left = names_left
        self._shared = shared
        self._has_started_afresh = False
        self._open_sides()

    def _open_sides(self) -> None:
        old, new = self._snapshots
        self._new = Side(new, self._plugin, self._shared)
        self._old = Side(old, self._plugin, self._shared) if old else None
        if self._old:
            self._old.other, self._new.other, self._old.is_old = self._new, self._old, True
            self._old.names_left = self._new.names_left = self._names_left

    @property
    def _sides(self) -> list[Side]:
        return [side for side in (self._old, self._new) if side]

    def check(self, path: str, lines: Collection[int] | None = None) -> FileResult:
        """With `lines`, only the functions around them are entered."""
        module = self._plugin.by_path[path]
        self._plugin.start_file(module)
        for side in self._sides:
            side.start_file()
        findings: list[Finding] = []
        problem = ""
        try:
            if lines is None:
                module.parse_bodies()
            findings = self._findings(module, lines)
        except CompatError as error:
            problem = str(error) if path in str(error) else f"{path} was not checked. {error}"
        except RecursionError:
            problem = f"{path} nests too deeply to be checked."
        if problem:
            # Answers that were half worked out must not reach the next file.
            self._open_sides()
        module.forget_bodies()
        return FileResult(path, findings, problem, *self._plugin.finish_file())

    def _findings(self, module: Module, lines: Collection[int] | None) -> list[Finding]:
        return [
            finding
            for use, finding in list(apply_rules(Comparison(self._old, self._new, module, lines)))
            if not is_guarded_off(self._new, module, use.setting.function)
            and not (self._is_backward and is_idle(self._new, module, use.setting.function))
        ]

    def check_batch(self, paths: Sequence[str]) -> Batch:
        searches = self._new.snapshot.searches
        known = len(searches)
        results = [self.check(path) for path in paths]
        # Only once: a plugin that needs all those outlines would read them again and again.
        if not (free_memory(*self._sides) or self._has_started_afresh):
            self._has_started_afresh = True
            self._shared.clear()
            self._open_sides()
            gc.collect()
        return Batch(results, dict(list(searches.items())[known:]))

    def check_all(self, paths: Sequence[str]) -> Iterator[FileResult]:
        sizes = {path: len(self._plugin.by_path[path].source) for path in paths}
        for batch in in_batches(self.check_batch, sizes):
            self._new.snapshot.searches.update(batch.searches)
            yield from batch.results
