"""Attributes that are worked out at first use, and then cost no more than any other."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any


def defer(owner: object, name: str, compute: Callable[[], object]) -> None:
    """Like `functools.cached_property`, but later reads are as fast as for a plain attribute.

    The property lives in a subclass that `owner` belongs to only until the value exists.
    After that `name` is a plain slot.
    """
    settled = type(owner)

    def first_read(self: object) -> object:
        value = compute()
        # The slot first: another thread may read it as soon as the class has changed.
        getattr(settled, name).__set__(self, value)
        self.__class__ = settled
        return value

    owner.__class__ = type(
        settled.__name__, (settled,), {name: property(first_read), "__slots__": ()}
    )


class Late:
    """A module that is imported at first use. Reading members through it sees plugins' patches."""

    __slots__ = ("module",)
    module: Any

    def __init__(self, name: str) -> None:
        defer(self, "module", lambda: import_module(name))
