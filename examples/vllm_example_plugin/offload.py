"""CPU offloading with upstream's manager and this device's copies."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any

import torch
from vllm.v1.kv_offload.base import CanonicalKVCaches, OffloadingWorker, TransferResult
from vllm.v1.kv_offload.cpu.spec import CPUOffloadingSpec

from vllm_compat import vllm_has
from vllm_compat.adapters import offload


class ExampleOffloadingSpec(CPUOffloadingSpec):
    _worker: CopyingWorker | None

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if self.blocks_per_chunk != 1 or len(config.groups) != 1:
            raise NotImplementedError("The example offloads one group, a block to a chunk.")
        if limit := self.extra_config.get("max_chunks"):
            offload.set_num_chunks(self, min(offload.num_chunks(self), limit))

    def _uses_shared_region(self) -> bool:
        return True

    def get_worker(self, kv_caches: CanonicalKVCaches) -> CopyingWorker:
        if self._worker is None:
            with offload.worker_region(self) as region:
                self._worker = CopyingWorker(kv_caches, offload.num_chunks(self), region)
        return self._worker


class CopyingWorker(OffloadingWorker):
    """Copies at once, so there is never anything to wait for."""

    def __init__(self, kv_caches: CanonicalKVCaches, num_chunks: int, region: Any) -> None:
        self._region = region
        self._device = [cache.tensor for cache in kv_caches.tensors]
        self._host = [
            offload.next_view(region, cache.page_size_bytes)
            if region
            else torch.zeros(num_chunks, cache.page_size_bytes, dtype=torch.int8)
            for cache in kv_caches.tensors
        ]
        (self._refs,) = kv_caches.group_data_refs
        self._finished: list[TransferResult] = []

    def submit_store(self, job_id: int, blocks: Any, chunks: Any) -> bool:
        for on_device, on_host, size in self._pages(blocks, chunks):
            ctypes.memmove(on_host, on_device, size)
        self._finished.append(TransferResult(job_id, success=True))
        return True

    def submit_load(self, job_id: int, chunks: Any, blocks: Any, expedited: bool = False) -> bool:
        for on_device, on_host, size in self._pages(blocks, chunks):
            ctypes.memmove(on_device, on_host, size)
        self._finished.append(TransferResult(job_id, success=True))
        return True

    def get_finished(self) -> list[TransferResult]:
        finished, self._finished = self._finished, []
        return finished

    def wait(self, job_ids: set[int]) -> None:
        pass

    make_compute_wait = wait

    def shutdown(self) -> None:
        self._host.clear()
        if self._region:
            self._region.cleanup()

    def _pages(self, blocks: Any, chunks: Any) -> Iterator[tuple[int, int, int]]:
        """Each page's address on the device and on the host, and its size."""
        if vllm_has("vllm.v1.kv_offload.base.DevicePointers"):
            addresses = blocks.ptrs.tolist()
        else:
            addresses = [
                self._device[ref.tensor_idx][block].data_ptr()
                for ref in self._refs
                for block in blocks.block_ids
            ]
        pages = ((ref, chunk) for ref in self._refs for chunk in chunks.block_ids)
        for address, (ref, chunk) in zip(addresses, pages, strict=True):
            yield address, self._host[ref.tensor_idx][chunk].data_ptr(), ref.page_size_bytes
