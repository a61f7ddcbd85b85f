import gc
import weakref

import pytest
import torch
from vllm.v1.worker import encoder_cudagraph
from vllm.v1.worker.encoder_cudagraph import EncoderCudaGraphManager

from vllm_compat import CompatError
from vllm_compat.adapters.encoder import DeviceGraphs, GraphKey
from vllm_example_plugin.encoder import NpuEncoderGraphs, RocmEncoderGraphs

from .vision import WIDTH, make_manager

CAPTURE = "vllm.v1.worker.encoder_cudagraph.EncoderCudaGraphManager._capture_budget_graph"
with_axes = pytest.mark.vllm(has=CAPTURE, param="axis_keys")
SCALES = [(), pytest.param((2, 3), marks=with_axes)]


@pytest.fixture
def backend(graph_device):
    return RocmEncoderGraphs if graph_device == "cuda" else NpuEncoderGraphs


@pytest.fixture
def upstream(graph_device, monkeypatch):
    """Upstream's manager, which names CUDA, on the graphs of the device under test."""
    if graph_device != "cuda":
        monkeypatch.setattr(encoder_cudagraph, "current_stream", lambda: None, raising=False)
    if graph_device == "npu":
        monkeypatch.setattr(torch.cuda, "CUDAGraph", torch.npu.NPUGraph)
        monkeypatch.setattr(torch.cuda, "graph", torch.npu.graph)
    return EncoderCudaGraphManager


def captured(cls, device, scales=()):
    manager = make_manager(cls, device, scales)
    manager.capture(None)
    return manager


def batch(device, *sizes, **more):
    return {"items": [torch.randn(size, WIDTH, device=device) for size in sizes], **more}


def layout(manager):
    """Each graph's metadata, with every buffer's memory numbered by first appearance."""
    memory = {}
    return {
        (path, key): (
            graph.token_budget,
            graph.max_batch_size,
            graph.max_frames_per_batch,
            getattr(graph, "axis_keys", None),
            [
                (buffer.shape, memory.setdefault(buffer.data_ptr(), len(memory)))
                for buffer in (*graph.input_buffers.values(), graph.output_buffer)
            ],
        )
        for path, graphs in manager.budget_graphs.items()
        for key, graph in graphs.items()
    }


@pytest.mark.parametrize("scales", SCALES)
def test_capture_leaves_what_upstreams_does(backend, upstream, graph_device, scales):
    theirs, ours = (captured(cls, graph_device, scales) for cls in (upstream, backend))

    assert len(layout(ours)) == 3 * max(1, len(scales))
    assert layout(ours) == layout(theirs)
    assert ours.model.requests == theirs.model.requests
    assert getattr(ours, "_shared_input_keys", None) == getattr(theirs, "_shared_input_keys", None)


@pytest.mark.parametrize("scales", SCALES)
def test_replay_gives_eager_results_without_running_the_model(
    backend, upstream, graph_device, scales
):
    theirs, ours = (captured(cls, graph_device, scales) for cls in (upstream, backend))
    forwards = ours.model.forwards

    for sizes in [(3,), (7, 9), (2, 4), (40,), (1, 1)]:
        for scale in scales or [1]:
            inputs = batch(graph_device, *sizes, scale=scale)
            outputs = torch.cat(ours.execute(inputs))
            torch.testing.assert_close(outputs, ours.model.encoder_eager_forward(inputs))
            torch.testing.assert_close(outputs, torch.cat(theirs.execute(inputs)))

    assert ours.model.forwards == forwards
    assert (ours.graph_hits, ours.graph_misses) == (theirs.graph_hits, theirs.graph_misses)
    assert ours.graph_hits
    assert ours.graph_misses


def test_the_rocm_manager_uses_torch_cuda(graph_device, upstream):
    manager = captured(RocmEncoderGraphs, graph_device)
    inputs = batch(graph_device, 5)

    torch.testing.assert_close(
        manager.execute(inputs)[0], manager.model.encoder_eager_forward(inputs)
    )


def test_empty_axis_keys_are_accepted_on_every_release(backend, graph_device):
    manager = make_manager(backend, graph_device)
    inputs = batch(graph_device, 8)

    manager._capture_budget_graph(8, path="default", axis_keys=())
    output = manager._run_budget_graph(inputs, 8, path="default", axis_keys=())

    assert list(manager.budget_graphs["default"]) == [8]
    torch.testing.assert_close(output, manager.model.encoder_eager_forward(inputs))
    assert manager._run_budget_graph(inputs, 16, axis_keys=()) is None


def test_the_replay_hook_gets_the_key_and_this_batchs_inputs(backend, graph_device):
    replays = []

    class Updating(backend):
        def replay_graph(self, key, graph, inputs):
            replays.append((key, inputs["pixels"].clone()))
            graph.replay()

    inputs = batch(graph_device, 8)
    captured(Updating, graph_device).execute(inputs)

    ((key, pixels),) = replays
    assert key == GraphKey("default", 8, ())
    assert torch.equal(pixels, inputs["items"][0])


@pytest.mark.parametrize("scales", SCALES)
def test_the_metadata_keeps_the_devices_own_graphs(backend, graph_device, scales):
    made, keys = [], []

    class Failing(backend):
        def capture_graph(self, key, forward):
            made.append(super().capture_graph(key, forward))
            return made[-1]

        def replay_graph(self, key, graph, inputs):
            keys.append(key)
            raise TimeoutError

    manager = captured(Failing, graph_device, scales)
    with pytest.raises(TimeoutError):
        manager.execute(batch(graph_device, 8, scale=3))

    assert [stored.graph for stored in manager.budget_graphs["default"].values()] == made
    assert keys == [GraphKey("default", 8, scales[1:])]
    assert manager._run_budget_graph(batch(graph_device, 8), 32) is None


@with_axes
def test_a_backend_that_keys_on_the_budget_refuses_axes(backend, graph_device):
    class ByBudget(DeviceGraphs, EncoderCudaGraphManager):
        capture_graph = backend.capture_graph

    manager = make_manager(ByBudget, graph_device, scales=(2, 3))

    with pytest.raises(CompatError, match=r"ByBudget keys graphs by token budget alone.*\(2,\)"):
        manager.capture(None)
    with pytest.raises(CompatError, match="ByBudget keys graphs"):
        manager._run_budget_graph(batch(graph_device, 3), 4, axis_keys=(2,))
    assert not any(manager.budget_graphs.values())


@pytest.mark.vllm(lacks=CAPTURE, param="axis_keys")
def test_a_release_without_axes_refuses_them(backend, graph_device):
    with pytest.raises(CompatError, match=r"need vLLM 0\.30"):
        make_manager(backend, graph_device)._capture_budget_graph(4, axis_keys=(2,))


def test_bases_in_the_wrong_order_are_refused():
    with pytest.raises(CompatError, match="Swap the two bases"):
        type("Backwards", (EncoderCudaGraphManager, DeviceGraphs), {})


def test_graphs_do_not_keep_their_manager_alive(backend, graph_device):
    class Updating(backend):
        def replay_graph(self, key, graph, inputs):
            graph.replay()

    manager = captured(Updating, graph_device)
    reference = weakref.ref(manager)
    gc.disable()
    try:
        del manager
        assert reference() is None
    finally:
        gc.enable()
