"""Caching one group's blocks with the replay boundaries that upstream would use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._contract import Contract, Shape, accepts, has, names_parameter, uses
from ._deferred import Late

if TYPE_CHECKING:
    from vllm.v1.core.kv_cache_coordinator import KVCacheCoordinator
    from vllm.v1.core.single_type_kv_cache_manager import SingleTypeKVCacheManager
    from vllm.v1.request import Request

__all__ = ["cache_blocks", "replay_boundaries"]

_MODULE = "vllm.v1.core.kv_cache_coordinator"
_coordinator = Late(_MODULE)

_MANAGER = "vllm.v1.core.single_type_kv_cache_manager.SingleTypeKVCacheManager"
_CACHE_BLOCKS = f"{_MANAGER}.cache_blocks"
_COORDINATOR = f"{_MODULE}.KVCacheCoordinator"
_TAKES_BOUNDARIES = accepts(
    _CACHE_BLOCKS, "request num_tokens", "retention_interval replay_boundaries"
)
_BY_BLOCK_SIZE = accepts(
    f"{_MODULE}.replay_boundaries", "num_prompt_tokens scheduler_block_size", "use_eagle"
)
_BOUNDARIES = Contract(
    "prefix_cache.boundaries",
    Shape(
        "implicit",
        "0.26",
        [
            accepts(_CACHE_BLOCKS, "request num_tokens", "retention_interval"),
            ~names_parameter(_CACHE_BLOCKS, "replay_boundaries"),
            ~names_parameter(_CACHE_BLOCKS, "replay_boundary"),
            uses(_CACHE_BLOCKS, "num_prompt_tokens"),
        ],
    ),
    Shape(
        "coordinator_method",
        "0.30",
        [_TAKES_BOUNDARIES, accepts(f"{_COORDINATOR}.get_replay_boundaries", "request")],
    ),
    *(
        Shape(
            group_ids,
            since,
            [_TAKES_BOUNDARIES, _BY_BLOCK_SIZE, uses(f"{_COORDINATOR}.cache_blocks", group_ids)],
        )
        for group_ids, since in (("eagle_group_ids", "0.32"), ("drop_eagle_group_ids", "0.33"))
    ),
    Shape(
        "hash_lookahead",
        "0.35",
        [
            _TAKES_BOUNDARIES,
            accepts(
                f"{_MODULE}.replay_boundaries", "num_prompt_tokens", "num_hash_lookahead_tokens"
            ),
            has("vllm.v1.core.block_pool.BlockPool.num_hash_lookahead_tokens"),
        ],
    ),
)
_CAN_OPT_OUT = uses(f"{_COORDINATOR}.cache_blocks", "enable_caching")
_GROUPS = Contract(
    "prefix_cache.groups",
    Shape("all", "0.26", [has(f"{_COORDINATOR}.cache_blocks"), ~_CAN_OPT_OUT]),
    Shape("enabled_only", "0.30", [_CAN_OPT_OUT, has(f"{_MANAGER}.enable_caching")]),
)


def replay_boundaries(coordinator: KVCacheCoordinator, request: Request) -> tuple[int, ...]:
    """The positions in this prompt that sparse retention keeps reachable."""
    shape = _BOUNDARIES.shape
    boundaries: tuple[int, ...]
    if shape == "hash_lookahead":
        boundaries = _coordinator.module.replay_boundaries(
            request.num_prompt_tokens,
            num_hash_lookahead_tokens=coordinator.block_pool.num_hash_lookahead_tokens,
        )
    elif shape == "implicit":
        boundaries = (request.num_prompt_tokens - 1,)
    elif shape == "coordinator_method":
        boundaries = coordinator.get_replay_boundaries(request)
    else:
        # These shapes are named after the attribute that says whether EAGLE counts.
        boundaries = _coordinator.module.replay_boundaries(
            request.num_prompt_tokens,
            coordinator.scheduler_block_size,
            use_eagle=bool(getattr(coordinator, shape)),
        )
    return boundaries


def cache_blocks(
    coordinator: KVCacheCoordinator,
    manager: SingleTypeKVCacheManager,
    request: Request,
    num_tokens: int,
) -> None:
    """Have one of the coordinator's managers cache the first `num_tokens` of a request."""
    if _GROUPS.shape == "enabled_only" and not manager.enable_caching:
        return
    if _BOUNDARIES.shape == "implicit":
        manager.cache_blocks(request, num_tokens, retention_interval=coordinator.retention_interval)
    else:
        manager.cache_blocks(
            request,
            num_tokens,
            retention_interval=coordinator.retention_interval,
            replay_boundaries=replay_boundaries(coordinator, request),
        )
