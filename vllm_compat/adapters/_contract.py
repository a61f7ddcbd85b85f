"""How an adapter tells which shape of a contract the installed vLLM has."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from packaging.version import Version

from .._errors import CompatError
from .._guards import ask_source
from .._releases import SUPPORTED
from ._deferred import defer

if TYPE_CHECKING:
    from ..outline import Tree


class UnknownShape(CompatError):
    """The installed vLLM has a contract in a form that no adapter knows."""


class Probe(NamedTuple):
    """One question about vLLM's source, and the answer that a shape needs."""

    subject: str
    if_true: str
    if_false: str
    ask: Callable[[Tree], bool]
    wanted: bool = True

    def __invert__(self) -> Probe:
        return self._replace(wanted=not self.wanted)

    def objection(self, tree: Tree) -> str | None:
        """What was found instead, if the source disagrees."""
        answer = self.ask(tree)
        if answer == self.wanted:
            return None
        return f"{self.subject} {self.if_true if answer else self.if_false}"


def has(name: str) -> Probe:
    return Probe(name, "exists", "is missing", lambda tree: tree.has(name))


def names_parameter(name: str, parameter: str) -> Probe:
    verdicts = f"takes {parameter}", f"does not take {parameter}"
    return Probe(name, *verdicts, lambda tree: tree.has(name, parameter))


def accepts(name: str, positional: str = "", keywords: str = "") -> Probe:
    """A call binds that passes `positional` in this order, then `keywords`."""
    by_position, by_keyword = positional.split(), keywords.split()

    def ask(tree: Tree) -> bool:
        return tree.has(name) and all(
            [p.name for p in signature.parameters if p.by_position][: len(by_position)]
            == by_position
            and set(by_keyword) <= set(signature.names)
            and {p.name for p in signature.parameters if p.required} <= {*by_position, *by_keyword}
            for signature in tree.signatures(name)
        )

    call = ", ".join([*by_position, *(f"{keyword}=" for keyword in by_keyword)])
    return Probe(name, f"can be called with ({call})", f"cannot be called with ({call})", ask)


def takes_exactly(name: str, parameters: str) -> Probe:
    """For a method that we override: upstream may pass any parameter that it has."""
    expected = parameters.split()

    def ask(tree: Tree) -> bool:
        return tree.has(name) and all(s.names == expected for s in tree.signatures(name))

    listed = ", ".join(expected)
    return Probe(name, f"takes ({listed})", f"does not take exactly ({listed})", ask)


def uses(function: str, pattern: str) -> Probe:
    """The function's code has a name that matches. Use it for a change that no signature shows."""

    def ask(tree: Tree) -> bool:
        from ..outline import Function

        return any(
            isinstance(found, Function)
            and re.search(pattern, found.source) is not None
            and any(re.fullmatch(pattern, name) for name in found.identifiers)
            for found in tree.lookup(function)
        )

    return Probe(function, f"uses {pattern}", f"does not use {pattern}", ask)


class Shape(NamedTuple):
    name: str
    # The first release that has this shape. Only the docs and tests read it.
    since: str
    probes: Sequence[Probe]


class Contract:
    __slots__ = ("name", "shape", "shapes")
    # The name of the one shape that the installed source has, picked when it is first read.
    shape: str

    def __init__(self, name: str, *shapes: Shape) -> None:
        self.name = name
        self.shapes = shapes
        defer(self, "shape", lambda: ask_source(self.pick))

    def pick(self, tree: Tree) -> str:
        matching = [
            shape.name
            for shape in self.shapes
            if not any(probe.objection(tree) for probe in shape.probes)
        ]
        if len(matching) == 1:
            return matching[0]
        if matching:
            found = [f"it fits all of {', '.join(matching)}"]
        else:
            found = [
                f"not {shape.name!r}: "
                + "; ".join(filter(None, (probe.objection(tree) for probe in shape.probes)))
                for shape in self.shapes
            ]
        raise self.unknown(found)

    def unknown(self, found: Sequence[str]) -> UnknownShape:
        return UnknownShape(
            "\n  ".join(
                [f"This vLLM has {self.name} in a shape that vllm-compat does not know:", *found]
            )
            + f"\nUse a vLLM from {SUPPORTED[0]} to {SUPPORTED[-1]}, or a newer vllm-compat."
        )

    def shape_in(self, release: str) -> str:
        """The shape that a supported release is declared to have."""
        eras = [(Version(start), s.name) for s in self.shapes for start in s.since.split()]
        return max(era for era in eras if era[0] <= Version(release))[1]
