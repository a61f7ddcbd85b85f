"""Cuts the opening of the shared region out of an offloading spec's `create_worker`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from .method import Cut, Method, calls, replace
from .names import identifiers, walk

REGION = "vllm.v1.kv_offload.cpu.shared_offload_region.SharedOffloadRegion"
_DEVICE_INDEX = "torch.accelerator.current_device_index"


def cut_region(method: Method) -> Cut:
    """A function that does all that comes before the worker is built.

    It gives the region, and the name of the region's method to call if the worker fails.
    """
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
    return method.cut(
        [], [*opening, *method.write(f"return {region}, {_on_failure(method, building)!r}")]
    )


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


def _on_failure(method: Method, building: Sequence[ast.stmt]) -> str:
    """Upstream calls this method on the region, or on an endpoint that hands the call on."""
    names: list[str] = []
    for handler in walk(building):
        for statement in _steps(handler.body) if isinstance(handler, ast.ExceptHandler) else ():
            match statement:
                case ast.Raise(None):
                    pass
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(), name), [], [])) if (
                    not names and method.tree.has(f"{REGION}.{name}")
                ):
                    names.append(name)
                case _:
                    raise method.unclear(statement, "is an unknown step after a failure")
    return names[0] if names else "cleanup"


def _steps(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The innermost statements of `block`, less those that handle a failure."""
    for statement in block:
        if isinstance(statement, ast.Try):
            yield from _steps([*statement.body, *statement.orelse, *statement.finalbody])
        elif isinstance(statement, ast.If):
            yield from _steps([*statement.body, *statement.orelse])
        else:
            yield statement
