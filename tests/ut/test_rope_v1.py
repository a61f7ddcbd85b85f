"""The V1 runner's and proposer's positions, against upstream's own methods."""

import pytest
import torch
from vllm import SamplingParams
from vllm import config as vllm_config
from vllm.v1.core.sched.output import SchedulerOutput

from vllm_compat import CompatError, vllm_has
from vllm_compat.adapters import rope
from vllm_compat.testing.schedulers.configs import (
    kv_cache_config,
    make_config,
    model_config,
    model_dir,
)

from .test_rope import CPU, DRAFTS, MODELS, Model

V1 = "vllm.v1.worker.gpu_model_runner"
with_v1 = pytest.mark.vllm(has=V1)
PAIRS = [("text", "text"), ("mrope3", "mrope3"), *(pair[:2] for pair in DRAFTS[:-1])]


class Positions(Model):
    def __init__(self, channels):
        super().__init__()
        self.prompt = torch.arange(channels * 5).reshape(channels, 5)

    def get_mrope_input_positions(self, input_tokens, mm_features):
        return self.prompt, 0

    def get_xdrope_input_positions(self, input_tokens, mm_features):
        return self.prompt


def runner_with_a_prompt(name, monkeypatch):
    """A V1 runner that holds one request of five tokens, and the step that schedules three."""
    from vllm.v1.core.sched.output import NewRequestData
    from vllm.v1.worker.gpu_model_runner import GPUModelRunner

    if vllm_has(f"{V1}.GPUModelRunner._init_device_properties"):
        monkeypatch.setattr(GPUModelRunner, "_init_device_properties", lambda self: None)
    config = make_config(model_config(**MODELS[name][0]))
    runner = GPUModelRunner(config, CPU)
    runner.kv_cache_config = kv_cache_config(num_blocks=2)
    runner.model = Positions(rope.num_channels(config.model_config))
    step = SchedulerOutput.make_empty()
    step.scheduled_new_reqs = [
        NewRequestData("a", [1, 2, 3, 4, 5], [], SamplingParams(), None, ([1],), 1, None)
    ]
    step.num_scheduled_tokens, step.total_num_scheduled_tokens = {"a": 3}, 3
    runner._update_states(step)
    return runner, step


def make_proposer(draft, target):
    from vllm.v1.spec_decode.llm_base_proposer import SpecDecodeBaseProposer

    target = model_config(**MODELS[target][0])
    speculation = vllm_config.SpeculativeConfig(
        method="draft_model",
        model=model_dir(**MODELS[draft][0]),
        num_speculative_tokens=2,
        target_model_config=target,
        target_parallel_config=vllm_config.ParallelConfig(),
    )
    return SpecDecodeBaseProposer(make_config(target, speculative_config=speculation), CPU, True)


@with_v1
@pytest.mark.usefixtures("single_rank")
@pytest.mark.parametrize("name", ["mrope3", "mrope4", "xdrope4", "xdrope5", "both"])
def test_the_runner_reads_the_positions_that_were_filled(name, monkeypatch):
    runner, step = runner_with_a_prompt(name, monkeypatch)

    buffer = rope.fill_runner_positions(runner, step)
    buffer.gpu.copy_(buffer.cpu)

    assert buffer is rope.runner_positions(runner)
    assert runner._get_positions(3).tolist() == runner.model.prompt[:, 1:4].tolist()


@with_v1
@pytest.mark.usefixtures("single_rank")
def test_a_text_model_has_no_buffer_of_channels(monkeypatch):
    runner, step = runner_with_a_prompt("text", monkeypatch)

    assert rope.fill_runner_positions(runner, step) is None
    assert rope.runner_positions(runner) is None


@with_v1
@pytest.mark.parametrize(("draft", "target"), PAIRS)
def test_the_proposer_reads_the_targets_positions_from_your_buffer(draft, target):
    proposer = make_proposer(draft, target)
    target_config = proposer.vllm_config.model_config
    channels = rope.num_draft_channels(proposer.draft_model_config, target_config)
    buffer = rope.positions_buffer(channels, 8, CPU, torch.int32)
    rows = rope.num_channels(target_config)
    positions = torch.arange(1, 3 * rows + 1).reshape(rows, 3) if rows else torch.arange(1, 4)

    rope.set_draft_buffer(proposer, buffer)
    rope.set_draft_positions(proposer, 3, positions)

    read = proposer._get_positions(3)
    assert read.data_ptr() == buffer.data_ptr()
    assert torch.equal(read, (positions if channels or not rows else positions[0]).expand_as(read))


@with_v1
@pytest.mark.parametrize(("draft", "channels"), [("text", 3), ("mrope3", 0), ("mrope3", 4)])
def test_a_buffer_with_other_channels_is_refused(draft, channels):
    with pytest.raises(CompatError, match="Size it with num_draft_channels"):
        rope.set_draft_buffer(
            make_proposer(draft, "mrope3"), rope.positions_buffer(channels, 8, CPU)
        )


@pytest.mark.vllm(lacks=V1)
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (rope.runner_positions, 1),
        (rope.fill_runner_positions, 2),
        (rope.set_draft_buffer, 2),
        (rope.set_draft_positions, 3),
    ],
)
def test_without_the_v1_runner_each_says_what_to_use(function, arguments):
    with pytest.raises(CompatError, match="use rope_state"):
        function(*[None] * arguments)
