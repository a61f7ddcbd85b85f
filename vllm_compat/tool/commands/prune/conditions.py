"""Takes settled guards out of expressions."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Container, Mapping

from ....outline.syntax import dotted
from .plan import Plan
from .scopes import Scopes

# The value of each settled guard. None marks an expression that is only known to be harmless.
Answers = Mapping[ast.expr, bool | None]
_HARMLESS = (
    *(ast.Name, ast.Constant, ast.Tuple, ast.BoolOp, ast.UnaryOp, ast.Compare),
    *(ast.Load, ast.And, ast.Or, ast.Not),
    *(ast.Is, ast.IsNot, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
# `TemplateStr` exists from Python 3.14, so these are names and not classes.
_INTERPOLATED = {"JoinedStr", "TemplateStr"}


def _is_harmless(node: ast.AST, answers: Answers) -> bool:
    """Whether it is safe not to evaluate it. Even an attribute or an item can run code."""
    return node in answers or (
        isinstance(node, _HARMLESS)
        and all(_is_harmless(part, answers) for part in ast.iter_child_nodes(node))
    )


def plain_attributes(scopes: Scopes) -> list[ast.expr]:
    """The attributes that the file assigns, and that it does not define as properties."""
    attributes = [node for node in scopes.parent if isinstance(node, ast.Attribute)]
    assigned = {dotted(node) for node in attributes if isinstance(node.ctx, ast.Store)}
    defined = {v.name for v, _ in scopes.own_bindings() if isinstance(v.scope, ast.ClassDef)}
    return [
        node
        for node in attributes
        if isinstance(node.value, ast.Name) and node.attr not in defined
        if f"{node.value.id}.{node.attr}" in assigned
    ]


def changes_its_scope(node: ast.AST) -> bool:
    """Whether it affects the function around it even if it never runs, as `yield` does."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)):
        return False
    return isinstance(node, (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)) or any(
        map(changes_its_scope, ast.iter_child_nodes(node))
    )


def verdict(node: ast.expr, answers: Answers, *, is_test: bool = True) -> bool | None:
    """The constant that can take its place. With `is_test`, only its truth matters."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        answer = verdict(node.operand, answers)
        return None if answer is None else not answer
    if isinstance(node, ast.IfExp):
        answer = verdict(node.test, answers)
        if answer is None or changes_its_scope(node):
            return None
        return verdict(node.body if answer else node.orelse, answers, is_test=is_test)
    if not isinstance(node, ast.BoolOp):
        return answers.get(node)
    goes_on, is_open = isinstance(node.op, ast.And), False
    for operand in node.values:
        answer = verdict(operand, answers, is_test=is_test)
        if answer is (not goes_on):
            return None if changes_its_scope(node) else answer
        if answer is None and not (is_test and _is_harmless(operand, answers)):
            return None
        is_open |= answer is None
    return None if is_open else goes_on


class Conditions:
    def __init__(self, plan: Plan, answers: Answers, holders: Container[ast.AST]) -> None:
        self._plan = plan
        self._text = plan.text
        self._answers = answers
        # The settled guards, and each node that has one inside.
        self.holders = holders

    def verdict(self, node: ast.expr, *, is_test: bool = True) -> bool | None:
        return verdict(node, self._answers, is_test=is_test)

    def simplify(self, node: ast.AST, *, is_test: bool = False) -> None:
        # An f-string or a t-string can show the text of its expressions.
        if node not in self.holders or type(node).__name__ in _INTERPOLATED:
            return
        text, plan = self._text, self._plan
        if (
            isinstance(node, ast.expr)
            and (value := self.verdict(node, is_test=is_test)) is not None
        ):
            text.replace(text.start(node), text.end(node), str(value))
            plan.replaced[node] = [ast.Constant(value)]
            if is_test:
                plan.left[node] = f"A guard became {value}, since the code around it must stay."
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
        text, answer = self._text, self.verdict(node.test)
        if answer is None or changes_its_scope(node):
            self.simplify(node.test, is_test=True)
            kept = [node.body, node.orelse]
        elif answer:
            text.replace(self._around(node.body, node.test, "if")[0], text.end(node))
            kept = [node.body]
        else:
            text.replace(text.start(node), self._around(node.test, node.orelse, "else")[1])
            kept = [node.orelse]
        if len(kept) == 1:
            self._plan.replaced[node] = kept
        for arm in kept:
            self.simplify(arm, is_test=is_test)

    def _boolean(self, node: ast.BoolOp, is_test: bool) -> None:
        text, operands = self._text, node.values
        goes_on, kept = isinstance(node.op, ast.And), []
        for index, operand in enumerate(operands):
            answer = self.verdict(operand, is_test=is_test)
            # The last operand is the value of the whole.
            if answer is not goes_on or (operand is operands[-1] and not is_test):
                kept.append(index)
            if answer is (not goes_on) and not changes_its_scope(node):
                break
        word = "and" if goes_on else "or"
        gaps = [self._around(*pair, word) for pair in itertools.pairwise(operands)]
        starts = [text.start(node), *(after for _, after in gaps)]
        for index in range(kept[-1]):
            if index not in kept:
                text.replace(starts[index], starts[index + 1])
        if kept[-1] < len(gaps):
            text.replace(gaps[kept[-1]][0], text.end(node))
        left = [operands[index] for index in kept]
        self._plan.replaced[node] = [ast.BoolOp(node.op, left)] if left[1:] else left
        for operand in left:
            self.simplify(operand, is_test=is_test)

    def _around(self, left: ast.expr, right: ast.expr, word: str) -> tuple[int, int]:
        """Where the left operand ends and the right one starts, with brackets and comments."""
        text = self._text
        start, end = text.end(left), text.start(right)
        keyword = next(token for token in text.tokens_between(start, end) if token[0] == word)
        before, after = text.text[start : keyword.start()], text.text[keyword.end() : end]
        left_end = keyword.start() if "#" in before else start + len(before.rstrip(" \t\r\n\\"))
        return left_end, end - len(after.lstrip(" \t\r\n\\"))
