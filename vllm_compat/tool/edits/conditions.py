"""Takes settled guards out of expressions."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable

from .text import Text

_HARMLESS_CALLS = {"isinstance", "issubclass", "hasattr", "getattr", "len", "bool", "callable"}


def is_harmless(node: ast.expr) -> bool:
    """Whether it can go unevaluated."""
    return not any(
        isinstance(part, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom))
        or (isinstance(part, ast.Call) and getattr(part.func, "id", "") not in _HARMLESS_CALLS)
        for part in ast.walk(node)
    )


def changes_its_scope(node: ast.AST) -> bool:
    """Whether its mere presence, run or not, bears on the function around it."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)):
        return False
    return isinstance(node, (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)) or any(
        map(changes_its_scope, ast.iter_child_nodes(node))
    )


class Conditions:
    """`is_test` says that only an expression's truth matters, and not its value."""

    def __init__(
        self,
        text: Text,
        answer: Callable[[ast.expr], bool | None],
        holds_a_guard: Callable[[ast.AST], bool],
    ) -> None:
        self._text = text
        self._answer = answer
        self._holds_a_guard = holds_a_guard

    def verdict(self, node: ast.expr, *, is_test: bool = True) -> bool | None:
        """The constant that can take its place."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            verdict = self.verdict(node.operand)
            return None if verdict is None else not verdict
        if isinstance(node, ast.IfExp):
            verdict = self.verdict(node.test)
            if verdict is None or changes_its_scope(node):
                return None
            return self.verdict(node.body if verdict else node.orelse, is_test=is_test)
        if not isinstance(node, ast.BoolOp):
            return self._answer(node)
        goes_on, is_open = isinstance(node.op, ast.And), False
        for operand in node.values:
            verdict = self.verdict(operand, is_test=is_test)
            if verdict is (not goes_on):
                return None if changes_its_scope(node) else verdict
            if verdict is None and not (is_test and is_harmless(operand)):
                return None
            is_open |= verdict is None
        return None if is_open else goes_on

    def simplify(self, node: ast.AST, *, is_test: bool = False) -> None:
        # Before Python 3.12, positions inside an f-string are not the file's.
        if not self._holds_a_guard(node) or isinstance(node, ast.JoinedStr):
            return
        text = self._text
        if (
            isinstance(node, ast.expr)
            and (value := self.verdict(node, is_test=is_test)) is not None
        ):
            text.replace(text.start(node), text.end(node), str(value))
        elif isinstance(node, ast.BoolOp):
            self._boolean(node, is_test)
        elif isinstance(node, ast.IfExp):
            self._conditional(node, is_test)
        else:
            is_not = isinstance(getattr(node, "op", None), ast.Not)
            tests = [*getattr(node, "ifs", ()), getattr(node, "test", None)]
            for child in ast.iter_child_nodes(node):
                self.simplify(child, is_test=is_not or child in tests)

    def _conditional(self, node: ast.IfExp, is_test: bool) -> None:
        text, verdict = self._text, self.verdict(node.test)
        if verdict is None or changes_its_scope(node):
            self.simplify(node.test, is_test=True)
            kept = [node.body, node.orelse]
        elif verdict:
            text.replace(self._around(node.body, node.test, "if")[0], text.end(node))
            kept = [node.body]
        else:
            text.replace(text.start(node), self._around(node.test, node.orelse, "else")[1])
            kept = [node.orelse]
        for arm in kept:
            self.simplify(arm, is_test=is_test)

    def _boolean(self, node: ast.BoolOp, is_test: bool) -> None:
        text, operands = self._text, node.values
        goes_on, kept = isinstance(node.op, ast.And), []
        for index, operand in enumerate(operands):
            verdict = self.verdict(operand, is_test=is_test)
            # The last operand is the value of the whole.
            if verdict is not goes_on or (operand is operands[-1] and not is_test):
                kept.append(index)
            if verdict is (not goes_on) and not changes_its_scope(node):
                break
        word = "and" if goes_on else "or"
        gaps = [self._around(*pair, word) for pair in itertools.pairwise(operands)]
        starts = [text.start(node), *(after for _, after in gaps)]
        for index in range(kept[-1]):
            if index not in kept:
                text.replace(starts[index], starts[index + 1])
        if kept[-1] < len(gaps):
            text.replace(gaps[kept[-1]][0], text.end(node))
        for index in kept:
            self.simplify(operands[index], is_test=is_test)

    def _around(self, left: ast.expr, right: ast.expr, word: str) -> tuple[int, int]:
        """Where the left operand ends and the right one starts, with brackets and comments."""
        text = self._text
        start, end = text.end(left), text.start(right)
        keyword = next(token for token in text.tokens_between(start, end) if token[0] == word)
        before, after = text.text[start : keyword.start()], text.text[keyword.end() : end]
        left_end = keyword.start() if "#" in before else start + len(before.rstrip(" \t\r\n\\"))
        return left_end, end - len(after.lstrip(" \t\r\n\\"))
