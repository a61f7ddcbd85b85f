"""Entries of the model registry that name a module or class which is not there."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ....outline import Module
from ...base.findings import Finding
from ...evidence.names import whereabouts
from .merge import Merge
from .origin import Origins
from .trees import Sides, TreeSide

_NAME = re.compile(r"[\w.]+")
_PACKAGE = "vllm.model_executor.models"
# The tables were in the package itself until vLLM 0.6.3.
_HOMES = ("vllm/model_executor/models/registry.py", "vllm/model_executor/models/__init__.py")


def stale_entries(merge: Merge, sides: Sides) -> Iterator[Finding]:
    changed = merge.from_fork.paths
    for path in filter(sides.merged.snapshot.blobs.__contains__, _HOMES):
        diffs = (diff.by_new_path.get(path) for diff in (merge.from_fork, merge.from_upstream))
        lines = {n for file in diffs if file and path in changed for n in file.added_lines()}
        for line, source, name in _entries(sides.merged.open(path)):
            stem = source.replace(".", "/")
            is_touched = not changed.isdisjoint((f"{stem}.py", f"{stem}/__init__.py"))
            if (is_touched or not lines.isdisjoint(line)) and sides.merged.lacks(source, name):

                def has_it(
                    side: TreeSide, then: Module, entry: tuple[str, str] = (source, name)
                ) -> Iterator[Finding]:
                    same = (lines for lines, *other in _entries(then) if tuple(other) == entry)
                    return (_finding(then.path, n[0], *entry) for n in same if side.lacks(*entry))

                hint = whereabouts(sides.fork, sides.merged, source, name)
                finding = _finding(path, line[0], source, name)._replace(hint=hint)
                yield from Origins(merge, sides).sorted_out(finding, has_it)


def _entries(module: Module) -> Iterator[tuple[range, str, str]]:
    """Each entry's lines, module and class."""
    for statement in module.skeleton.node.body:
        table = getattr(statement, "value", None)
        for entry in table.values if isinstance(table, ast.Dict) else ():
            parts = entry.elts if isinstance(entry, ast.Tuple) else ()
            texts = [str(part.value) if isinstance(part, ast.Constant) else "" for part in parts]
            if len(texts) == 2 and all(map(_NAME.fullmatch, texts)):
                source = texts[0] if texts[0].startswith("vllm.") else f"{_PACKAGE}.{texts[0]}"
                yield range(entry.lineno, (entry.end_lineno or 0) + 1), source, texts[1]


def _finding(path: str, line: int, source: str, name: str) -> Finding:
    symbol = f"{source}.{name}"
    change, detail = f"`{symbol}` does not exist", "The model registry names it"
    return Finding("registry-entry", "break", path, line, symbol, change, detail)
