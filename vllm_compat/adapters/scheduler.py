"""The end of a replaced `schedule()`, and what a KV connector reads from its output."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._errors import CompatError
from ._deferred import Late
from ._scheduler_shapes import (
    AUX_OUTPUT,
    BLOCK_STATE,
    CHECKSUMS,
    ENCODER_CACHE,
    ENCODER_UPDATES,
    IDLE_STEPS,
    LOCAL_ENCODES,
    MAMBA_CHECKPOINTS,
    OUTPUT,
    PENDING_TRANSFERS,
    PREFILL_HOLD,
    RESUMED,
    SKIP_DRAFTS,
    STATISTICS,
    SYNC_LOADS,
)
from .rope import new_request_data

if TYPE_CHECKING:
    from vllm.v1.core.kv_cache_manager import KVCacheBlocks
    from vllm.v1.core.sched.output import SchedulerOutput
    from vllm.v1.core.sched.scheduler import Scheduler
    from vllm.v1.request import Request

__all__ = ["block_ids", "finish_schedule", "hand_offs"]

_output = Late("vllm.v1.core.sched.output")
_scheduler = Late("vllm.v1.core.sched.scheduler")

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
) -> SchedulerOutput:
    """Do all that `schedule()` does once it has chosen the batch, and return its result.

    Args:
        has_sync_kv_loads: whether a request admitted in this step has external tokens that
            its connector loads synchronously. If it is wrongly false, workers start that load
            after the forward pass.
        make_output: builds the output from its fields: your subclass, or a partial of it.
    """
    cache, encoder_cache = scheduler.kv_cache_manager, scheduler.encoder_cache_manager
    fields: dict[str, Any] = {}

    if OUTPUT.shape == "common_prefix":
        fields["num_common_prefix_blocks"] = (
            cache.get_num_common_prefix_blocks(scheduler.running[0].request_id)
            if scheduler.running
            else [0] * len(scheduler.kv_cache_config.kv_cache_groups)
        )

    # Only the V1 runner remembers a preempted request. The others take it as a new one.
    is_v1 = RESUMED.shape == "by_runner" and not scheduler.use_v2_model_runner
    if resumed_reqs and not is_v1:
        new_reqs, resumed_reqs = [*new_reqs, *resumed_reqs], []
    new_data = [
        new_request_data(scheduler, request, req_to_new_blocks[request.request_id].get_block_ids())
        for request in new_reqs
    ]

    step = (num_scheduled_tokens, scheduled_spec_decode_tokens, req_to_new_blocks)
    logs_details = scheduler.observability_config.enable_logging_iteration_details
    if STATISTICS.shape == "encoder_inputs":
        resumed = (resumed_reqs,) if RESUMED.shape == "by_runner" else ()
        cached_data = scheduler._make_cached_request_data(running_reqs, *resumed, *step)
        if logs_details and scheduler.log_stats:
            stats = scheduler._make_scheduled_encoder_input_stats(scheduled_encoder_inputs)
            fields["scheduled_encoder_input_stats"] = stats
    elif (
        logs_details and scheduler.collect_stats
    ) or scheduler.vllm_config.profiler_config.profiler:
        details = fields["iteration_details"] = _output.module.IterationDetails()
        cached_data = scheduler._make_cached_request_data(
            running_reqs, *step, iteration_details=details
        )
        _count_prefills(scheduler, details, num_scheduled_tokens, scheduled_encoder_inputs)
        if logs_details:
            details.scheduled_workload = _scheduler.module.make_scheduled_workload(
                new_reqs, running_reqs, num_scheduled_tokens
            )
    else:
        cached_data = scheduler._make_cached_request_data(running_reqs, *step)
    if is_v1:
        scheduler.prev_step_scheduled_req_ids.clear()
        scheduler.prev_step_scheduled_req_ids.update(num_scheduled_tokens)

    # Hand-offs come before the copies: draining partial tails pins blocks, which must happen
    # while the copies still hold them, and only where a connector will use and release them.
    era = BLOCK_STATE.shape
    if era == "partial_tails":
        if (
            scheduler.connector is not None
            and scheduler.vllm_config.kv_transfer_config.is_kv_producer
        ):
            fields["partial_tail_offloads"] = cache.take_partial_tail_offloads() or None
    elif era != "none":
        offered = cache.take_boundary_state_offloads()
        if scheduler.connector is not None:
            fields["kv_connector_block_state"] = _block_state(
                scheduler, offered, num_scheduled_tokens, new_data, cached_data
            )

    copies, retained = cache.take_kv_cache_block_copies()
    if MAMBA_CHECKPOINTS.shape == "present":
        checkpoints, also_retained = cache.take_mamba_prefill_checkpoints()
        fields["mamba_prefill_checkpoints"] = checkpoints or None
        retained = retained + also_retained
    if retained:
        scheduler._free_cow_retained_blocks(retained, scheduler.sched_step_seq + 1)

    num_spec_tokens = scheduler.num_spec_tokens
    if num_scheduled_tokens and scheduler.dynamic_sd_lookup is not None:
        num_spec_tokens = scheduler.dynamic_sd_lookup[len(num_scheduled_tokens)]
    if SKIP_DRAFTS.shape == "present" and scheduler.can_skip_drafts:
        fields["skip_drafts"] = _no_draft_is_needed(scheduler, num_scheduled_tokens)

    freed_mm_hashes = encoder_cache.get_freed_mm_hashes()
    if ENCODER_CACHE.shape == "events":
        fields["encoder_cache_events"] = encoder_cache.take_events() or None
        fields["encoder_cache_epoch"] = scheduler._encoder_cache_epoch
    elif ENCODER_CACHE.shape == "metadata":
        fields["ec_manager_metadata"] = encoder_cache.get_manager_metadata()
    if ENCODER_UPDATES.shape == "present":
        fields["encoder_input_updates"] = scheduler._get_encoder_input_updates(
            num_scheduled_tokens, new_data, scheduled_encoder_inputs
        )
    if SYNC_LOADS.shape == "present":
        fields["has_sync_kv_loads"] = has_sync_kv_loads
    if PENDING_TRANSFERS.shape == "present":
        fields["has_pending_kv_transfers"] = bool(scheduler._kv_transfer_req_ids)

    output = (make_output or _output.module.SchedulerOutput)(
        scheduled_new_reqs=new_data,
        scheduled_cached_reqs=cached_data,
        num_scheduled_tokens=num_scheduled_tokens,
        total_num_scheduled_tokens=sum(num_scheduled_tokens.values()),
        scheduled_spec_decode_tokens=scheduled_spec_decode_tokens,
        scheduled_encoder_inputs=scheduled_encoder_inputs,
        preempted_req_ids=scheduler.reset_preempted_req_ids,
        finished_req_ids=scheduler.finished_req_ids,
        free_encoder_mm_hashes=freed_mm_hashes,
        new_block_ids_to_zero=scheduler._get_new_block_ids_to_zero(),
        kv_cache_block_copies=copies or None,
        num_spec_tokens_to_schedule=num_spec_tokens,
        **fields,
    )
    _dispatch(scheduler, output)
    return output


def hand_offs(output: SchedulerOutput) -> HandOffs:
    """This step's Mamba hand-offs, `{req_id: [(group_id, block_id, boundary_tokens), ...]}`.

    Call it inside `build_connector_meta`. It may name a request that has just finished.
    """
    era = BLOCK_STATE.shape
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
    era = BLOCK_STATE.shape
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


def _block_state(
    scheduler: Scheduler,
    offered: HandOffs,
    scheduled: Mapping[str, int],
    new_data: Sequence[Any],
    cached_data: Any,
) -> Any:
    resolve = scheduler.kv_cache_manager.get_block_ids
    covered = offered.keys() & scheduler.requests.keys() if offered else set()
    if BLOCK_STATE.shape == "lazy_ids":
        covered.update(scheduled)
        return _output.module.KVConnectorBlockState(
            req_ids=covered, resolve_block_ids=resolve, boundary_state_offloads=offered
        )
    covered.update(data.req_id for data in new_data)
    allocations = zip(cached_data.req_ids, cached_data.new_block_ids, strict=True)
    covered.update(req_id for req_id, allocated in allocations if allocated)
    return _output.module.KVConnectorBlockState(
        block_ids={req_id: resolve(req_id) for req_id in covered}, boundary_state_offloads=offered
    )


def _count_prefills(
    scheduler: Scheduler,
    details: Any,
    scheduled: Mapping[str, int],
    encoder_inputs: Mapping[str, list[int]],
) -> None:
    """Complete `details`, in which only the decodes are counted so far."""
    details.num_prefill_requests = len(scheduled) - details.num_decode_requests
    details.num_prefill_tokens = sum(scheduled.values()) - details.num_decode_tokens
    sizes = [
        scheduler.requests[req_id].get_num_encoder_embeds(index)
        for req_id, indices in encoder_inputs.items()
        for index in indices
    ]
    details.num_encoder_inputs = len(sizes)
    details.num_encoder_output_tokens = sum(sizes)


def _no_draft_is_needed(scheduler: Scheduler, scheduled: Mapping[str, int]) -> bool:
    for req_id, num_tokens in scheduled.items():
        request = scheduler.requests[req_id]
        if not scheduler._drafts_unused(request, request.num_computed_tokens, num_tokens):
            return False
    return True


def _dispatch(scheduler: Scheduler, output: SchedulerOutput) -> None:
    """Let each connector read the output, strip what is only theirs, and advance the scheduler."""
    has_checksums = CHECKSUMS.shape == "present"
    if scheduler.connector is not None:
        if has_checksums and scheduler.kv_checksum is not None:
            scheduler.kv_checksum.on_scheduled(output, scheduler.requests)
        output.kv_connector_metadata = scheduler._build_kv_connector_meta(
            scheduler.connector, output
        )
    if AUX_OUTPUT.shape == "present" and scheduler.aux_output_connector is not None:
        output.aux_output_connector_metadata = scheduler.aux_output_connector.build_connector_meta(
            output, scheduler.requests
        )
    if scheduler.ec_connector is not None:
        if LOCAL_ENCODES.shape == "present":
            for req_id, indices in output.scheduled_encoder_inputs.items():
                for index in indices:
                    scheduler.ec_connector.commit_local_encode(scheduler.requests[req_id], index)
        output.ec_connector_metadata = scheduler.ec_connector.build_connector_meta(output)

    # A state left in place would take the whole cache manager along to the workers.
    if BLOCK_STATE.shape in {"eager_ids", "lazy_ids"}:
        output.kv_connector_block_state = None
    if has_checksums:
        output.kv_checksums_to_send = None

    is_idle = not output.total_num_scheduled_tokens
    if scheduler.defer_block_free and not is_idle:
        scheduler.sched_step_seq += 1
    if PREFILL_HOLD.shape == "present" and scheduler.prefill_hold is not None:
        scheduler.prefill_hold.on_scheduled(output, scheduler.requests)
    scheduler._update_after_schedule(output)
    may_rest = IDLE_STEPS.shape == "present" and is_idle and scheduler.skip_idle_steps
    if may_rest and not scheduler._has_decode_awaiting_cadence():
        scheduler._idle_step = output
