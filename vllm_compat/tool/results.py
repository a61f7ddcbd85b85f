"""Keeps each file's findings between runs, for as long as nothing that they relied on changes."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import marshal
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..outline import Module
from ..outline.skeleton import SourceError
from ..testing.cache import cache_dir, write_atomically
from .findings import Finding
from .sources.plugin_files import PluginFile
from .sources.snapshot import Snapshot

_MAX_KEPT_RUNS = 20


class FileResult(NamedTuple):
    path: str
    findings: list[Finding]
    # Why the file could not be checked, if it could not.
    problem: str
    # What it relied on in the plugin: top-level names by their file, and searches for a word.
    names_read: set[tuple[str, str]]
    words_searched: set[str]


class Results:
    def __init__(self, old: Snapshot | None, new: Snapshot, files: Sequence[PluginFile]) -> None:
        self._new = new
        self._sources = {file.path: file.source for file in files}
        sides = [(side.identity, str(side.build)) for side in (old, new) if side]
        # A file that comes or goes can change what any import means.
        names = [(file.path, file.module) for file in files]
        key = repr((sides, names, os.getcwd(), sys.version, _own_code()))
        self._path = cache_dir() / "results" / hashlib.sha256(key.encode()).hexdigest()
        self.valid: dict[str, FileResult] = {}
        self.names_left: dict[str, list[str]] | None = None
        self._is_current = False
        # The cache is disposable: what is missing or damaged is worked out again.
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            self._load()

    def _load(self) -> None:
        sources, stored, searches, self.names_left = marshal.loads(self._path.read_bytes())
        self._new.searches.update(searches)
        edited = [path for path, source in self._sources.items() if sources[path] != source]
        edits = {path: _Edit(path, sources[path], self._sources[path]) for path in edited}
        self._is_current = not edits
        for path, findings, problem, names, words in stored:
            is_stale = path in edits or any(edit.touches(names, words) for edit in edits.values())
            if not (is_stale or problem):
                self.valid[path] = FileResult(
                    path, [Finding(*f) for f in findings], "", names, words
                )

    def add(self, results: Iterable[FileResult]) -> None:
        count = len(self.valid)
        self.valid.update((result.path, result) for result in results)
        if self._is_current and len(self.valid) == count:
            return
        stored = [(r.path, list(map(tuple, r.findings)), *r[2:]) for r in self.valid.values()]
        kept = self._sources, stored, self._new.searches, self.names_left
        write_atomically(self._path, marshal.dumps(kept))
        # Another run may be tidying up too.
        with contextlib.suppress(FileNotFoundError):
            runs = sorted(self._path.parent.glob("[0-9a-f]*"), key=os.path.getmtime)
            for run in runs[:-_MAX_KEPT_RUNS]:
                run.unlink()


class _Edit:
    """What differs between two versions of a file, whatever has merely moved."""

    def __init__(self, path: str, before: bytes, after: bytes) -> None:
        self._path = path
        try:
            pieces = _pieces(path, before) ^ _pieces(path, after)
        except (SourceError, RecursionError):
            pieces = {("*", source.decode(errors="replace")) for source in (before, after)}
        self._text = "\n".join(text for _, text in pieces)
        self._names = {name for names, _ in pieces for name in names.split()}

    def touches(self, names: set[tuple[str, str]], words: set[str]) -> bool:
        changed = (name for path, name in names if path == self._path)
        return any("*" in self._names or name in self._names for name in changed) or any(
            word in self._text for word in words
        )


def _pieces(path: str, source: bytes) -> set[tuple[str, str]]:
    """Each top-level statement and each function's text, with the top-level names it bears on."""
    module = Module("", path, source)
    body, functions = module.skeleton.node.body, module.functions
    pieces, order = set(), dict[str, int]()
    for node, following in zip(body, [*body[1:], None], strict=True):
        text = ast.dump(node)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names = node.name
        else:
            names = " ".join(
                sorted(set(re.findall(r"\w+", " ".join(re.findall(r"'(.*?)'", text)))))
            )
            names += " *" * ("name='*'" in text or "__all__" in text or "__getattr__" in text)
        names += " *" * (names == "__getattr__")
        # Where a name is bound twice, the order of its bindings matters.
        places = [order.setdefault(name, 0) for name in names.split()]
        order.update((name, order[name] + 1) for name in names.split())
        pieces.add((names, f"{places} {text}"))
        end = following.lineno if following else sys.maxsize
        pieces.update((names, f.source.rstrip()) for f in functions if node.lineno <= f.line < end)
    return pieces


def _own_code() -> list[tuple[int, int]]:
    """Changes when vllm-compat does."""
    stats = (path.stat() for path in sorted(Path(__file__).parent.parent.rglob("*.py")))
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]
