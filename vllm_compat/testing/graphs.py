"""A stand-in for `torch.npu` and `torch.cuda` graphs that records and replays on the CPU.

Like a real graph, it is bound to the memory that it saw during capture. Replay runs no Python
of the captured code. Capture itself leaves existing tensors unchanged, and computes no results.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from types import ModuleType, TracebackType
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

_pool_ids = itertools.count(1)
_capturing: list[_RecordedGraph] = []


def graph_pool_handle() -> tuple[int, int]:
    return 0, next(_pool_ids)


def is_current_stream_capturing() -> bool:
    return bool(_capturing)


class _Launch(NamedTuple):
    operator: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # The tensors that it allocated, by their place among its results.
    allocated: dict[int, torch.Tensor]

    def run(self) -> None:
        results = tree_leaves(self.operator(*self.args, **self.kwargs))
        for index, tensor in self.allocated.items():
            if tensor.shape != results[index].shape:
                raise RuntimeError(
                    f"{self.operator} has a data-dependent shape: no graph can hold it."
                )
            tensor.copy_(results[index])


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.launches: list[_Launch] = []
        self._own_memory: set[int] = set()
        self._overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []

    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        # Aliases hold the shapes as of now, whatever later happens to the tensor objects.
        frozen_args, frozen_kwargs = tree_map_only(
            torch.Tensor, torch.Tensor.detach, (args, kwargs)
        )
        written = list(_written(func, frozen_args, frozen_kwargs))
        self._overwritten += [(t, t.clone()) for t in written if _memory(t) not in self._own_memory]
        result = func(*args, **kwargs)
        given = {_memory(t) for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)}
        allocated = {
            index: tensor.detach()
            for index, tensor in enumerate(tree_leaves(result))
            if isinstance(tensor, torch.Tensor) and _memory(tensor) not in given
        }
        self._own_memory.update(map(_memory, allocated.values()))
        if written or allocated:
            self.launches.append(_Launch(func, frozen_args, frozen_kwargs, allocated))
        return result

    def undo(self) -> None:
        """A device only records during capture, but we had to run each operation for its shapes."""
        with torch.inference_mode():
            while self._overwritten:
                tensor, before = self._overwritten.pop()
                tensor.copy_(before)
            for launch in self.launches:
                for tensor in launch.allocated.values():
                    _spoil(tensor)


def _spoil(result: torch.Tensor) -> None:
    """Make each element wrong, so that a test which reads it before a replay fails."""
    if result.is_floating_point() or result.is_complex():
        result.fill_(float("nan"))
    else:
        # Zeros and ones are still valid indices, should the next capture use them.
        result.copy_(result == 0)


def _memory(tensor: torch.Tensor) -> int:
    address: int = tensor.untyped_storage().data_ptr()
    return address


def _written(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[torch.Tensor]:
    for index, parameter in enumerate(func._schema.arguments):
        if parameter.alias_info is not None and parameter.alias_info.is_write:
            value = args[index] if index < len(args) else kwargs.get(parameter.name)
            yield from (leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor))


class _RecordedGraph:
    _recorder: _Recorder | None = None
    _launches: list[_Launch] | None = None
    _pool: tuple[int, int] | None = None

    def _begin(self, pool: tuple[int, int] | None, capture_error_mode: str) -> None:
        if capture_error_mode not in {"global", "thread_local", "relaxed"}:
            raise RuntimeError(f"Unknown capture_error_mode {capture_error_mode!r}.")
        if _capturing:
            raise RuntimeError("Another graph is being captured.")
        if self._launches is not None:
            raise RuntimeError("This graph already holds a capture. Reset it, or make a new one.")
        self._pool = pool or graph_pool_handle()
        self._recorder = _Recorder()
        self._recorder.__enter__()
        _capturing.append(self)

    def capture_end(self) -> None:
        if self._recorder is None:
            raise RuntimeError("capture_end() came without capture_begin().")
        recorder, self._recorder = self._recorder, None
        _capturing.clear()
        recorder.__exit__(None, None, None)
        recorder.undo()
        self._launches = recorder.launches

    def replay(self) -> None:
        if self._launches is None:
            raise RuntimeError("replay() came without a successful capture.")
        with torch.inference_mode():
            for launch in self._launches:
                launch.run()

    def reset(self) -> None:
        self._launches = self._pool = None

    def pool(self) -> tuple[int, int]:
        if self._pool is None:
            raise RuntimeError("pool() came without a successful capture.")
        return self._pool


class _Capture:
    def __init__(self, graph: _RecordedGraph, pool: Any, capture_error_mode: str) -> None:
        self._graph = graph
        self._options = pool, capture_error_mode

    def __enter__(self) -> None:
        self._graph._begin(*self._options)

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_value: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._graph.capture_end()
        if exc_type is not None:
            self._graph.reset()


class NPUGraph(_RecordedGraph):
    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        self._begin(pool, capture_error_mode)


class NPUCapture(_Capture):
    def __init__(
        self,
        npu_graph: NPUGraph,
        pool: Any = None,
        stream: Any = None,
        auto_dispatch_capture: bool = False,
        capture_error_mode: str = "global",
    ) -> None:
        if auto_dispatch_capture:
            raise NotImplementedError("auto_dispatch_capture updates NPU kernels: it needs an NPU.")
        super().__init__(npu_graph, pool, capture_error_mode)


class CUDAGraph(_RecordedGraph):
    def __init__(self, keep_graph: bool = False) -> None:
        """There is no device graph to keep, so `keep_graph` changes nothing."""

    def capture_begin(
        self,
        pool: Any = None,
        capture_error_mode: str = "global",
        check_input_liveness: bool = False,
    ) -> None:
        self._begin(pool, capture_error_mode)


class CUDACapture(_Capture):
    def __init__(
        self,
        cuda_graph: CUDAGraph,
        pool: Any = None,
        stream: Any = None,
        capture_error_mode: str = "global",
        enable_annotations: bool = False,
        check_input_liveness: bool = False,
    ) -> None:
        super().__init__(cuda_graph, pool, capture_error_mode)


_EITHER = {
    "graph_pool_handle": graph_pool_handle,
    "is_current_stream_capturing": is_current_stream_capturing,
}
NPU_MEMBERS: dict[str, Any] = {"NPUGraph": NPUGraph, "graph": NPUCapture, **_EITHER}
CUDA_MEMBERS: dict[str, Any] = {"CUDAGraph": CUDAGraph, "graph": CUDACapture, **_EITHER}


def install(set_attribute: Callable[[object, str, object], None]) -> None:
    """Put the stand-in into torch through `set_attribute`, whose owner undoes it."""
    npu = ModuleType("torch.npu")
    vars(npu).update(NPU_MEMBERS)
    if hasattr(torch, "npu"):
        # A plugin's suite has its own stand-ins for streams and events, which replay code needs.
        vars(npu)["__getattr__"] = functools.partial(getattr, torch.npu)
    set_attribute(torch, "npu", npu)
    for name, member in CUDA_MEMBERS.items():
        set_attribute(torch.cuda, name, member)
