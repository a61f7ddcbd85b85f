"""Finds where code, and not a comment or docstring, has a given word."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...outline import Function, Module
from ...outline.syntax import dotted
from .core.lines import function_at, nodes_on_lines
from .core.side import Side
from .core.values import Value
from .evaluate.frames import LazyFrame


class Mention(NamedTuple):
    node: ast.AST
    parent: ast.AST
    module: Module
    function: Function | None

    @property
    def place(self) -> str:
        return f"{self.module.path}:{getattr(self.node, 'end_lineno', 1)}"

    @property
    def is_written(self) -> bool:
        """An assignment to an attribute, or `setattr` with its name."""
        if isinstance(self.node, ast.Attribute):
            return isinstance(self.node.ctx, ast.Store) and not isinstance(
                self.parent, ast.AugAssign
            )
        return self._is_argument_of("setattr", "object.__setattr__")

    @property
    def is_read(self) -> bool:
        """A read of an attribute, or `getattr` with its name."""
        if isinstance(self.node, ast.Attribute):
            return not self.is_written
        return self._is_argument_of("getattr", "hasattr")

    @property
    def subject(self) -> ast.expr:
        """For an attribute that is read or written, what it is an attribute of."""
        if isinstance(self.node, ast.Attribute):
            return self.node.value
        assert isinstance(self.parent, ast.Call)
        return self.parent.args[0]

    def receiver(self, side: Side) -> Value:
        return LazyFrame(side, self.module, self.function).value(self.subject)

    def _is_argument_of(self, *functions: str) -> bool:
        call = self.parent
        return (
            isinstance(call, ast.Call)
            and call.args[1:2] == [self.node]
            and dotted(call.func) in functions
        )


def lines_with(module: Module, pattern: re.Pattern[str]) -> list[int]:
    return lines_at(module.text, (match.start() for match in pattern.finditer(module.text)))


def lines_at(text: str, positions: Iterable[int]) -> list[int]:
    lines, line, counted = [], 1, 0
    for position in positions:
        line += text.count("\n", counted, position)
        counted = position
        lines.append(line)
    return lines


def mentions(module: Module, word: str, lines: Iterable[int] | None = None) -> Iterator[Mention]:
    """Names, attributes, keywords, imports and whole strings; on `lines` only, if given."""
    if lines is None:
        lines = lines_with(module, re.compile(rf"{re.escape(word)}\b"))
    by_function: dict[Function | None, list[int]] = {}
    for line in lines:
        by_function.setdefault(function_at(module, line), []).append(line)
    for function, hits in by_function.items():
        root: ast.AST = function.node if function else module.skeleton.node
        for node, parent in nodes_on_lines(root, hits):
            if _word_of(node) == word and not isinstance(parent, ast.Expr):
                yield Mention(node, parent, module, function)


def _word_of(node: ast.AST) -> object:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.alias):
        return node.name.rpartition(".")[2]
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").rpartition(".")[2]
    return node.arg if isinstance(node, ast.keyword) else None
