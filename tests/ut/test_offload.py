import dataclasses
import inspect
import os
import uuid

import pytest
import torch
from vllm.config import KVTransferConfig
from vllm.distributed.kv_transfer.kv_connector.v1.offloading.config import build_offloading_config
from vllm.v1.kv_offload import base
from vllm.v1.kv_offload.cpu import spec as cpu
from vllm.v1.kv_offload.cpu.common import CPULoadStoreSpec
from vllm.v1.kv_offload.cpu.shared_offload_region import SharedOffloadRegion
from vllm.v1.kv_offload.factory import OffloadingSpecFactory
from vllm.v1.kv_offload.tiering import spec as tiering

from vllm_compat import vllm_has
from vllm_compat.adapters import offload
from vllm_compat.testing.schedulers.configs import attention_group, kv_cache_config, make_config

PAGE = 3000
# Main requires this after 0.36, so the docs' own calls of the constructor end there.
without_unlink_owner = pytest.mark.vllm(
    lacks=f"{SharedOffloadRegion.__module__}.SharedOffloadRegion", param="unlink_owner"
)


class SharingCPUSpec(cpu.CPUOffloadingSpec):
    def _uses_shared_region(self):
        return True


class MappedTieringSpec(tiering.TieringOffloadingSpec):
    # After 0.36, the scheduler maps the region only when a secondary tier needs it.
    _scheduler_maps_region = True


def known_fields(config, **fields):
    """`config` with those of `fields` that this release has."""
    names = {field.name for field in dataclasses.fields(config)}
    return dataclasses.replace(config, **{k: v for k, v in fields.items() if k in names})


def offloading_config(*, rank=0, world_size=1, extra=None, **fields):
    transfer = KVTransferConfig(
        kv_connector="OffloadingConnector",
        kv_role="kv_both",
        engine_id=f"test-{uuid.uuid4().hex}",
        kv_connector_extra_config={"cpu_bytes_to_use": 1 << 18, **(extra or {})},
    )
    config = build_offloading_config(
        make_config(kv_transfer_config=transfer), kv_cache_config(attention_group(), num_blocks=0)
    )
    sizes = dict.fromkeys(["world_size", "local_world_size", "tp_size"], world_size)
    parallel = known_fields(config.parallel, rank=rank, **sizes)
    return known_fields(config, parallel=parallel, worker_kv_bytes_per_block=PAGE, **fields)


def manager_of(spec):
    has_parent = vllm_has(f"{base.__name__}.OffloadingSpec.get_manager", "offloading_parent")
    return spec.get_manager(None) if has_parent else spec.get_manager()


@pytest.fixture
def events(monkeypatch):
    """Each region opened and each collective joined, with the device's parts stood in for."""
    log, regions = [], []
    construct = SharedOffloadRegion.__init__

    def record(self, *args, **kwargs):
        call = inspect.signature(construct).bind(self, *args, **kwargs)
        call.apply_defaults()
        arguments = {k: v for k, v in call.arguments.items() if k != "self"}
        if "registrar" in arguments:
            arguments["registrar"] = type(arguments["registrar"])
        log.append(arguments)
        construct(self, *args, **kwargs)
        regions.append(self)

    monkeypatch.setattr(SharedOffloadRegion, "__init__", record)
    # A device index that differs from every rank tested, as on a second replica.
    monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: 6)
    stand_ins = {
        "CPUOffloadingWorker": dict,
        "LocalCPUEndpoint": dict,
        "_all_workers_barrier": lambda: log.append("barrier"),
        "_reject_workers_across_nodes": lambda: log.append("one node?"),
        "check_shm_free_space": lambda size, **_: log.append(f"room for {size}?"),
    }
    monkeypatch.setattr(
        cpu.CPUOffloadingSpec,
        "_shared_region_barrier",
        staticmethod(stand_ins["_all_workers_barrier"]),
        raising=False,
    )
    for module in (cpu, tiering):
        for name in stand_ins.keys() & vars(module).keys():
            monkeypatch.setattr(module, name, stand_ins[name])
    yield log, regions
    for region in regions:
        region.cleanup()


LAYOUTS = {
    "one rank": {},
    "sharded": {"rank": 3, "world_size": 4},
    "replicated": {"rank": 3, "world_size": 4, "replicated_layout": True},
    "replica groups": {"rank": 3, "world_size": 4, "canonical_kv_replicas": 2},
    "secondary tier": {"rank": 1, "world_size": 4, "extra": {"secondary_tiers": [{"type": "fs"}]}},
    "two blocks a chunk": {"rank": 1, "world_size": 4, "extra": {"block_size": 32}},
}


