"""Takes out the statements and branches that no kept vLLM can reach."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .conditions import Conditions, changes_its_scope
from .plan import Plan

_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_PRAGMA = re.compile(r"#\s*(?:type:|noqa|pragma|pyright|mypy|pylint)")


class _Clause(NamedTuple):
    # The `if` or `elif` that it belongs to.
    owner: ast.If
    # None for `else`.
    test: ast.expr | None
    body: list[ast.stmt]
    start: int
    colon: int


def blocks_of(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for name in ("body", "orelse", "finalbody"):
        if isinstance(block := getattr(node, name, None), list) and block:
            yield block
    for part in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield part.body


class Blocks:
    def __init__(
        self, plan: Plan, conditions: Conditions, prune_skips: Callable[[ast.stmt], None]
    ) -> None:
        self._plan = plan
        self._text = plan.text
        self._replaced = plan.replaced
        self._conditions = conditions
        self._prune_skips = prune_skips
        self._else_lines: dict[ast.stmt, tuple[int, int]] = {}
        self._dead_bodies: set[ast.stmt] = set()

    def prune(self, body: Sequence[ast.stmt]) -> None:
        for index, node in enumerate(body, 1):
            if node in self._conditions.holders:
                self._statement(node)
                rest = body[index:]
                is_cut_off = node in self._replaced and self._leaves([node])
                if rest and is_cut_off and not any(map(changes_its_scope, rest)):
                    last = self._text.last_line(rest[-1], rest[-1].lineno)
                    self._text.delete_lines(self._text.last_line(node, node.lineno) + 1, last)
                    self._replaced.update(dict.fromkeys(rest, ()))
                    return

    def fill_empty_blocks(self) -> None:
        """Call this once, after all other edits."""
        lines = {node.lineno for node in self._replaced if isinstance(node, ast.stmt)}
        self._fill(self._text.tree.body, lines)

    def _fill(self, body: Sequence[ast.stmt], lines: set[int]) -> None:
        for node in self._plan.resolve(body):
            if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines):
                for block in self._live_blocks(node):
                    self._fill(block, lines)
                    if self._plan.resolve(block):
                        continue
                    if block[0] in self._else_lines:
                        self._text.delete_lines(*self._else_lines[block[0]])
                    else:
                        self._put_pass(block[0])

    def _live_blocks(self, node: ast.stmt) -> list[list[ast.stmt]]:
        blocks = (
            [c.body for c in self._clauses(node)] if isinstance(node, ast.If) else blocks_of(node)
        )
        return [block for block in blocks if block[0] not in self._dead_bodies]

    def _put_pass(self, first: ast.stmt) -> None:
        text = self._text
        line = text.first_line(first)
        indent = text.dedented(line)
        text.replace(text.line_start(line), text.line_start(line), f"{indent}pass{text.newline}")

    def _leaves(self, body: Sequence[ast.stmt]) -> bool:
        return any(isinstance(node, _LEAVES) for node in self._plan.resolve(body))

    def _statement(self, node: ast.stmt) -> None:
        if isinstance(node, ast.If):
            self._if(node)
            return
        is_idle = isinstance(node, ast.Assert) and self._conditions.verdict(node.test)
        if is_idle and self._text.is_alone(node):
            self._plan.remove(node)
        self._prune_skips(node)
        if node not in self._replaced:
            self._simplify_parts(node)
            for block in blocks_of(node):
                self.prune(block)

    def _simplify_parts(self, node: ast.AST) -> None:
        tests = (getattr(node, "test", None), getattr(node, "guard", None))
        for child in ast.iter_child_nodes(node):
            if isinstance(child, (ast.ExceptHandler, ast.match_case)):
                self._simplify_parts(child)
            elif not isinstance(child, ast.stmt) and child not in self._replaced:
                self._conditions.simplify(child, is_test=child in tests)

    def _clauses(self, node: ast.If) -> list[_Clause]:
        text = self._text

        def colon(start: int, body: list[ast.stmt]) -> int:
            return next(
                t.start() for t in text.tokens_between(start, text.start(body[0])) if t[0] == ":"
            )

        clause = _Clause(
            node, node.test, node.body, text.start(node), colon(text.end(node.test), node.body)
        )
        if not node.orelse:
            return [clause]
        following = node.orelse[0]
        if isinstance(following, ast.If) and text.text.startswith("elif", text.start(following)):
            return [clause, *self._clauses(following)]
        gap = text.tokens_between(text.end(node.body[-1]), text.start(following))
        start = next(token.start() for token in gap if token[0] == "else")
        return [clause, _Clause(node, None, node.orelse, start, colon(start, node.orelse))]

    def _if(self, node: ast.If) -> None:
        text, clauses = self._text, self._clauses(node)
        verdicts = [self._conditions.verdict(c.test) if c.test else True for c in clauses]
        if True in verdicts:
            reached = verdicts.index(True) + 1
            verdicts[reached:] = [False] * (len(verdicts) - reached)
        dead = [c for c, verdict in zip(clauses, verdicts, strict=True) if verdict is False]
        if any(
            changes_its_scope(part) for c in dead for part in (*c.body, *filter(None, [c.test]))
        ):
            verdicts = [None if clause.test else True for clause in clauses]
        is_first = True
        for clause, verdict in zip(clauses, verdicts, strict=True):
            first = text.line_at(clause.start)
            last = text.last_line(clause.body[-1], first)
            if verdict is False:
                text.delete_lines(first, last)
                self._dead_bodies.add(clause.body[0])
                if clause.test:
                    self._replaced[clause.owner] = clause.owner.orelse
                continue
            if verdict and clause.test:
                self._replaced[clause.owner] = clause.body
            if verdict and is_first:
                self._unwrap(clause, last)
            elif verdict:
                self._else_lines[clause.body[0]] = first, text.line_at(clause.colon)
                if clause.test:
                    text.replace(clause.start, clause.colon, "else")
            else:
                assert clause.test
                if is_first and clause is not clauses[0]:
                    text.replace(clause.start, clause.start + len("el"))
                self._conditions.simplify(clause.test, is_test=True)
            is_first = False
            self.prune(clause.body)

    def _unwrap(self, clause: _Clause, last: int) -> None:
        text = self._text
        first, header_end = text.line_at(clause.start), text.line_at(clause.colon)
        body_line = text.first_line(clause.body[0])
        if body_line == header_end:
            text.replace(clause.start, text.start(clause.body[0]))
            return
        after_colon = text.text[clause.colon + 1 : text.line_start(header_end + 1)]
        if "#" in after_colon and not _PRAGMA.search(after_colon):
            text.replace(clause.start, clause.colon + 1 + after_colon.index("#"))
        else:
            text.delete_lines(first, header_end)
        text.dedent(header_end + 1, last, text.indent(body_line), text.indent(first))
