"""Calls whose meaning we know: builtins, reflection, mocks and guards."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from packaging.version import Version

from ...outline import Class, Function, Module, Opaque, Variable
from ...outline.syntax import dotted, last_name
from . import attributes, calls, guards, iteration, lost_names, patches
from .annotations import annotated
from .side import is_upstream
from .uses import Access, TypeUse
from .values import (
    ANY,
    UNSURE,
    Const,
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
    return _HANDLERS.get(name) or iteration.HANDLERS.get(name)


def _handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def _arguments(evaluator: Evaluator, node: ast.Call, count: int = 1) -> list[Value]:
    """The values of the positional arguments, padded to `count`. The rest are only visited."""
    values = [evaluator.value_in(arg, last_name(node.func)) for arg in node.args]
    calls.visit_arguments(evaluator, node, skip=len(values))
    return values + [ANY] * (count - len(values))


def _keyword(evaluator: Evaluator, node: ast.Call, name: str) -> Value | None:
    return next(
        (evaluator.value_in(k.value, "guard") for k in node.keywords if k.arg == name), None
    )


@_handles("vllm_version_is")
def _version_is(evaluator: Evaluator, node: ast.Call) -> Value:
    args = [*map(evaluator.value, node.args), *(evaluator.value(k.value) for k in node.keywords)]
    return guards.version_guard(evaluator.side, "vllm_version_is", args)


@_handles("vllm_version_at_least")
def _version_at_least(evaluator: Evaluator, node: ast.Call) -> Value:
    args = [*map(evaluator.value, node.args), *(evaluator.value(k.value) for k in node.keywords)]
    return guards.version_guard(evaluator.side, "vllm_version_at_least", args)


@_handles("vllm_has")
def _has(evaluator: Evaluator, node: ast.Call) -> Value:
    args = [evaluator.value_in(arg, "guard") for arg in node.args]
    name = args[0] if args else _keyword(evaluator, node, "name") or ANY
    return guards.has_guard(
        evaluator.side, name, args[1] if args[1:] else _keyword(evaluator, node, "param")
    )


@_handles("packaging.version.Version", "packaging.version.parse")
def _version(evaluator: Evaluator, node: ast.Call) -> Value:
    return guards.fold(Version, _arguments(evaluator, node)[0])


@_handles("packaging.specifiers.SpecifierSet")
def _specifiers(evaluator: Evaluator, node: ast.Call) -> Value:
    # Late: it is slow to import, and few plugins use it.
    from packaging.specifiers import SpecifierSet

    return guards.fold(SpecifierSet, _arguments(evaluator, node)[0])


@_handles("re.match", "re.search", "re.fullmatch")
def _matches(evaluator: Evaluator, node: ast.Call) -> Value:
    """A user's pattern is never run, so a guard that is made of one stays open."""
    text = _arguments(evaluator, node, 2)[1]
    return (UNSURE,) if UNSURE in text or guards.truth(text) is not None else ANY


@_handles("os.environ.setdefault", "os.putenv")
def _set_variable(evaluator: Evaluator, node: ast.Call) -> Value:
    for name in node.args[:1]:
        evaluator.value_in(name, "store")
    calls.visit_arguments(evaluator, node, skip=1)
    return ANY


@_handles("dataclasses.fields")
def _fields(evaluator: Evaluator, node: ast.Call) -> Value:
    cls, *others = _arguments(evaluator, node)[0]
    if others or not (isinstance(cls, Class) and is_upstream(cls)):
        return ANY
    return decided(tuple(map(guards.Field, evaluator.side.field_names(cls))))


@_handles("importlib.metadata.version")
def _distribution_version(evaluator: Evaluator, node: ast.Call) -> Value:
    is_vllm = text_of(_arguments(evaluator, node)[0]) == "vllm"
    return guards.version_of(evaluator.side) if is_vllm else ANY


