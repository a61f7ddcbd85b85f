"""Runs a plugin's scheduler beside upstream's, and says where they first differ."""

from __future__ import annotations

import functools
import itertools
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.interface import SchedulerInterface

from ..._errors import CompatError
from ..._guards import vllm_has
from .configs import Configure
from .connector import kv_transfer
from .models import dense, hybrid
from .plain import Fields, differences
from .traffic import run, traffic


class _Scenario(NamedTuple):
    build: Callable[..., Any]
    has_connector: bool
    loads: tuple[str, ...] = ()


_SCENARIOS = {
    "dense": _Scenario(dense, False),
    "hybrid": _Scenario(hybrid, False),
    "dense with connector": _Scenario(dense, True, ("sync", "async")),
    "hybrid with connector": _Scenario(hybrid, True),
}
_short = reprlib.Repr()
_short.maxlevel, _short.maxlist, _short.maxstring, _short.maxother = 3, 12, 400, 400


class Difference(NamedTuple):
    run: str
    step: int
    field: str
    upstream: Any
    plugin: Any


class SchedulersDiffer(AssertionError):
    def __init__(self, cls: type, upstream: type, found: list[Difference]) -> None:
        # The first difference of each run that has one.
        self.differences = found
        lines = [f"{cls.__name__} differs from vLLM's {upstream.__name__}."]
        for run_name, step, field, theirs, ours in found:
            lines += [
                f"{run_name}: step {step}, {field}",
                f"    vLLM:   {_short.repr(theirs)}",
                f"    plugin: {_short.repr(ours)}",
            ]
        super().__init__("\n".join(lines))


def compare_schedulers(
    cls: type,
    *,
    scenarios: Collection[str] = tuple(_SCENARIOS),
    seeds: Collection[int] = (0, 1),
    ignore: Collection[str] = (),
    configure: Configure | None = None,
) -> None:
    """Raise `SchedulersDiffer` unless `cls` does what the vLLM scheduler that it extends does.

    Args:
        scenarios: which of the models to run, with and without a connector.
        seeds: each gives other traffic.
        ignore: the fields that the plugin changes on purpose.
        configure: edits each `VllmConfig` before a scheduler is built from it.
    """
    __tracebackhide__ = True
    upstream = _upstream_of(cls)
    if isinstance(ignore, str) or not seeds or not scenarios or set(scenarios) - set(_SCENARIOS):
        raise CompatError(
            f"Expected a list of scenarios among {list(_SCENARIOS)}, at least one seed and a list "
            f"of fields to ignore, found {scenarios!r}, {seeds!r} and {ignore!r}."
        )
    found = []
    for name, seed, runner in itertools.product(scenarios, seeds, _runners()):
        steps = functools.partial(_steps, _SCENARIOS[name], seed, runner, configure)
        # Upstream's run comes first and whole: if it fails, that is no fault of the plugin's.
        if first := first_difference(list(steps(upstream)), steps(cls), ignore):
            label = f"{name}, seed {seed}" + (f", {runner} runner" if runner else "")
            found.append(Difference(label, *first))
    if found:
        errors = (d.plugin for d in found if isinstance(d.plugin, Exception))
        raise SchedulersDiffer(cls, upstream, found) from next(errors, None)


def first_difference(
    expected: Iterable[Fields], steps: Iterator[Fields], ignore: Collection[str] = ()
) -> tuple[int, str, Any, Any] | None:
    """The step, the field, and its two values."""
    for number, theirs in enumerate(expected):
        try:
            ours = next(steps, None)
        except Exception as error:  # noqa: BLE001 (it becomes the cause of the report)
            return number, "error", None, error
        if ours is None:
            return number, "state.requests", theirs["state"]["requests"], {}
        for field, their_value, our_value in differences(theirs, ours):
            # A name also stands for all that is inside it, at any index.
            without_indices = re.sub(r"\[.*?\]", "", field)
            if not any(f"{without_indices}.".startswith(f"{name}.") for name in ignore):
                return number, field, their_value, our_value
    return None


def _upstream_of(cls: type) -> type:
    bases = cls.__mro__ if isinstance(cls, type) else ()
    upstream = next((base for base in bases[1:] if base.__module__.startswith("vllm.")), None)
    if upstream is None or upstream is SchedulerInterface or SchedulerInterface not in bases:
        raise CompatError(f"Expected a subclass of vLLM's Scheduler, found {cls!r}.")
    return AsyncScheduler if AsyncScheduler in bases[1:] else upstream


def _runners() -> tuple[str | None, ...]:
    """Up to 0.33, the scheduler's output depends on which model runner reads it."""
    has_two = vllm_has("vllm.v1.core.sched.scheduler.Scheduler.use_v2_model_runner")
    return ("V1", "V2") if has_two else (None,)


def _steps(
    scenario: _Scenario, seed: int, runner: str | None, configure: Configure | None, cls: type
) -> Iterator[Fields]:
    is_async = issubclass(cls, AsyncScheduler)
    scheduler = scenario.build(
        cls,
        configure=configure,
        scheduling={"async_scheduling": is_async},
        kv_transfer_config=kv_transfer("kv_both") if scenario.has_connector else None,
    )
    if runner:
        scheduler.use_v2_model_runner = runner == "V2"
    yield from run(scheduler, traffic(seed, loads=scenario.loads), lag=1 if is_async else 0)
