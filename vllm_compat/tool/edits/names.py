"""Where a file still uses a name, and the imports that pruning has left unused."""

from __future__ import annotations

import ast
import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from ...outline.scope import type_checking_blocks
from ...outline.skeleton import strings_and_comments
from .blocks import Blocks, blocks_of
from .text import Text

_Import = ast.Import | ast.ImportFrom


class Names:
    def __init__(self, text: Text, blocks: Blocks, is_exported: Callable[[str], bool]) -> None:
        self._text = text
        self._blocks = blocks
        self._is_exported = is_exported

    def drop_unused_imports(self) -> None:
        text = self._text
        lost = set(re.findall(r"\w+", text.deleted_text()))
        if not lost:
            return
        imports = list(self._imports(text.tree.body, text.tree))
        own = {
            line for node, _ in imports for line in range(node.lineno, (node.end_lineno or 0) + 1)
        }
        self._drop(imports, lost, own)
        for node in text.tree.body:
            if not isinstance(node, ast.If) or node.orelse or not type_checking_blocks(node):
                continue
            if self._blocks.is_empty(node.body):
                self._blocks.remove(node)
                self._drop(imports, {"TYPE_CHECKING", "typing"}, own)

    def _drop(self, imports: list[tuple[_Import, ast.AST]], lost: set[str], own: set[int]) -> None:
        text = self._text
        for node, scope in imports:
            names = [alias.asname or alias.name.partition(".")[0] for alias in node.names]
            if lost.isdisjoint(names) or text.is_deleted(text.start(node)):
                continue
            is_wanted = (
                "noqa: F401"
                in text.text[text.start(node) : text.line_start((node.end_lineno or 0) + 1)]
            )
            unused = [
                alias
                for alias, name in zip(node.names, names, strict=True)
                if name in lost and alias.asname != alias.name and not is_wanted
                if self._has_lost_all_uses(name, scope, own)
                if not (scope is text.tree and self._is_exported(name))
            ]
            if all(alias in unused or text.is_deleted(text.start(alias)) for alias in node.names):
                if text.is_alone(node):
                    self._blocks.remove(node)
            else:
                self._drop_aliases(node, unused)

    def _drop_aliases(self, node: _Import, unused: list[ast.alias]) -> None:
        text = self._text
        aliases = [alias for alias in node.names if not text.is_deleted(text.start(alias))]
        last_kept = [alias for alias in aliases if alias not in unused][-1]
        for alias in unused:
            index = node.names.index(alias)
            line = text.line(alias.lineno).partition("#")[0]
            if line.strip().rstrip(",") == text.text[text.start(alias) : text.end(alias)] and (
                node.lineno < alias.lineno < (node.end_lineno or 0)
            ):
                text.delete_lines(alias.lineno, alias.lineno)
            elif index < node.names.index(last_kept):
                text.replace(text.start(alias), text.start(node.names[index + 1]))
            else:
                text.replace(text.end(node.names[index - 1]), text.end(alias))

    def _imports(
        self, body: Sequence[ast.stmt], scope: ast.AST
    ) -> Iterator[tuple[_Import, ast.AST]]:
        for node in body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                if getattr(node, "module", None) != "__future__":
                    yield node, scope
            elif hasattr(node, "body") or hasattr(node, "cases"):
                is_function = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
                # In a `try` an import is a probe, and in a class it makes an attribute.
                for block in blocks_of(node):
                    found = self._imports(block, node if is_function else scope)
                    is_probe = hasattr(node, "handlers") and block is getattr(node, "body", None)
                    is_special = is_probe or isinstance(node, ast.ClassDef)
                    yield from (pair for pair in found if not (is_special and pair[1] is scope))

    def _has_lost_all_uses(self, name: str, scope: ast.AST, import_lines: set[int]) -> bool:
        """False for a name that had none: that import is not ours to judge."""
        text = self._text
        span = (text.start(scope), text.end(scope)) if isinstance(scope, ast.stmt) else ()
        is_lost = False
        for match in re.compile(rf"{name}(?<![\w.]{name})\b").finditer(text.text, *span):
            if text.line_at(match.start()) not in import_lines or ";" in text.line(
                text.line_at(match.start())
            ):
                if text.is_deleted(match.start()):
                    is_lost = True
                elif not self._is_prose(match.start()):
                    return False
        return is_lost

    def _is_prose(self, position: int) -> bool:
        """A comment or a docstring. Another string may be an annotation, or part of `__all__`."""
        index = bisect.bisect(self._literals, (position, len(self._text.text))) - 1
        start, end = self._literals[index] if index >= 0 else (0, 0)
        text = self._text
        opens_a_line = not text.text[text.line_start(text.line_at(start)) : start].strip()
        is_docstring = opens_a_line and text.text.startswith(('"""', "'''"), start)
        return position < end and (text.text[start] == "#" or is_docstring)

    @cached_property
    def _literals(self) -> list[tuple[int, int]]:
        return list(strings_and_comments(self._text.text, 0, len(self._text.text)))