@_handles("importlib.import_module", "pytest.importorskip")
def _import_module(evaluator: Evaluator, node: ast.Call) -> Value:
    name = text_of(_arguments(evaluator, node)[0]) or ""
    module = evaluator.side.module(name) if name.partition(".")[0] == "vllm" else None
    if name.startswith("vllm."):
        (evaluator.risked if module else evaluator.raised).add("ModuleNotFoundError")
    return (module,) if module else ANY


@_handles("importlib.util.find_spec")
def _find_spec(evaluator: Evaluator, node: ast.Call) -> Value:
    name = text_of(_arguments(evaluator, node)[0]) or ""
    return (
        decided(True if evaluator.side.module(name) else None) if name.startswith("vllm.") else ANY
    )


@_handles("inspect.signature", "inspect.getfullargspec")
def _signature(evaluator: Evaluator, node: ast.Call) -> Value:
    """Stands for its parameters' names, which is what a guard asks of it."""
    value = _arguments(evaluator, node)[0]
    target = calls.target_of(evaluator.side, value[0]) if len(value) == 1 else None
    return decided(tuple(target.signature.names)) if target and is_upstream(target.callee) else ANY


@_handles("dir")
def _dir(evaluator: Evaluator, node: ast.Call) -> Value:
    side, (holder, *others) = evaluator.side, _arguments(evaluator, node)[0]
    if others or not is_upstream(holder):
        return ANY
    if isinstance(holder, Module):
        is_plain = holder.lazy == {} and not (holder.scope.star_imports or holder.is_package)
        return decided(tuple(holder.scope)) if is_plain else (UNSURE,)
    if isinstance(holder, Class):
        is_plain = side.classes(holder) == side.mro(holder)
        names = (name for base in side.classes(holder) for name in base.scope)
        return decided(tuple(names)) if is_plain else (UNSURE,)
    return ANY


@_handles("bool", "int", "str")
def _convert(evaluator: Evaluator, node: ast.Call) -> Value:
    kind = {"bool": bool, "int": int, "str": str}.get(last_name(node.func), str)
    return guards.fold(kind, _arguments(evaluator, node)[0])


@_handles("hasattr")
def _hasattr(evaluator: Evaluator, node: ast.Call) -> Value:
    receiver, name, *_ = _arguments(evaluator, node, 2)
    if text_of(name) is None:
        _use_each(evaluator, node, receiver, name, "probe")
    return _probe(evaluator, node, receiver, text_of(name))[0]


@_handles("getattr")
def _getattr(evaluator: Evaluator, node: ast.Call) -> Value:
    receiver, name = (
        evaluator.value_in(arg, "getattr") for arg in (*node.args, node.func, node.func)[:2]
    )
    text = text_of(name)
    if text is None:
        _use_each(evaluator, node, receiver, name, "read" if len(node.args) < 3 else "probe")
    if len(node.args) < 3:
        resolved = attributes.use(evaluator, node, receiver, text, "read") if text else []
        return attributes.value(evaluator.side, receiver, resolved, text) if text else ANY
    answer, resolved = _probe(evaluator, node, receiver, text)
    fallback = evaluator.value(node.args[2])
    if guards.truth(answer) is False:
        return tuple(Const(a.value, decides=True) if isinstance(a, Const) else a for a in fallback)
    found = attributes.value(evaluator.side, receiver, resolved, text) if text else ANY
    return (
        found
        if guards.truth(answer) or text == "__dataclass_fields__"
        else union([found, fallback])
    )


def _use_each(
    evaluator: Evaluator, node: ast.Call, receiver: Value, names: Value, access: Access
) -> None:
    """For a name that a loop takes from a list which is written out."""
    variable = dotted(node.args[1]) if node.args[1:] else None
    if access == "probe":
        evaluator.probed_names.add(variable)
    elif variable in evaluator.probed_names:
        # As after `if hasattr(config, name)`.
        return
    for name in filter(None, (text_of((atom,)) for atom in names)):
        if name.isidentifier():
            attributes.use(evaluator, node, receiver, name, access)


