"""The patterns of `match`: what they use and bind, and whether this vLLM settles that they fit."""

from __future__ import annotations

import ast
import operator
from typing import TYPE_CHECKING

from ....outline import Function
from ..core.side import is_upstream
from ..core.uses import TypeUse
from ..core.values import ANY, UNSURE, Const, Items, Row, Table, Value, elements, instances, union
from . import attributes, guards, narrowing

if TYPE_CHECKING:
    from .expressions import Evaluator


def fits_anything(pattern: ast.pattern) -> bool:
    if isinstance(pattern, ast.MatchOr):
        return fits_anything(pattern.patterns[-1])
    return isinstance(pattern, ast.MatchAs) and (
        pattern.pattern is None or fits_anything(pattern.pattern)
    )


def answer(evaluator: Evaluator, pattern: ast.pattern, subject: Value) -> Value:
    """Whether it fits, for a subject such as vLLM's version."""
    if isinstance(pattern, ast.MatchStar) or fits_anything(pattern):
        return (Const(True),)
    if isinstance(pattern, ast.MatchAs) and pattern.pattern:
        return answer(evaluator, pattern.pattern, subject)
    if isinstance(pattern, ast.MatchValue):
        return guards.fold(operator.eq, subject, evaluator.quietly(pattern.value))
    if isinstance(pattern, ast.MatchSingleton):
        return guards.fold(operator.is_, subject, (Const(pattern.value),))
    if isinstance(pattern, ast.MatchOr):
        each = (answer(evaluator, part, subject) for part in pattern.patterns)
        return guards.fold(lambda *answers: any(answers), *each)
    const = guards.as_constant(subject)
    if isinstance(pattern, ast.MatchSequence) and const and isinstance(const.value, tuple):
        parts = _parts(pattern, [(Const(item, const.decides),) for item in const.value])
        if parts is None:
            return (Const(False, const.decides),)
        each = (answer(evaluator, *pair) for pair in zip(pattern.patterns, parts, strict=True))
        return guards.fold(lambda _, *answers: all(answers), subject, *each)
    return (UNSURE,) if UNSURE in subject else ANY


def _parts(pattern: ast.MatchSequence, items: list[Value]) -> list[Value] | None:
    """What each part of the pattern gets; None where the lengths rule a match out."""
    count = len(pattern.patterns)
    for index, part in enumerate(pattern.patterns):
        if isinstance(part, ast.MatchStar) and len(items) >= count - 1:
            end = len(items) - (count - index - 1)
            return [*items[:index], union(items[index:end]), *items[end:]]
    return items if len(items) == count else None


def bind(evaluator: Evaluator, pattern: ast.pattern, subject: Value) -> Value:
    """Report what it uses and bind its names. Returns the subject, narrowed by the pattern."""
    if isinstance(pattern, ast.MatchClass):
        return _class(evaluator, pattern, subject)
    if isinstance(pattern, ast.MatchValue):
        evaluator.value_in(pattern.value, "compare")
    elif isinstance(pattern, ast.MatchAs):
        if pattern.pattern:
            subject = bind(evaluator, pattern.pattern, subject)
        _capture(evaluator, pattern.name, subject)
    elif isinstance(pattern, ast.MatchStar):
        _capture(evaluator, pattern.name, (Items(subject),))
    elif isinstance(pattern, ast.MatchOr):
        return _either(evaluator, pattern, subject)
    elif isinstance(pattern, ast.MatchSequence):
        row = subject[0] if len(subject) == 1 and isinstance(subject[0], Row) else None
        parts = _parts(pattern, list(row.items)) if row else None
        for index, part in enumerate(pattern.patterns):
            bind(evaluator, part, parts[index] if parts else elements(subject))
    elif isinstance(pattern, ast.MatchMapping):
        values = union(atom.values if isinstance(atom, Table) else ANY for atom in subject)
        for key, part in zip(pattern.keys, pattern.patterns, strict=True):
            evaluator.value_in(key, "load")
            bind(evaluator, part, values)
        _capture(evaluator, pattern.rest, (Table(ANY, values),))
    elif not isinstance(pattern, ast.MatchSingleton):
        evaluator.refuse(pattern)
    return subject


def _capture(evaluator: Evaluator, name: str | None, value: Value) -> None:
    if name:
        evaluator.assign(ast.Name(name), value)


def _either(evaluator: Evaluator, pattern: ast.MatchOr, subject: Value) -> Value:
    before, ends, subjects = evaluator.env, [], []
    for part in pattern.patterns:
        evaluator.env = dict(before)
        subjects.append(bind(evaluator, part, subject))
        ends.append(evaluator.env)
    evaluator.env = {name: union(env.get(name, ()) for env in ends) for name in evaluator.env}
    return union(subjects)


def _class(evaluator: Evaluator, pattern: ast.MatchClass, subject: Value) -> Value:
    named = evaluator.value(pattern.cls)
    if isinstance(named[0], Function) and is_upstream(named[0]):
        use = TypeUse(pattern, pattern.lineno, evaluator.setting, named[0], "a pattern")
        evaluator.report(use, "TypeError", fails=True)
    subject = narrowing.as_instance_of(evaluator.side, subject, instances(named))
    for part in pattern.patterns:
        bind(evaluator, part, ANY)
    for name, part in zip(pattern.kwd_attrs, pattern.kwd_patterns, strict=True):
        resolved = attributes.use(evaluator, part, subject, name, "read")
        bind(evaluator, part, attributes.value(evaluator.side, subject, resolved, name))
    return subject
