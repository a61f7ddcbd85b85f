"""Whether a call's arguments fit a signature, as Python would bind them."""

from __future__ import annotations

import ast
from typing import Literal, NamedTuple

from ....outline import Signature


class Arguments(NamedTuple):
    # Those before any `*args`, whose positions are certain.
    positional: tuple[ast.expr, ...]
    keywords: tuple[str, ...]
    has_more_positions: bool = False
    has_more_keywords: bool = False

    @classmethod
    def written_in(cls, call: ast.Call) -> Arguments:
        """What the call itself shows; any `**` is taken for unknown keywords."""
        starred = [i for i, arg in enumerate(call.args) if isinstance(arg, ast.Starred)]
        named = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
        positional = tuple(call.args[: starred[0]] if starred else call.args)
        return cls(positional, named, bool(starred), len(named) < len(call.keywords))

    def parameters_filled(self, signature: Signature) -> list[str]:
        by_position = [p.name for p in signature.parameters if p.by_position]
        return [*by_position[: len(self.positional)], *self.keywords]


class Problem(NamedTuple):
    kind: Literal["unknown", "missing", "twice", "surplus"]
    # The parameter; for a surplus, the argument's position from 1.
    name: str


def bind(arguments: Arguments, signature: Signature) -> list[Problem]:
    slots = [p for p in signature.parameters if p.by_position]
    given = len(arguments.positional)
    filled = {p.name for p in slots[:given]}
    problems = []
    if given > len(slots) and not signature.more_positions:
        problems += [Problem("surplus", str(n)) for n in range(len(slots) + 1, given + 1)]
    if arguments.keywords:
        named = {p.name for p in signature.parameters if p.by_keyword}
        for keyword in arguments.keywords:
            if keyword not in named:
                if not signature.more_keywords:
                    problems.append(Problem("unknown", keyword))
            elif keyword in filled:
                problems.append(Problem("twice", keyword))
            else:
                filled.add(keyword)
    for parameter in signature.parameters:
        if parameter.required and parameter.name not in filled:
            by_star = parameter.by_position and arguments.has_more_positions
            if not (by_star or (parameter.by_keyword and arguments.has_more_keywords)):
                problems.append(Problem("missing", parameter.name))
    return problems
