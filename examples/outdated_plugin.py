"""Plugin code that was written for vLLM 0.28.0. The README's quick start checks it."""

from vllm.v1.kv_offload.cpu.spec import CPUOffloadingSpec


def resize(spec: CPUOffloadingSpec, capacity: int) -> None:
    spec.num_blocks = capacity
