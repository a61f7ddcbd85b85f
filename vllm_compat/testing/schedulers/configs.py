"""Real vLLM configuration objects for a tiny model, on any supported vLLM."""

from __future__ import annotations

import functools
import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from vllm import config as vllm_config
from vllm.v1 import kv_cache_interface as specs
from vllm.v1.core import single_type_kv_cache_manager as managers

from ..._guards import vllm_has

Configure = Callable[[Any], object]
BLOCK_SIZE = 16
MAMBA_BLOCK_SIZE = 32
TINY_LLAMA = {
    "vocab_size": 128,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
}
_models = tempfile.TemporaryDirectory()
_HAS_GROUP_SPECS = vllm_has("vllm.v1.kv_cache_interface.KVCacheGroupSpec")
# Where vLLM has several ways to cache Mamba state, this is the one that later became the only one.
MAMBA_MODE: dict[str, Any] = (
    {"mamba_cache_mode": "align"} if vllm_has("vllm.config.CacheConfig.mamba_cache_mode") else {}
)


@functools.cache
def _model_dir(text: str) -> str:
    path = Path(tempfile.mkdtemp(dir=_models.name))
    (path / "config.json").write_text(text, encoding="utf-8")
    return str(path)


def model_dir(**hf_config: Any) -> str:
    fields = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", **TINY_LLAMA}
    return _model_dir(json.dumps({**fields, **hf_config}))


def model_config(**hf_config: Any) -> Any:
    return vllm_config.ModelConfig(
        model=model_dir(**hf_config), skip_tokenizer_init=True, dtype="float32", enforce_eager=True
    )


def make_config(
    model: Any = None,
    *,
    cache: Mapping[str, Any] | None = None,
    scheduling: Mapping[str, Any] | None = None,
    configure: Configure | None = None,
    **more: Any,
) -> Any:
    scheduling = {
        "max_num_seqs": 8,
        "max_num_batched_tokens": 64,
        "async_scheduling": False,
        "scheduler_cls": "vllm.v1.core.sched.scheduler.Scheduler",
        **(scheduling or {}),
    }
    config = vllm_config.VllmConfig(
        model_config=model or model_config(),
        device_config=vllm_config.DeviceConfig("cpu"),
        cache_config=vllm_config.CacheConfig(block_size=BLOCK_SIZE, **(cache or {})),
        scheduler_config=vllm_config.SchedulerConfig(
            max_model_len=256, is_encoder_decoder=False, **scheduling
        ),
        **more,
    )
    # The plugin's platform may have put its device's block size there.
    config.cache_config.block_size = BLOCK_SIZE
    if configure:
        configure(config)
    return config


def attention_group(name: str = "attention", window: int | None = None, head_size: int = 1) -> Any:
    page = {
        "block_size": BLOCK_SIZE,
        "num_kv_heads": 1,
        "head_size": head_size,
        "dtype": torch.float32,
    }
    policy = {"sliding_window": window} if window else {}
    if _HAS_GROUP_SPECS:
        spec = specs.SlidingWindowSpec if window else specs.FullAttentionSpec
        return specs.KVCacheGroupSpec([name], spec(**page, **policy))
    manager = managers.SlidingWindowManager if window else managers.FullAttentionManager
    layer = manager.layer_config(specs.AttentionSpec(**page), **policy)
    return specs.KVCacheGroup.from_layers({name: layer})


def mamba_group(**policy: Any) -> Any:
    """Its blocks are longer than attention's, so a prompt can end half-way through one."""
    page = {"block_size": MAMBA_BLOCK_SIZE, "shapes": ((1, 1),), "dtypes": (torch.float32,)}
    policy |= MAMBA_MODE or {"enable_prefix_caching": True}
    if _HAS_GROUP_SPECS:
        return specs.KVCacheGroupSpec(["mamba"], specs.MambaSpec(**page, **policy))
    layer = managers.MambaManager.layer_config(specs.MambaSpec(**page), **policy)
    return specs.KVCacheGroup.from_layers({"mamba": layer})


def kv_cache_config(*groups: Any, num_blocks: int, **more: Any) -> Any:
    return specs.KVCacheConfig(
        num_blocks=num_blocks, kv_cache_tensors=[], kv_cache_groups=list(groups), **more
    )
