"""Each adapter call, beside the guarded branch that a plugin would write in its place.

The guard is vllm-ascend's kind: one `functools.cache` hit. Upstream's own work is left out
where it would drown the difference.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
from vllm.model_executor.layers import fused_moe
from vllm.v1.core import kv_cache_coordinator
from vllm.v1.core.sched import output as sched_output
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.kv_offload.cpu.spec import CPUOffloadingSpec
from vllm.v1.worker.encoder_cudagraph import EncoderCudaGraphManager
from vllm.v1.worker.gpu import cp_utils

from tests.ut import schedulers, test_offload, vision
from vllm_compat import adapt, vllm_version_at_least
from vllm_compat.adapters import dcp, moe, offload, prefix_cache, rope
from vllm_compat.adapters.encoder import DeviceGraphs
from vllm_compat.adapters.scheduler import block_ids, hand_offs
from vllm_compat.testing.schedulers.models import dense

# One guard for each place where the end of schedule() differs between supported releases.
_SCHEDULE_GUARDS = "\n".join(["if since('0.30.0'): pass"] * 20)

_PAIRS = {
    "adapt": (
        "adapted(num_chunks=1, num_segments=1)",
        "older(num_chunks=1, num_segments=1) if since('9.0') else older(num_blocks=1)",
    ),
    "scheduler.finish_schedule": ("ours.schedule()", f"theirs.schedule()\n{_SCHEDULE_GUARDS}"),
    "scheduler.hand_offs": (
        "hand_offs(step)",
        "step.kv_connector_block_state.boundary_state_offloads if since('0.29.0')"
        " else step.partial_tail_offloads or {} if since('0.27.0') else {}",
    ),
    "scheduler.block_ids": (
        "block_ids(step, 'a')",
        "step.kv_connector_block_state.get_block_ids('a') if since('0.30.0')"
        " else step.kv_connector_block_state.block_ids.get('a') if since('0.29.0') else None",
    ),
    "rope.num_channels": (
        "rope.num_channels(model)",
        "model.mrope_num_dims if since('0.30.0')"
        " else 3 if model.uses_mrope else model.uses_xdrope_dim",
    ),
    "rope.runner_positions": (
        "rope.runner_positions(runner)",
        "runner.mrope_positions if runner.uses_mrope"
        " else runner.xdrope_positions if not since('0.30.0') and runner.uses_xdrope_dim else None",
    ),
    "rope.new_request_data": (
        "rope.new_request_data(theirs, request, blocks)",
        """
tokens = (request.prefill_token_ids if since('0.34.0')
          else request._all_token_ids if theirs.use_v2_model_runner else None)
if since('0.36.0'):
    New.from_request(request, blocks, tokens, uses_mrope=theirs.model_uses_mrope,
        strip_computed_prompt_embeds=theirs.connector is None
        or not theirs.recompute_kv_load_failures)
elif since('0.30.0'):
    New.from_request(request, blocks, tokens, uses_mrope=theirs.model_uses_mrope)
elif since('0.29.0'):
    New.from_request(request, blocks, tokens, uses_mrope=theirs.model_uses_mrope,
        uses_xdrope=theirs.model_uses_xdrope)
else:
    New.from_request(request, blocks, tokens)""",
    ),
    "offload.num_chunks": (
        "offload.num_chunks(spec)",
        "spec.num_chunks if since('0.30.0') else spec.num_blocks",
    ),
    "encoder: replay": (
        "mixed._run_budget_graph(images, 4)",
        "overriding._run_budget_graph(images, 4)",
    ),
    "dcp.local_seq_lens": (
        "dcp.local_seq_lens(lens, lens, 2, size, 0, 1, 4)",
        """
if size == 1:
    pass
elif since('0.31.0'):
    cp_utils.prepare_dcp_local_seq_lens(lens, lens, 2, size, 0, 1, num_reqs_padded=4)
elif since('0.30.0'):
    cp_utils.maybe_prepare_dcp_local_seq_lens(lens, lens, 2, size, 0, 1, num_reqs_padded=4)
else:
    cp_utils.prepare_dcp_local_seq_lens(lens, lens, 2, size, 0, 1)
    lens[:4]""",
    ),
    "prefix_cache.cache_blocks": (
        "prefix_cache.cache_blocks(coordinator, manager, request, 0)",
        """
if not since('0.30.0'):
    manager.cache_blocks(request, 0, retention_interval=coordinator.retention_interval)
