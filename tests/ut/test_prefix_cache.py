import pytest
from vllm.v1.core.sched.scheduler import Scheduler

from vllm_compat import vllm_has
from vllm_compat.adapters import prefix_cache
from vllm_compat.testing.schedulers.configs import attention_group, kv_cache_config, make_config
from vllm_compat.testing.schedulers.models import make_scheduler

from .schedulers import make_request

MANAGER = "vllm.v1.core.single_type_kv_cache_manager.SingleTypeKVCacheManager"


def allocated(prompt_length, speculation=None):
    """A coordinator that keeps only replay boundaries, and a request not yet cached in it."""
    groups = attention_group(), attention_group("window", window=16)
    scheduler = make_scheduler(Scheduler, make_config(), kv_cache_config(*groups, num_blocks=64))
    coordinator = scheduler.kv_cache_manager.coordinator
    coordinator.retention_interval = 0
    # Each release reads one of these; setting only one at a time shows which.
    if speculation == "lookahead":
        coordinator.block_pool.num_hash_lookahead_tokens = 3
    elif speculation:
        setattr(coordinator, speculation, {0})
    request = make_request("a", list(range(prompt_length)))
    scheduler.kv_cache_manager.allocate_slots(request, prompt_length, delay_cache_blocks=True)
    return coordinator, request


def cached(coordinator):
    return [
        [block.block_hash is not None for block in manager.req_to_blocks["a"]]
        for manager in coordinator.single_type_managers
    ]


@pytest.mark.parametrize(
    "speculation", [None, "eagle_group_ids", "drop_eagle_group_ids", "lookahead"]
)
@pytest.mark.parametrize("prompt_length", [65, 128, 130, 159])
def test_it_caches_what_the_coordinator_would(prompt_length, speculation):
    theirs, request = allocated(prompt_length, speculation)
    calls = []
    for manager in theirs.single_type_managers:

        def spy(request, num_tokens, real=manager.cache_blocks, **options):
            single = options.get("replay_boundary", prompt_length - 1)
            calls.append((num_tokens, options.get("replay_boundaries", (single,))))
            real(request, num_tokens, **options)

        manager.cache_blocks = spy
    theirs.cache_blocks(request, prompt_length)

    ours, request = allocated(prompt_length, speculation)
    for manager, (num_tokens, boundaries) in zip(ours.single_type_managers, calls, strict=True):
        assert prefix_cache.replay_boundaries(ours, request) == boundaries
        prefix_cache.cache_blocks(ours, manager, request, num_tokens)

    assert cached(ours) == cached(theirs)
    full, window = cached(ours)
    assert sum(window) < sum(full)


def test_a_resent_prompt_hits():
    coordinator, request = allocated(130)
    for manager in coordinator.single_type_managers:
        prefix_cache.cache_blocks(coordinator, manager, request, 128)

    assert coordinator.find_longest_cache_hit(request.block_hashes, 129)[1] == 128


def test_a_group_that_opts_out_is_treated_as_upstream_treats_it():
    theirs, request = allocated(130)
    theirs.single_type_managers[0].enable_caching = False
    theirs.cache_blocks(request, 128)

    ours, request = allocated(130)
    ours.single_type_managers[0].enable_caching = False
    for manager in ours.single_type_managers:
        prefix_cache.cache_blocks(ours, manager, request, 128)

    assert cached(ours) == cached(theirs)
    skips = vllm_has(f"{MANAGER}.cache_blocks", param="replay_boundaries")
    assert any(cached(ours)[0]) != skips