@pytest.mark.parametrize("lazily", [False, True], ids=["paged now", "paged later"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "cls", [cpu.CPUOffloadingSpec, SharingCPUSpec, tiering.TieringOffloadingSpec]
)
def test_the_region_is_the_one_upstream_opens(cls, layout, lazily, events):
    log, regions = events
    spec = cls(offloading_config(**LAYOUTS[layout]))
    can_defer = cls is not tiering.TieringOffloadingSpec or vllm_has(
        "vllm.v1.kv_offload.tiering.base.SecondaryTierManager.allows_deferred_primary"
    )
    spec.async_init = lazily and can_defer
    spec.create_worker(None)
    expected = log.copy()
    log.clear()
    for region in regions:
        region.cleanup()

    with offload.worker_region(spec) as region:
        assert log == expected

    shares = cls is tiering.TieringOffloadingSpec or (
        cls is SharingCPUSpec and vllm_has(f"{cpu.__name__}.CPUOffloadingSpec._uses_shared_region")
    )
    assert (region is not None) == shares
    if shares:
        assert offload.num_chunks(region) == offload.num_chunks(spec) > 0


@pytest.mark.usefixtures("events")
def test_what_a_worker_writes_the_tiering_manager_reads():
    spec = MappedTieringSpec(offloading_config(rank=2, world_size=4))
    with offload.worker_region(spec) as region:
        first, second = offload.next_view(region, 1000), offload.next_view(region, 2000)
    manager = manager_of(spec)

    first[5], second[5] = 1, 2

    row = bytes(manager.primary_tier.get_kv_memoryview())[5 * spec.kv_bytes_per_chunk :]
    assert row[2 * PAGE - 1 : 3 * PAGE + 1] == b"\0" + b"\1" * 1000 + b"\2" * 2000 + b"\0"


def test_a_written_count_reaches_upstreams_manager():
    spec = cpu.CPUOffloadingSpec(offloading_config())
    assert offload.num_chunks(spec) == (1 << 18) // spec.kv_bytes_per_chunk

    offload.set_num_chunks(spec, 3)

    keys = [base.make_offload_key(bytes([n]), 0) for n in range(4)]
    context, store = base.ReqContext("a"), manager_of(spec).prepare_store
    takes = inspect.signature(store).parameters
    more = {"trigger": base.StoreTrigger.ON_COMPUTE} if "trigger" in takes else {}
    more |= {"positions": [0]} if "positions" in takes else {}
    assert offload.num_chunks(spec) == 3
    stored = [store([key], req_context=context, **more) for key in keys]
    assert [bool(result and result.keys_to_store) for result in stored] == [True, True, True, False]


@pytest.mark.parametrize("cls", [SharingCPUSpec, tiering.TieringOffloadingSpec])
def test_no_capacity_opens_no_region(cls):
    with offload.worker_region(cls(offloading_config(extra={"cpu_bytes_to_use": 1}))) as region:
        assert region is None


@pytest.mark.usefixtures("single_rank")
def test_a_worker_that_fails_leaves_no_shared_memory():
    spec = MappedTieringSpec(offloading_config())

    def build_worker():
        with offload.worker_region(spec) as region:
            assert os.path.exists(region.mmap_path)
            raise MemoryError(region.mmap_path)

    with pytest.raises(MemoryError) as failure:
        build_worker()
    assert not os.path.exists(str(failure.value))


@pytest.mark.usefixtures("single_rank")
def test_the_example_spec_stores_and_loads():
    extra = {
        "spec_name": "ExampleOffloadingSpec",
        "spec_module_path": "vllm_example_plugin.offload",
        "max_chunks": 6,
    }
    spec = OffloadingSpecFactory.create_spec(offloading_config(extra=extra))
    device = torch.randint(-100, 100, (8, PAGE), dtype=torch.int8)
    caches = base.CanonicalKVCaches(
        [base.CanonicalKVCacheTensor(device, PAGE)], [[base.CanonicalKVCacheRef(0, PAGE)]]
    )

    def blocks(*ids):
        by_id = base.GPULoadStoreSpec(list(ids), [len(ids)], [0])
        if not vllm_has("vllm.v1.kv_offload.base.DevicePointers"):
            return by_id
        from vllm.v1.kv_offload.pointer_utils import resolve_device_pointers

        return resolve_device_pointers(by_id, caches)

    worker = spec.get_worker(caches)
    stored = device[[1, 4]].clone()
    worker.submit_store(1, blocks(1, 4), CPULoadStoreSpec([5, 0]))
    device.zero_()
    worker.submit_load(2, CPULoadStoreSpec([0, 5]), blocks(7, 2))
    finished = worker.get_finished()
    worker.shutdown()

    assert offload.num_chunks(spec) == 6
    assert [(result.job_id, result.success) for result in finished] == [(1, True), (2, True)]
    assert torch.equal(device[[2, 7]], stored)
