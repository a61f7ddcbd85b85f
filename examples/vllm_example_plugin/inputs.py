"""The buffers that describe a batch to the model."""

from __future__ import annotations

import torch
from vllm.config import VllmConfig

from vllm_compat.adapters import dcp, rope


class Inputs:
    def __init__(self, vllm_config: VllmConfig, dcp_rank: int = 0) -> None:
        model = vllm_config.model_config
        self._parallel = vllm_config.parallel_config
        self._dcp_rank = dcp_rank
        self._positions = rope.positions_buffer(
            rope.num_channels(model), model.max_model_len, "cpu"
        )
        self._local_lens = torch.zeros(vllm_config.scheduler_config.max_num_seqs, dtype=torch.int32)

    def positions(self, length: int) -> torch.Tensor:
        """For one request of text, which has the same position in every M-RoPE channel."""
        positions = self._positions[..., :length]
        positions.copy_(torch.arange(length))
        return positions.unsqueeze(-2)

    def cached_lengths(self, lengths: list[int]) -> list[int]:
        """How many of each request's tokens this rank's cache holds."""
        local = dcp.local_seq_lens(
            self._local_lens,
            torch.tensor(lengths, dtype=torch.int32),
            len(lengths),
            self._parallel.decode_context_parallel_size,
            self._dcp_rank,
            self._parallel.cp_kv_cache_interleave_size,
            num_reqs_padded=len(lengths),
        )
        return lengths if local is None else list(local.tolist())
