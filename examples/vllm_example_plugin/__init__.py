"""An out-of-tree platform that runs on every supported vLLM with no version comparison.

Its device is the CPU and its model code is transformers', so it runs anywhere, and slowly.
"""

from vllm_compat import CompatError, installed_vllm, vllm_has


def register() -> str:
    """vLLM calls this while it is still being imported, which guards can bear."""
    if not vllm_has("vllm.v1.core.kv_cache_manager.KVCacheManager.take_kv_cache_block_copies"):
        raise CompatError(f"vLLM {installed_vllm()} is too old for the example plugin.")
    return "vllm_example_plugin.platform.ExamplePlatform"
