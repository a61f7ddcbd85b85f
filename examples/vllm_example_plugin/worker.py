from __future__ import annotations

from typing import Any

import torch
from transformers import AutoModelForCausalLM
from vllm.v1 import kv_cache_interface
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

from vllm_compat import vllm_has

from .runner import Runner

_CACHE_BYTES = 1 << 20


class ExampleWorker(WorkerBase):
    def init_device(self) -> None:
        if self.parallel_config.world_size > 1:
            raise NotImplementedError("The example runs on one rank.")
        self.device = torch.device("cpu")

    def load_model(self, *, load_dummy_weights: bool = False) -> None:
        config = self.model_config
        self._model = AutoModelForCausalLM.from_pretrained(config.model, dtype=config.dtype).eval()

    def get_model(self) -> torch.nn.Module:
        return self._model

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_spec(self) -> dict[str, Any]:
        # Four bytes of key and four of value: room for one token id.
        page = {
            "block_size": self.cache_config.block_size,
            "num_kv_heads": 1,
            "head_size": 1,
            "dtype": torch.float32,
        }
        # No adapter covers cache specs, so this asks what is there.
        if vllm_has("vllm.v1.kv_cache_interface.FullAttentionSpec"):
            return {"layers.0": kv_cache_interface.FullAttentionSpec(**page)}
        from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager

        return {
            "layers.0": FullAttentionManager.layer_config(kv_cache_interface.AttentionSpec(**page))
        }

    # Its name in the releases that have layer configs.
    get_kv_cache_layer_configs = get_kv_cache_spec

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBHNC"]

    def determine_available_memory(self) -> int:
        return _CACHE_BYTES

    def initialize_from_config(self, kv_cache_config: Any) -> None:
        self._runner = Runner(self.vllm_config, self._model, kv_cache_config.num_blocks)

    def compile_or_warm_up_model(self) -> CompilationTimes:
        return CompilationTimes(language_model=0.0, encoder=0.0)

    def execute_model(self, scheduler_output: SchedulerOutput) -> ModelRunnerOutput:
        return self._runner.execute(scheduler_output)
