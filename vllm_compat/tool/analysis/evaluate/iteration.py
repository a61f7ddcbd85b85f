"""What iterating gives: comprehensions, and builtins such as `sorted`, `map` and `zip`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from ....outline.syntax import last_name
from ..core.values import ANY, UNSURE, Const, Items, Row, Table, Value, union
from . import calls, guards

if TYPE_CHECKING:
    from .expressions import Evaluator

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def comprehension(evaluator: Evaluator, node: _Comprehension) -> Value:
    outer, setting, source = evaluator.env, evaluator.setting, ANY
    evaluator.env = dict(outer)
    try:
        for index, generator in enumerate(node.generators, 1):
            source = evaluator.value(generator.iter)
            evaluator.assign(generator.target, evaluator.each_of(source))
            for count, test in enumerate(generator.ifs, 1):
                answer = evaluator.value(test)
                if evaluator.verdict(answer) is False:
                    evaluator.skip(generator.ifs[count:])
                    for later in node.generators[index:]:
                        evaluator.skip([later.iter, *later.ifs])
                    evaluator.skip(_results(node))
                    return ANY
                evaluator.assume(test, answer, True)
        if isinstance(node, ast.DictComp):
            return _table(*map(evaluator.value, _results(node)))
        each = evaluator.element(node.elt)
        first, *others = node.generators
        if others or first.ifs:
            return (Items(each),)
        return _unrolled(evaluator, source, first.target, node.elt) or (Items(each),)
    finally:
        evaluator.env, evaluator.setting = outer, setting


def _results(node: _Comprehension) -> list[ast.expr]:
    if isinstance(node, ast.DictComp):
        # `{**table for table in tables}` has only a key.
        return [part for part in (node.key, node.value) if part]
    return [node.elt]


def _table(first: Value, values: Value | None = None) -> Value:
    if values is not None:
        return (Table(first, values),)
    return union((Table(a.keys, a.values) if isinstance(a, Table) else Table(),) for a in first)


def _unrolled(evaluator: Evaluator, source: Value, target: ast.expr, item: ast.expr) -> Value:
    """For guards such as `int(part) for part in version.split(".")`. Empty for all else."""
    const = guards.as_constant(source)
    if not (const and isinstance(const.value, tuple)):
        return (UNSURE,) if UNSURE in source else ()
    results = []
    for part in const.value:
        evaluator.assign(target, (Const(part, const.decides),))
        results.append(evaluator.quietly(item))
    whole = guards.fold(lambda *each: each, *results)
    return whole if _is_a_guards(whole) else ()


def _is_a_guards(value: Value) -> bool:
    return UNSURE in value or guards.truth(value) is not None


def applied(evaluator: Evaluator, node: ast.Lambda, first: Value = ANY) -> Value:
    """Visit a lambda's body, given its first argument."""
    outer, args = evaluator.env, node.args
    for default in filter(None, (*args.defaults, *args.kw_defaults)):
        evaluator.visit(default)
    named = (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg)
    evaluator.env = {**outer, **{arg.arg: ANY for arg in named if arg}}
    if args.args:
        evaluator.assign(ast.Name(args.args[0].arg), first)
    evaluator.visit(node.body)
    evaluator.env = outer
    return ANY


def visit_keywords(evaluator: Evaluator, node: ast.Call, each: Value) -> None:
    for keyword in node.keywords:
        if keyword.arg == "key" and isinstance(keyword.value, ast.Lambda):
            applied(evaluator, keyword.value, each)
        else:
            evaluator.visit(keyword.value)


def _iterated(evaluator: Evaluator, node: ast.Call) -> list[Value]:
    values = [evaluator.each_of(evaluator.value(arg)) for arg in node.args] or [ANY]
    visit_keywords(evaluator, node, values[0])
    return values


def _collection(evaluator: Evaluator, node: ast.Call) -> Value:
    sources = [evaluator.value(arg) for arg in node.args]
    each = union(map(evaluator.each_of, sources))
    visit_keywords(evaluator, node, each)
    is_a_copy = len(sources) == 1 and last_name(node.func) not in {"sorted", "reversed"}
    return sources[0] if is_a_copy and _is_a_guards(sources[0]) else (Items(each),)


def _mapped(evaluator: Evaluator, node: ast.Call) -> Value:
    if len(node.args) != 2:
        calls.visit_arguments(evaluator, node, wanted=False)
        return ANY
    function, source = node.args[0], evaluator.value(node.args[1])
    each = evaluator.each_of(source)
    if isinstance(function, ast.Lambda):
        applied(evaluator, function, each)
    else:
        evaluator.visit(function)
    if last_name(node.func) == "filter":
        return (Items(each),)
    if last_name(function) == "int":
        return guards.fold(lambda parts: tuple(map(int, parts)), source)
    return ANY


def _any_or_all(evaluator: Evaluator, node: ast.Call) -> Value:
    return guards.fold(
        any if last_name(node.func) == "any" else all, *map(evaluator.value, node.args)
    )


def _one_of(evaluator: Evaluator, node: ast.Call) -> Value:
    first = _iterated(evaluator, node)[0]
    return union(ANY if isinstance(atom, Const) else (atom,) for atom in first)


def _enumerate(evaluator: Evaluator, node: ast.Call) -> Value:
    return (Items((Row((ANY, _iterated(evaluator, node)[0])),)),)


def _zip(evaluator: Evaluator, node: ast.Call) -> Value:
    columns = tuple(_iterated(evaluator, node))
    return (
        ANY if any(isinstance(arg, ast.Starred) for arg in node.args) else (Items((Row(columns),)),)
    )


HANDLERS: dict[str, Callable[[Evaluator, ast.Call], Value]] = {
    **dict.fromkeys(("list", "tuple", "set", "frozenset", "sorted", "reversed"), _collection),
    **dict.fromkeys(("iter", "collections.deque", "itertools.chain"), _collection),
    **dict.fromkeys(("next", "min", "max"), _one_of),
    **dict.fromkeys(("map", "filter"), _mapped),
    **dict.fromkeys(("any", "all"), _any_or_all),
    "enumerate": _enumerate,
    "zip": _zip,
}
