"""Multi-dimensional rotary positions: M-RoPE, and the XD-RoPE that was merged into it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._errors import CompatError
from ._borrowed.contract import Borrowed, Functions
from ._borrowed.request_data import cut_request_data
from ._borrowed.schedule import SCHEDULE
from ._contract import Contract, Shape, accepts, has, names_parameter
from ._deferred import Late

if TYPE_CHECKING:
    import torch
    from vllm.config import ModelConfig
    from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput
    from vllm.v1.core.sched.scheduler import Scheduler
    from vllm.v1.request import Request
    from vllm.v1.spec_decode.llm_base_proposer import SpecDecodeBaseProposer
    from vllm.v1.utils import CpuGpuBuffer
    from vllm.v1.worker.gpu.mm.rope import RopeState
    from vllm.v1.worker.gpu_model_runner import GPUModelRunner

__all__ = [
    "fill_runner_positions",
    "new_request_data",
    "num_channels",
    "num_draft_channels",
    "positions_buffer",
    "rope_state",
    "runner_positions",
    "set_draft_buffer",
    "set_draft_positions",
]

_torch = Late("torch")
_rope = Late("vllm.v1.worker.gpu.mm.rope")

_XD_DIM = has("vllm.config.model.ModelConfig.uses_xdrope_dim")
_NUM_DIMS = has("vllm.config.model.ModelConfig.mrope_num_dims")
_CHANNELS = Contract(
    "rope.channels",
    Shape("mrope_or_xdrope", "0.26", [_XD_DIM, ~_NUM_DIMS]),
    Shape("mrope_num_dims", "0.30", [_NUM_DIMS, ~_XD_DIM]),
)

_ROPE_STATE = "vllm.v1.worker.gpu.mm.rope.RopeState"
_SIZES = "num_dims max_num_reqs max_num_tokens max_model_len device"
_STATE = Contract(
    "rope.state",
    Shape("has_delta", "0.26", [accepts(_ROPE_STATE, keywords=f"has_delta {_SIZES}")]),
    Shape(
        "always_delta",
        "0.30",
        [accepts(_ROPE_STATE, keywords=_SIZES), ~names_parameter(_ROPE_STATE, "has_delta")],
    ),
)

_REQUEST_DATA = Borrowed("rope.new_request_data", cut_request_data, SCHEDULE)
_request_data = Functions(_REQUEST_DATA)

_RUNNER = "vllm.v1.worker.gpu_model_runner.GPUModelRunner"
_PROPOSER = "vllm.v1.spec_decode.llm_base_proposer.SpecDecodeBaseProposer"
_V1_MROPE = [
    *(
        has(f"{owner}.{name}")
        for owner in (_RUNNER, _PROPOSER)
        for name in ("uses_mrope", "mrope_positions")
    ),
    accepts(f"{_RUNNER}._calc_mrope_positions", "scheduler_output"),
    accepts(f"{_PROPOSER}._set_positions", "num_tokens positions"),
]
_V1_XDROPE = [
    *(
        has(f"{owner}.{name}")
        for owner in (_RUNNER, _PROPOSER)
        for name in ("uses_xdrope_dim", "xdrope_positions")
    ),
    accepts(f"{_RUNNER}._calc_xdrope_positions", "scheduler_output"),
    has(f"{_PROPOSER}.draft_uses_xdrope_dim"),
]
_V1 = Contract(
    "rope.v1_runner",
    Shape("mrope_or_xdrope", "0.26", [*_V1_MROPE, *_V1_XDROPE]),
    Shape("mrope", "0.30", [*_V1_MROPE, *(~probe for probe in _V1_XDROPE)]),
    Shape("gone", "0.34", [has(_ROPE_STATE), ~has(_RUNNER), ~has(_PROPOSER)]),
)


def num_channels(model_config: ModelConfig) -> int:
    """How many rows of positions the model takes; 0 for ordinary one-dimensional ones."""
    channels: int
    if _CHANNELS.shape == "mrope_num_dims":
        channels = model_config.mrope_num_dims
    else:
        channels = 3 if model_config.uses_mrope else model_config.uses_xdrope_dim
    return channels


def num_draft_channels(draft: ModelConfig, target: ModelConfig) -> int:
    """The same for a speculative draft model, which may be text-only under a multimodal target."""
    if _CHANNELS.shape == "mrope_or_xdrope" and not draft.uses_mrope:
        channels: int = target.uses_xdrope_dim if draft.uses_xdrope_dim else 0
        return channels
    return num_channels(draft)


def positions_buffer(
    channels: int, max_num_tokens: int, device: torch.device | str, dtype: torch.dtype | None = None
) -> torch.Tensor:
    """Zeros, int64 unless told otherwise. `buffer[..., :n]` holds the positions of n tokens."""
    # The spare column keeps every slice non-contiguous, so that one compiled graph fits all.
    size = (channels, max_num_tokens + 1) if channels else (max_num_tokens,)
    return _torch.module.zeros(size, dtype=dtype or _torch.module.int64, device=device)


def rope_state(
    model_config: ModelConfig,
    *,
    max_num_reqs: int,
    max_num_tokens: int,
    max_model_len: int,
    device: torch.device,
    cls: type[Any] | None = None,
) -> RopeState | None:
    """The V2 runner's `RopeState`, or your subclass `cls`; None for one-dimensional positions."""
    channels = num_channels(model_config)
    if not channels:
        return None
    delta = {"has_delta": model_config.uses_mrope} if _STATE.shape == "has_delta" else {}
    return (cls or _rope.module.RopeState)(
        num_dims=channels,
        max_num_reqs=max_num_reqs,
        max_num_tokens=max_num_tokens,
        max_model_len=max_model_len,
        device=device,
        **delta,
    )


