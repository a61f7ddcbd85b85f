"""Guards and adapters that let one plugin run on several versions of vLLM."""

from ._adapt import adapt
from ._errors import CompatError
from ._guards import installed_vllm, vllm_has, vllm_version_at_least, vllm_version_is

__all__ = [
    "CompatError",
    "adapt",
    "installed_vllm",
    "vllm_has",
    "vllm_version_at_least",
    "vllm_version_is",
]
