"""Calls whose meaning we know: builtins, dataclasses and guards."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from packaging.version import Version

from ....outline import Class, Function, Opaque, Variable
from ....outline.syntax import last_name
from ..core.side import is_upstream
from ..core.uses import TypeUse
from ..core.values import (
    ANY,
    UNSURE,
    Instance,
    Row,
    Subclass,
    Super,
    Table,
    Value,
    decided,
    elements,
    text_of,
    union,
)
from . import calls, guards, iteration, reflection
from .annotations import annotated

if TYPE_CHECKING:
    from .expressions import Evaluator

Handler = Callable[["Evaluator", ast.Call], Value]
_HANDLERS: dict[str, Handler] = {}


def handler_for(callee: object) -> Handler | None:
    if isinstance(callee, Opaque):
        return _handler_named(callee.name)
    if isinstance(callee, Function) and not callee.owner:
        if callee.name == "replace" and is_upstream(callee):
            return _replace
        # A vendored copy of our guards, or a plugin's own by the same name.
        if callee.name == "vllm_has" or (
            callee.name in guards.VERSION_GUARDS and "_constant" in callee.decorators
        ):
            return _HANDLERS[callee.name]
    return None


@functools.cache
def _handler_named(name: str) -> Handler | None:
    last = name.rpartition(".")[2]
    if last in guards.VERSION_GUARDS or last == "vllm_has":
        return _HANDLERS[last]
    name = name.removeprefix("unittest.").removeprefix("builtins.")
    return _HANDLERS.get(name) or iteration.HANDLERS.get(name) or reflection.HANDLERS.get(name)


def _handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def _keyword(evaluator: Evaluator, node: ast.Call, name: str) -> Value | None:
    return next(
        (evaluator.value_in(k.value, "guard") for k in node.keywords if k.arg == name), None
    )


def _version_guard(name: str, evaluator: Evaluator, node: ast.Call) -> Value:
    args = [*map(evaluator.value, node.args), *(evaluator.value(k.value) for k in node.keywords)]
    return guards.version_guard(evaluator.side, name, args)


_HANDLERS.update({name: functools.partial(_version_guard, name) for name in guards.VERSION_GUARDS})


@_handles("vllm_has")
def _has(evaluator: Evaluator, node: ast.Call) -> Value:
    args = [evaluator.value_in(arg, "guard") for arg in node.args]
    name = args[0] if args else _keyword(evaluator, node, "name") or ANY
    return guards.has_guard(
        evaluator.side, name, args[1] if args[1:] else _keyword(evaluator, node, "param")
    )


@_handles("packaging.version.Version", "packaging.version.parse")
def _version(evaluator: Evaluator, node: ast.Call) -> Value:
    return guards.fold(Version, calls.argument_values(evaluator, node)[0])


@_handles("packaging.specifiers.SpecifierSet")
def _specifiers(evaluator: Evaluator, node: ast.Call) -> Value:
    # Imported here, since it is slow to import and few plugins use it.
    from packaging.specifiers import SpecifierSet

    return guards.fold(SpecifierSet, calls.argument_values(evaluator, node)[0])


@_handles("re.match", "re.search", "re.fullmatch")
def _matches(evaluator: Evaluator, node: ast.Call) -> Value:
    """We never run a user's pattern, so the answer of a guard that uses one is unknown."""
    text = calls.argument_values(evaluator, node, 2)[1]
    return (UNSURE,) if UNSURE in text or guards.truth(text) is not None else ANY


@_handles("os.environ.setdefault", "os.putenv")
def _set_variable(evaluator: Evaluator, node: ast.Call) -> Value:
    for name in node.args[:1]:
        evaluator.value_in(name, "store")
    calls.visit_arguments(evaluator, node, skip=1)
    return ANY


@_handles("dataclasses.fields")
def _fields(evaluator: Evaluator, node: ast.Call) -> Value:
    cls, *others = calls.argument_values(evaluator, node)[0]
    if others or not (isinstance(cls, Class) and is_upstream(cls)):
        return ANY
    return decided(tuple(map(guards.Field, evaluator.side.field_names(cls))))


@_handles("importlib.metadata.version")
def _distribution_version(evaluator: Evaluator, node: ast.Call) -> Value:
    is_vllm = text_of(calls.argument_values(evaluator, node)[0]) == "vllm"
    return guards.version_of(evaluator.side) if is_vllm else ANY


@_handles("importlib.import_module", "pytest.importorskip")
def _import_module(evaluator: Evaluator, node: ast.Call) -> Value:
    name = text_of(calls.argument_values(evaluator, node)[0]) or ""
    module = evaluator.side.module(name) if name.partition(".")[0] == "vllm" else None
    if name.startswith("vllm."):
        (evaluator.risked if module else evaluator.raised).add("ModuleNotFoundError")
    return (module,) if module else ANY


