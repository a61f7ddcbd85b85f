"""Each example of the README and of docs/adapters, on real vLLM objects."""

import types
from pathlib import Path

import pytest
import torch
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.kv_offload.cpu.shared_offload_region import SharedOffloadRegion
from vllm.v1.kv_offload.cpu.spec import CPUOffloadingSpec
from vllm.v1.kv_offload.tiering.spec import TieringOffloadingSpec
from vllm.v1.worker.encoder_cudagraph import EncoderCudaGraphManager
from vllm.v1.worker.gpu import cp_utils

from tests.pages import blocks, execute, returned
from tests.trees import ROOT
from vllm_compat import installed_vllm, vllm_has, vllm_version_is
from vllm_compat.adapters import moe, offload, rope
from vllm_compat.testing.schedulers.configs import model_config
from vllm_compat.testing.schedulers.models import dense

from . import test_encoder, test_prefix_cache, test_rope_v1
from .schedulers import hybrid, make_request, run_step
from .test_offload import offloading_config, without_unlink_owner
from .test_rope import MODELS


def page(adapter):
    return blocks(f"docs/adapters/{adapter}.md")


def run(code, **names):
    return execute(code, torch=torch, vllm_version_is=vllm_version_is, **names)


# A "before" has a branch for 0.28.0 and one for 0.30 on, and is wrong for the other releases.
_BRANCHES = [
    pytest.mark.vllm(version="0.28.0"),
    pytest.mark.vllm(has="vllm.config.ModelConfig.mrope_num_dims"),
]


def both(before, after, *until):
    befores = [pytest.param(before, marks=[mark, *until], id="before") for mark in _BRANCHES]
    return pytest.mark.parametrize("code", [*befores, pytest.param(after, id="after")])


ROPE_BEFORE, ROPE_AFTER, RUNNER, PROPOSER = page("rope")
END_BEFORE, END_AFTER, ADMISSION, CONNECTOR_BEFORE, CONNECTOR_AFTER = page("scheduler")


def test_each_page_with_examples_is_read_here():
    here = Path(__file__).read_text("utf-8")
    pages = [path.stem for path in (ROOT / "docs/adapters").glob("*.md")]

    assert [name for name in pages if page(name) and f'page("{name}")' not in here] == []


@both(*blocks("README.md"))
def test_readme(code):
    spec = CPUOffloadingSpec(offloading_config())

    run(code, spec=spec, capacity=3)

    assert offload.num_chunks(spec) == 3


@both(*page("offload"), without_unlink_owner)
@pytest.mark.usefixtures("single_rank")
def test_offload(code):
    spec = TieringOffloadingSpec(offloading_config())
    names = run(code, SharedOffloadRegion=SharedOffloadRegion, MyWorker=lambda *parts: parts)

    caches, count, region = names["create_worker"](spec, "caches")
    shape = tuple(offload.next_view(region, 100).shape)
    region.cleanup()

    assert (caches, count, shape) == ("caches", offload.num_chunks(spec), (count, 100))


@both(ROPE_BEFORE, ROPE_AFTER)
def test_rope(code):
    config = model_config(**MODELS["xdrope4"][0])

    names = run(code, model_config=config, max_num_tokens=8, device="cpu")

    assert names["positions"].shape == (4, 9)


@test_rope_v1.with_v1
@pytest.mark.usefixtures("single_rank")
def test_rope_in_a_runner(monkeypatch):
    runner, step = test_rope_v1.runner_with_a_prompt("xdrope4", monkeypatch)

    run(RUNNER, rope=rope, self=runner, scheduler_output=step)

    assert runner._get_positions(3).tolist() == runner.model.prompt[:, 1:4].tolist()


@test_rope_v1.with_v1
def test_rope_in_a_proposer():
    proposer, positions = test_rope_v1.make_proposer("text", "xdrope4"), torch.arange(8).view(4, 2)

    run(PROPOSER, rope=rope, self=proposer, num_tokens=2, target_positions=positions)

    read = proposer._get_positions(2)
    assert (read.tolist(), read.dtype) == ([0, 1], torch.int32)


@both(*page("prefix_cache"))
def test_caching_blocks(code):
    coordinator, request = test_prefix_cache.allocated(130)

    run(code, self=coordinator, request=request, num_tokens=128)

    assert coordinator.find_longest_cache_hit(request.block_hashes, 129)[1] == 128


