"""The shapes of the end of `Scheduler.schedule`, which changes in almost every release."""

from ._contract import Contract, Shape, accepts, additions, has

_SCHEDULER = "vllm.v1.core.sched.scheduler.Scheduler"
_OUTPUT = "vllm.v1.core.sched.output.SchedulerOutput"
_STATE = "vllm.v1.core.sched.output.KVConnectorBlockState"
_CACHE = "vllm.v1.core.kv_cache_manager.KVCacheManager"
_ENCODER_CACHE = "vllm.v1.core.encoder_cache_manager.EncoderCacheManager"

_TAILS = has(f"{_OUTPUT}.partial_tail_offloads")
_OFFERS_STATE = [
    has(f"{_OUTPUT}.kv_connector_block_state"),
    accepts(f"{_CACHE}.take_boundary_state_offloads"),
]
BLOCK_STATE = Contract(
    "scheduler.block_state",
    Shape(
        "none",
        "0.26",
        [has(_OUTPUT), ~_TAILS, ~_OFFERS_STATE[0], ~has(f"{_OUTPUT}.has_sync_kv_loads")],
    ),
    Shape("partial_tails", "0.27", [_TAILS, accepts(f"{_CACHE}.take_partial_tail_offloads")]),
    Shape(
        "eager_ids",
        "0.29",
        [*_OFFERS_STATE, accepts(_STATE, keywords="block_ids boundary_state_offloads")],
    ),
    Shape(
        "lazy_ids",
        "0.30",
        [
            *_OFFERS_STATE,
            accepts(_STATE, keywords="req_ids resolve_block_ids boundary_state_offloads"),
            accepts(f"{_STATE}.get_block_ids", "req_id"),
        ],
    ),
)

_ALWAYS_PASSED = (
    "scheduled_new_reqs scheduled_cached_reqs num_scheduled_tokens total_num_scheduled_tokens "
    "scheduled_spec_decode_tokens scheduled_encoder_inputs preempted_req_ids finished_req_ids "
    "free_encoder_mm_hashes new_block_ids_to_zero kv_cache_block_copies num_spec_tokens_to_schedule"
)
_ALWAYS_CALLED = [
    accepts(f"{_CACHE}.take_kv_cache_block_copies"),
    accepts(f"{_ENCODER_CACHE}.get_freed_mm_hashes"),
    accepts(f"{_SCHEDULER}._free_cow_retained_blocks", "blocks fence_seq"),
    accepts(f"{_SCHEDULER}._get_new_block_ids_to_zero"),
    accepts(f"{_SCHEDULER}._build_kv_connector_meta", "connector scheduler_output"),
    accepts(f"{_SCHEDULER}._update_after_schedule", "scheduler_output"),
    *(
        has(f"{_SCHEDULER}.{name}")
        for name in (
            "sched_step_seq",
            "defer_block_free",
            "dynamic_sd_lookup",
            "reset_preempted_req_ids",
        )
    ),
]
_WITHOUT_PREFIX = accepts(_OUTPUT, keywords=_ALWAYS_PASSED)
OUTPUT = Contract(
    "scheduler.output",
    Shape(
        "common_prefix",
        "0.26",
        [
            ~_WITHOUT_PREFIX,
            accepts(_OUTPUT, keywords=f"{_ALWAYS_PASSED} num_common_prefix_blocks"),
            *_ALWAYS_CALLED,
        ],
    ),
    Shape("no_common_prefix", "0.32", [_WITHOUT_PREFIX, *_ALWAYS_CALLED]),
)

_CACHED_DATA = f"{_SCHEDULER}._make_cached_request_data"
_STEP = "num_scheduled_tokens spec_decode_tokens req_to_new_blocks"
RESUMED = Contract(
    "scheduler.resumed",
    Shape(
        "by_runner",
        "0.26",
        [
            accepts(_CACHED_DATA, f"running_reqs resumed_reqs {_STEP}"),
            has(f"{_SCHEDULER}.use_v2_model_runner"),
            has(f"{_SCHEDULER}.prev_step_scheduled_req_ids"),
        ],
    ),
    Shape("as_new", "0.34", [accepts(_CACHED_DATA, f"running_reqs {_STEP}")]),
)

