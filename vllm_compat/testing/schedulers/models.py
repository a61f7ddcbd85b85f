"""Schedulers for a dense and for a hybrid model, with so few blocks that requests are preempted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from vllm.v1.structured_output import StructuredOutputManager

from ..._guards import vllm_has
from . import configs


def make_scheduler(cls: type, config: Any, kv_cache: Any, *, stats: bool = False) -> Any:
    config.cache_config.num_gpu_blocks = kv_cache.num_blocks
    is_hybrid = len(kv_cache.kv_cache_groups) > 1
    collects = vllm_has("vllm.v1.core.sched.scheduler.Scheduler", param="collect_stats")
    return cls(
        vllm_config=config,
        kv_cache_config=kv_cache,
        structured_output_manager=StructuredOutputManager(config),
        block_size=configs.MAMBA_BLOCK_SIZE if is_hybrid else configs.BLOCK_SIZE,
        hash_block_size=configs.BLOCK_SIZE,
        **{"collect_stats" if collects else "log_stats": stats},
    )


def dense(cls: type, *, stats: bool = False, **config: Any) -> Any:
    kv_cache = configs.kv_cache_config(configs.attention_group(), num_blocks=18)
    return make_scheduler(cls, configs.make_config(**config), kv_cache, stats=stats)


def hybrid(cls: type, *, mamba: Mapping[str, Any] | None = None, **config: Any) -> Any:
    groups = configs.attention_group(), configs.mamba_group(**(mamba or {}))
    kv_cache = configs.kv_cache_config(*groups, num_blocks=26)
    return make_scheduler(cls, configs.make_config(cache=configs.MAMBA_MODE, **config), kv_cache)
