"""Evaluates a call: whether it binds to what vLLM takes, and what it returns."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ....outline import Class, Function, Opaque, Signature
from ....outline.syntax import last_name
from ....outline.tree import Unknowable
from ..core.binding import Arguments, bind
from ..core.memo import memoized
from ..core.side import Side, is_upstream
from ..core.uses import CallUse
from ..core.values import (
    ANY,
    UNKNOWN,
    UNSURE,
    BuiltinMethod,
    Const,
    Instance,
    Items,
    Method,
    Row,
    Subclass,
    Table,
    Value,
    text_of,
    union,
)
from . import attributes, forwarding, generics, guards, iteration, known_calls, reflection
from .meanings import attribute_value, result_of

if TYPE_CHECKING:
    from .expressions import Evaluator

_NO_ARGUMENTS = Arguments((), ())


class Target(NamedTuple):
    callee: Function | Class
    signature: Signature
    receiver: Class | None = None


def call(evaluator: Evaluator, node: ast.Call, *, wanted: bool = True) -> Value:
    func = node.func
    if type(func) is ast.Attribute:
        callee = attributes.read(evaluator, func, "call")
    else:
        callee = evaluator.value(func)
    only = callee[0] if len(callee) == 1 else None
    if callee is ANY:
        if type(func) is ast.Attribute and func.attr == "setattr":
            return reflection.monkeypatch(evaluator, node)
        if type(func) is ast.Attribute and func.attr == "_replace":
            return known_calls.replace_fields(evaluator, node, evaluator.quietly(func.value))
    elif handler := known_calls.handler_for(only):
        return handler(evaluator, node)
    elif isinstance(only, BuiltinMethod):
        return _builtin_method(evaluator, node, only)
    if callee is ANY or isinstance(only, Opaque):
        visit_arguments(evaluator, node, wanted=False)
        return ANY

    # Only a helper of the plugin's can be a guard, whose answer depends on its arguments.
    is_helper = wanted and _is_the_plugins(only)
    args = [evaluator.value_in(arg, last_name(func)) for arg in node.args] if is_helper else []
    is_reported = evaluator.record is not None and not _is_the_plugins(only)
    arguments = visit_arguments(evaluator, node, skip=len(args), wanted=is_reported)
    if is_helper and not args:
        args = [
            evaluator.value(k.value) for k in node.keywords if isinstance(k.value, ast.Constant)
        ]
    if is_reported:
        report(evaluator, node, callee, arguments)
    else:
        # The plugin's own function may add to a dict that it is given, or take from it.
        for arg in node.args:
            if type(arg) is ast.Name and arg.id in evaluator.env:
                change_table(evaluator, arg, evaluator.env[arg.id], None, None)
    if wanted and type(only) is Function and (made := generics.result(evaluator, node, only)):
        return made
    given = [*args, None] if is_helper and not node.keywords else args
    return union([_result(evaluator.side, atom, given) for atom in callee]) if wanted else ANY


def _is_the_plugins(callee: object) -> bool:
    function = callee.function if type(callee) is Method else callee
    return type(function) is Function and not is_upstream(function)


def visit_arguments(
    evaluator: Evaluator, node: ast.Call, skip: int = 0, *, wanted: bool = True
) -> Arguments:
    """Visit all but the first `skip` positional ones, and spell out `**` where it is known."""
    if evaluator.record is None:
        return _NO_ARGUMENTS
    for arg in node.args[skip:]:
        if type(arg) is ast.Constant:
            if type(arg.value) is str:
                evaluator.string(arg, last_name(node.func))
        else:
            evaluator.visit(arg)
    spread: list[str] = []
    is_open = False
    for keyword in node.keywords:
        if keyword.arg is None:
            names, may_have_more = keywords_in(evaluator.value(keyword.value))
            spread += names
            is_open |= may_have_more
        else:
            evaluator.visit(keyword.value)
            if keyword.arg.startswith("VLLM_"):
                evaluator.string(keyword.value, "key", keyword.arg)
    if not wanted:
        return _NO_ARGUMENTS
    written = Arguments.written_in(node)
    if not written.has_more_keywords:
        return written
    return written._replace(keywords=(*written.keywords, *spread), has_more_keywords=is_open)


def argument_values(evaluator: Evaluator, node: ast.Call, count: int = 1) -> list[Value]:
    """The values of the positional arguments, padded to `count`. The rest are only visited."""
    values = [evaluator.value_in(arg, last_name(node.func)) for arg in node.args]
    visit_arguments(evaluator, node, skip=len(values))
    return values + [ANY] * (count - len(values))


def keywords_in(value: Value) -> tuple[list[str], bool]:
    """The keys that `**value` may pass, and whether it may pass others."""
    tables = [atom for atom in value if isinstance(atom, Table)]
    names = frozenset[str]().union(*(table.names for table in tables))
    is_open = len(tables) < len(value) or any(t.is_open or t.names != names for t in tables)
    return sorted(names), is_open


def merged(left: Value, right: Value) -> Value:
    """`left | right`, of dicts."""
    (ours, is_open), (theirs, may_add) = keywords_in(left), keywords_in(right)
    model = left[0] if isinstance(left[0], Table) else Table()
    return (Table(model.keys, model.values, frozenset((*ours, *theirs)), is_open or may_add),)


def change_table(
    evaluator: Evaluator,
    node: ast.expr,
    value: Value,
    added: Sequence[str] | None = None,
    removed: Sequence[str] | None = (),
) -> None:
    """Keep a local dict's known keys up to date. None stands for keys that we cannot name."""
    if not (isinstance(node, ast.Name) and any(isinstance(atom, Table) for atom in value)):
        return

    def changed(table: Table) -> Table:
        kept = frozenset() if removed is None else table.names.difference(removed)
        is_open = table.is_open or added is None or removed is None
        return Table(table.keys, table.values, kept.union(added or ()), is_open)

    evaluator.env[node.id] = tuple(changed(a) if isinstance(a, Table) else a for a in value)


