"""Names that say what their value is, where nothing else does."""

from __future__ import annotations

from ....outline import Class, Module
from ..core.side import Side
from ..core.values import ANY, Instance, Value, union

# vLLM's own code never uses these for anything else.
CLASSES = {
    "vllm_config": "vllm.config.VllmConfig",
    "scheduler_output": "vllm.v1.core.sched.output.SchedulerOutput",
    "model_runner_output": "vllm.v1.outputs.ModelRunnerOutput",
    "kv_cache_config": "vllm.v1.kv_cache_interface.KVCacheConfig",
}


def meant_by(side: Side, name: str) -> Value:
    found = side.find(CLASSES[name]) if name in CLASSES else None
    return union((Instance(cls),) for cls in found if isinstance(cls, Class)) if found else ANY


def likely_meant_by(side: Side, name: str, module: Module) -> Value:
    """The value may also be unknown, so rules report only members that the old vLLM had."""
    # In a test, it is often a mock.
    is_the_plugins = not getattr(module, "is_test", True)
    return union([meant_by(side, name), ANY]) if is_the_plugins else ANY
