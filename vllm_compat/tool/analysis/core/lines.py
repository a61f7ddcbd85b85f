"""Finds what is on a few lines, without visiting the rest of a tree."""

from __future__ import annotations

import ast
import bisect
from collections.abc import Iterator

from ....outline import Function, Module


def function_at(module: Module, line: int) -> Function | None:
    index = bisect.bisect(module.functions, line, key=lambda function: function.line)
    function = module.functions[index - 1] if index else None
    return function if function and line <= function.last_line else None


def nodes_on_lines(root: ast.AST, lines: list[int]) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each node that spans one of the lines, with its parent."""
    pending = [root]
    while pending:
        parent = pending.pop()
        for node in ast.iter_child_nodes(parent):
            start = getattr(node, "lineno", None)
            if start is not None:
                decorators = getattr(node, "decorator_list", None)
                index = bisect.bisect_left(lines, decorators[0].lineno if decorators else start)
                if index == len(lines) or lines[index] > getattr(node, "end_lineno", start):
                    continue
                yield node, parent
            if node._fields and type(node) is not ast.Name:
                pending.append(node)
