"""Cuts what is done for one manager out of a coordinator's `cache_blocks`."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from .method import Cut, Method, calls, replace
from .names import bound, needed, walk
from .set_up import only_assigns

_MANAGERS = "self.single_type_managers"


def cut_caching(method: Method) -> Cut:
    """A function of the request, one manager, and the number of tokens that it is to cache."""
    before, loop, call = _parts(method)
    manager = _manager(method, loop)
    if len(call.args) < 2:
        raise method.unclear(call, "does not pass the number of tokens second")
    counting = _feeding([*before, *loop.body], needed([method.returning(call.args[1])]))
    replace([call], call.args[1], method.expression("_num_tokens"))
    rest = [statement for statement in (*before, *loop.body) if statement not in counting]
    # The caller has counted the tokens, so what served only for that must not run.
    still_used = _feeding(counting, set().union(*(needed([statement]) for statement in rest)))
    kept = [*rest, *still_used]
    loop.body = [statement for statement in loop.body if statement in kept]
    if (bound(loop.target) - {manager}) & needed(loop.body):
        raise method.unclear(loop, "uses a manager's number for more than counting its tokens")
    for node in walk(loop.body):
        if isinstance(node, ast.Break | ast.For | ast.While):
            raise method.unclear(node, "may end more than one manager's turn")
        if isinstance(node, ast.Continue):
            replace([loop], node, method.write("return")[0])
    body = [*(statement for statement in before if statement in kept), *loop.body]
    return method.cut([method.parameters[1], manager, "_num_tokens"], body)


def cut_boundaries(method: Method) -> Cut:
    """A function of the request, which gives the replay boundaries that upstream passes."""
    before, _, call = _parts(method)
    request = method.parameters[1]
    passed = {keyword.arg: keyword.value for keyword in call.keywords}
    if "replay_boundaries" in passed:
        value = passed["replay_boundaries"]
    elif "replay_boundary" in passed:
        # Main had a single one for some days before 0.30.
        value = method.expression(f"({ast.unparse(passed['replay_boundary'])},)")
    elif len(call.args) == 2 and passed.keys() == {"retention_interval"}:
        # The manager works this one out itself.
        value = method.expression(f"({request}.num_prompt_tokens - 1,)")
    else:
        raise method.unclear(call, "passes no replay_boundaries")
    result = method.returning(value)
    return method.cut([request], [*_feeding(before, needed([result])), result])


def _parts(method: Method) -> tuple[list[ast.stmt], ast.For, ast.Call]:
    *before, loop = method.body
    # We would run such a step once for each manager, where upstream runs it once for all.
    outside = "is a step outside the loop over the managers"
    if not isinstance(loop, ast.For) or loop.orelse:
        raise method.unclear(loop, outside)
    for statement in before:
        if not only_assigns(statement):
            raise method.unclear(statement, outside)
    found = calls(loop.body, f"{_manager(method, loop)}.cache_blocks")
    if len(found) != 1:
        raise method.lacks("one call of a manager's cache_blocks")
    return before, loop, found[0]


def _manager(method: Method, loop: ast.For) -> str:
    """The loop's variable for a manager."""
    over = ast.unparse(loop.iter)
    match loop.target:
        case ast.Name(name) if over == _MANAGERS:
            return name
        case ast.Tuple([_, ast.Name(name)]) if over == f"enumerate({_MANAGERS})":
            return name
    raise method.unclear(loop, "is no plain loop over the managers")


def _feeding(block: Sequence[ast.stmt], wanted: set[str]) -> list[ast.stmt]:
    """The assignments in `block` that the `wanted` variables come from."""
    found: list[ast.stmt] = []
    for statement in reversed(block):
        if only_assigns(statement) and bound(statement) & wanted:
            found.append(statement)
            wanted = wanted | needed([statement])
    return found[::-1]
