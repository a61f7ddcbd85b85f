import dataclasses
import functools

import pytest
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.core.sched.scheduler import Scheduler

from vllm_compat import CompatError, vllm_has
from vllm_compat.adapters.scheduler import block_ids, finish_schedule, hand_offs
from vllm_compat.testing.schedulers.models import dense

from .schedulers import hybrid, make_request, run_step, with_adapted_end

STATE = "vllm.v1.core.sched.output.KVConnectorBlockState"
NOTHING = {
    "new_reqs": [],
    "resumed_reqs": [],
    "running_reqs": [],
    "req_to_new_blocks": {},
    "num_scheduled_tokens": {},
    "scheduled_spec_decode_tokens": {},
    "scheduled_encoder_inputs": {},
}
either_scheduler = pytest.mark.parametrize(
    "cls", [Scheduler, with_adapted_end(Scheduler)], ids=["upstream", "adapted"]
)


@either_scheduler
def test_a_producer_is_handed_the_mamba_state_at_the_prompts_last_boundary(cls):
    scheduler = hybrid(cls, "kv_producer")
    scheduler.add_request(make_request("a", list(range(52))))

    seen = [run_step(scheduler).kv_connector_metadata.hand_offs for _ in range(5)]

    tails = [(group, tokens) for step in seen for group, _, tokens in step.get("a", ())]
    has_hand_offs = vllm_has(STATE) or vllm_has(
        "vllm.v1.core.sched.output.SchedulerOutput.partial_tail_offloads"
    )
    assert ((1, 48) in tails) == has_hand_offs


@either_scheduler
def test_block_ids_of_a_request_that_allocates_nothing(cls):
    scheduler = hybrid(cls, "kv_both")
    scheduler.add_request(make_request("a", list(range(5))))

    admitted = run_step(scheduler).kv_connector_metadata.block_ids["a"]
    table = scheduler.kv_cache_manager.get_block_ids("a")
    decode = run_step(scheduler)

    assert decode.scheduled_cached_reqs.new_block_ids == [None]
    assert admitted == (table if vllm_has(STATE) else None)
    offered = decode.kv_connector_metadata.block_ids["a"]
    assert offered == (table if vllm_has(f"{STATE}.req_ids") else None)


def test_an_empty_output_offers_nothing():
    assert hand_offs(SchedulerOutput.make_empty()) == {}
    assert block_ids(SchedulerOutput.make_empty(), "a") is None


@pytest.mark.vllm(has=STATE)
@pytest.mark.parametrize("read", [hand_offs, functools.partial(block_ids, req_id="a")])
def test_reading_after_the_state_is_cleared_raises(read):
    scheduler = hybrid(Scheduler, "kv_both")
    scheduler.add_request(make_request("a", list(range(5))))

    with pytest.raises(CompatError, match="only during build_connector_meta"):
        read(scheduler.schedule())


def test_has_sync_kv_loads_cannot_be_forgotten():
    with pytest.raises(TypeError, match="has_sync_kv_loads"):
        finish_schedule(dense(Scheduler), **NOTHING)


def test_the_output_can_be_a_subclass_with_fields_of_its_own():
    @dataclasses.dataclass
    class Extended(SchedulerOutput):
        recomputed: tuple = ()

    make_output = functools.partial(Extended, recomputed=("a",))
    step = finish_schedule(
        dense(Scheduler), **NOTHING, has_sync_kv_loads=False, make_output=make_output
    )

    assert (type(step), step.recomputed, step.total_num_scheduled_tokens) == (Extended, ("a",), 0)


@pytest.mark.parametrize("v2_runner", [False, True])
def test_a_resumed_request_goes_where_its_runner_looks(v2_runner):
    scheduler = dense(Scheduler)
    scheduler.use_v2_model_runner = v2_runner
    request = make_request("a", list(range(20)))
    scheduler.add_request(request)
    scheduler.kv_cache_manager.allocate_slots(request, 20)
    batch = {
        "resumed_reqs": [request],
        "req_to_new_blocks": {"a": scheduler.kv_cache_manager.get_blocks("a")},
        "num_scheduled_tokens": {"a": 20},
    }

    step = finish_schedule(scheduler, **NOTHING | batch, has_sync_kv_loads=False)

    is_v1 = vllm_has("vllm.v1.worker.gpu_model_runner") and not v2_runner
    assert [new.req_id for new in step.scheduled_new_reqs] == ([] if is_v1 else ["a"])
    assert step.scheduled_cached_reqs.req_ids == (["a"] if is_v1 else [])
    assert NOTHING["new_reqs"] == []