STATISTICS = Contract(
    "scheduler.statistics",
    Shape(
        "encoder_inputs",
        "0.26",
        [
            has(f"{_OUTPUT}.scheduled_encoder_input_stats"),
            accepts(
                f"{_SCHEDULER}._make_scheduled_encoder_input_stats", "scheduled_encoder_inputs"
            ),
        ],
    ),
    Shape(
        "iteration_details",
        "0.35",
        [
            has(f"{_OUTPUT}.iteration_details"),
            accepts(_CACHED_DATA, f"running_reqs {_STEP}", "iteration_details"),
            has(f"{_SCHEDULER}.collect_stats"),
            has("vllm.v1.core.sched.scheduler.make_scheduled_workload"),
        ],
    ),
)

_METADATA = has(f"{_OUTPUT}.ec_manager_metadata")
_EVENTS = has(f"{_OUTPUT}.encoder_cache_events")
ENCODER_CACHE = Contract(
    "scheduler.encoder_cache",
    Shape(
        "none",
        "0.26 0.34",
        [has(_OUTPUT), ~_METADATA, ~_EVENTS, ~has(f"{_OUTPUT}.encoder_cache_epoch")],
    ),
    Shape("metadata", "0.27", [_METADATA, accepts(f"{_ENCODER_CACHE}.get_manager_metadata")]),
    Shape(
        "events",
        "0.35",
        [
            _EVENTS,
            has(f"{_OUTPUT}.encoder_cache_epoch"),
            accepts(f"{_ENCODER_CACHE}.take_events"),
            has(f"{_SCHEDULER}._encoder_cache_epoch"),
        ],
    ),
)

_ADDED = {
    "sync_loads": ("0.29", [has(f"{_OUTPUT}.has_sync_kv_loads")]),
    "aux_output": (
        "0.31",
        [
            has(f"{_OUTPUT}.aux_output_connector_metadata"),
            has(f"{_SCHEDULER}.aux_output_connector"),
        ],
    ),
    "encoder_updates": (
        "0.33",
        [
            has(f"{_OUTPUT}.encoder_input_updates"),
            accepts(
                f"{_SCHEDULER}._get_encoder_input_updates",
                "scheduled new_requests scheduled_encoder_inputs",
            ),
        ],
    ),
    "skip_drafts": (
        "0.33",
        [
            has(f"{_OUTPUT}.skip_drafts"),
            has(f"{_SCHEDULER}.can_skip_drafts"),
            accepts(f"{_SCHEDULER}._drafts_unused", "request num_computed_tokens num_new_tokens"),
        ],
    ),
    "pending_transfers": (
        "0.35",
        [has(f"{_OUTPUT}.has_pending_kv_transfers"), has(f"{_SCHEDULER}._kv_transfer_req_ids")],
    ),
    "idle_steps": (
        "0.35",
        [
            has(f"{_SCHEDULER}.skip_idle_steps"),
            accepts(f"{_SCHEDULER}._has_decode_awaiting_cadence"),
        ],
    ),
    "mamba_checkpoints": (
        "0.36",
        [
            has(f"{_OUTPUT}.mamba_prefill_checkpoints"),
            accepts(f"{_CACHE}.take_mamba_prefill_checkpoints"),
        ],
    ),
    "checksums": (
        "0.36",
        [has(f"{_OUTPUT}.kv_checksums_to_send"), has(f"{_SCHEDULER}.kv_checksum")],
    ),
    "local_encodes": (
        "0.36",
        [
            accepts(
                "vllm.distributed.ec_transfer.ec_connector.base.ECConnectorBase.commit_local_encode",
                "request index",
            )
        ],
    ),
    "prefill_hold": ("0.36", [has(f"{_SCHEDULER}.prefill_hold")]),
}
(
    SYNC_LOADS,
    AUX_OUTPUT,
    ENCODER_UPDATES,
    SKIP_DRAFTS,
    PENDING_TRANSFERS,
    IDLE_STEPS,
    MAMBA_CHECKPOINTS,
    CHECKSUMS,
    LOCAL_ENCODES,
    PREFILL_HOLD,
) = additions("scheduler", has(_OUTPUT), **_ADDED)
