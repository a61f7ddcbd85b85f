"""Encoder graphs on a device of your own."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .._errors import CompatError
from ._borrowed.capture import cut_capture
from ._borrowed.contract import Borrowed, Functions
from ._contract import Contract, Shape, has, takes_exactly

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["DeviceGraphs", "GraphKey"]

_MODULE = "vllm.v1.worker.encoder_cudagraph"
_MANAGER = f"{_MODULE}.EncoderCudaGraphManager"
_CAPTURE = f"{_MANAGER}._capture_budget_graph"
_RUN = f"{_MANAGER}._run_budget_graph"
_METADATA = f"{_MODULE}.BudgetGraphMetadata"
_KEYS = Contract(
    "encoder.keys",
    *(
        Shape(
            name,
            since,
            [
                takes_exactly(_CAPTURE, f"token_budget path {extra}"),
                takes_exactly(_RUN, f"mm_kwargs token_budget path {extra}"),
                has(f"{_MANAGER}._get_graph_set"),
                has(f"{_METADATA}.graph"),
                has(f"{_METADATA}.input_buffers"),
            ],
        )
        for name, since, extra in (("budget", "0.26", ""), ("budget_and_axes", "0.30", "axis_keys"))
    ),
)
_CAPTURING = Borrowed("encoder.capture", cut_capture, _CAPTURE)
_capture = Functions(_CAPTURING)


class GraphKey(NamedTuple):
    """Names one graph of a manager. Key your backend's own tables by all of it."""

    path: str
    token_budget: int
    axis_keys: tuple[Hashable, ...]


class DeviceGraphs(ABC):
    """A mixin that replaces only the device's part of `EncoderCudaGraphManager`.

    List it before the manager among your bases, and write `capture_graph`.
    """

    # Set it once nothing of yours is keyed by the token budget alone. Until then, a model
    # with capture axes is refused, since its graphs would overwrite each other's state.
    supports_axis_keys: ClassVar[bool] = False

    # From the manager.
    _get_graph_set: Callable[[str], dict[Any, Any]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        ahead = cls.__mro__[: cls.__mro__.index(DeviceGraphs)]
        if any(base.__module__ == _MODULE for base in ahead):
            raise CompatError(
                f"{cls.__name__} lists EncoderCudaGraphManager before DeviceGraphs, so its "
                "capture_graph would never run. Swap the two bases."
            )

    @abstractmethod
    def capture_graph(self, key: GraphKey, forward: Callable[[], None]) -> Any:
        """Record one call of `forward` into a new device graph, and return the graph."""

    def replay_graph(self, key: GraphKey, graph: Any, inputs: Mapping[str, Tensor]) -> None:
        """Run `graph`. Its `inputs` already hold this batch."""
        graph.replay()

    def _capture_budget_graph(
        self, token_budget: int, path: str = "default", axis_keys: tuple[Hashable, ...] = ()
    ) -> None:
        if axis_keys:
            self._require_axis_support(axis_keys)
        axes = (axis_keys,) if _KEYS.shape == "budget_and_axes" else ()
        record = functools.partial(self.capture_graph, GraphKey(path, token_budget, axis_keys))
        _capture[type(self)](self, token_budget, path, *axes, record)

    def _run_budget_graph(
        self,
        mm_kwargs: dict[str, Any],
        token_budget: int,
        path: str = "default",
        axis_keys: tuple[Hashable, ...] = (),
    ) -> Tensor | None:
        # Upstream's own body pads the inputs and judges a miss.
        if not axis_keys and type(self).replay_graph is DeviceGraphs.replay_graph:
            return super()._run_budget_graph(mm_kwargs, token_budget, path)  # type: ignore[misc]
        upstream: Any = super()
        axes = (axis_keys,) if axis_keys else ()
        if axis_keys:
            self._require_axis_support(axis_keys)
        stored = self._get_graph_set(path).get((token_budget, *axes) if axes else token_budget)
        if stored is None:
            return upstream._run_budget_graph(mm_kwargs, token_budget, path, *axes)
        # Only for this call: whatever else reads the metadata must find the device's own graph.
        graph = stored.graph
        key = GraphKey(path, token_budget, axis_keys)
        stored.graph = _Replay(self, key, graph, stored.input_buffers)
        try:
            return upstream._run_budget_graph(mm_kwargs, token_budget, path, *axes)
        finally:
            stored.graph = graph

    def _require_axis_support(self, axis_keys: tuple[Hashable, ...]) -> None:
        if _KEYS.shape == "budget":
            raise CompatError(
                f"This vLLM keys encoder graphs by token budget alone, found axis_keys="
                f"{axis_keys!r}. Capture axes need vLLM 0.30 or later."
            )
        if not self.supports_axis_keys:
            raise CompatError(
                f"{type(self).__name__} keys graphs by token budget alone, found axis_keys="
                f"{axis_keys!r}. Key its state by the whole GraphKey and set supports_axis_keys "
                "= True, or turn cudagraph_mm_encoder off for this model."
            )


class _Replay(NamedTuple):
    """Stands where upstream expects a graph, to send its replay through `replay_graph`."""

    manager: DeviceGraphs
    key: GraphKey
    graph: Any
    inputs: Mapping[str, Tensor]

    def replay(self) -> None:
        self.manager.replay_graph(self.key, self.graph, self.inputs)