@both(*page("dcp"))
def test_dcp(code):
    in_prepare_inputs = not vllm_has("vllm.config.ModelConfig.mrope_num_dims")
    names = run(
        code,
        prepare_dcp_local_seq_lens=getattr(cp_utils, "prepare_dcp_local_seq_lens", None),
        self=types.SimpleNamespace(dcp_size=2),
        buffer=torch.ones(4, dtype=torch.int32),
        seq_lens=torch.tensor([5, 8], dtype=torch.int32),
        num_reqs=2,
        num_reqs_padded=3,
        rank=0,
        interleave=1,
    )

    if in_prepare_inputs:
        assert names["local_lens"].tolist() == [3, 4, 0]
    else:
        assert names["local_lens"] is None


@pytest.mark.usefixtures("single_rank")
def test_moe():
    before, after = page("moe")

    # Its version comparison is wrong on main between 0.26 and the rename.
    if installed_vllm().release:
        assert run(before)["make_layer"] is moe.layer_factory()
    assert run(after)["layer"].routed_experts.w13_weight.shape == (8, 8192, 1024)


@pytest.mark.vllm(has=test_encoder.CAPTURE, param="axis_keys")
def test_the_old_encoder_overrides_fail_on_axis_keys():
    before, _ = page("encoder")
    cls = run(before, EncoderCudaGraphManager=EncoderCudaGraphManager)["MyGraphs"]

    with pytest.raises(TypeError, match="_capture_budget_graph"):
        test_encoder.captured(cls, "cpu")


def test_the_encoder_mixin(graph_device):
    _, after = page("encoder")
    updates = []
    cls = run(
        after.replace("cu_seqlens", "pixels"),
        EncoderCudaGraphManager=EncoderCudaGraphManager,
        update_attention_tasks=lambda key, buffer: updates.append((key.token_budget, len(buffer))),
    )["MyGraphs"]
    manager = test_encoder.captured(cls, graph_device)
    inputs = test_encoder.batch(graph_device, 7)

    (output,) = manager.execute(inputs)

    torch.testing.assert_close(output, manager.model.encoder_eager_forward(inputs))
    assert updates == [(8, 8)]


@pytest.mark.parametrize(
    "code", [pytest.param(END_BEFORE, marks=mark) for mark in _BRANCHES], ids=lambda _: ""
)
def test_the_copied_end_of_schedule(code):
    names = run(code, self=hybrid(Scheduler, "kv_producer"), extra={})

    expected = ({"partial_tail_offloads": None}, None) if vllm_version_is("0.28.0") else ({}, {})
    assert (names["extra"], names.get("offered")) == expected


@pytest.mark.parametrize("external", [0, 16])
def test_admitting_a_request_and_finishing(external):
    scheduler, request = dense(Scheduler), make_request("a", list(range(20)))
    scheduler.add_request(request)
    scheduler.kv_cache_manager.allocate_slots(request, 20)
    names = run(
        ADMISSION,
        self=scheduler,
        request=request,
        has_sync_kv_loads=False,
        num_external_computed_tokens=external,
    )

    step = returned(
        END_AFTER,
        **names,
        scheduled_new_reqs=[request],
        scheduled_resumed_reqs=[],
        scheduled_running_reqs=[],
        req_to_new_blocks={"a": scheduler.kv_cache_manager.get_blocks("a")},
        num_scheduled_tokens={"a": 20},
        scheduled_spec_decode_tokens={},
        scheduled_encoder_inputs={},
    )

    assert [new.req_id for new in step.scheduled_new_reqs] == ["a"]
    assert request.num_computed_tokens == 20
    if vllm_has("vllm.v1.core.sched.output.SchedulerOutput.has_sync_kv_loads"):
        assert step.has_sync_kv_loads == bool(external)


@both(CONNECTOR_BEFORE, CONNECTOR_AFTER)
def test_a_connector_reads_hand_offs(code):
    scheduler, read = hybrid(Scheduler, "kv_producer"), []
    record = scheduler.connector.build_connector_meta

    def build_connector_meta(step):
        names = run(code, scheduler_output=step)
        read.append(list(names.get("offers") or names.get("offered", {}).get("a", ())))
        return record(step)

    scheduler.connector.build_connector_meta = build_connector_meta
    scheduler.add_request(make_request("a", list(range(52))))

    seen = [run_step(scheduler).kv_connector_metadata.raw_hand_offs or {} for _ in range(5)]

    assert read == [step.get("a", []) for step in seen]
    output = "vllm.v1.core.sched.output.SchedulerOutput"
    fields = ("partial_tail_offloads", "kv_connector_block_state")
    assert any(read) == any(vllm_has(f"{output}.{field}") for field in fields)
