"""The contract of an adapter that runs vLLM's own code."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..._guards import ask_source
from ..._releases import SUPPORTED
from .._contract import Contract, Shape
from .method import Cut, Method, Unclear

if TYPE_CHECKING:
    from ...outline import Tree

_Part = TypeVar("_Part")


class Borrowed(Contract, Generic[_Part]):
    """It has one shape: `cut` succeeds on each of `methods`, the base class's first."""

    __slots__ = ("_cut", "_methods")

    def __init__(self, name: str, cut: Callable[[Method], _Part], *methods: str) -> None:
        self._cut = cut
        self._methods = methods
        super().__init__(name, Shape("runs_upstream", SUPPORTED[0], []))

    def pick(self, tree: Tree) -> str:
        base, *overrides = self._methods
        for method in (base, *filter(tree.has, overrides)):
            self.part_of(tree, method)
        return self.shapes[0].name

    def part_for(self, cls: type) -> _Part:
        """The part of the method that `cls` would inherit from vLLM."""
        name = self._methods[0].rpartition(".")[2]
        inherited = [
            f"{base.__module__}.{base.__qualname__}.{name}"
            for base in cls.__mro__
            if base.__module__.startswith("vllm.") and name in vars(base)
        ]
        return ask_source(
            lambda tree: self.part_of(tree, next(filter(tree.has, inherited), self._methods[0]))
        )

    def part_of(self, tree: Tree, method: str) -> _Part:
        try:
            return self._cut(Method(tree, method))
        except Unclear as error:
            raise self.unknown([str(error)]) from None


class Functions(dict[type, Callable[..., Any]]):
    """A contract's function for each class of `self`. Each is made at its first use."""

    def __init__(self, contract: Borrowed[Cut]) -> None:
        self._contract = contract

    def __missing__(self, cls: type) -> Callable[..., Any]:
        return self.setdefault(cls, self._contract.part_for(cls).load())
