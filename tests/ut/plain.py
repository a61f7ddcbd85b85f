"""Turns vLLM's objects into plain data, so that two runs can be compared."""

import array
import dataclasses
import enum
from collections import deque
from collections.abc import Mapping

import numpy
import torch
from vllm import SamplingParams


def plain(value):
    if isinstance(value, torch.Tensor | numpy.ndarray | array.array):
        return value.tolist()
    if isinstance(value, SamplingParams | enum.Enum):
        return repr(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "__struct_fields__"):
        return {name: plain(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, list | tuple | deque):
        return [plain(item) for item in value]
    return set(value) if isinstance(value, set) else value
