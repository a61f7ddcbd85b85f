"""Vision-encoder graphs on an NPU, or on ROCm, whose graphs are `torch.cuda`'s."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from vllm.v1.worker.encoder_cudagraph import EncoderCudaGraphManager

from vllm_compat.adapters.encoder import DeviceGraphs, GraphKey


class NpuEncoderGraphs(DeviceGraphs, EncoderCudaGraphManager):
    supports_axis_keys = True

    def capture_graph(self, key: GraphKey, forward: Callable[[], None]) -> Any:
        graph = torch.npu.NPUGraph()
        with torch.npu.graph(graph, pool=self.graph_pool):
            forward()
        return graph


class RocmEncoderGraphs(DeviceGraphs, EncoderCudaGraphManager):
    supports_axis_keys = True

    def capture_graph(self, key: GraphKey, forward: Callable[[], None]) -> Any:
        graph = torch.cuda.CUDAGraph()
        # Thread-local, so that a communication library's watchdog cannot void the capture.
        with torch.cuda.graph(graph, pool=self.graph_pool, capture_error_mode="thread_local"):
            forward()
        return graph
