"""The stand-in on its own, whatever device the lane has."""

import inspect
from types import SimpleNamespace

import pytest
import torch

from vllm_compat.testing import graphs


@pytest.fixture(params=[graphs.NPU_MEMBERS, graphs.CUDA_MEMBERS], ids=["npu", "cuda"])
def capture(request):
    def record(function, **options):
        graph = (request.param.get("NPUGraph") or request.param["CUDAGraph"])()
        with request.param["graph"](graph, **options):
            return graph, function()

    return record


def attend(x):
    heads = x.view(1, 4, 2, 3).transpose(1, 2)
    mixed = torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)
    values, indices = mixed.transpose(1, 2).reshape(4, 6).max(dim=1)
    total = torch.zeros(4)
    total += values
    total.unsqueeze_(0)
    return total.t().contiguous() * indices[:, None] + torch.nn.functional.layer_norm(x, [6])


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_replay_reads_new_contents_into_the_same_output(capture, mode):
    x = torch.zeros(4, 6)
    with mode():
        graph, output = capture(lambda: attend(x))

    for seed in range(3):
        x.copy_(torch.randn(4, 6, generator=torch.Generator().manual_seed(seed)))
        graph.replay()
        torch.testing.assert_close(output, attend(x))


def test_python_values_and_addresses_are_baked_in(capture):
    state = {"x": torch.ones(2), "scale": 2}
    graph, output = capture(lambda: state["x"] * state["scale"])

    state.update(x=torch.full((2,), 5.0), scale=3)
    graph.replay()

    assert output.tolist() == [2, 2]


def test_capture_changes_nothing_and_each_replay_does(capture):
    counter, target = torch.zeros(2), torch.zeros(2)
    graph, _ = capture(lambda: torch.mul(counter.add_(1), 2, out=target))
    assert (counter.tolist(), target.tolist()) == ([0, 0], [0, 0])

    graph.replay()
    graph.replay()

    assert (counter.tolist(), target.tolist()) == ([2, 2], [4, 4])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.bool])
def test_results_are_wrong_until_the_first_replay(capture, dtype):
    x = torch.tensor([0, 1, 2]).to(dtype)
    graph, output = capture(lambda: x.clone()[1:])
    assert not (output == x[1:]).any()

    graph.replay()

    assert torch.equal(output, x[1:])


def test_a_data_dependent_shape_is_refused(capture):
    x = torch.tensor([1, 0, 1])
    graph, _ = capture(x.nonzero)
    x.fill_(1)

    with pytest.raises(RuntimeError, match="data-dependent shape"):
        graph.replay()


def test_misuse_raises_as_on_a_device(capture):
    pool = graphs.graph_pool_handle()
    graph, was_capturing = capture(graphs.is_current_stream_capturing, pool=pool)
    assert (was_capturing, graphs.is_current_stream_capturing(), graph.pool()) == (
        True,
        False,
        pool,
    )

    with pytest.raises(RuntimeError, match="already holds a capture"):
        graph.capture_begin()
    with pytest.raises(RuntimeError, match="Another graph"):
        capture(lambda: capture(list))
    graph.reset()
    with pytest.raises(RuntimeError, match="without a successful capture"):
        graph.replay()
    assert not graphs.is_current_stream_capturing()


def test_its_cuda_signatures_are_torchs():
    def parameters(function):
        listed = list(inspect.signature(function).parameters.values())
        return [(p.name, p.default) for p in listed if p.name not in {"self", "cls"}]

    real = torch.cuda.graphs
    functions = ("graph", "graph_pool_handle", "is_current_stream_capturing")
    methods = ("capture_begin", "capture_end", "replay", "reset", "pool")
    for ours, torchs in (
        (graphs.CUDAGraph.__init__, real.CUDAGraph.__new__),
        *((graphs.CUDA_MEMBERS[name], getattr(real, name)) for name in functions),
        *((getattr(graphs.CUDAGraph, name), getattr(real.CUDAGraph, name)) for name in methods),
    ):
        # An older torch lacks some of them.
        expected = parameters(torchs)
        assert [parameter for parameter in parameters(ours) if parameter in expected] == expected


def test_a_suites_own_torch_npu_keeps_all_but_its_graphs(monkeypatch):
    own = SimpleNamespace(Stream=dict, NPUGraph=list)
    monkeypatch.setattr(torch, "npu", own, raising=False)

    graphs.install(monkeypatch.setattr)

    assert (torch.npu.Stream, torch.npu.NPUGraph) == (dict, graphs.NPUGraph)
    assert not hasattr(torch.npu, "Event")
    assert own.NPUGraph is list
