import inspect
import random

import pytest
import torch
from vllm.v1.attention.backends.utils import get_dcp_local_seq_lens
from vllm.v1.worker.gpu.model_runner import GPUModelRunner

from vllm_compat.adapters import dcp
from vllm_compat.testing.schedulers.configs import make_config
from vllm_example_plugin.inputs import Inputs


@pytest.mark.parametrize("seed", range(6))
def test_lengths_are_upstreams_and_padding_is_zero(seed):
    rng = random.Random(seed)
    size, interleave, num_reqs = rng.choice([2, 3, 4]), rng.choice([1, 4, 16]), rng.randrange(1, 9)
    seq_lens = torch.tensor([rng.randrange(1, 300) for _ in range(12)], dtype=torch.int32)
    total = 0
    for rank in range(size):
        buffer = torch.full((12,), -1, dtype=torch.int32)

        local = dcp.local_seq_lens(buffer, seq_lens, num_reqs, size, rank, interleave, num_reqs + 2)

        expected = get_dcp_local_seq_lens(seq_lens[:num_reqs], size, rank, interleave)
        assert local.tolist() == [*expected.tolist(), 0, 0]
        assert local.data_ptr() == buffer.data_ptr()
        assert not buffer[num_reqs:].any()
        total += local[:num_reqs]
    assert total.tolist() == seq_lens[:num_reqs].tolist()


def test_no_padding_count_gives_the_whole_buffer():
    buffer, seq_lens = torch.ones(4, dtype=torch.int32), torch.tensor([5, 8], dtype=torch.int32)

    assert dcp.local_seq_lens(buffer, seq_lens, 2, 2, 0, 1).tolist() == [3, 4, 0, 0]


def test_without_dcp_there_is_nothing_to_do():
    buffer, seq_lens = torch.ones(4, dtype=torch.int32), torch.tensor([5, 8], dtype=torch.int32)

    assert dcp.local_seq_lens(buffer, seq_lens, 2, 1, 0, 1, 2) is None
    assert buffer.tolist() == [1, 1, 1, 1]


def test_the_owner_is_the_method_that_upstream_calls_the_helper_from():
    def calls_helper(method):
        names = inspect.unwrap(method).__code__.co_names
        return any(name.endswith("prepare_dcp_local_seq_lens") for name in names)

    assert dcp.owned_by_prepare_inputs() == calls_helper(GPUModelRunner.prepare_inputs)
    assert dcp.owned_by_prepare_inputs() != calls_helper(GPUModelRunner.execute_model)


def test_the_example_counts_its_own_ranks_tokens():
    config = make_config()
    assert Inputs(config).cached_lengths([5, 8]) == [5, 8]
    config.parallel_config.decode_context_parallel_size = 2
    assert Inputs(config, dcp_rank=1).cached_lengths([5, 8]) == [2, 4]
