import pytest
import torch
from vllm import config as vllm_config
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.worker.gpu import buffer_utils
from vllm.v1.worker.gpu.mm.rope import RopeState, get_rope_state

from vllm_compat import vllm_has
from vllm_compat.adapters import rope
from vllm_compat.testing.schedulers.configs import make_config, model_config, model_dir
from vllm_compat.testing.schedulers.models import dense
from vllm_compat.testing.schedulers.plain import plain
from vllm_example_plugin.inputs import Inputs

from .schedulers import kv_transfer, make_request

CPU = torch.device("cpu")
SIZES = {"max_num_reqs": 2, "max_num_tokens": 8, "max_model_len": 16, "device": CPU}
MERGED = vllm_has("vllm.config.ModelConfig.mrope_num_dims")
STRIPS = vllm_has("vllm.v1.core.sched.output.NewRequestData.from_request", param="uses_mrope")


def mrope(*section):
    return {"rope_parameters": {"rope_type": "default", "mrope_section": list(section)}}


# Each with its channels before and after XD-RoPE was merged into M-RoPE.
MODELS = {
    "text": ({}, 0, 0),
    "mrope2": (mrope(4, 4), 3, 3),
    "mrope3": (mrope(2, 3, 3), 3, 3),
    "mrope4": (mrope(2, 2, 2, 2), 3, 4),
    "xdrope4": ({"xdrope_section": [2, 2, 2, 2]}, 4, 4),
    "xdrope5": ({"xdrope_section": [2, 2, 2, 1, 1]}, 5, 5),
    "both": ({**mrope(2, 3, 3), "xdrope_section": [2, 2, 2, 2]}, 3, 3),
}


class Model(torch.nn.Module):
    supports_mrope = supports_xdrope = True

    def get_mrope_input_positions(self, input_tokens, mm_features):
        return torch.arange(5 * len(input_tokens)).reshape(5, -1), -2

    def get_xdrope_input_positions(self, input_tokens, mm_features):
        return torch.arange(5 * len(input_tokens)).reshape(5, -1)


@pytest.fixture(autouse=True)
def host_memory_for_uva(monkeypatch):
    if not vllm_has("vllm.v1.worker.gpu.buffer_utils.NonUvaBuffer"):
        from vllm.v1.worker.cpu.buffer_utils import UvaBuffer

        monkeypatch.setattr(buffer_utils, "UvaBuffer", UvaBuffer)
        monkeypatch.setattr("vllm.v1.worker.cpu.buffer_utils.is_uva_available", lambda: True)


@pytest.mark.parametrize("name", MODELS)
def test_channels_state_and_buffer_are_upstreams(name):
    hf_config, before, after = MODELS[name]
    config = model_config(**hf_config)

    theirs, ours = get_rope_state(config, Model(), **SIZES), rope.rope_state(config, **SIZES)
    channels = rope.num_channels(config)
    buffer = rope.positions_buffer(channels, SIZES["max_num_tokens"], CPU)

    assert channels == (after if MERGED else before)
    if theirs is None:
        assert (ours, buffer.shape, buffer.dtype) == (None, (8,), torch.int64)
        return
    for state in (theirs, ours):
        state.init_prefill_positions(1, Model(), [5, 6, 7], [])
    assert ours.num_dims == theirs.num_dims == channels
    assert ours.prefill_delta.np.tolist() == theirs.prefill_delta.np.tolist()
    assert ours.prefill_delta.np[1] == (-2 if config.uses_mrope else 0)
    assert (buffer.shape, buffer.dtype) == (theirs.positions.shape, theirs.positions.dtype)
    assert not buffer[..., : SIZES["max_num_tokens"]].is_contiguous()


def test_a_subclass_and_a_narrower_buffer():
    class Mine(RopeState):
        pass

    assert type(rope.rope_state(model_config(**mrope(2, 3, 3)), cls=Mine, **SIZES)) is Mine
    assert rope.positions_buffer(3, 8, CPU, torch.int32).dtype == torch.int32


DRAFTS = [
    ("text", "mrope3", 0, 0),
    ("mrope4", "text", 3, 4),
    ("text", "xdrope4", 0, 0),
    ("xdrope4", "text", 0, 4),
    ("xdrope4", "xdrope5", 5, 4),
]


@pytest.mark.parametrize(("draft", "target", "before", "after"), DRAFTS)
def test_draft_channels(draft, target, before, after):
    configs = (model_config(**MODELS[name][0]) for name in (draft, target))

    assert rope.num_draft_channels(*configs) == (after if MERGED else before)


@pytest.mark.vllm(has="vllm.v1.spec_decode.llm_base_proposer")
@pytest.mark.parametrize(("draft", "target"), [pair[:2] for pair in DRAFTS])
def test_draft_buffer_is_the_v1_proposers(draft, target):
    from vllm.v1.spec_decode.llm_base_proposer import SpecDecodeBaseProposer

    target = model_config(**MODELS[target][0])
    speculation = vllm_config.SpeculativeConfig(
        method="draft_model",
        model=model_dir(**MODELS[draft][0]),
        num_speculative_tokens=2,
        target_model_config=target,
        target_parallel_config=vllm_config.ParallelConfig(),
    )
    proposer = SpecDecodeBaseProposer(
        make_config(target, speculative_config=speculation), CPU, True
    )
    (theirs,) = [
        buffer
        for name, buffer in vars(proposer).items()
        if name in {"positions", "mrope_positions", "xdrope_positions"}
    ]

    channels = rope.num_draft_channels(speculation.draft_model_config, target)

    assert rope.positions_buffer(channels, proposer.max_positions, CPU).shape == theirs.shape


@pytest.mark.parametrize("name", ["text", "mrope3", "xdrope4"])
def test_an_image_inside_a_prefix_hit_keeps_what_positions_need(name):
    scheduler = dense(Scheduler, model=model_config(**MODELS[name][0]))
    request = make_request("a", list(range(40)), images=[("cat", 2, 6)])
    request.num_computed_tokens = 32

    (feature,) = rope.new_request_data(scheduler, request, ([1, 2, 3],)).mm_features

    kept = set(feature.data or ())
    assert ("image_grid_thw" in kept) == (name != "text" or not STRIPS)
    assert ("pixel_values" in kept) == (not STRIPS)


@pytest.mark.parametrize("connector", [False, True])
def test_prompt_embeddings_are_sent_as_upstream_sends_them(connector):
    transfer = kv_transfer("kv_both", kv_load_failure_policy="recompute") if connector else None
    scheduler = dense(Scheduler, kv_transfer_config=transfer)
    embeds = torch.arange(80.0).reshape(40, 2)
    scheduler.add_request(make_request("a", None, prompt_embeds=embeds))
    scheduler.schedule()
    request = make_request("b", None, prompt_embeds=embeds)
    scheduler.add_request(request)

    (theirs,) = scheduler.schedule().scheduled_new_reqs
    request.num_computed_tokens = theirs.num_computed_tokens

    assert theirs.num_computed_tokens == 32
    assert plain(rope.new_request_data(scheduler, request, theirs.block_ids)) == plain(theirs)


def test_the_example_gives_text_the_same_position_in_each_channel():
    positions = Inputs(make_config(model_config(**MODELS["xdrope4"][0]))).positions(3)

    assert positions.tolist() == [[[0, 1, 2]]] * 4
