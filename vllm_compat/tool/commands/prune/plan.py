"""The changes to one file, both as edits of its text and as the syntax tree that they intend."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from .text import Text


class Plan:
    def __init__(self, text: Text) -> None:
        self.text = text
        # What takes a node's place: nothing, some of its parts, or a new node.
        self.replaced: dict[ast.AST, Sequence[ast.AST]] = {}
        # Why something that pruning has made needless stays, as a whole sentence.
        self.left: dict[ast.AST, str] = {}

    def remove(self, node: ast.stmt) -> None:
        text = self.text
        text.delete_lines(text.first_line(node), text.last_line(node, node.lineno))
        self.replaced[node] = ()

    def resolve(self, nodes: Sequence[Any]) -> list[Any]:
        """What is left of a block, or of another list in the tree."""
        found, pending = [], list(reversed(nodes))
        while pending:
            node = pending.pop()
            if node in self.replaced:
                pending += reversed(self.replaced[node])
            else:
                found.append(node)
        return found

    def kept(self) -> set[ast.AST]:
        found: set[ast.AST] = set()
        pending: list[ast.AST] = [self.text.tree]
        while pending:
            found.add(node := pending.pop())
            for child in ast.iter_child_nodes(node):
                if child in self.replaced:
                    pending += self.resolve([child])
                else:
                    pending.append(child)
        return found

    def is_met_by(self, tree: ast.Module) -> bool:
        """Whether that is the intended tree, with the same docstrings. `pass` is ignored."""
        pending: list[tuple[Any, Any]] = [(self.text.tree, tree)]
        while pending:
            intended, actual = pending.pop()
            if type(intended) is not type(actual):
                return False
            if not isinstance(intended, ast.AST):
                if intended != actual:
                    return False
            elif _docstring(intended) != _docstring(actual):
                return False
            else:
                for ours, theirs in self._fields(intended, actual):
                    if len(ours) != len(theirs):
                        return False
                    pending += zip(ours, theirs, strict=True)
        return True

    def _fields(self, intended: ast.AST, actual: ast.AST) -> Iterator[tuple[list[Any], list[Any]]]:
        for field, theirs in ast.iter_fields(actual):
            ours = getattr(intended, field, None)
            if isinstance(ours, list):
                yield _without_pass(self.resolve(ours)), _without_pass(theirs)
            elif isinstance(ours, ast.AST):
                yield self.resolve([ours]), [theirs]
            elif ours is not None or theirs is not None:
                yield [ours], [theirs]


def _without_pass(nodes: list[Any]) -> list[Any]:
    return [node for node in nodes if not isinstance(node, ast.Pass)]


def _docstring(node: ast.AST) -> str | None:
    if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
        return ast.get_docstring(node, clean=False)
    return None
