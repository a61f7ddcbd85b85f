"""What the walk over a plugin records: each place where it touches vLLM."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Literal

from ....outline import Class, Definition, Function, Module, Signature
from .binding import Arguments, Problem
from .values import Row, Value

_CAUGHT_BY = {"ModuleNotFoundError": "ImportError"}
CATCH_ALL = "Exception"


@dataclass(frozen=True, slots=True)
class Setting:
    """What surrounds a use."""

    # The plugin's function that it is in; None at the top of a module or class.
    function: Function | None = None
    # Exceptions that an enclosing block handles without raising.
    caught: frozenset[str] = frozenset()
    # Under a version guard whose answer is unknown for this vLLM.
    is_doubtful: bool = False

    def expects(self, exception: str) -> bool:
        """Whether the code names this exception, and so is written for it."""
        return exception in self.caught or _CAUGHT_BY.get(exception) in self.caught


@dataclass(slots=True)
class Use:
    node: ast.AST
    line: int
    setting: Setting


# When an import runs. "lazy" is a use of a name that a lazy import binds. "listed" is an import of
# one of `__lazy_modules__`, on a Python that ignores that list.
Timing = Literal["at once", "typing only", "lazy", "listed"]


@dataclass(slots=True)
class ImportUse(Use):
    module: str
    # None where the module itself is what is missing, or all that is asked for.
    name: str | None
    timing: Timing


# "probe" is getattr with a default, or hasattr. "mock" is a write that needs the name to exist.
Access = Literal["read", "call", "write", "probe", "mock"]


@dataclass(slots=True)
class MemberUse(Use):
    owner: Module | Class | Function
    name: str
    access: Access
    # What it resolves to, the plugin's own definitions included. Empty if it is missing.
    found: list[Definition]
    # What stands before the dot: the owner itself, or an Instance, Subclass or Super of it.
    receiver: object
    written: Value = ()
    # The statement that it is part of.
    statement: ast.stmt | None = None
    # The receiver may also be of a type that we do not read, as in `dict | SupportsHash`.
    may_be_another: bool = False


@dataclass(slots=True)
class CallUse(Use):
    callee: Function | Class
    # As this call sees it, so without a `self` that is already bound.
    signature: Signature
    arguments: Arguments
    problems: list[Problem]
    receiver: Class | None
    # As for `getattr(param, "weight_loader", default)`.
    may_be_another: bool


@dataclass(slots=True)
class TypeUse(Use):
    """Something used where only a class will do."""

    target: Function
    purpose: str


@dataclass(slots=True)
class UnpackUse(Use):
    row: Row
    wanted: int


@dataclass(slots=True)
class StringUse(Use):
    text: str
    # The function that it is passed to, or "store", "load", "key" or "compare"; else empty.
    context: str


@dataclass(slots=True)
class RefusalUse(Use):
    """An `assert` that fails, or a `raise` that is reached, because of which vLLM this is."""

    exception: str
    guard: ast.If | ast.Assert


@dataclass(slots=True)
class ClassUse(Use):
    cls: Class


@dataclass(slots=True)
class MethodUse(Use):
    method: Function
    cls: Class


@dataclass(slots=True)
class Record:
    """All that one walk found."""

    uses: list[Use] = field(default_factory=list)
    # Spans that cannot run on this vLLM, as (line, column) pairs.
    dead: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    # The plugin's functions that are patched into vLLM, each with its new home and name.
    patches: dict[Function, tuple[Module | Class, str]] = field(default_factory=dict)
    # The functions with a condition or `try` that depends on the vLLM. None is the module's top.
    guarded: set[Function | None] = field(default_factory=set)

    def is_dead(self, node: ast.AST) -> bool:
        place = (getattr(node, "lineno", 0), getattr(node, "col_offset", 0))
        return any(start <= place < end for start, end in self.dead)
