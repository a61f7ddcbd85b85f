"""Cuts the ending out of `Scheduler.schedule`: all that follows the choice of the batch."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .method import Cut, Method, calls, replace
from .names import bound, identifiers, needed, own_attribute, walk
from .set_up import set_up

SCHEDULE = "vllm.v1.core.sched.scheduler.Scheduler.schedule"
# Upstream's names for the arguments of `finish_schedule`.
BATCH = (
    "scheduled_new_reqs",
    "scheduled_resumed_reqs",
    "scheduled_running_reqs",
    "req_to_new_blocks",
    "num_scheduled_tokens",
    "scheduled_spec_decode_tokens",
    "scheduled_encoder_inputs",
    "has_sync_kv_loads",
)
# The docs leave the first two to the plugin. The adapter fills the third, and checks the fourth.
_KNOWN_STATE = {"running", "current_step", "_kv_transfer_req_ids", "_sync_kv_load_blocks"}
# The caller's lists must stay as they are, though upstream moves requests between them.
_COPY_LISTS = """
    scheduled_new_reqs = [*scheduled_new_reqs]
    scheduled_resumed_reqs = [*scheduled_resumed_reqs]
"""
_RESUME_AS_NEW = "scheduled_new_reqs = [*scheduled_new_reqs, *scheduled_resumed_reqs]"
_CHANGE_A_CONTAINER = {"add", "append", "appendleft", "extend", "insert", "setdefault", "update"}


class _Tally(NamedTuple):
    """A variable that upstream's loops keep, and that also follows from the finished batch."""

    code: str
    # All that upstream's own statements for it may name. Any other word may change its meaning.
    words: str


_TALLIES = {
    "drafts_needed": _Tally(
        """
        drafts_needed = not self.can_skip_drafts or not all(
            self._drafts_unused(self.requests[key], self.requests[key].num_computed_tokens, count)
            for key, count in num_scheduled_tokens.items()
        )
        """,
        "self can_skip_drafts _drafts_unused request num_computed_tokens num_new_tokens",
    ),
    "num_scheduled_encoder_inputs": _Tally(
        """
        num_scheduled_encoder_inputs = 0
        if scheduled_encoder_inputs:
            num_scheduled_encoder_inputs = sum(map(len, scheduled_encoder_inputs.values()))
        """,
        "len encoder_inputs_to_schedule preempted_encoder_inputs",
    ),
    "encoder_compute_budget": _Tally(
        """
        encoder_compute_budget = self.max_num_encoder_input_tokens
        if scheduled_encoder_inputs:
            encoder_compute_budget -= sum(
                self.requests[key].get_num_encoder_embeds(index)
                for key, indices in scheduled_encoder_inputs.items()
                for index in indices
            )
        """,
        "self max_num_encoder_input_tokens new_encoder_compute_budget encoder_compute_cost "
        "num_embeds_to_restore",
    ),
}


class Ending(NamedTuple):
    # It takes the batch, then `make_output` and `variables`.
    cut: Cut
    # What the ending reads, and only upstream's own choice of the batch gives it. Each name
    # has the place where upstream sets it.
    variables: Mapping[str, str]
    attributes: Mapping[str, str]
    # The attributes that the ending sets or notifies, and that `update_from_output` then settles.
    to_settle: Sequence[str]
    # The attributes of `self` that it reads.
    reads: set[str]
    builds_output: bool


def split(method: Method) -> tuple[int, int]:
    """The indices at which the batch is chosen, and at which the ending starts."""
    allocating = [i for i, node in enumerate(method.body) if calls([node], "allocate_slots")]
    if not allocating:
        raise method.lacks("loop that calls allocate_slots")
    chosen = allocating[-1] + 1
    assertions = [i for i, node in enumerate(method.body) if isinstance(node, ast.Assert)]
    on_budget = [
        i for i in assertions if i >= chosen and "token_budget" in identifiers(method.body[i])
    ]
    if not on_budget:
        raise method.lacks("assertion on token_budget between its loops and its ending")
    start = on_budget[0]
    while start in assertions:
        start += 1
    return chosen, start


def cut_ending(method: Method) -> Ending:
    chosen, start = split(method)
    skipped, ending = method.body[:start], method.body[start:]
    if absent := set(BATCH) - method.variables - {"scheduled_resumed_reqs", "has_sync_kv_loads"}:
        raise method.lacks(f"variable {min(absent)}")

    keeps_resumed_apart = "scheduled_resumed_reqs" in method.variables
    opening = method.write(_COPY_LISTS if keeps_resumed_apart else _RESUME_AS_NEW)
    rerun: list[ast.stmt] = []
    variables = {}
    for name in sorted(needed(ending) & {*method.parameters, *bound(*skipped)} - {"self", *BATCH}):
        if _is_tallied(name, skipped):
            opening += method.write(_TALLIES[name].code)
        elif (statements := set_up(method, name, skipped, BATCH, chosen)) is not None:
            rerun += statements
        else:
            opening += method.write(f"{name} = _variables[{name!r}]")
            variables[name] = method.place((_binding(name, skipped) or [method.node])[-1])
    opening += [statement for statement in skipped if statement in rerun]

    constructions = calls(ending, "SchedulerOutput")
    for call in constructions:
        chooser = method.expression(f"_make_output or {ast.unparse(call.func)}")
        replace([call], call.func, chooser)

    reads = set(filter(None, map(own_attribute, walk(ending))))
    attributes = {
        name: method.place(node)
        for name, node in _filled(skipped).items()
        if name in reads and name not in _KNOWN_STATE
    }
    cut = method.cut([*BATCH, "_make_output", "_variables"], [*opening, *ending])
    to_settle = _to_settle(method, cut.body)
    return Ending(cut, variables, attributes, to_settle, reads, bool(constructions))


def _binding(name: str, block: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The innermost statements that bind `name`."""
    return [
        node
        for node in walk(block)
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and name in bound(node)
    ]


def _is_tallied(name: str, skipped: Sequence[ast.stmt]) -> bool:
    if name not in _TALLIES:
        return False
    return identifiers(*_binding(name, skipped)) <= {name, *_TALLIES[name].words.split()}


def _filled(block: Sequence[ast.stmt]) -> dict[str, ast.expr]:
    """The attributes of `self` that `block` sets, or puts something into."""
    found: dict[str, ast.expr] = {}
    for node in walk(block):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            name = own_attribute(node) or own_attribute(node.value)
        elif isinstance(node, ast.Attribute) and node.attr in _CHANGE_A_CONTAINER:
            name = own_attribute(node.value)
        else:
            continue
        if name:
            found[name] = node
    return found


def _to_settle(method: Method, ending: Sequence[ast.stmt]) -> list[str]:
    update = Method(method.tree, f"{method.owner.qualified_name}.update_from_output")
    return sorted(_changed(ending) & _changed(update.body))


def _changed(block: Sequence[ast.stmt]) -> set[str]:
    """The attributes of `self` that `block` sets, or calls a method of only for its effect."""
    aliases = {
        ast.unparse(node.targets[0]): own_attribute(node.value)
        for node in walk(block)
        if isinstance(node, ast.Assign) and own_attribute(node.value)
    }
    receivers = [
        node.value.func.value
        for node in walk(block)
        if isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Call)
        and isinstance(node.value.func, ast.Attribute)
    ]
    notified = (own_attribute(node) or aliases.get(ast.unparse(node)) for node in receivers)
    return {*_filled(block), *filter(None, notified)}
