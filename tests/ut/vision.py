"""A small vision encoder that implements vLLM's graph protocol."""

import torch
from vllm.config import MultiModalConfig
from vllm.model_executor.models.interfaces import SupportsEncoderCudaGraph
from vllm.v1.worker import encoder_cudagraph_defs as defs

from vllm_compat.testing.schedulers.configs import make_config

WIDTH = 4


class Encoder(torch.nn.Module, SupportsEncoderCudaGraph):
    """With `scales`, each is a capture axis key, and is baked into its graph."""

    def __init__(self, scales=()):
        super().__init__()
        torch.manual_seed(0)
        self.project = torch.nn.Linear(WIDTH, WIDTH)
        self.scales = scales
        self.forwards = 0
        self.requests = []

    def get_encoder_cudagraph_config(self):
        axes = {"capture_axes": (self.scales,)} if self.scales else {}
        return defs.EncoderCudaGraphConfig(["image"], ["pixels", "frames"], WIDTH, **axes)

    def get_input_modality(self, mm_kwargs):
        return "image"

    def get_encoder_cudagraph_item_specs(self, mm_kwargs):
        return [defs.EncoderItemSpec(len(item), len(item)) for item in mm_kwargs["items"]]

    def select_encoder_cudagraph_items(self, mm_kwargs, indices):
        selected = {**mm_kwargs, "items": [mm_kwargs["items"][i] for i in indices]}
        if self.scales:
            selected[defs.ENCODER_CUDAGRAPH_AXIS_KEYS_KWARG] = (mm_kwargs["scale"],)
        return selected

    def prepare_encoder_cudagraph_capture_inputs(self, budget, items, frames, device, dtype, *rest):
        self.requests.append((budget, items, frames, dtype, *rest))
        self._scale = rest[1][0] if self.scales else 1
        values = {
            "pixels": torch.ones(budget, WIDTH, device=device, dtype=dtype),
            "frames": torch.ones(frames, device=device, dtype=dtype),
        }
        return defs.EncoderCudaGraphCaptureInputs(values)

    def prepare_encoder_cudagraph_replay_buffers(self, mm_kwargs, items, frames, path="default"):
        pixels = torch.cat(mm_kwargs["items"])
        return defs.EncoderCudaGraphReplayBuffers(
            {"pixels": pixels, "frames": pixels.new_ones(frames)}
        )

    def encoder_cudagraph_forward(self, values, path="default"):
        self.forwards += 1
        # Real encoders pop what they have used.
        return self.project(values.pop("pixels")).tanh() * self._scale

    def encoder_eager_forward(self, mm_kwargs, path="default"):
        return self.project(torch.cat(mm_kwargs["items"])).tanh() * mm_kwargs.get("scale", 1)


def make_manager(cls, device, scales=()):
    config = make_config()
    config.model_config.multimodal_config = MultiModalConfig()
    compilation = config.compilation_config
    compilation.encoder_cudagraph_token_budgets = [4, 8, 16]
    compilation.encoder_cudagraph_max_vision_items_per_batch = 2
    compilation.encoder_cudagraph_max_frames_per_batch = 6
    return cls(config, torch.device(device), torch.float32, Encoder(scales).to(device))
