"""Encoder graphs on a device of your own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .._errors import CompatError
from ._contract import Contract, Shape, accepts, has, takes_exactly, uses
from ._deferred import Late

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["DeviceGraphs", "GraphKey"]

_MODULE = "vllm.v1.worker.encoder_cudagraph"
_torch = Late("torch")
_encoder = Late(_MODULE)

_MANAGER = f"{_MODULE}.EncoderCudaGraphManager"
_CAPTURE = f"{_MANAGER}._capture_budget_graph"
_RUN = f"{_MANAGER}._run_budget_graph"
_METADATA = f"{_MODULE}.BudgetGraphMetadata"
_FIELDS = "token_budget max_batch_size max_frames_per_batch graph input_buffers output_buffer"
_KEYS = Contract(
    "encoder.keys",
    *(
        Shape(
            name,
            since,
            [
                takes_exactly(_CAPTURE, f"token_budget path {extra}"),
                takes_exactly(_RUN, f"mm_kwargs token_budget path {extra}"),
                accepts(_METADATA, keywords=f"{_FIELDS} {extra}"),
            ],
        )
        for name, since, extra in (("budget", "0.26", ""), ("budget_and_axes", "0.30", "axis_keys"))
    ),
)
_BUFFERS = Contract(
    "encoder.buffers",
    Shape("per_graph", "0.26", [has(_CAPTURE), ~uses(_CAPTURE, "_shared_input_buffers")]),
    Shape(
        "shared",
        "0.34",
        [
            uses(_CAPTURE, "_shared_input_buffers"),
            has(f"{_MANAGER}._shared_input_keys"),
            has(f"{_MANAGER}._shared_output_buffers"),
            has(f"{_MANAGER}._share_prefix_compatible"),
        ],
    ),
)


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
    model: Any
    device: Any
    dtype: Any
    max_batch_size: int
    max_frames_per_batch: int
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
        torch, shares = _torch.module, _BUFFERS.shape == "shared"
        axes = (axis_keys,) if _KEYS.shape == "budget_and_axes" else ()
        frames = self.max_frames_per_batch
        if shares:
            # The same change capped frames: each yields a token, so no more can fit.
            frames = min(frames, token_budget)
        inputs = self.model.prepare_encoder_cudagraph_capture_inputs(
            token_budget, self.max_batch_size, frames, self.device, self.dtype, path, *axes
        ).values
        if shares:
            inputs = _shared_inputs(self, (path, axis_keys), inputs)

        def encode() -> Tensor:
            return self.model.encoder_cudagraph_forward(dict(inputs), path=path)

        def forward() -> None:
            output.copy_(encode())

        key = GraphKey(path, token_budget, axis_keys)
        with torch.inference_mode():
            warm_up = encode()
            output = (
                _shared_output(self, (path, axis_keys), warm_up)
                if shares
                else torch.empty_like(warm_up)
            )
            graph = self.capture_graph(key, forward)
        slot = (token_budget, axis_keys) if axis_keys else token_budget
        self._get_graph_set(path)[slot] = _encoder.module.BudgetGraphMetadata(
            token_budget=token_budget,
            max_batch_size=self.max_batch_size,
            max_frames_per_batch=frames,
            graph=graph,
            input_buffers=inputs,
            output_buffer=output,
            **({"axis_keys": axis_keys} if axes else {}),
        )

    def _run_budget_graph(
        self,
        mm_kwargs: dict[str, Any],
        token_budget: int,
        path: str = "default",
        axis_keys: tuple[Hashable, ...] = (),
    ) -> Tensor | None:
        # Upstream's own body pads the inputs and judges a miss.
        upstream: Any = super()
        axes: tuple[Hashable, ...] = ()
        if axis_keys:
            self._require_axis_support(axis_keys)
            axes = (axis_keys,)
        elif type(self).replay_graph is DeviceGraphs.replay_graph:
            return upstream._run_budget_graph(mm_kwargs, token_budget, path)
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


def _shared_inputs(manager: Any, group: Hashable, fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """Views into the buffers of the group's first, largest budget, where they fit."""
    largest: object = manager._shared_input_buffers.setdefault(group, fresh)
    if largest is fresh:
        return fresh
    views: dict[str, Tensor] = manager._share_prefix_compatible(fresh, largest)
    replaced = (name for name in views if views[name] is not fresh[name])
    manager._shared_input_keys.setdefault(group, set()).update(replaced)
    return views


def _shared_output(manager: Any, group: Hashable, like: Tensor) -> Tensor:
    outputs = manager._shared_output_buffers
    if group not in outputs or len(outputs[group]) < len(like):
        outputs[group] = _torch.module.empty_like(like)
    return outputs[group][: len(like)]
