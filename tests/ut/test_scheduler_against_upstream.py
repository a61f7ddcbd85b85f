"""finish_schedule beside upstream's own end of schedule(), step for step on random traffic."""

import functools
import pickle

import pytest
from vllm import config as vllm_config
from vllm.v1.core.encoder_cache_manager import EncoderCacheManager
from vllm.v1.core.sched import scheduler as upstream
from vllm.v1.core.sched.async_scheduler import AsyncScheduler

from vllm_compat import vllm_has
from vllm_compat.testing.schedulers.comparison import first_difference
from vllm_compat.testing.schedulers.configs import (
    attention_group,
    kv_cache_config,
    make_config,
    model_config,
    model_dir,
)
from vllm_compat.testing.schedulers.models import dense, make_scheduler
from vllm_compat.testing.schedulers.plain import plain
from vllm_compat.testing.schedulers.traffic import run, traffic

from . import connectors
from .schedulers import hybrid, kv_transfer, make_request, with_adapted_end

SCHEDULER = "vllm.v1.core.sched.scheduler.Scheduler"
OUTPUT = "vllm.v1.core.sched.output.SchedulerOutput"


def with_images(req_id, prompt, **options):
    """The first image is shared by the prompts that open alike."""
    images = [(f"opening{prompt[:8]}", 2, 6), (f"own-{req_id}", len(prompt) - 3, 2)]
    return make_request(req_id, prompt, images=images, **options)


def private_state(scheduler):
    managers = scheduler.kv_cache_manager.coordinator.single_type_managers
    return {
        "pending": [
            {name: len(value) for name, value in vars(manager).items() if "_pending" in name}
            for manager in managers
        ],
        "fence": scheduler.sched_step_seq,
        "deferred": [(seq, len(held)) for seq, held, *_ in scheduler.deferred_frees],
        "previous": set(getattr(scheduler, "prev_step_scheduled_req_ids", ())),
        "idle": getattr(scheduler, "_idle_step", None) is not None,
    }


def watched(scheduler, arrivals, lag):
    """Each step's record, with the private state that `schedule()` left."""
    schedule, states = scheduler.schedule, []

    def watching():
        step = schedule()
        assert b"KVCacheManager" not in pickle.dumps(step)
        states.append(private_state(scheduler))
        return step

    scheduler.schedule = watching
    for record in run(scheduler, arrivals, lag=lag):
        record["private"] = states[-1]
        yield record


def compare(build, arrivals, *, base=upstream.Scheduler, lag=0, lacking=()):
    """Assert that both schedulers do the same, and return upstream's outputs and states."""
    scheduler = build(base)
    theirs = list(watched(scheduler, arrivals, lag))
    assert not scheduler.requests, "the traffic never drained"
    ours = watched(build(with_adapted_end(base, *lacking)), arrivals, lag)
    assert first_difference(theirs, ours) is None
    return theirs, [step["private"] for step in theirs]


def multimodal(cls, **options):
    """A text model's scheduler, given the encoder budget that a vision model's would have."""
    scheduler = dense(cls, **options)
    scheduler.max_num_encoder_input_tokens = 16
    scheduler.encoder_cache_manager = EncoderCacheManager(cache_size=24)
    scheduler.encoder_cache_manager.enable_events = True
    scheduler.use_v2_model_runner = True
    return scheduler


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("role", [None, "kv_producer", "kv_consumer", "kv_both"])
def test_hybrid_mamba_model(role, seed):
    steps, _ = compare(functools.partial(hybrid, role=role, v2_runner=bool(seed)), traffic(seed))

    assert any(step["preempted_req_ids"] for step in steps)
    assert any(step["kv_cache_block_copies"] for step in steps)
    assert any(None in step["scheduled_cached_reqs"]["new_block_ids"] for step in steps)
    if role:
        seen = [step["kv_connector_metadata"] for step in steps]
        offers = vllm_has(f"{OUTPUT}.kv_connector_block_state") or (
            vllm_has(f"{OUTPUT}.partial_tail_offloads") and role != "kv_consumer"
        )
        assert any(s["hand_offs"] for s in seen) == offers
        assert all(s["hand_offs"] == (s["raw_hand_offs"] or {}) for s in seen)
        for s in seen:
            offered = sorted(req_id for req_id, ids in s["block_ids"].items() if ids is not None)
            assert offered == (s["raw_covered"] or [])


@pytest.mark.parametrize("lacking", [(), ("_kv_transfer_req_ids",)], ids=["new loop", "older loop"])
@pytest.mark.parametrize("lag", [0, 1])
def test_external_loads(lacking, lag):
    build = functools.partial(dense, kv_transfer_config=kv_transfer("kv_both"))
    steps, _ = compare(build, traffic(2, loads=("sync", "async")), lacking=lacking, lag=lag)

    for field in ("has_sync_kv_loads", "has_pending_kv_transfers"):
        assert any(step.get(field) for step in steps) == vllm_has(f"{OUTPUT}.{field}")


def test_async_scheduling_defers_frees_behind_the_fence():
    build = functools.partial(hybrid, role="kv_both", scheduling={"async_scheduling": True})
    _, states = compare(build, traffic(3), base=AsyncScheduler, lag=1)

    assert states[-1]["fence"] > 0
    assert any(state["deferred"] for state in states)


