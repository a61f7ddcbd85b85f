"""What a plugin's own version of a method names, to tell which of vLLM's state it knows of."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import NamedTuple


class PluginCode(NamedTuple):
    names: set[str]
    # Whether vLLM's own method of that name may run: it is inherited, or the plugin calls it.
    reaches_upstream: bool


def plugin_code(cls: type, method: str) -> PluginCode:
    """Reads the method, and the plugin's own methods and functions that it names."""
    names: set[str] = set()
    seen: set[FunctionType] = set()
    reaches_upstream = False
    pending = list(_definitions(cls, method))
    while pending:
        function = pending.pop()
        if function in seen:
            continue
        seen.add(function)
        if _is_upstreams(function):
            reaches_upstream = reaches_upstream or function.__name__ == method
            continue
        if function.__globals__.get("__package__") == __package__:
            continue
        named = set(_names(function.__code__))
        names |= named
        values = [*map(function.__globals__.get, named), *_carried(function)]
        pending += [value for value in values if isinstance(value, FunctionType)]
        pending += [found for name in named for found in _definitions(cls, name)]
    return PluginCode(names, reaches_upstream)


def _definitions(cls: type, name: str) -> Iterator[FunctionType]:
    """The method, and each one that it overrides and may call."""
    for base in cls.__mro__:
        if name in vars(base):
            function = vars(base)[name]
            if not isinstance(function, FunctionType):
                return
            yield function
            if name not in _names(inspect.unwrap(function).__code__):
                return


def _carried(function: FunctionType) -> Iterator[object]:
    """Its default values and its closure, where a patch keeps the method that it replaced."""
    yield from function.__defaults__ or ()
    for cell in function.__closure__ or ():
        if cell != CellType():
            yield cell.cell_contents


def _is_upstreams(function: FunctionType) -> bool:
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    if module is None or not module.__name__.startswith("vllm."):
        return False
    return function.__code__.co_filename == module.__file__


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str):
            # As in getattr(self, "name", None).
            yield constant
