"""Cuts the making of one new request's data out of `Scheduler.schedule`."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ...outline.syntax import is_name
from .method import Cut, Method, calls, replace
from .names import identifiers, needed, walk
from .schedule import split
from .set_up import set_up

_MAKE = "NewRequestData.from_request"
# These move resumed requests among the new ones, which is the caller's business here.
_REGROUPING = {"scheduled_new_reqs", "scheduled_resumed_reqs", "extend", "clear"}
_ONLY_READ_IT = ("SchedulerOutput", "_get_encoder_input_updates")
_BLOCKS_OF_IDS = """
    from vllm.v1.core.kv_cache_manager import KVCacheBlocks as _Blocks
    from vllm.v1.core.kv_cache_utils import KVCacheBlock as _Block
    _blocks = _Blocks(tuple([_Block(number) for number in ids] for ids in _block_ids))
"""


def cut_request_data(method: Method) -> Cut:
    """A function of the request and its block ids."""
    _, start = split(method)
    making = [node for node in method.body[start:] if calls([node], _MAKE)]
    if len(making) != 1:
        raise method.lacks(f"one statement that calls {_MAKE}")
    index = method.body.index(making[0])
    for statement in method.body[start:index]:
        if "scheduled_new_reqs" in identifiers(statement):
            raise method.unclear(statement, "may prepare the new requests for their data")
    results: set[str] = set()
    body = _for_one_request(method, making, results)
    _refuse_later_changes(method, method.body[index + 1 :], results)
    earlier = method.body[:index]
    rerun = [
        statement
        for name in needed(body) & method.variables
        for statement in set_up(method, name, earlier, (), 0) or ()
    ]
    return method.cut(["_request", "_block_ids"], [*(s for s in earlier if s in rerun), *body])


def _for_one_request(
    method: Method, block: Sequence[ast.stmt], results: set[str]
) -> list[ast.stmt]:
    """`block`, in which each list of all requests' data gives way to the return of one's."""
    kept: list[ast.stmt] = []
    for statement in block:
        if isinstance(statement, ast.If):
            statement.body = _for_one_request(method, statement.body, results) or method.write(
                "..."
            )
            statement.orelse = _for_one_request(method, statement.orelse, results)
            kept.append(statement)
        elif isinstance(statement, ast.With):
            kept += _for_one_request(method, statement.body, results)
        elif not identifiers(statement) <= _REGROUPING:
            match statement:
                case ast.Assign(
                    [ast.Name(result)],
                    ast.ListComp(data, [ast.comprehension(ast.Name(request), _, [])]),
                ) if calls([data], _MAKE):
                    results.add(result)
                    kept += _returning(method, data, request)
                case _:
                    raise method.unclear(statement, "is an unknown step in making requests' data")
    return kept


def _returning(method: Method, data: ast.expr, request: str) -> list[ast.stmt]:
    statements = [method.returning(data)]
    for call in calls([data], f"req_to_new_blocks[{request}.request_id].get_block_ids"):
        if call.args or call.keywords:
            # This vLLM wants the ids in another form, which its own method knows.
            replace([call], call.func, method.expression("_blocks.get_block_ids"))
            statements[:0] = method.write(_BLOCKS_OF_IDS)
        else:
            replace(statements, call, method.expression("_block_ids"))
    for node in walk(statements):
        if isinstance(node, ast.Name) and node.id == request:
            node.id = "_request"
    return statements


def _refuse_later_changes(method: Method, later: Sequence[ast.stmt], results: set[str]) -> None:
    reading: list[ast.expr] = []
    for name in _ONLY_READ_IT:
        for call in calls(later, name):
            reading += [*call.args, *(keyword.value for keyword in call.keywords)]
    reading += [node.iter for node in walk(later) if isinstance(node, ast.comprehension)]
    for node in walk(later):
        is_data = any(is_name(node, result) for result in results) or (
            isinstance(node, ast.Attribute) and node.attr == "scheduled_new_reqs"
        )
        if is_data and isinstance(node, ast.expr) and node not in reading:
            raise method.unclear(node, "may be changed here, after it is made")