def test_speculation_with_a_draft_model():
    def build(cls):
        target = model_config()
        speculation = vllm_config.SpeculativeConfig(
            method="draft_model",
            model=model_dir(),
            num_speculative_tokens=3,
            num_speculative_tokens_per_batch_size=[(1, 2, 3), (3, 8, 1)],
            target_model_config=target,
            target_parallel_config=vllm_config.ParallelConfig(),
        )
        return dense(cls, model=target, speculative_config=speculation)

    steps, _ = compare(build, traffic(4))

    assert {step["num_spec_tokens_to_schedule"] for step in steps} == {1, 3}
    if vllm_has(f"{OUTPUT}.skip_drafts"):
        assert {s["skip_drafts"] for s in steps if s["num_scheduled_tokens"]} == {True, False}


@pytest.mark.parametrize(
    "rope", [{"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}}, {}]
)
def test_images_with_statistics_and_an_encoder_connector(rope):
    def build(cls):
        return multimodal(
            cls,
            stats=True,
            model=model_config(**rope),
            observability_config=vllm_config.ObservabilityConfig(
                enable_logging_iteration_details=True
            ),
            ec_transfer_config=vllm_config.ECTransferConfig(
                ec_connector="RecordingEncoderConnector",
                ec_connector_module_path=connectors.__name__,
                ec_role="ec_both",
            ),
        )

    steps, _ = compare(build, traffic(5, make=with_images))

    assert all(step["ec_connector_metadata"] for step in steps)
    assert any(step["free_encoder_mm_hashes"] for step in steps)
    for field in (
        "scheduled_encoder_input_stats",
        "iteration_details",
        "encoder_input_updates",
        "encoder_cache_events",
    ):
        assert any(step.get(field) for step in steps) == vllm_has(f"{OUTPUT}.{field}"), field


def test_encoder_cache_state_reaches_the_output():
    class Described(EncoderCacheManager):
        def get_manager_metadata(self):
            return {"free": self.num_free_slots}

    def build(cls):
        scheduler = multimodal(cls)
        scheduler.encoder_cache_manager = Described(cache_size=24)
        scheduler.reset_encoder_cache()
        return scheduler

    steps, _ = compare(build, traffic(6, make=with_images))

    for field in ("ec_manager_metadata", "encoder_cache_epoch"):
        assert any(step.get(field) for step in steps) == vllm_has(f"{OUTPUT}.{field}"), field


def test_pipeline_parallelism_rests_on_idle_steps():
    def build(cls):
        parallel = vllm_config.ParallelConfig(
            pipeline_parallel_size=2, distributed_executor_backend="mp"
        )
        return dense(cls, parallel_config=parallel)

    _, states = compare(build, traffic(7), lag=1)

    assert any(state["idle"] for state in states) == vllm_has(f"{SCHEDULER}.skip_idle_steps")


@pytest.mark.vllm(has=f"{OUTPUT}.iteration_details")
def test_a_profiler_gets_iteration_details(tmp_path):
    profiler = vllm_config.ProfilerConfig(profiler="torch", torch_profiler_dir=str(tmp_path))
    steps, _ = compare(functools.partial(dense, profiler_config=profiler), traffic(8))

    assert all(step["iteration_details"] for step in steps)


@pytest.mark.vllm(has=f"{OUTPUT}.mamba_prefill_checkpoints")
def test_mamba_prefill_checkpoints():
    policy = {"num_prefill_checkpoint_blocks": 1, "prefill_checkpoint_alignment": 16}
    steps, _ = compare(functools.partial(hybrid, role="kv_both", mamba=policy), traffic(9))

    assert any(s["mamba_prefill_checkpoints"] and not s["kv_cache_block_copies"] for s in steps)


@pytest.mark.vllm(has=f"{OUTPUT}.kv_checksums_to_send")
def test_kv_checksums():
    def build(cls):
        scheduler = dense(cls, kv_transfer_config=kv_transfer("kv_producer"))
        scheduler.kv_checksum = upstream.KVChecksumScheduler(
            scheduler.vllm_config, scheduler.kv_cache_manager, scheduler.connector
        )
        return scheduler

    arrivals = traffic(10, loads=(None,))
    steps, _ = compare(build, arrivals)

    assert any(step["kv_checksum_scheduled"] for step in steps)
    assert all(step["kv_connector_metadata"]["checksums"] is not None for step in steps)
    assert all(step["kv_checksums_to_send"] is None for step in steps)


@pytest.mark.vllm(has=f"{SCHEDULER}.prefill_hold")
def test_the_prefill_hold_hears_of_each_step():
    holds = []

    class Hold(upstream.PrefillHold):
        def on_scheduled(self, output, requests):
            holds[-1].append({req_id: r.num_computed_tokens for req_id, r in requests.items()})
            super().on_scheduled(output, requests)

    def build(cls):
        holds.append([])
        scheduler = dense(cls)
        scheduler.prefill_hold = Hold(scheduler)
        return scheduler

    steps, _ = compare(build, traffic(11))

    assert len(holds[0]) == len(steps)
    assert holds[1] == holds[0]


@pytest.mark.vllm(has=f"{SCHEDULER}.aux_output_connector")
def test_auxiliary_output_metadata():
    def first_step(cls):
        model = model_config(
            architectures=["MixtralForCausalLM"], model_type="mixtral", num_local_experts=4
        )
        config = make_config(model)
        config.aux_output_config.enable_return_routed_experts = True
        scheduler = make_scheduler(cls, config, kv_cache_config(attention_group(), num_blocks=18))
        scheduler.add_request(make_request("a", list(range(40))))
        return plain(scheduler.schedule())

    expected = first_step(upstream.Scheduler)

    assert expected["aux_output_connector_metadata"]
    assert first_step(with_adapted_end(upstream.Scheduler)) == expected