def _probe(
    evaluator: Evaluator, node: ast.Call, receiver: Value, name: str | None
) -> tuple[Value, list[attributes.Resolved]]:
    resolved = attributes.use(evaluator, node, receiver, name, "probe") if name else []
    if name and len(resolved) == len(receiver) == 1 and resolved[0].found is not None:
        atom, owner, found = resolved[0]
        side = evaluator.side
        is_ours = side.builds_on_vllm(owner) if isinstance(owner, Class) else is_upstream(owner)
        # A plugin marks what it has patched with attributes that vLLM never has.
        if (
            is_ours
            and not isinstance(owner, Function)
            and (found or _other_has(evaluator, owner, name))
        ):
            return guards.is_there(side, atom, name, bool(found)), resolved
    return ANY, resolved


def _other_has(evaluator: Evaluator, owner: Module | Class, name: str) -> bool:
    other = evaluator.side.other
    if other is None:
        return not evaluator.side.plugin.containing(f".{name} =")
    twin = other.counterpart(owner)
    if isinstance(twin, Module):
        return bool(other.global_named(twin, name))
    return isinstance(twin, Class) and bool(other.attribute(twin, name))


@_handles("setattr", "object.__setattr__", "mock.patch.object")
def _set_by_name(evaluator: Evaluator, node: ast.Call) -> Value:
    receiver, name, written, *_ = _arguments(evaluator, node, 3)
    is_mock = isinstance(node.func, ast.Attribute) and node.func.attr != "__setattr__"
    access: Access = "mock" if is_mock else "write"
    if (text := text_of(name)) and not _may_create(node):
        attributes.use(evaluator, node, receiver, text, access, written)
    elif access == "write":
        _use_each(evaluator, node, receiver, name, access)
    return ANY


@_handles("mock.patch")
def _patch(evaluator: Evaluator, node: ast.Call) -> Value:
    if node.args:
        target = text_of(evaluator.value_in(node.args[0], "part"))
        evaluator.string(node.args[0], "part" if _may_create(node) else "patch", target)
        if target and node.args[1:] and not _may_create(node):
            patches.by_dotted_name(evaluator, node, target)
    calls.visit_arguments(evaluator, node, skip=1)
    return ANY


def monkeypatch(evaluator: Evaluator, node: ast.Call) -> Value:
    """pytest's `monkeypatch.setattr`, which takes a dotted string or an object and a name."""
    return _patch(evaluator, node) if len(node.args) == 2 else _set_by_name(evaluator, node)


def _may_create(node: ast.Call) -> bool:
    defaults = {"create": False, "raising": True}
    return any(
        k.arg in defaults and getattr(k.value, "value", None) is not defaults[k.arg]
        for k in node.keywords
    )


@_handles("isinstance", "issubclass")
def _isinstance(evaluator: Evaluator, node: ast.Call) -> Value:
    classes = _arguments(evaluator, node, 2)[1]
    for atom in elements(classes) if isinstance(classes[0], Row) else classes:
        if isinstance(atom, Function) and is_upstream(atom):
            use = TypeUse(node, node.lineno, evaluator.setting, atom, last_name(node.func))
            evaluator.report(use, "TypeError", fails=True)
    return ANY


@_handles("super")
def _super(evaluator: Evaluator, node: ast.Call) -> Value:
    named = _arguments(evaluator, node, 0)
    function = evaluator.setting.function
    cls = named[0][0] if named else function and function.owner
    return (Super(cls),) if isinstance(cls, Class) else ANY


@_handles("type")
def _type(evaluator: Evaluator, node: ast.Call) -> Value:
    value = _arguments(evaluator, node)[0]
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
    return _arguments(evaluator, node)[0]


@_handles("dataclasses.replace", "copy.replace", "msgspec.structs.replace")
def _replace(evaluator: Evaluator, node: ast.Call) -> Value:
    value = evaluator.value(node.args[0]) if node.args else ANY
    arguments = calls.visit_arguments(evaluator, node, skip=1)
    receiver = value
    for name in filter(evaluator.side.names_left.__contains__, arguments.keywords):
        receiver = lost_names.refined(evaluator.side, receiver, name)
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
