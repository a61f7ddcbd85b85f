"""The state that the ending leaves for `update_from_output`, beside an older copy of that."""

from collections import deque

import pytest
from vllm.config import ParallelConfig
from vllm.v1.core.sched import scheduler as upstream
from vllm.v1.core.sched.scheduler import Scheduler

from vllm_compat import CompatError
from vllm_compat.testing.schedulers.models import dense
from vllm_compat.testing.schedulers.traffic import answer

from .schedulers import kv_transfer, make_request, older_copy, run_step, with_adapted_end

SCHEDULER = "vllm.v1.core.sched.scheduler.Scheduler"
rests = pytest.mark.vllm(has=f"{SCHEDULER}._idle_step")


def pipelined(cls):
    stages = ParallelConfig(pipeline_parallel_size=2, distributed_executor_backend="mp")
    scheduler = dense(cls, parallel_config=stages)
    request = make_request("a", list(range(20)), max_tokens=8)
    scheduler.add_request(request)
    return scheduler, request


def run_engine(scheduler):
    """Keep two steps in flight, as the engine does. Gives whether the scheduler ever rested."""
    in_flight, rested = deque(), False
    while in_flight or scheduler.should_schedule():
        if scheduler.should_schedule() and len(in_flight) < 2:
            step = scheduler.schedule()
            rested |= scheduler._idle_step is not None
            in_flight.append((step, answer(scheduler, step)))
        else:
            scheduler.update_from_output(*in_flight.popleft())
    return rested


def older_update():
    return older_copy(Scheduler.update_from_output, "_idle_step")


def overriding():
    return type("Older", (with_adapted_end(Scheduler),), {"update_from_output": older_update()})


def sometimes_delegating():
    class Delegating(with_adapted_end(Scheduler)):
        _own_update = older_update()

        def update_from_output(self, *args):
            if self.connector:
                return super().update_from_output(*args)
            return self._own_update(*args)

    return Delegating


def patched_after_use():
    cls = with_adapted_end(Scheduler)
    dense(cls).schedule()
    cls.update_from_output = older_update()
    return cls


@rests
@pytest.mark.parametrize("make", [overriding, sometimes_delegating, patched_after_use])
def test_an_older_copy_does_not_stall_a_pipeline(make):
    scheduler, request = pipelined(make())

    run_engine(scheduler)

    assert request.num_output_tokens == 8


def calling_super():
    class Wrapping(with_adapted_end(Scheduler)):
        def update_from_output(self, *args):
            return super().update_from_output(*args)

    return Wrapping


def calling_the_original():
    original = Scheduler.update_from_output
    members = {"update_from_output": lambda self, *args: original(self, *args)}
    return type("Wrapping", (with_adapted_end(Scheduler),), members)


def up_to_date():
    members = {"update_from_output": older_copy(Scheduler.update_from_output)}
    return type("Current", (with_adapted_end(Scheduler),), members)


@rests
@pytest.mark.parametrize("make", [calling_super, calling_the_original, up_to_date])
def test_a_method_that_clears_the_idle_step_still_rests(make):
    scheduler, request = pipelined(make())

    assert run_engine(scheduler)
    assert request.num_output_tokens == 8


@pytest.mark.vllm(has=f"{SCHEDULER}.prefill_hold")
def test_a_copy_that_would_never_release_the_prefill_hold_is_refused():
    members = {"update_from_output": older_copy(Scheduler.update_from_output, "prefill_hold")}
    scheduler = dense(type("Older", (with_adapted_end(Scheduler),), members))
    run_step(scheduler)

    scheduler.prefill_hold = upstream.PrefillHold(scheduler)

    with pytest.raises(CompatError, match=r"Older has an update_from_output.*`prefill_hold`"):
        scheduler.schedule()


@pytest.mark.vllm(has=f"{SCHEDULER}._sync_kv_load_blocks")
def test_a_loop_that_does_not_list_its_synchronous_loads_is_refused():
    cls = with_adapted_end(Scheduler, "_sync_kv_load_blocks")
    scheduler = dense(cls, kv_transfer_config=kv_transfer("kv_both"))
    scheduler.add_request(make_request("a", list(range(50)), transfer={"load": "sync"}))

    with pytest.raises(CompatError, match="_sync_kv_load_blocks` is empty"):
        scheduler.schedule()
