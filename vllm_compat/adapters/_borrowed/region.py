"""Cuts the opening of the shared region out of an offloading spec's `create_worker`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from .method import Cut, Method, calls, replace
from .names import identifiers, walk

_DEVICE_INDEX = "torch.accelerator.current_device_index"


def cut_region(method: Method) -> Cut:
    """A function that does all that comes before the worker is built, and gives the region."""
    caches = method.parameters[1:]
    # They check the caches for upstream's own worker, and the plugin builds another.
    body = [statement for statement in method.body if not _is_validation(statement, caches)]
    start = next((i for i, node in enumerate(body) if identifiers(node) & set(caches)), len(body))
    opening, building = body[:start], body[start:]
    passed = [
        n.value for n in walk(building) if isinstance(n, ast.keyword) and "region" in str(n.arg)
    ]
    regions = {ast.unparse(value) for value in passed}
    if not building or len(regions) > 1 or not all(isinstance(n, ast.Name) for n in passed):
        raise method.lacks("worker that it builds from the caches and one region")
    if not regions and any("region" in name.lower() for name in identifiers(*body)):
        raise method.lacks("keyword that hands its region to the worker")
    region = regions.pop() if regions else "None"
    _refuse_other_steps(method, [s for s in _steps(building) if not _is_validation(s, caches)])
    for call in calls(opening, _DEVICE_INDEX):
        # One worker has one slot, and then needs no device that torch knows.
        lone = f"0 if self.config.parallel.world_size == 1 else {ast.unparse(call)}"
        replace(opening, call, method.expression(lone))
    return method.cut([], [*opening, *method.write(f"return {region}")])


def _is_validation(statement: ast.stmt, caches: Sequence[str]) -> bool:
    if isinstance(statement, ast.If):
        return not statement.orelse and all(_is_validation(s, caches) for s in statement.body)
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(_, name), [ast.Name(argument)], [])):
            return name.startswith("_validate") and argument in caches
    return False


def _refuse_other_steps(method: Method, building: Sequence[ast.stmt]) -> None:
    """What follows the opening must only build upstream's worker, since we do not run it."""
    for statement in building:
        match statement:
            case ast.Return(ast.Name()):
                pass
            case ast.Return(ast.Call(ast.Name(cls))) | ast.Assign(
                [ast.Name()], ast.Call(ast.Name(cls))
            ) if cls.endswith(("Worker", "Endpoint")):
                pass
            case _:
                raise method.unclear(statement, "is an unknown step in building the worker")


def _steps(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of `block`, less the handlers that clean up after a failure."""
    for statement in block:
        if isinstance(statement, ast.Try):
            yield from _steps([*statement.body, *statement.orelse, *statement.finalbody])
            for handler in statement.handlers:
                if not isinstance(handler.body[-1], ast.Raise):
                    yield from _steps(handler.body)
        elif isinstance(statement, ast.If):
            yield from _steps([*statement.body, *statement.orelse])
        else:
            yield statement
