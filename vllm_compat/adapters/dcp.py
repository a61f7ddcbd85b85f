"""Local sequence lengths under decode context parallelism, in the V2 model runner."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._contract import Contract, Shape, accepts, has, names_parameter, uses
from ._deferred import Late

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["local_seq_lens", "owned_by_prepare_inputs"]

_cp_utils = Late("vllm.v1.worker.gpu.cp_utils")

_PREPARE = "vllm.v1.worker.gpu.cp_utils.prepare_dcp_local_seq_lens"
_MAYBE_PREPARE = "vllm.v1.worker.gpu.cp_utils.maybe_prepare_dcp_local_seq_lens"
_ARGUMENTS = "dcp_local_seq_lens seq_lens num_reqs dcp_size dcp_rank cp_interleave"
_HELPER = Contract(
    "dcp.helper",
    Shape(
        "fills_buffer",
        "0.26",
        [accepts(_PREPARE, _ARGUMENTS), ~names_parameter(_PREPARE, "num_reqs_padded")],
    ),
    Shape(
        "view_or_none",
        "0.30",
        [accepts(_MAYBE_PREPARE, _ARGUMENTS, "num_reqs_padded"), ~has(_PREPARE)],
    ),
    Shape("view", "0.31", [accepts(_PREPARE, _ARGUMENTS, "num_reqs_padded")]),
)

_RUNNER = "vllm.v1.worker.gpu.model_runner.GPUModelRunner"
_IN_PREPARE_INPUTS = uses(f"{_RUNNER}.prepare_inputs", r"(?:maybe_)?prepare_dcp_local_seq_lens")
_IN_EXECUTE_MODEL = uses(f"{_RUNNER}.execute_model", r"(?:maybe_)?prepare_dcp_local_seq_lens")
_CALLER = Contract(
    "dcp.caller",
    Shape("prepare_inputs", "0.26", [_IN_PREPARE_INPUTS, ~_IN_EXECUTE_MODEL]),
    Shape("execute_model", "0.30", [~_IN_PREPARE_INPUTS, _IN_EXECUTE_MODEL]),
)


def local_seq_lens(
    buffer: Tensor,
    seq_lens: Tensor,
    num_reqs: int,
    dcp_size: int,
    dcp_rank: int,
    cp_interleave: int,
    num_reqs_padded: int | None = None,
) -> Tensor | None:
    """Fill `buffer` with this rank's lengths, and return its first `num_reqs_padded` entries.

    Without DCP it returns None and leaves the buffer alone.
    """
    shape = _HELPER.shape
    if dcp_size == 1:
        return None
    if shape == "fills_buffer":
        _cp_utils.module.prepare_dcp_local_seq_lens(
            buffer, seq_lens, num_reqs, dcp_size, dcp_rank, cp_interleave
        )
        return buffer[:num_reqs_padded]
    if shape == "view":
        prepare = _cp_utils.module.prepare_dcp_local_seq_lens
    else:
        prepare = _cp_utils.module.maybe_prepare_dcp_local_seq_lens
    return prepare(
        buffer,
        seq_lens,
        num_reqs,
        dcp_size,
        dcp_rank,
        cp_interleave,
        num_reqs_padded=num_reqs_padded,
    )


def owned_by_prepare_inputs() -> bool:
    """Whether `prepare_inputs` must fill `dcp_local_seq_lens`. If not, `execute_model` must."""
    return _CALLER.shape == "prepare_inputs"