@_handles("importlib.util.find_spec")
def _find_spec(evaluator: Evaluator, node: ast.Call) -> Value:
    name = text_of(calls.argument_values(evaluator, node)[0]) or ""
    return (
        decided(True if evaluator.side.module(name) else None) if name.startswith("vllm.") else ANY
    )


@_handles("bool", "int", "str")
def _convert(evaluator: Evaluator, node: ast.Call) -> Value:
    kind = {"bool": bool, "int": int, "str": str}.get(last_name(node.func), str)
    return guards.fold(kind, calls.argument_values(evaluator, node)[0])


@_handles("isinstance", "issubclass")
def _isinstance(evaluator: Evaluator, node: ast.Call) -> Value:
    classes = calls.argument_values(evaluator, node, 2)[1]
    for atom in elements(classes) if isinstance(classes[0], Row) else classes:
        if isinstance(atom, Function) and is_upstream(atom):
            use = TypeUse(node, node.lineno, evaluator.setting, atom, last_name(node.func))
            evaluator.report(use, "TypeError", fails=True)
    return ANY


@_handles("super")
def _super(evaluator: Evaluator, node: ast.Call) -> Value:
    named = calls.argument_values(evaluator, node, 0)
    function = evaluator.setting.function
    cls = named[0][0] if named else function and function.owner
    return (Super(cls),) if isinstance(cls, Class) else ANY


@_handles("type")
def _type(evaluator: Evaluator, node: ast.Call) -> Value:
    value = calls.argument_values(evaluator, node)[0]
    return union((Subclass(a.cls),) if isinstance(a, Instance) else ANY for a in value)


@_handles("typing.cast", "typing_extensions.cast")
def _cast(evaluator: Evaluator, node: ast.Call) -> Value:
    calls.visit_arguments(evaluator, node, skip=1)
    here = evaluator.setting.function or Variable("", node.lineno, evaluator.module, None)
    declared = annotated(evaluator.side, node.args[0], here) if node.args else ANY
    # `cast(type[Any], Base)` only quiets a type checker.
    is_a_class = node.args[1:] and last_name(node.args[0]) in {"type", "Type"}
    return evaluator.quietly(node.args[1]) if declared == ANY and is_a_class else declared


@_handles("copy.copy", "copy.deepcopy", "weakref.proxy", "classmethod", "staticmethod")
def _same(evaluator: Evaluator, node: ast.Call) -> Value:
    return calls.argument_values(evaluator, node)[0]


@_handles("dataclasses.replace", "copy.replace", "msgspec.structs.replace")
def _replace(evaluator: Evaluator, node: ast.Call) -> Value:
    value = evaluator.value(node.args[0]) if node.args else ANY
    arguments = calls.visit_arguments(evaluator, node, skip=1)
    receiver = value
    for name in filter(evaluator.side.contrast.names_left.__contains__, arguments.keywords):
        receiver = evaluator.side.contrast.refined(evaluator.side, receiver, name)
    classes = tuple(atom.cls for atom in receiver if isinstance(atom, Instance))
    calls.report(
        evaluator, node, classes, arguments._replace(positional=(), has_more_keywords=True)
    )
    return value


def replace_fields(evaluator: Evaluator, node: ast.Call, receiver: Value) -> Value:
    """A named tuple's `_replace`."""
    arguments = calls.visit_arguments(evaluator, node)._replace(has_more_keywords=True)
    classes = tuple(atom.cls for atom in receiver if isinstance(atom, Instance))
    calls.report(evaluator, node, classes, arguments)
    return receiver


@_handles("functools.partial")
def _partial(evaluator: Evaluator, node: ast.Call) -> Value:
    callee = evaluator.value(node.args[0]) if node.args else ANY
    given = calls.visit_arguments(evaluator, node, skip=1)
    rest = given._replace(
        positional=given.positional[1:], has_more_positions=True, has_more_keywords=True
    )
    calls.report(evaluator, node, callee, rest)
    return ANY


@_handles("dict")
def _dict(evaluator: Evaluator, node: ast.Call) -> Value:
    copied = [evaluator.value(arg) for arg in node.args]
    arguments = calls.visit_arguments(evaluator, node, skip=len(copied))
    names, is_open = calls.keywords_in(copied[0]) if copied else ([], False)
    model = copied[0][0] if copied and isinstance(copied[0][0], Table) else Table()
    is_open |= arguments.has_more_keywords or evaluator.record is None
    return (Table(model.keys, model.values, frozenset((*names, *arguments.keywords)), is_open),)
