"""The values of definitions: of a global, an attribute, a parameter, or a function's result."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec

from ....outline import Class, Definition, Function, Module, Opaque, Variable
from ....outline.syntax import last_name, statements
from ....outline.tree import Unknowable
from ..core.memo import memoized, memoized_in_cycles
from ..core.side import Side, is_upstream
from ..core.values import (
    ANY,
    UNSURE,
    Const,
    Instance,
    Items,
    Method,
    Row,
    Subclass,
    Table,
    Value,
    constant,
    elements,
    union,
)
from . import conventions, guards
from .annotations import annotated

_Args = ParamSpec("_Args")
_VERSION_NAMES = {"__version__", "__version_tuple__"}
_ASKS_THE_VERSION = (
    "__version",
    "vllm_version",
    "VLLM_VERSION",
    'version("vllm")',
    "version('vllm')",
)
_MAY_BE_A_GUARD = (
    *_ASKS_THE_VERSION,
    "vllm_has",
    "hasattr",
    "ImportError",
    "find_spec",
    "signature(",
    "__dataclass_fields__",
    "fields(",
)
_MAX_GUARD_LINES = 60
# A function this short may simply return the answer of another guard, or a flag.
_MAX_RELAY_LINES = 6
_RELAYS = re.compile(r"return .*(?:\b[A-Z_]{3,}\b|(?<![.\w])\w+\(\)|[vV]ersion|\b0\.\d+\.\d)")


def _memoized_value(
    compute: Callable[Concatenate[Side, _Args], Value],
) -> Callable[Concatenate[Side, _Args], Value]:
    """A value is unknown where its definition refers to itself, or the source cannot say."""

    @functools.wraps(compute)
    def or_unknown(side: Side, /, *args: _Args.args, **options: _Args.kwargs) -> Value:
        try:
            return compute(side, *args, **options)
        except Unknowable:
            return ANY

    return memoized_in_cycles(ANY)(or_unknown)


@_memoized_value
def global_value(side: Side, module: Module, name: str) -> Value:
    """What a name means in the functions of `module`."""
    bindings = side.bindings(module, name) or module.scope.declared.get(name, [])
    found = side.follow(bindings) if bindings else side.starred(module, name) or [Opaque(name)]
    return value_of(side, found)


def value_of(side: Side, definitions: Sequence[Definition]) -> Value:
    # vLLM defines placeholders for libraries such as Triton. Prefer the real library.
    if len(definitions) > 1 and any(isinstance(found, Opaque) for found in definitions):
        definitions = [d for d in definitions if not (isinstance(d, Variable) and is_upstream(d))]
    return union(
        variable_value(side, found) if isinstance(found, Variable) else (found,)
        for found in definitions
    )


@_memoized_value
def variable_value(side: Side, variable: Variable) -> Value:
    if variable.name in _VERSION_NAMES and is_upstream(variable):
        return guards.version_of(side, variable.name)
    declared = annotated(side, variable.annotation, variable) if variable.annotation else ANY
    if declared != ANY or variable.value is None:
        return declared
    from .frames import LazyFrame

    value = LazyFrame(side, variable.module, variable.method).value(variable.value)
    value = unless_changed(value, variable.name, variable.module)
    const = constant(value)
    if const and not variable.owner and _is_chosen_by_a_guard(side, variable):
        return (Const(const.value, decides=True),)
    # An attribute can be set again by anyone, unless it only records a guard's answer.
    return ANY if const and variable.owner and not const.decides else value


def unless_changed(value: Value, name: str, within: Module | Function) -> Value:
    """A dict has the keys that it was written with only if no other statement edits it."""
    if not any(type(atom) is Table and (atom.names or not atom.is_open) for atom in value):
        return value
    text = within.text if isinstance(within, Module) else within.source
    if not re.search(
        rf"{name}(?:\[.*\] = |\.(?:update|pop|setdefault)\(| \|= |\[(?<=del {name}.))", text
    ):
        return value
    return tuple(Table(a.keys, a.values) if isinstance(a, Table) else a for a in value)


def _is_chosen_by_a_guard(side: Side, variable: Variable) -> bool:
    module, name = variable.module, variable.name
    return len(module.scope.get(name)) > 1 and side.bindings(module, name) == [variable]


@_memoized_value
def attribute_value(side: Side, cls: Class, name: str, skip: int) -> Value:
    """The value of `name` on an instance of `cls`, after the first `skip` classes."""

    for found in side.definitions(side.classes(cls)[skip:], name):
        value = union(_bound(side, definition, cls) for definition in found)
        first = found[0]
        is_placeholder = isinstance(first, Variable) and (
            not is_upstream(first) or getattr(first.value, "value", 0) is None
        )
        if value != ANY or not is_placeholder:
            return value
    return ANY


def _bound(side: Side, definition: Definition, cls: Class) -> Value:
    if not isinstance(definition, Function):
        return value_of(side, [definition])
    if definition.is_property:
        return result_of(side, definition, cls)
    return (Method(definition, cls),) if definition.takes_receiver else (definition,)


def class_attribute_value(side: Side, cls: Class, found: Sequence[Definition]) -> Value:
    return union(
        (Method(definition, cls),)
        if isinstance(definition, Function) and "classmethod" in definition.decorators
        else ANY
        if isinstance(definition, Function) and definition.is_property
        else value_of(side, [definition])
        for definition in found
    )


def result_of(
    side: Side,
    function: Function,
    receiver: Class | None = None,
    args: Sequence[Value | None] = (),
) -> Value:
    """`args` are the first arguments. A last None says that there are no others."""
    if not is_upstream(function) and (answer := _as_guard(side, function, args)):
        return answer
    if function.header.returns is None:
        value = _inferred(side, function)
    else:
        value = annotated(side, function.header.returns, function, receiver)
        if is_upstream(function) and len(value) == 1 and isinstance(value[0], Row):
            value = (Row(value[0].items, function),)
    is_manager = not function.decorators.isdisjoint(("contextmanager", "asynccontextmanager"))
    return elements(value) if is_manager else value


@_memoized_value
def _inferred(side: Side, function: Function) -> Value:
    from .frames import LazyFrame

    is_a_generator = "yield" in function.source
    if not (is_a_generator or "return " in function.source):
        return ANY
    frame, body = LazyFrame(side, function.module, function), statements(function.node.body)
    if is_a_generator:
        parts = (getattr(statement, "value", None) for statement in body)
        given = [part.value for part in parts if isinstance(part, ast.Yield)]
    else:
        given = [statement.value for statement in body if isinstance(statement, ast.Return)]
    value = union(frame.value(node) for node in given if node)
    # What a function returns as a literal says nothing about the next call.
    value = union(ANY if isinstance(atom, Const) else (atom,) for atom in value)
    return (Items(value),) if is_a_generator and value is not ANY else value


def _as_guard(side: Side, function: Function, args: Sequence[Value | None]) -> Value | None:
    """The answer of a helper that the plugin wrote to tell vLLMs apart."""
    if function.name == "vllm_version_is":
        versions = args[1:] if function.takes_receiver else args
        return guards.version_guard(side, function.name, [arg for arg in versions if arg])
    # A recursive helper may pass new arguments each time, so its evaluation would never end.
    if function in side.helpers_running or not _may_be_a_guard(side, function):
        return None
    given = tuple(arg if arg is None or guards.as_constant(arg) else ANY for arg in args)
    value = _helper_result(side, function, given)
    if guards.truth(value) is not None or all(type(atom) is Table and atom.names for atom in value):
        return value
    is_plain = all(isinstance(atom, (Const, str)) for atom in value)
    asks = any(sign in function.source for sign in _ASKS_THE_VERSION)
    return (UNSURE,) if is_plain and asks else None


@_memoized_value
def _helper_result(side: Side, function: Function, args: tuple[Value | None, ...]) -> Value:
    from .trial_runs import run_helper

    side.helpers_running.add(function)
    try:
        return run_helper(side, function, args)
    finally:
        side.helpers_running.remove(function)


@memoized
def _may_be_a_guard(side: Side, function: Function) -> bool:
    length = function.last_line - function.line
    if length <= _MAX_GUARD_LINES and any(map(function.source.__contains__, _MAY_BE_A_GUARD)):
        return True
    may_relay = length <= _MAX_RELAY_LINES and function.header_text.endswith((")", "bool"))
    return may_relay and bool(_RELAYS.search(function.body_text))


def parameter_values(
    side: Side,
    function: Function,
    home: Module | Class | None = None,
    name: str | None = None,
    *,
    only: str | None = None,
) -> dict[str, Value]:
    """`home` and `name` say where a function is patched in, if it is.

    With `only`, the other parameters' annotations are not read.
    """
    cls = home if isinstance(home, Class) else function.owner
    model = _model_for(side, function, home or cls, name or function.name)
    inherited = {p.name: p.annotation for p in model.signature.parameters} if model else {}
    values: dict[str, Value] = {}
    for parameter in function.signature.parameters:
        value = ANY
        if only and parameter.name != only:
            pass
        elif parameter.annotation:
            value = annotated(side, parameter.annotation, function)
        elif model and (annotation := inherited.get(parameter.name)):
            value = annotated(side, annotation, model)
        elif not function.name.startswith("test"):
            value = conventions.meant_by(side, parameter.name)
        if value is ANY and parameter.annotation and last_name(parameter.annotation) == "Any":
            value = conventions.likely_meant_by(side, parameter.name, function.module)
        values[parameter.name] = value
    first = next(iter(values), None)
    is_static = "staticmethod" in function.decorators or (home and first not in {"self", "cls"})
    if cls and first and not is_static and not _is_a_mixins_host(side, cls, values[first]):
        takes_class = first == "cls" or "classmethod" in function.decorators
        values[first] = (Subclass(cls) if takes_class else Instance(cls),)
    args = function.header.args
    for extra in filter(None, (args.vararg, args.kwarg)):
        each = annotated(side, extra.annotation, function) if extra.annotation and not only else ANY
        values[extra.arg] = (Items(each) if extra is args.vararg else Table(ANY, each),)
    return values


def _is_a_mixins_host(side: Side, cls: Class, declared: Value) -> bool:
    """As in `def step(self: Scheduler)`, in a class that is not a scheduler."""
    host = declared[0]
    return isinstance(host, Instance) and is_upstream(host.cls) and not side.builds_on_vllm(cls)


def _model_for(
    side: Side, function: Function, home: Module | Class | None, name: str
) -> Function | None:
    """vLLM's function that this one overrides or replaces, if that can add an annotation."""
    if home is None or is_upstream(function):
        return None
    if all(p.annotation or p.name in {"self", "cls"} for p in function.signature.parameters):
        return None
    return next((f for f in side.upstream_named(home, name) if isinstance(f, Function)), None)
