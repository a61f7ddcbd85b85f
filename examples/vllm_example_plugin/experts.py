"""Mixture-of-experts layers, for a model that is written against vLLM's layers."""

from __future__ import annotations

import torch

from vllm_compat.adapters import moe


def build_experts(prefix: str, num_experts: int, top_k: int, hidden_size: int) -> torch.nn.Module:
    return moe.layer_factory()(
        num_experts=num_experts,
        top_k=top_k,
        hidden_size=hidden_size,
        intermediate_size=4 * hidden_size,
        prefix=prefix,
    )


def expert_layers(model: torch.nn.Module) -> list[str]:
    """The names of the layers whose weights this device would lay out its own way."""
    return [name for name, layer in model.named_modules() if isinstance(layer, moe.layer_type())]