elif manager.enable_caching:
    if since('0.35.0'):
        found = coordinators.replay_boundaries(request.num_prompt_tokens,
            num_hash_lookahead_tokens=coordinator.block_pool.num_hash_lookahead_tokens)
    elif since('0.32.0'):
        eagle = coordinator.drop_eagle_group_ids if since('0.33.0') else coordinator.eagle_group_ids
        found = coordinators.replay_boundaries(request.num_prompt_tokens,
            coordinator.scheduler_block_size, use_eagle=bool(eagle))
    else:
        found = coordinator.get_replay_boundaries(request)
    manager.cache_blocks(request, 0, retention_interval=coordinator.retention_interval,
        replay_boundaries=found)""",
    ),
    "moe.layer_factory": (
        "moe.layer_factory()",
        "fused_moe.FusedMoEFactory if since('0.27.0') else fused_moe.FusedMoE",
    ),
}


@functools.cache
def since(release: str) -> bool:
    return vllm_version_at_least(release)


def older(num_blocks: int) -> None:
    pass


def _no_kernel(
    buffer: Any, lens: Any, reqs: int, size: int, rank: int, step: int, *, num_reqs_padded: int = 0
) -> None:
    pass


class _NoGraph:
    def replay(self) -> None:
        pass


class _Mixed(DeviceGraphs, EncoderCudaGraphManager):  # type: ignore[misc]
    def capture_graph(self, key: Any, forward: Any) -> _NoGraph:
        return _NoGraph()


class _Overriding(EncoderCudaGraphManager):  # type: ignore[misc]
    def _run_budget_graph(
        self, mm_kwargs: Any, token_budget: int, path: str = "default", axis_keys: Any = ()
    ) -> Any:
        if since("0.30.0"):
            return super()._run_budget_graph(mm_kwargs, token_budget, path, axis_keys)
        return super()._run_budget_graph(mm_kwargs, token_budget, path)


def _encoders() -> dict[str, Any]:
    mixed, overriding = (vision.make_manager(cls, "cpu") for cls in (_Mixed, _Overriding))
    for manager in (mixed, overriding):
        source = vision.make_manager(_Mixed, "cpu") if manager is overriding else manager
        source.capture(None)
        manager.budget_graphs = source.budget_graphs
        empty = vision.defs.EncoderCudaGraphReplayBuffers({})
        manager._shared_input_keys = {}
        manager.model.prepare_encoder_cudagraph_replay_buffers = lambda *args, same=empty: same
    return {"mixed": mixed, "overriding": overriding, "images": {"items": []}}


def _connector_step() -> Any:
    """An output as its connector sees it, with the block state still in place."""
    scheduler = schedulers.hybrid(Scheduler, "kv_both")
    scheduler.add_request(schedulers.make_request("a", list(range(20))))
    seen = []
    scheduler.connector.build_connector_meta = lambda step: seen.append(vars(step).copy())
    step = scheduler.schedule()
    vars(step).update(seen[0])
    return step


def comparisons() -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    for name in ("prepare_dcp_local_seq_lens", "maybe_prepare_dcp_local_seq_lens"):
        setattr(cp_utils, name, _no_kernel)
    theirs = dense(Scheduler)
    coordinator = theirs.kv_cache_manager.coordinator
    names = {
        **{
            module.__name__.rpartition(".")[2]: module
            for module in (dcp, moe, offload, prefix_cache, rope)
        },
        **_encoders(),
        "since": since,
        "older": older,
        "adapted": adapt(older, renamed={"num_chunks": "num_blocks"}, neutral={"num_segments": 1}),
        "theirs": theirs,
        "ours": dense(schedulers.with_adapted_end(Scheduler)),
        "step": _connector_step(),
        "hand_offs": hand_offs,
        "block_ids": block_ids,
        "model": SimpleNamespace(mrope_num_dims=0, uses_mrope=False, uses_xdrope_dim=0),
        "runner": SimpleNamespace(uses_mrope=False, uses_xdrope_dim=0),
        "request": schedulers.make_request("a", list(range(20))),
        "blocks": ([1, 2],),
        "New": sched_output.NewRequestData,
        "spec": CPUOffloadingSpec(test_offload.offloading_config()),
        "cp_utils": cp_utils,
        "lens": torch.zeros(8),
        "size": 2,
        "coordinators": kv_cache_coordinator,
        "coordinator": coordinator,
        "manager": coordinator.single_type_managers[0],
        "fused_moe": fused_moe,
    }
    for what, (ours, by_hand) in _PAIRS.items():
        if "runner" not in what or not since("0.34.0"):
            yield what, ours, by_hand, names
