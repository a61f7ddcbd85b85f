"""CPU offloading specs: their capacity, and the shared memory that their workers map."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ._borrowed.contract import Borrowed, Functions
from ._borrowed.region import REGION, cut_region
from ._contract import Contract, Shape, accepts, has

if TYPE_CHECKING:
    from torch import Tensor
    from vllm.v1.kv_offload.cpu.shared_offload_region import SharedOffloadRegion
    from vllm.v1.kv_offload.cpu.spec import CPUOffloadingSpec

__all__ = ["next_view", "num_chunks", "set_num_chunks", "worker_region"]

_SPEC = "vllm.v1.kv_offload.cpu.spec.CPUOffloadingSpec"

# Each of these two names its shapes after the attribute.
_COUNT = Contract(
    "offload.count",
    *(
        Shape(count, since, [has(f"{_SPEC}.{count}"), has(f"{REGION}.{count}")])
        for count, since in (("num_blocks", "0.26"), ("num_chunks", "0.30"))
    ),
)
_WORKER_VIEW = accepts(f"{REGION}.create_next_worker_view", "tensor_page_size")
_VIEW = Contract(
    "offload.view",
    Shape(
        "create_next_view",
        "0.26",
        [accepts(f"{REGION}.create_next_view", "tensor_page_size"), ~_WORKER_VIEW],
    ),
    Shape("create_next_worker_view", "0.28", [_WORKER_VIEW]),
)

_CPU_REGION = Borrowed(
    "offload.cpu_region",
    cut_region,
    f"{_SPEC}.create_worker",
    "vllm.v1.kv_offload.tiering.spec.TieringOffloadingSpec.create_worker",
)
_open_region = Functions(_CPU_REGION)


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
        yield None
        return
    region, on_failure = _open_region[type(spec)](spec)
    try:
        yield region
    except BaseException:
        if region is not None:
            getattr(region, on_failure)()
        raise
