"""The end of a replaced `schedule()`, and what a KV connector reads from its output."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._errors import CompatError
from ._contract import Contract, Shape, accepts, has
from ._schedule_ending import ENDING as ENDING
from ._schedule_ending import FittedEnding, endings

if TYPE_CHECKING:
    from vllm.v1.core.kv_cache_manager import KVCacheBlocks
    from vllm.v1.core.sched.output import SchedulerOutput
    from vllm.v1.core.sched.scheduler import Scheduler
    from vllm.v1.request import Request

__all__ = ["block_ids", "finish_schedule", "hand_offs"]

_OUTPUT = "vllm.v1.core.sched.output.SchedulerOutput"
_STATE = "vllm.v1.core.sched.output.KVConnectorBlockState"
_TAILS = has(f"{_OUTPUT}.partial_tail_offloads")
_OFFERS_STATE = [
    has(f"{_OUTPUT}.kv_connector_block_state"),
    has(f"{_STATE}.boundary_state_offloads"),
]
_LAZY = accepts(f"{_STATE}.get_block_ids", "req_id")
_BLOCK_STATE = Contract(
    "scheduler.block_state",
    Shape(
        "none",
        "0.26",
        [has(_OUTPUT), ~_TAILS, ~_OFFERS_STATE[0], ~has(f"{_OUTPUT}.has_sync_kv_loads")],
    ),
    Shape("partial_tails", "0.27", [_TAILS]),
    Shape("eager_ids", "0.29", [*_OFFERS_STATE, has(f"{_STATE}.block_ids"), ~_LAZY]),
    Shape("lazy_ids", "0.30", [*_OFFERS_STATE, _LAZY]),
)

HandOffs = dict[str, list[tuple[int, int, int]]]


def finish_schedule(
    scheduler: Scheduler,
    *,
    new_reqs: Sequence[Request],
    resumed_reqs: Sequence[Request],
    running_reqs: Sequence[Request],
    req_to_new_blocks: Mapping[str, KVCacheBlocks],
    num_scheduled_tokens: dict[str, int],
    scheduled_spec_decode_tokens: dict[str, list[int]],
    scheduled_encoder_inputs: dict[str, list[int]],
    has_sync_kv_loads: bool,
    make_output: Callable[..., SchedulerOutput] | None = None,
    variables: Mapping[str, Any] | None = None,
) -> SchedulerOutput:
    """Do all that `schedule()` does once it has chosen the batch, and return its result.

    Args:
        has_sync_kv_loads: whether a request admitted in this step has external tokens that
            its connector loads synchronously. If it is wrongly false, workers start that load
            after the forward pass.
        make_output: builds the output from its fields: your subclass, or a partial of it.
        variables: values for the variables of upstream's loops that a newer vLLM's ending reads.
    """
    cls = type(scheduler)
    ending = endings.get(cls)
    # A plugin may patch update_from_output at any time.
    if ending is None or ending.update_from_output is not cls.update_from_output:
        ending = endings[cls] = FittedEnding(cls)
    if ending.needs_checks:
        ending.check(make_output, variables or {})
    if scheduler.connector is not None:
        ending.note_loads(scheduler, has_sync_kv_loads)
    output = ending.run(
        scheduler,
        new_reqs,
        resumed_reqs,
        running_reqs,
        req_to_new_blocks,
        num_scheduled_tokens,
        scheduled_spec_decode_tokens,
        scheduled_encoder_inputs,
        has_sync_kv_loads,
        make_output,
        variables,
    )
    if ending.unsettled:
        ending.settle(scheduler)
    return output


def hand_offs(output: SchedulerOutput) -> HandOffs:
    """This step's Mamba hand-offs, `{req_id: [(group_id, block_id, boundary_tokens), ...]}`.

    Call it inside `build_connector_meta`. It may name a request that has just finished.
    """
    era = _BLOCK_STATE.shape
    if era == "none":
        return {}
    if era == "partial_tails":
        return output.partial_tail_offloads or {}
    state = output.kv_connector_block_state
    if state is None:
        _require_empty(output)
        return {}
    offered: HandOffs = state.boundary_state_offloads
    return offered


def block_ids(output: SchedulerOutput, req_id: str) -> tuple[list[int], ...] | None:
    """A request's whole block table, a list per group; None where this step does not offer it.

    Call it inside `build_connector_meta`. None never means that the request has no blocks.
    """
    era = _BLOCK_STATE.shape
    if era == "none" or era == "partial_tails":
        return None
    state = output.kv_connector_block_state
    if state is None:
        _require_empty(output)
        return None
    table: tuple[list[int], ...] | None
    table = state.get_block_ids(req_id) if era == "lazy_ids" else state.block_ids.get(req_id)
    return table


def _require_empty(output: SchedulerOutput) -> None:
    if output.num_scheduled_tokens:
        raise CompatError(
            "Expected a block state in this SchedulerOutput, found none. It exists only during "
            "build_connector_meta, and a scheduler that replaces schedule() must build it: end "
            "that with finish_schedule()."
        )
