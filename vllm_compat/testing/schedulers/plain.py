"""Turns vLLM's objects into plain data, and finds where two such values differ."""

from __future__ import annotations

import dataclasses
import enum
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from vllm import SamplingParams


class Fields(dict[str, Any]):
    """An object's fields. A subclass of the plugin's may have more of them."""


class _Missing:
    def __repr__(self) -> str:
        return "nothing"


def plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, SamplingParams | enum.Enum):
        return repr(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return Fields({f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)})
    if hasattr(value, "__struct_fields__"):
        # No two runs have the same times.
        names = (name for name in value.__struct_fields__ if name != "timestamp")
        return Fields({name: plain(getattr(value, name)) for name in names})
    if isinstance(value, list | tuple | deque):
        return [plain(item) for item in value]
    return set(value) if isinstance(value, set) else value


def differences(expected: Any, found: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The path of each innermost part that differs, with both of its values."""
    if expected == found:
        return
    if isinstance(expected, Fields) and isinstance(found, Fields):
        for name, value in expected.items():
            inner = f"{path}.{name}" if path else name
            yield from differences(value, found.get(name, _Missing()), inner)
    elif isinstance(expected, dict) and isinstance(found, dict):
        for key in {**expected, **found}:
            values = expected.get(key, _Missing()), found.get(key, _Missing())
            yield from differences(*values, f"{path}[{key!r}]")
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, values in enumerate(zip(expected, found, strict=True)):
            yield from differences(*values, f"{path}[{index}]")
    else:
        yield path, expected, found
