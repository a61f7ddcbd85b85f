"""Whether the plugin's class surely has an attribute of its own."""

from __future__ import annotations

import ast
import bisect

from ...outline import Class, Definition, Function, Variable
from ...outline.constructor import is_a_record
from ...outline.syntax import TRY_NODES, assignments, dotted, strings_in
from ..analysis.comparison import Comparison
from ..analysis.core.memo import memoized
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse
from ..analysis.evaluate import guards
from ..analysis.evaluate.frames import LazyFrame
from ..analysis.mentions import lines_at


def is_only_set_sometimes(use: MemberUse, comparison: Comparison) -> bool:
    """The plugin sets it too, but only on some paths: on the others it relied on vLLM."""
    first, owner, old = use.found[0], use.owner, comparison.old
    if not (isinstance(first, Variable) and old) or is_upstream(first):
        return False
    if not (first.method or is_only_declared(comparison.new, first)):
        return False
    assert isinstance(owner, Class)
    new, name = comparison.new, use.name
    if _is_always_set(new, owner, name) or new.upstream_attribute(owner, name):
        return False
    return any(
        isinstance(d, Variable) and (not d.method or always_sets(old, d.method, d.name))
        for d in old.upstream_attribute(owner, name)
    )


@memoized
def _is_always_set(side: Side, cls: Class, name: str) -> bool:
    own = [base for base in side.classes(cls) if not is_upstream(base)]
    return any(
        always_sets(side, d.method, name)
        if isinstance(d, Variable) and d.method
        else not is_only_declared(side, d)
        for found in side.definitions(own, name)
        for d in found
    )


def is_only_declared(side: Side, definition: Definition) -> bool:
    """A bare annotation, in a class whose constructor is not made from its annotations."""
    if not (isinstance(definition, Variable) and definition.annotation and definition.owner):
        return False
    cls = definition.owner
    return not (
        definition.value or definition.method or cls.node.decorator_list or is_a_record(side, cls)
    )


def always_sets(side: Side, function: Function, name: str) -> bool:
    source, positions = function.source, [-1]
    while (position := source.find(name, positions[-1] + 1)) >= 0:
        positions.append(position)
    lines = [function.line + line - 1 for line in lines_at(source, positions[1:])]

    def sets(body: list[ast.stmt]) -> bool:
        around = (bisect.bisect(body, line, key=lambda node: node.lineno) for line in lines)
        return any(settles(body[index - 1]) for index in dict.fromkeys(around) if index)

    def settles(node: ast.stmt) -> bool:
        if isinstance(node, ast.If):
            then, otherwise = sets(node.body), sets(node.orelse)
            if not (then or otherwise):
                return False
            other = node.orelse if then else node.body
            if (then and otherwise) or (other and isinstance(other[-1], ast.Raise)):
                return True
            # `if not hasattr(self, name)`, or a guard that always takes the arm which sets it.
            verdict = guards.truth(LazyFrame(side, function.module, function).value(node.test))
            return name in strings_in(node.test) or verdict is then
        if isinstance(node, (ast.With, ast.AsyncWith, *TRY_NODES)):
            return sets(node.body)
        if isinstance(node, ast.Expr):
            return any(getattr(a, "value", None) == name for a in getattr(node.value, "args", ()))
        return any(
            getattr(target, "attr", None) == name and not (lines[1:] and _reads(value, target))
            for target, value in assignments(node)
        )

    return sets(function.node.body)


def _reads(value: ast.expr | None, target: ast.expr) -> bool:
    """`self.n = self.n + 1` needs it to be there already."""
    attributes = (n for n in ast.walk(value) if isinstance(n, ast.Attribute)) if value else ()
    return dotted(target) in map(dotted, attributes)
