"""Walks a helper or a statement only for its answer. What it uses is not reported."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ....outline import Function, Module
from ....outline.syntax import TRY_NODES
from ..core.side import Side
from ..core.uses import Record, Setting
from ..core.values import ANY, Row, Value, union
from . import guards
from .flow import Flow
from .meanings import parameter_values


def run_helper(side: Side, function: Function, args: Sequence[Value | None]) -> Value:
    """What a function returns for these arguments, which are as for `result_of`."""
    flow = Flow(side, function.module, Setting(function), Record())
    flow.wants_result = True
    flow.env = parameter_values(side, function)
    header, given = function.header.args, [arg for arg in args if arg]
    names = [arg.arg for arg in (*header.posonlyargs, *header.args)]
    if None in args:
        flow.env.update(zip(names[::-1], map(flow.value, header.defaults[::-1]), strict=False))
        if header.vararg:
            flow.env[header.vararg.arg] = (Row(tuple(given[len(names) :])),)
    flow.env.update(
        (n, arg)
        for n, arg in zip(names, given, strict=False)
        if arg is not ANY or n != function.receiver
    )
    if flow.block(function.node.body):
        flow.returned.append(ANY)
    return union(flow.returned)


def judge_at_module_level(side: Side, module: Module, node: ast.stmt) -> dict[int, bool | None]:
    """Whether each block of a statement outside any function runs."""
    flow = Flow(side, module, Setting(), Record())
    if isinstance(node, TRY_NODES):
        return flow.attempt(node)[1]
    if isinstance(node, ast.Match):
        return flow.choose(node)[1]
    if not isinstance(node, ast.If):
        return {}
    verdict = guards.truth(flow.value(node.test))
    return {} if verdict is None else {0: verdict, 1: not verdict}
