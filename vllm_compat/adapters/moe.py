"""Building a mixture-of-experts layer, and recognising one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._contract import Contract, Shape, has, names_parameter
from ._deferred import Late

__all__ = ["factory_name", "has_heterogeneous_shared_expert", "layer_factory", "layer_type"]

_PACKAGE = "vllm.model_executor.layers.fused_moe"
_fused_moe = Late(_PACKAGE)

_RUNNER = has(f"{_PACKAGE}.MoERunner")
# Each shape is named after the factory. `runner_cls` tells it from the class that FusedMoE was.
_FACTORY = Contract(
    "moe.factory",
    Shape(
        "FusedMoE",
        "0.26",
        [
            ~has(f"{_PACKAGE}.FusedMoEFactory"),
            names_parameter(f"{_PACKAGE}.FusedMoE", "runner_cls"),
            _RUNNER,
        ],
    ),
    Shape(
        "FusedMoEFactory",
        "0.27",
        [names_parameter(f"{_PACKAGE}.FusedMoEFactory", "runner_cls"), _RUNNER],
    ),
)

_ROCM_MODEL = "vllm.models.deepseek_v4.amd.model"
_MARKERS = [
    has(f"{_ROCM_MODEL}._heterogeneous_shared_expert_enabled"),
    has(f"{_ROCM_MODEL}.DeepseekV4HeterogeneousSharedRoutedExperts"),
    has("vllm._aiter_ops.rocm_aiter_ops.fused_moe_supports_heterogeneous_shared_expert"),
]
_HETEROGENEOUS = Contract(
    "moe.heterogeneous_shared_expert",
    Shape("absent", "0.26", [has("vllm._aiter_ops.rocm_aiter_ops"), *(~m for m in _MARKERS)]),
    Shape("present", "0.30", _MARKERS),
)


def factory_name() -> str:
    """The name to patch in `fused_moe` and `fused_moe.layer`."""
    return _FACTORY.shape


def layer_factory() -> Callable[..., Any]:
    """The function that builds a layer, as patched at this moment. Do not keep it."""
    name = _FACTORY.shape
    factory: Callable[..., Any] = getattr(_fused_moe.module, name)
    return factory


def layer_type() -> type[Any]:
    """The class of what the factory returns, for `isinstance`."""
    factory_name()  # Raises unless the shape is known.
    runner: type[Any] = _fused_moe.module.MoERunner
    return runner


def has_heterogeneous_shared_expert() -> bool:
    """Whether this vLLM has ROCm's fused heterogeneous shared expert, active or not."""
    return _HETEROGENEOUS.shape == "present"