def new_request_data(
    scheduler: Scheduler, request: Request, block_ids: tuple[list[int], ...]
) -> NewRequestData:
    """What `scheduler` sends for a new request, with the metadata that its positions need."""
    return _request_data[type(scheduler)](scheduler, request, block_ids)


def runner_positions(runner: GPUModelRunner) -> CpuGpuBuffer | None:
    """The V1 runner's buffer of a row for each channel; None for one-dimensional positions."""
    shape = _V1.shape
    if shape == "gone":
        raise _no_v1_runner()
    if runner.uses_mrope:
        return runner.mrope_positions
    if shape == "mrope_or_xdrope" and runner.uses_xdrope_dim:
        return runner.xdrope_positions
    return None


def fill_runner_positions(runner: GPUModelRunner, step: SchedulerOutput) -> CpuGpuBuffer | None:
    """Write this step's positions to the host side of `runner_positions`, and return that."""
    buffer = runner_positions(runner)
    if runner.uses_mrope:
        runner._calc_mrope_positions(step)
    elif buffer is not None:
        runner._calc_xdrope_positions(step)
    return buffer


def set_draft_buffer(proposer: SpecDecodeBaseProposer, buffer: torch.Tensor) -> None:
    """Give a V1 proposer your own `positions_buffer`, under the name that it reads."""
    if _V1.shape == "gone":
        raise _no_v1_runner()
    channels = num_draft_channels(proposer.draft_model_config, proposer.vllm_config.model_config)
    if tuple(buffer.shape[:-1]) != ((channels,) if channels else ()):
        raise CompatError(
            f"Expected a buffer for this draft's {channels} channels, found the shape "
            f"{tuple(buffer.shape)}. Size it with num_draft_channels."
        )
    if not channels:
        proposer.positions = buffer
    elif proposer.uses_mrope:
        proposer.mrope_positions = buffer
    else:
        proposer.xdrope_positions = buffer


def set_draft_positions(
    proposer: SpecDecodeBaseProposer, num_tokens: int, target_positions: torch.Tensor
) -> None:
    """Copy the target's positions to a V1 proposer. A text-only draft gets their first row."""
    shape = _V1.shape
    if shape == "gone":
        raise _no_v1_runner()
    # For an M-RoPE target, _set_positions takes the first row itself.
    if (
        shape == "mrope_or_xdrope"
        and proposer.uses_xdrope_dim
        and not proposer.draft_uses_xdrope_dim
    ):
        target_positions = target_positions[0]
    proposer._set_positions(num_tokens, target_positions)


def _no_v1_runner() -> CompatError:
    return CompatError(
        "Expected a vLLM with the V1 model runner and proposers, found one without: 0.34 "
        "removed them. On the V2 runner, use rope_state."
    )
