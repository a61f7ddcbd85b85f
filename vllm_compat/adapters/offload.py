"""CPU offloading specs: their capacity, and the shared memory that their workers map."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ._contract import Contract, Shape, accepts, additions, has, names_parameter, uses
from ._deferred import Late

if TYPE_CHECKING:
    from torch import Tensor
    from vllm.v1.kv_offload.cpu.shared_offload_region import SharedOffloadRegion
    from vllm.v1.kv_offload.cpu.spec import CPUOffloadingSpec

__all__ = ["next_view", "num_chunks", "set_num_chunks", "worker_region"]

_CPU = "vllm.v1.kv_offload.cpu.spec"
_TIERING = "vllm.v1.kv_offload.tiering.spec"
_SHARED = "vllm.v1.kv_offload.cpu.shared_offload_region"
_torch = Late("torch")
_cpu = Late(_CPU)
_tiering = Late(_TIERING)
_shared = Late(_SHARED)

_SPEC = f"{_CPU}.CPUOffloadingSpec"
_REGION = f"{_SHARED}.SharedOffloadRegion"
_CPU_WORKER = f"{_SPEC}.create_worker"
_TIERING_WORKER = f"{_TIERING}.TieringOffloadingSpec.create_worker"

# Each of these two names its shapes after the attribute.
_COUNT = Contract(
    "offload.count",
    *(
        Shape(
            count,
            since,
            [
                has(f"{_SPEC}.{count}"),
                has(f"{_REGION}.{count}"),
                accepts(_REGION, f"engine_id {count} rank {row} cpu_page_size"),
            ],
        )
        for count, row, since in (
            ("num_blocks", "kv_bytes_per_block", "0.26"),
            ("num_chunks", "kv_bytes_per_chunk", "0.30"),
        )
    ),
)
_WORKER_VIEW = accepts(f"{_REGION}.create_next_worker_view", "tensor_page_size")
_VIEW = Contract(
    "offload.view",
    Shape(
        "create_next_view",
        "0.26",
        [accepts(f"{_REGION}.create_next_view", "tensor_page_size"), ~_WORKER_VIEW],
    ),
    Shape("create_next_worker_view", "0.28", [_WORKER_VIEW]),
)

_BY_DEVICE = uses(_TIERING_WORKER, "current_device_index")
_BY_REPLICA = uses(_TIERING_WORKER, "canonical_kv_replicas")
_RANK = Contract(
    "offload.rank",
    Shape("device_index", "0.26", [_BY_DEVICE]),
    Shape("parallel_rank", "0.32", [~_BY_DEVICE, ~_BY_REPLICA, uses(_TIERING_WORKER, "parallel")]),
    Shape("replica_group", "0.36", [~_BY_DEVICE, _BY_REPLICA]),
)

_REPLICATED = has(f"{_SPEC}.replicated_layout")
_BARRIER = uses(_CPU_WORKER, "_all_workers_barrier")
_SEGMENTED = uses(_CPU_WORKER, "num_segments")
_PRIVATE = uses(_CPU_WORKER, "private")
_CPU_REGION = Contract(
    "offload.cpu_region",
    Shape("none", "0.26", [has(_CPU_WORKER), ~uses(_CPU_WORKER, "mmap_region"), ~_REPLICATED]),
    Shape(
        "shared",
        "0.27",
        [uses(_CPU_WORKER, "_uses_shared_region"), _REPLICATED, ~_BARRIER, ~_SEGMENTED],
    ),
    Shape("barrier", "0.29", [_BARRIER, ~_SEGMENTED, ~_PRIVATE]),
    Shape(
        "segmented", "0.33", [_BARRIER, _SEGMENTED, uses(_CPU_WORKER, "populate_shard"), ~_PRIVATE]
    ),
    Shape(
        "per_rank",
        "0.35",
        [
            _BARRIER,
            _SEGMENTED,
            _PRIVATE,
            uses(_CPU_WORKER, "_replicated_prefault_shard|async_init"),
        ],
    ),
)
_SEGMENTS = Contract(
    "offload.segments",
    Shape("one", "0.26", [has(_REGION), ~names_parameter(_REGION, "num_segments")]),
    Shape("spec_constant", "0.33", [has(f"{_CPU}._REGION_SEGMENTS")]),
    Shape("region_constant", "0.34", [has(f"{_SHARED}.REGION_SEGMENTS")]),
)
_ONE_NODE, _TIERING_SEGMENTS, _REGISTRAR = additions(
    "offload",
    has(_TIERING_WORKER),
    tiers_on_one_node=("0.34", [uses(_TIERING_WORKER, "_reject_workers_across_nodes")]),
    tiering_segments=(
        "0.35",
        [uses(_TIERING_WORKER, "num_segments"), has(f"{_SPEC}._replicated_prefault_shard")],
    ),
    registrar=("0.36", [names_parameter(_REGION, "registrar"), has(f"{_SPEC}._runtime")]),
)


def num_chunks(spec: CPUOffloadingSpec | SharedOffloadRegion) -> int:
    """The capacity of a spec or a region."""
    count: int = getattr(spec, _COUNT.shape)
    return count


def set_num_chunks(spec: CPUOffloadingSpec, count: int) -> None:
    """Change the capacity, before the spec makes its manager or worker."""
    setattr(spec, _COUNT.shape, count)


def next_view(region: SharedOffloadRegion, page_size: int) -> Tensor:
    """This worker's next `(num_chunks, page_size)` int8 view. Take one per KV tensor, in order."""
    return getattr(region, _VIEW.shape)(page_size)


