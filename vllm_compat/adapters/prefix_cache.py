"""Caching one group's blocks with the replay boundaries that upstream would use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._borrowed.caching import cut_boundaries, cut_caching
from ._borrowed.contract import Borrowed, Functions

if TYPE_CHECKING:
    from vllm.v1.core.kv_cache_coordinator import KVCacheCoordinator
    from vllm.v1.core.single_type_kv_cache_manager import SingleTypeKVCacheManager
    from vllm.v1.request import Request

__all__ = ["cache_blocks", "replay_boundaries"]

_METHODS = [
    f"vllm.v1.core.kv_cache_coordinator.{coordinator}.cache_blocks"
    for coordinator in ("KVCacheCoordinator", "HybridKVCacheCoordinator")
]
_BOUNDARIES = Borrowed("prefix_cache.boundaries", cut_boundaries, *_METHODS)
_CACHING = Borrowed("prefix_cache.cache_blocks", cut_caching, *_METHODS)
_boundaries = Functions(_BOUNDARIES)
_cache = Functions(_CACHING)


def replay_boundaries(coordinator: KVCacheCoordinator, request: Request) -> tuple[int, ...]:
    """The positions in this prompt that sparse retention keeps reachable."""
    boundaries: tuple[int, ...] = _boundaries[type(coordinator)](coordinator, request)
    return boundaries


def cache_blocks(
    coordinator: KVCacheCoordinator,
    manager: SingleTypeKVCacheManager,
    request: Request,
    num_tokens: int,
) -> None:
    """Have one of the coordinator's managers cache the first `num_tokens` of a request."""
    _cache[type(coordinator)](coordinator, request, manager, num_tokens)
