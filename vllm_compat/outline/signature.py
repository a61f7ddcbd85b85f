"""The parameters of a function or constructor."""

from __future__ import annotations

import ast
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    by_position: bool
    by_keyword: bool
    required: bool
    annotation: ast.expr | None = None


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...] = ()
    # Whether it has *args, and **kwargs.
    more_positions: bool = False
    more_keywords: bool = False

    @classmethod
    def of(cls, args: ast.arguments) -> Signature:
        positional = [*args.posonlyargs, *args.args]
        required = len(positional) - len(args.defaults)
        parameters = [
            Parameter(arg.arg, True, i >= len(args.posonlyargs), i < required, arg.annotation)
            for i, arg in enumerate(positional)
        ]
        parameters += [
            Parameter(arg.arg, False, True, default is None, arg.annotation)
            for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True)
        ]
        return cls(tuple(parameters), args.vararg is not None, args.kwarg is not None)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def bound(self) -> Signature:
        """As a caller sees it once `self` or `cls` is given."""
        if self.parameters and self.parameters[0].by_position:
            return self._replace(parameters=self.parameters[1:])
        return self