@contextmanager
def worker_region(spec: CPUOffloadingSpec) -> Iterator[SharedOffloadRegion | None]:
    """Open the region that upstream's `create_worker` would, or give None where it opens none.

    Build the worker inside the block. If that raises, the region is cleaned up; otherwise it
    stays open, and is the worker's to clean up. Every worker must call this: it may wait for them.
    """
    if not num_chunks(spec):
        region = None
    elif isinstance(spec, _tiering.module.TieringOffloadingSpec):
        region = _tiering_region(spec)
    else:
        region = _cpu_region(spec)
    try:
        yield region
    except BaseException:
        if region is not None:
            region.cleanup()
        raise


def _cpu_region(spec: CPUOffloadingSpec) -> SharedOffloadRegion | None:
    shape = _CPU_REGION.shape
    if shape == "none" or not spec._uses_shared_region():
        return None
    if shape == "per_rank" and not spec.replicated_layout:
        return _private_region(spec)
    options = {} if shape == "shared" else {"barrier": _cpu.module._all_workers_barrier}
    if shape == "segmented":
        parallel = spec.config.parallel
        shard = (parallel.rank, parallel.world_size) if spec.replicated_layout else None
        options.update(num_segments=_num_segments(), populate_shard=shard)
    elif shape == "per_rank":
        options.update(_paging(spec))
    return _open(spec, spec.config.engine_id, _rank(spec), spec.kv_bytes_per_chunk, options)


def _private_region(spec: CPUOffloadingSpec) -> SharedOffloadRegion:
    parallel, alignment = spec.config.parallel, spec.BLOCK_SIZE_ALIGNMENT
    row_bytes = -(-spec.cpu_page_size_per_worker // alignment) * alignment
    try:
        # All of this node's regions must fit, and no rank may start filling its own before
        # the others have looked.
        node_bytes = num_chunks(spec) * row_bytes * parallel.local_world_size
        _cpu.module.check_shm_free_space(
            node_bytes, allocation_name="this node's KV offload regions"
        )
    finally:
        _cpu.module._all_workers_barrier()
    engine_id = f"{spec.config.engine_id}_{parallel.rank}"
    return _open(spec, engine_id, 0, row_bytes, {"private": True, **_paging(spec)})


def _tiering_region(spec: CPUOffloadingSpec) -> SharedOffloadRegion:
    is_spread = spec.secondary_tier_configs and spec.config.parallel.world_size > 1
    if _ONE_NODE.shape == "present" and is_spread:
        _tiering.module._reject_workers_across_nodes()
    rank = _rank(spec)
    if _RANK.shape == "replica_group":
        rank //= spec.config.canonical_kv_replicas
    options = _paging(spec) if _TIERING_SEGMENTS.shape == "present" else {}
    return _open(spec, spec._engine_id, rank, spec.kv_bytes_per_chunk, options)


def _rank(spec: CPUOffloadingSpec) -> int:
    """Which slot of each row is this worker's."""
    parallel = spec.config.parallel
    if parallel.world_size == 1 or (_CPU_REGION.shape != "none" and spec.replicated_layout):
        return 0
    rank: int = parallel.rank
    if _RANK.shape == "device_index":
        rank = _torch.module.accelerator.current_device_index() % parallel.world_size
    return rank


def _num_segments() -> int:
    in_spec = _SEGMENTS.shape == "spec_constant"
    count: int = _cpu.module._REGION_SEGMENTS if in_spec else _shared.module.REGION_SEGMENTS
    return count


def _paging(spec: CPUOffloadingSpec) -> dict[str, Any]:
    """How the region is split into files, and who touches its pages first."""
    return {
        "num_segments": _num_segments(),
        "populate": not spec.async_init,
        "populate_shard": None if spec.async_init else spec._replicated_prefault_shard,
    }


def _open(
    spec: CPUOffloadingSpec, engine_id: str, rank: int, row_bytes: int, options: dict[str, Any]
) -> SharedOffloadRegion:
    if _REGISTRAR.shape == "present":
        options["registrar"] = spec._runtime
    # By position: two of the five were renamed, and none has moved.
    return _shared.module.SharedOffloadRegion(
        engine_id, num_chunks(spec), rank, row_bytes, spec.cpu_page_size_per_worker, **options
    )