def report(evaluator: Evaluator, node: ast.Call, callee: Value, arguments: Arguments) -> None:
    targets = [target for atom in callee if (target := target_of(evaluator.side, atom))]
    if not targets:
        return
    problems, best = min(
        ((bind(arguments, t.signature), t) for t in targets), key=lambda p: len(p[0])
    )
    if is_upstream(best.callee) or isinstance(best.callee, Class):
        line = node.func.end_lineno or node.lineno
        use = CallUse(
            node,
            line,
            evaluator.setting,
            best.callee,
            best.signature,
            arguments,
            problems,
            best.receiver,
            UNKNOWN in callee,
        )
        evaluator.report(use, "TypeError", fails=bool(problems))


def target_of(side: Side, atom: object) -> Target | None:
    if isinstance(atom, Method):
        function = forwarding.forwarded_to(side, atom.receiver, atom.function) or atom.function
        return Target(function, function.signature.bound(), atom.receiver)
    if isinstance(atom, Function):
        return Target(atom, atom.signature)
    if isinstance(atom, (Class, Subclass)):
        return _constructor(side, atom if isinstance(atom, Class) else atom.cls)
    if isinstance(atom, Instance) and (method := _call_method(side, atom.cls)):
        return target_of(side, method)
    return None


@memoized
def _constructor(side: Side, cls: Class) -> Target | None:
    """None unless vLLM decides some of what it takes."""
    written = side.attribute(cls, "__init__") or []
    if written and (init := forwarding.forwarded_to(side, cls, written[0])):
        return Target(init, init.signature.bound(), cls)
    try:
        if not all(map(is_upstream, written)):
            through = forwarding.keywords_handed_on(side, cls, written[0])
            return Target(*through, cls) if through else None
        signature = side.signature(cls) if side.builds_on_vllm(cls) else None
    except Unknowable:
        return None
    return Target(cls, signature, cls) if signature else None


def _call_method(side: Side, cls: Class) -> Method | None:
    name = "forward" if side.is_a_layer(cls) and not side.attribute(cls, "__call__") else "__call__"
    method = attribute_value(side, cls, name, 0)[0]
    return method if isinstance(method, Method) else None


def _result(side: Side, atom: object, args: Sequence[Value | None]) -> Value:
    if isinstance(atom, Class):
        return (Instance(atom, is_exact=True),)
    if isinstance(atom, Subclass):
        return (Instance(atom.cls),)
    if isinstance(atom, Instance):
        atom = _call_method(side, atom.cls)
    if isinstance(atom, Method):
        return result_of(side, atom.function, atom.receiver, [ANY, *args] if args else ())
    if isinstance(atom, Function):
        return result_of(side, atom, None, args)
    return (UNSURE,) if atom is UNSURE else ANY


def _builtin_method(evaluator: Evaluator, node: ast.Call, method: BuiltinMethod) -> Value:
    receiver, name = method.receiver, method.name
    args = [evaluator.value_in(arg, name) for arg in node.args]
    if isinstance(receiver, Items):
        iteration.visit_keywords(evaluator, node, receiver.element)
        holder = getattr(node.func, "value", None)
        if name == "append" and args and receiver.element is ANY and isinstance(holder, ast.Name):
            evaluator.env[holder.id] = (Items(union([args[0], ANY])),)
        is_taken = name in {"pop", "popleft", "get", "get_nowait", "result"}
        return receiver.element if is_taken else (receiver,) if name == "copy" else ANY
    arguments = visit_arguments(evaluator, node, skip=len(args))
    if isinstance(receiver, Const):
        return guards.string_method(receiver, name, args)
    if name == "copy":
        return (receiver,)
    if isinstance(node.func, ast.Attribute):
        key = text_of(args[0]) if args else None
        keys = [key] if key else None
        if name == "update":
            names, is_open = keywords_in(args[0]) if args else ([], False)
            change_table(evaluator, node.func.value, (receiver,), [*names, *arguments.keywords])
            if is_open or arguments.has_more_keywords:
                change_table(evaluator, node.func.value, evaluator.value(node.func.value))
        elif name == "setdefault":
            change_table(evaluator, node.func.value, (receiver,), keys)
        elif name in {"pop", "clear"}:
            change_table(evaluator, node.func.value, (receiver,), (), keys)
    views = {"keys": receiver.keys, "values": receiver.values}
    if name == "items":
        return (Items((Row((receiver.keys, receiver.values)),)),)
    if name in views:
        return (Items(views[name]),)
    return receiver.values if name in {"get", "pop", "setdefault"} else ANY
