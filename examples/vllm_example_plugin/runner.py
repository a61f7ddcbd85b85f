"""Runs a batch. The "KV cache" holds token ids, so a wrong block table gives wrong text."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from vllm.config import VllmConfig
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.outputs import ModelRunnerOutput

from vllm_compat import vllm_has

from .inputs import Inputs

_CACHED = "vllm.v1.core.sched.output.CachedRequestData"


@dataclass
class _Request:
    tokens: list[int]
    blocks: list[int]
    computed: int


class Runner:
    def __init__(self, vllm_config: VllmConfig, model: torch.nn.Module, num_blocks: int) -> None:
        self._model = model
        self._inputs = Inputs(vllm_config)
        self._block_size = vllm_config.cache_config.block_size
        self._cache = torch.zeros(num_blocks * self._block_size, dtype=torch.int64)
        self._requests: dict[str, _Request] = {}

    @torch.inference_mode()
    def execute(self, step: SchedulerOutput) -> ModelRunnerOutput:
        self._update(step)
        req_ids = list(step.num_scheduled_tokens)
        requests = [self._requests[req_id] for req_id in req_ids]
        ends = [
            r.computed + n
            for r, n in zip(requests, step.num_scheduled_tokens.values(), strict=True)
        ]
        lengths = self._inputs.cached_lengths(ends)
        sampled = [self._advance(*pair) for pair in zip(requests, lengths, strict=True)]
        fields = {"req_ids": req_ids, "sampled_token_ids": sampled}
        if vllm_has("vllm.v1.outputs.ModelRunnerOutput.req_id_to_index"):
            return ModelRunnerOutput(
                **fields, req_id_to_index={r: i for i, r in enumerate(req_ids)}
            )
        return ModelRunnerOutput(**fields)

    def _update(self, step: SchedulerOutput) -> None:
        for req_id in step.finished_req_ids:
            self._requests.pop(req_id, None)
        for new in step.scheduled_new_reqs:
            if new.sampling_params.temperature:
                raise NotImplementedError("The example decodes greedily: pass temperature=0.")
            tokens = list(new.prefill_token_ids or new.prompt_token_ids)
            self._requests[new.req_id] = _Request(
                tokens, list(new.block_ids[0]), new.num_computed_tokens
            )
        cached = step.scheduled_cached_reqs
        resumed = cached.resumed_req_ids if vllm_has(f"{_CACHED}.resumed_req_ids") else ()
        for req_id, computed, blocks in zip(
            cached.req_ids, cached.num_computed_tokens, cached.new_block_ids, strict=True
        ):
            request = self._requests[req_id]
            request.computed = computed
            if req_id in resumed:
                request.blocks.clear()
            if blocks:
                request.blocks += blocks[0]

    def _advance(self, request: _Request, length: int) -> list[int]:
        """Write this step's tokens into their slots, and sample if the prompt is complete."""
        offsets = torch.arange(self._block_size)
        slots = (torch.tensor(request.blocks)[:, None] * self._block_size + offsets).flatten()
        self._cache[slots[request.computed : length]] = torch.tensor(
            request.tokens[request.computed : length]
        )
        if length < len(request.tokens):
            return []
        context = self._cache[slots[:length]]
        logits = self._model(context[None], position_ids=self._inputs.positions(length)).logits
        request.tokens.append(int(logits[0, -1].argmax()))
        return request.tokens[-1:]
