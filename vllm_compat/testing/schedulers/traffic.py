"""Seeded requests, and the engine's loop around a scheduler, with a stand-in for the device."""

from __future__ import annotations

import functools
import random
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from vllm import SamplingParams
from vllm.utils.hashing import sha256
from vllm.v1.core import kv_cache_utils
from vllm.v1.outputs import KVConnectorOutput, ModelRunnerOutput
from vllm.v1.request import Request

from ..._guards import vllm_has
from .configs import BLOCK_SIZE
from .plain import Fields, plain

# For each step, the calls that make the requests which arrive before it.
Arrivals = Mapping[int, Sequence["functools.partial[Request]"]]
# Some releases never finish some traffic: they preempt the same requests again and again.
_MAX_STEPS = 600

if not hasattr(kv_cache_utils, "NONE_HASH"):
    kv_cache_utils.init_none_hash(sha256)


def make_request(
    req_id: str,
    prompt: Sequence[int] | None,
    *,
    max_tokens: int = 8,
    transfer: Mapping[str, Any] | None = None,
    **more: Any,
) -> Request:
    extra_args = {"kv_transfer_params": dict(transfer)} if transfer else None
    return Request(
        request_id=req_id,
        prompt_token_ids=None if prompt is None else list(prompt),
        sampling_params=SamplingParams(
            max_tokens=max_tokens, ignore_eos=True, extra_args=extra_args
        ),
        pooling_params=None,
        block_hasher=kv_cache_utils.get_request_block_hasher(BLOCK_SIZE, sha256),
        arrival_time=1.0,
        **more,
    )


def traffic(
    seed: int, *, loads: Sequence[str | None] = (), make: Callable[..., Request] = make_request
) -> Arrivals:
    """Prompts share openings, and many end half-way through a Mamba block."""
    rng = random.Random(seed)
    openings = [[rng.randrange(100) for _ in range(100)] for _ in range(3)]
    arrivals: dict[int, list[functools.partial[Request]]] = {}
    for number in range(30):
        prompt = rng.choice(openings)[: rng.choice([20, 33, 48, 52, 64, 84])]
        prompt += [rng.randrange(100) for _ in range(rng.choice([0, 3, 9]))]
        options: dict[str, Any] = {"max_tokens": rng.choice([1, 4, 30, 45])}
        if loads and len(prompt) > 40:
            options["transfer"] = {"load": rng.choice([None, *loads]), "do_remote_decode": True}
        request = functools.partial(make, f"r{number}", prompt, **options)
        arrivals.setdefault(rng.randrange(70), []).append(request)
    return arrivals


def answer(scheduler: Any, step: Any) -> ModelRunnerOutput:
    """What a worker answers to `step`: one token for each request whose prompt is complete."""
    req_ids = list(step.num_scheduled_tokens)
    fields: dict[str, Any] = {
        "req_ids": req_ids,
        "sampled_token_ids": [
            [] if scheduler.requests[req_id].is_prefill_chunk else [7] for req_id in req_ids
        ],
    }
    if vllm_has("vllm.v1.outputs.ModelRunnerOutput.req_id_to_index"):
        fields["req_id_to_index"] = {req_id: i for i, req_id in enumerate(req_ids)}
    if scheduler.connector and scheduler.connector.loading:
        loaded, scheduler.connector.loading = scheduler.connector.loading, []
        fields["kv_connector_output"] = KVConnectorOutput(finished_recving=set(loaded))
    return ModelRunnerOutput(**fields)


def run(scheduler: Any, arrivals: Arrivals, *, lag: int = 0) -> Iterator[Fields]:
    """What each step sends, leaves and gives to clients. Answers come `lag` steps late."""
    in_flight: deque[tuple[Any, Any]] = deque()
    for number in range(_MAX_STEPS):
        for make in arrivals.get(number, ()):
            scheduler.add_request(make())
        step = scheduler.schedule()
        record = Fields(plain(step), state=_state(scheduler), results=[])
        in_flight.append((step, answer(scheduler, step)))
        while len(in_flight) > lag:
            for outputs in scheduler.update_from_output(*in_flight.popleft()).values():
                record["results"] += plain(outputs.outputs)
        yield record
        if number > max(arrivals) + 3 and not scheduler.requests:
            return


def _state(scheduler: Any) -> Fields:
    """What later steps depend on, so that a difference shows in the step that causes it."""
    pool = scheduler.kv_cache_manager.block_pool
    return Fields(
        requests={
            req_id: Fields(status=request.status.name, computed=request.num_computed_tokens)
            for req_id, request in scheduler.requests.items()
        },
        block_references=[block.ref_cnt for block in pool.blocks],
        free_blocks=[block.block_id for block in pool.free_block_queue.get_all_free_blocks()],
    )
