import dataclasses

import pytest
from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.core.sched.scheduler import Scheduler

from tests.pages import blocks, execute
from vllm_compat import CompatError
from vllm_compat.testing import SchedulersDiffer, compare_schedulers

from .schedulers import with_adapted_end

QUICKLY = {"scenarios": ["dense"], "seeds": [0]}


def differences(cls, **options):
    with pytest.raises(SchedulersDiffer) as failure:
        compare_schedulers(cls, **options)
    return failure.value


class ForgetsPreemptions(Scheduler):
    def schedule(self, *args):
        step = super().schedule(*args)
        step.preempted_req_ids = set()
        return step


@pytest.mark.parametrize("base", [Scheduler, AsyncScheduler])
def test_a_faithful_scheduler_passes(base):
    compare_schedulers(with_adapted_end(base), seeds=[0])


def test_each_scenario_preempts_and_the_first_such_step_is_shown():
    failure = differences(ForgetsPreemptions, seeds=[1])

    assert len({d.run.partition(",")[0] for d in failure.differences}) == 4
    assert {(d.field, len(d.plugin)) for d in failure.differences} == {("preempted_req_ids", 0)}
    first = failure.differences[0]
    assert f"{first.run}: step {first.step}, preempted_req_ids\n    vLLM:   {{'r" in str(failure)


def test_a_stale_part_that_only_a_connector_meets():
    class Stale(Scheduler):
        def _build_kv_connector_meta(self, connector, step):
            return None

    failure = differences(Stale, seeds=[0])

    assert all("with connector" in d.run for d in failure.differences)
    assert {(d.step, d.field) for d in failure.differences} == {(0, "kv_connector_metadata")}


def test_a_leaked_block_shows_though_the_output_is_the_same():
    class Leaking(Scheduler):
        def schedule(self, *args):
            if self.current_step == 3:
                self.kv_cache_manager.block_pool.blocks[17].ref_cnt += 1
            return super().schedule(*args)

    first, *_ = differences(Leaking, **QUICKLY).differences

    assert (first.step, first.field) == (3, "state.block_references[17]")


def test_tokens_that_a_copied_update_drops():
    class Dropping(Scheduler):
        def update_from_output(self, *args):
            results = super().update_from_output(*args)
            for outputs in results.values():
                for output in outputs.outputs:
                    output.new_token_ids = []
            return results

    first, *_ = differences(Dropping, **QUICKLY).differences

    assert first[2:] == ("results[0].new_token_ids", [7], [])
    compare_schedulers(Dropping, ignore=["results.new_token_ids"], **QUICKLY)


def test_an_error_is_reported_with_its_step_and_is_the_cause():
    class Failing(Scheduler):
        def schedule(self, *args):
            return self.renamed if self.current_step == 5 else super().schedule(*args)

    failure = differences(Failing, **QUICKLY)

    assert failure.differences[0][1:3] == (5, "error")
    assert isinstance(failure.__cause__, AttributeError)


def test_fields_of_the_plugins_own_output_are_no_difference():
    @dataclasses.dataclass
    class Extended(SchedulerOutput):
        mine: int = 1

    class Extending(Scheduler):
        def schedule(self, *args):
            step = super().schedule(*args)
            return Extended(**{f.name: getattr(step, f.name) for f in dataclasses.fields(step)})

    compare_schedulers(Extending, **QUICKLY)


@pytest.mark.parametrize(
    ("cls", "options"),
    [
        (Scheduler, {}),
        (dict, {}),
        (ForgetsPreemptions, {"scenarios": ["sparse"]}),
        (ForgetsPreemptions, {"seeds": []}),
        (ForgetsPreemptions, {"ignore": "preempted_req_ids"}),
    ],
)
def test_what_would_compare_nothing_is_refused(cls, options):
    with pytest.raises(CompatError, match="Expected a"):
        compare_schedulers(cls, **options)


def test_the_examples_of_the_page():
    class MyScheduler(ForgetsPreemptions):
        def __init__(self, vllm_config, **more):
            super().__init__(vllm_config, **more)
            seen.append(vllm_config.additional_config.get("balance"))

    seen = []
    plain, with_options = blocks("docs/compare-schedulers.md")

    with pytest.raises(SchedulersDiffer, match="MyScheduler differs from vLLM's Scheduler"):
        execute(plain, MyScheduler=MyScheduler)["test_my_scheduler"]()
    execute(with_options, MyScheduler=MyScheduler, compare_schedulers=compare_schedulers)
    assert seen[-1] is True
