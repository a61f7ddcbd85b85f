"""A scheduler that replaces `schedule()` whole: the policy is here, the bookkeeping is not."""

from __future__ import annotations

import time
from typing import Any

from vllm.v1.core.kv_cache_manager import KVCacheBlocks
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.request import Request, RequestStatus

from vllm_compat.adapters import prefix_cache
from vllm_compat.adapters.scheduler import finish_schedule


class _Batch:
    def __init__(self, token_budget: int) -> None:
        self.token_budget = token_budget
        self.new: list[Request] = []
        self.resumed: list[Request] = []
        self.running: list[Request] = []
        self.blocks: dict[str, KVCacheBlocks] = {}
        self.tokens: dict[str, int] = {}

    def add(
        self, into: list[Request], request: Request, blocks: KVCacheBlocks, tokens: int
    ) -> None:
        into.append(request)
        self.blocks[request.request_id] = blocks
        self.tokens[request.request_id] = tokens
        self.token_budget -= tokens


class ShortestFirstScheduler(Scheduler):
    """Admits the shortest prompt first, and keeps generated text out of the prefix cache."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.connector or self.vllm_config.speculative_config:
            raise NotImplementedError("The example has no KV connector and no speculation.")

    def schedule(self, throttle_prefills: bool = False) -> SchedulerOutput:
        self.current_step += 1
        self.kv_cache_manager.new_step_starts()
        batch = _Batch(self.max_num_scheduled_tokens)
        if self._continue_running(batch):
            self._admit_waiting(batch)
        return finish_schedule(
            self,
            new_reqs=batch.new,
            resumed_reqs=batch.resumed,
            running_reqs=batch.running,
            req_to_new_blocks=batch.blocks,
            num_scheduled_tokens=batch.tokens,
            scheduled_spec_decode_tokens={},
            scheduled_encoder_inputs={},
            has_sync_kv_loads=False,
        )

    def _continue_running(self, batch: _Batch) -> bool:
        """Whether all fitted. Where one does not, the youngest requests are preempted."""
        all_fitted = True
        while len(batch.running) < len(self.running) and batch.token_budget:
            request = self.running[len(batch.running)]
            tokens = min(request.num_tokens - request.num_computed_tokens, batch.token_budget)
            blocks = self._allocate(request, request.num_computed_tokens, tokens)
            if blocks is None:
                self._preempt_request(self.running.pop(), time.monotonic())
                all_fitted = False
            else:
                batch.add(batch.running, request, blocks, tokens)
        return all_fitted

    def _admit_waiting(self, batch: _Batch) -> None:
        for request in sorted(self.waiting, key=lambda waiting: waiting.num_tokens):
            if not batch.token_budget or len(self.running) == self.max_num_running_reqs:
                return
            cached_blocks, cached, *_ = self.kv_cache_manager.get_computed_blocks(request)
            tokens = min(request.num_tokens - cached, batch.token_budget)
            hit = {"num_new_computed_tokens": cached, "new_computed_blocks": cached_blocks}
            if self._allocate(request, cached, tokens, **hit) is None:
                return
            self.waiting.remove_request(request)
            self.running.append(request)
            into = batch.resumed if request.status == RequestStatus.PREEMPTED else batch.new
            batch.add(into, request, self.kv_cache_manager.get_blocks(request.request_id), tokens)
            request.status = RequestStatus.RUNNING
            request.num_computed_tokens = cached

    def _allocate(
        self, request: Request, computed: int, tokens: int, **hit: Any
    ) -> KVCacheBlocks | None:
        cache = self.kv_cache_manager
        blocks = cache.allocate_slots(request, tokens, delay_cache_blocks=True, **hit)
        if blocks is not None and cache.enable_caching:
            prompt_tokens = min(computed + tokens, request.num_prompt_tokens)
            for manager in cache.coordinator.single_type_managers:
                prefix_cache.cache_blocks(cache.coordinator, manager, request, prompt_tokens)
        return blocks
