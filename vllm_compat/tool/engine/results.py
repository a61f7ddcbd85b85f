"""Keeps each file's findings between runs, for as long as nothing that was read for it changes."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..._project.cache import cache_dir, sealed, unsealed, write_atomically
from ..analysis.core.questions import Question, answered_otherwise
from ..base.findings import Finding
from ..sources.plugin_files import PluginFile
from ..sources.snapshot import Snapshot

_MAX_KEPT_RUNS = 20


class FileResult(NamedTuple):
    path: str
    findings: list[Finding]
    # Why the file could not be checked, if it could not.
    problem: str
    # The plugin's files that were read for it, and what was asked of all of them.
    paths_read: set[str]
    questions: set[Question]


class Results:
    def __init__(
        self, old: Snapshot | None, new: Snapshot, files: Sequence[PluginFile], *, is_backward: bool
    ) -> None:
        self.is_backward = is_backward
        self._new = new
        self._sources = {file.path: file.source for file in files}
        sides = [(side.identity, str(side.build)) for side in (old, new) if side]
        # A file that comes or goes can change what any import means.
        names = [(file.path, file.module) for file in files]
        key = repr((sides, is_backward, names, os.getcwd(), sys.version, _own_code()))
        self._path = cache_dir() / "results" / hashlib.sha256(key.encode()).hexdigest()
        self.valid: dict[str, FileResult] = {}
        self.names_left: dict[str, list[str]] | None = None
        self._is_current = False
        # The cache is disposable: what is missing or damaged is worked out again.
        with contextlib.suppress(OSError):
            if content := unsealed(self._path.read_bytes(), self._path.name):
                self._load(content)

    def _load(self, content: bytes) -> None:
        sources, stored, searches, self.names_left = marshal.loads(content)
        self._new.searches.update(searches)
        edited = {path for path, source in self._sources.items() if sources[path] != source}
        self._is_current = not edited
        results = [
            FileResult(path, [Finding(*finding) for finding in findings], *rest)
            for path, findings, *rest in stored
        ]
        results = [r for r in results if not r.problem and edited.isdisjoint(r.paths_read)]
        for path in edited:
            asked = set[Question]().union(*(result.questions for result in results))
            changed = answered_otherwise(asked, sources[path], self._sources[path])
            results = [result for result in results if changed.isdisjoint(result.questions)]
        self.valid = {result.path: result for result in results}

    def add(self, results: Iterable[FileResult]) -> None:
        count = len(self.valid)
        self.valid.update((result.path, result) for result in results)
        if self._is_current and len(self.valid) == count:
            return
        stored = [(r.path, list(map(tuple, r.findings)), *r[2:]) for r in self.valid.values()]
        kept = self._sources, stored, self._new.searches, self.names_left
        write_atomically(self._path, sealed(marshal.dumps(kept), self._path.name))
        # Another run may delete the same files.
        with contextlib.suppress(FileNotFoundError):
            runs = sorted(self._path.parent.glob("[0-9a-f]*"), key=os.path.getmtime)
            for run in runs[:-_MAX_KEPT_RUNS]:
                run.unlink()


def _own_code() -> list[tuple[int, int]]:
    """Changes when vllm-compat does."""
    stats = (path.stat() for path in sorted(Path(__file__).parents[2].rglob("*.py")))
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]
