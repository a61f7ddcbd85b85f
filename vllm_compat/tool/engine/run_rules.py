"""Runs the rules over a plugin's files."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..._errors import CompatError
from ...outline import Module
from ..analysis.comparison import Comparison
from ..analysis.core.context import FileContext
from ..analysis.core.plugin import Plugin
from ..analysis.core.release import Release, SharedModules
from ..analysis.pair import Pair, alone
from ..analysis.reachability import is_guarded_off, is_idle
from ..base import collector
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
        """With `is_backward`, code that only the later vLLM runs gives no finding."""
        self._is_backward = is_backward
        self._plugin = plugin
        self._snapshots = old, new
        self._names_left = names_left
        self._shared = shared
        self._open_releases()

    def _open_releases(self) -> None:
        old, new = self._snapshots
        self._old = Release(old, self._shared) if old else None
        self._new = Release(new, self._shared)

    def check(self, path: str, lines: Collection[int] | None = None) -> FileResult:
        """With `lines`, only the functions around them are entered."""
        module = self._plugin.by_path[path]
        context = FileContext(self._plugin, is_a_test=module.is_test)
        findings: list[Finding] = []
        problem = ""
        try:
            with context:
                if lines is None:
                    module.parse_bodies()
                findings = self._findings(context, module, lines)
        except CompatError as error:
            problem = str(error) if path in str(error) else f"{path} was not checked. {error}"
        except RecursionError:
            problem = f"{path} nests too deeply to be checked."
        if problem:
            # The error may have left unfinished memos, which the next file must not use.
            self._open_releases()
        return FileResult(path, findings, problem, context.reads.paths, context.reads.questions)

    def _findings(
        self, context: FileContext, module: Module, lines: Collection[int] | None
    ) -> list[Finding]:
        if self._old:
            pair = Pair(self._old, self._new, context, self._names_left)
            comparison = Comparison(pair.old, pair.new, module, lines)
        else:
            comparison = Comparison(None, alone(self._new, context), module, lines)
        return [
            finding
            for use, finding in list(apply_rules(comparison))
            if not is_guarded_off(comparison.new, module, use.setting.function)
            and not (self._is_backward and is_idle(comparison.new, module, use.setting.function))
        ]

    def check_batch(self, paths: Sequence[str]) -> Batch:
        searches = self._new.snapshot.searches
        known = len(searches)
        results = [self.check(path) for path in paths]
        for path in paths:
            self._plugin.by_path[path].drop_bodies()
        collector.collect_recent()
        return Batch(results, dict(list(searches.items())[known:]))

    def check_all(self, paths: Sequence[str]) -> Iterator[FileResult]:
        sizes = {path: len(self._plugin.by_path[path].source) for path in paths}
        for batch in in_batches(self.check_batch, sizes):
            self._new.snapshot.searches.update(batch.searches)
            yield from batch.results
