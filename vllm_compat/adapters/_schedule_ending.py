"""Upstream's ending of `schedule()`, fitted to what one plugin's scheduler knows of."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from .._errors import CompatError
from ._borrowed.contract import Borrowed
from ._borrowed.schedule import SCHEDULE, Ending, cut_ending
from ._deferred import Late
from ._plugin_code import plugin_code

if TYPE_CHECKING:
    from vllm.v1.core.sched.scheduler import Scheduler

    from ..outline import Tree

_request = Late("vllm.v1.request")

_IDLE_STEP = "_idle_step"


class _EndingContract(Borrowed[Ending]):
    __slots__ = ()

    def pick(self, tree: Tree) -> str:
        if needs := _needs(self.part_of(tree, SCHEDULE), (), ()):
            raise self.unknown(needs)
        return self.shapes[0].name


ENDING = _EndingContract("scheduler.ending", cut_ending, SCHEDULE)


def _needs(ending: Ending, passed: Collection[str], named: Collection[str]) -> list[str]:
    """What the ending reads, and the plugin's way of choosing the batch does not give it."""
    return [
        f"{place}: schedule() sets `{name}` while it chooses the batch, and its ending reads it. "
        f'Work it out in the same way, and pass variables={{"{name}": ...}} to finish_schedule.'
        for name, place in ending.variables.items()
        if name not in passed
    ] + [
        f"{place}: schedule() changes `self.{name}` while it chooses the batch, and its ending "
        "reads it. Do the same in your own schedule()."
        for name, place in ending.attributes.items()
        if name not in named
    ]


class FittedEnding:
    def __init__(self, cls: type[Any]) -> None:
        self._ending = ending = ENDING.part_for(cls)
        self._named = plugin_code(cls, "schedule").names
        self.run = ending.cut.load()
        self.needs_checks = bool(ending.variables or ending.attributes) or not ending.builds_output

        self.update_from_output = cls.update_from_output
        update = plugin_code(cls, "update_from_output")
        # A copy may still hand some of its calls to upstream's method.
        is_copy = "_update_request_with_output" in update.names or not update.reaches_upstream
        self.unsettled = [name for name in ending.to_settle if is_copy and name not in update.names]

    def check(self, make_output: object, variables: Mapping[str, Any]) -> None:
        """Raise unless the plugin gives the ending all that it needs."""
        problems = _needs(self._ending, variables, self._named)
        if make_output is not None and not self._ending.builds_output:
            problems.append(
                "schedule() does not call SchedulerOutput, so make_output would not run."
            )
        if problems:
            raise ENDING.unknown(problems)

    def note_loads(self, scheduler: Scheduler, has_sync_kv_loads: bool) -> None:
        """Complete what upstream's loop records of KV loads, and an older copy of it does not."""
        if "_kv_transfer_req_ids" in self._ending.reads:
            # Workers poll for finished loads only while this has a request.
            loading = _request.module.RequestStatus.WAITING_FOR_REMOTE_KVS
            arrived = scheduler.finished_recving_kv_req_ids
            for req_id, request in scheduler.requests.items():
                if request.status is loading and req_id not in arrived:
                    scheduler._kv_transfer_req_ids.add(req_id)
        must_list = has_sync_kv_loads and "_sync_kv_load_blocks" in self._ending.reads
        if must_list and not scheduler._sync_kv_load_blocks:
            raise CompatError(
                "This step has a synchronous KV load, and `self._sync_kv_load_blocks` is empty. "
                "This vLLM needs it to recover from a failed load. Fill it where you set "
                "has_sync_kv_loads, as upstream's schedule() does."
            )

    def settle(self, scheduler: Scheduler) -> None:
        """Deal with what the ending left for upstream's `update_from_output` to do."""
        for name in self.unsettled:
            if name == _IDLE_STEP:
                # This state only saves empty steps. If nothing cleared it, the engine would stall.
                scheduler._idle_step = None
            elif getattr(scheduler, name):
                raise CompatError(
                    f"The end of vLLM's schedule() changes `self.{name}`, and relies on "
                    f"update_from_output to follow up. {type(scheduler).__name__} has an "
                    f"update_from_output of its own that never names `{name}`. Copy upstream's "
                    "lines for it, or call super().update_from_output."
                )


endings: dict[type, FittedEnding] = {}
