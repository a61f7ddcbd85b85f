"""A step that upstream adds to a method which an adapter stands in for is run, or is refused."""

import pytest
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.kv_offload.tiering.spec import TieringOffloadingSpec

from vllm_compat import CompatError
from vllm_compat.adapters import _schedule_ending, encoder, offload, prefix_cache, rope
from vllm_compat.adapters.scheduler import finish_schedule
from vllm_compat.outline import Tree
from vllm_compat.testing.schedulers.models import dense
from vllm_example_plugin.encoder import NpuEncoderGraphs, RocmEncoderGraphs

from .changed_upstream import ChangedSource
from .schedulers import make_request
from .test_offload import events, offloading_config  # noqa: F401
from .test_prefix_cache import allocated
from .test_scheduler import NOTHING
from .vision import make_manager

SCHEDULE = "vllm.v1.core.sched.scheduler.Scheduler.schedule"
UPDATE = "vllm.v1.core.sched.scheduler.Scheduler.update_from_output"
CAPTURE = "vllm.v1.worker.encoder_cudagraph.EncoderCudaGraphManager._capture_budget_graph"
CACHE = "vllm.v1.core.kv_cache_coordinator.HybridKVCacheCoordinator.cache_blocks"
CREATE = "vllm.v1.kv_offload.tiering.spec.TieringOffloadingSpec.create_worker"
AT_THE_START = {"after": "self.current_step += 1"}
IN_THE_LOOP = {"after": "self.running.append(request)"}
AT_THE_END = {"before": "return scheduler_output"}


@pytest.fixture
def source(monkeypatch):
    made = [_schedule_ending.endings, encoder._capture, offload._open_region]
    made += [prefix_cache._cache, prefix_cache._boundaries, rope._request_data]
    changed = ChangedSource()
    changed.install(monkeypatch)
    for functions in made:
        functions.clear()
    yield changed
    for functions in made:
        functions.clear()


def finish(cls=Scheduler, **more):
    return finish_schedule(dense(cls), **NOTHING, has_sync_kv_loads=False, **more)


def test_a_new_field_is_set(source):
    source.add(SCHEDULE, "scheduler_output.room = self.max_num_running_reqs", **AT_THE_END)

    assert finish().room == 8


def test_a_step_before_a_new_assertion_is_not_lost(source):
    source.add(SCHEDULE, "self.noted = True\nassert self.noted", before="cached_reqs_data =")
    source.add(SCHEDULE, "scheduler_output.noted = self.noted", **AT_THE_END)

    assert finish().noted


def test_a_variable_that_the_ending_sets_under_a_condition(source):
    step = "if (room := self.max_num_running_reqs):\n    half = room // 2"
    source.add(SCHEDULE, f"{step}\nif room:\n    scheduler_output.half = half", **AT_THE_END)

    assert finish().half == 4


def test_a_setting_that_upstream_reads_at_the_start(source):
    source.add(SCHEDULE, "limit = self.scheduler_config.max_num_seqs + 1", **AT_THE_START)
    source.add(SCHEDULE, "scheduler_output.limit = limit", **AT_THE_END)

    assert finish().limit == 9


@pytest.mark.parametrize(
    ("start", "loop"),
    [
        ("extra = False", "extra = True"),
        ("extra = []", "extra.append(request)"),
        ("extra = dict()", "pass"),
        ("extra = set([1])\nalias = extra", "alias.add(request)"),
        ("extra = len(self.running)", "pass"),
        ("extra = not self.waiting", "pass"),
        ("extra = self.kv_cache_manager.usage", "pass"),
        ("extra = self.encoder_cache_manager.get_freed_mm_hashes()", "pass"),
    ],
)
def test_what_only_upstreams_loop_knows_is_refused_until_it_is_passed(source, start, loop):
    source.add(SCHEDULE, start, **AT_THE_START)
    source.add(SCHEDULE, loop, **IN_THE_LOOP)
    source.add(SCHEDULE, "scheduler_output.extra = extra", **AT_THE_END)

    with pytest.raises(CompatError, match=r"scheduler\.py:\d+: schedule\(\) sets `extra`"):
        finish()
    with pytest.raises(CompatError, match="sets `extra`"):
        _schedule_ending.ENDING.pick(Tree(source))
    assert finish(variables={"extra": 5, "unused": 6}).extra == 5


@pytest.mark.vllm(has="vllm.v1.core.sched.output.SchedulerOutput.skip_drafts")
def test_a_tally_with_a_new_meaning_is_refused(source):
    source.add(SCHEDULE, "drafts_needed |= request.use_structured_output", **IN_THE_LOOP)

    with pytest.raises(CompatError, match="sets `drafts_needed`"):
        finish()


def test_state_that_only_upstreams_loop_fills_is_refused_until_the_plugin_does(source):
    class Current(Scheduler):
        def schedule(self):
            self._admitted = {"a"}
            return finish_schedule(self, **NOTHING, has_sync_kv_loads=False)

    source.add(SCHEDULE, "self._admitted.add(request_id)", **IN_THE_LOOP)
    source.add(SCHEDULE, "scheduler_output.admitted = self._admitted", **AT_THE_END)

    with pytest.raises(CompatError, match=r"changes `self\._admitted`"):
        finish()
    assert dense(Current).schedule().admitted == {"a"}


def test_state_that_an_older_update_would_never_clear_is_refused(source):
    source.add(SCHEDULE, "self._busy = True", **AT_THE_END)
    source.add(UPDATE, "self._busy = False", before="return engine_core_outputs")

    assert finish().total_num_scheduled_tokens == 0
    with pytest.raises(CompatError, match="never names `_busy`"):
        finish(type("Older", (Scheduler,), {"update_from_output": lambda self, *args: {}}))


def test_a_traceback_shows_upstreams_line(source):
    source.add(SCHEDULE, "raise KeyError", **AT_THE_END)

    with pytest.raises(KeyError) as failure:
        finish()

    frame, (function,) = failure.traceback[-1], Tree(source).lookup(SCHEDULE)
    assert str(frame.path).endswith(function.module.path)
    assert function.module.text.split("\n")[frame.lineno].strip() == "raise KeyError"


def new_request_data():
    return rope.new_request_data(dense(Scheduler), make_request("a", [1, 2]), ([3],))


def test_new_request_data_is_made_as_upstream_makes_it(source):
    call, loop = "NewRequestData.from_request(", "for req in scheduled_new_reqs"
    source.rewrite(SCHEDULE, {call: f"('new', {call}", loop: f") {loop}"})

    label, data = new_request_data()

    assert (label, data.req_id, data.block_ids) == ("new", "a", ([3],))


def test_an_earlier_change_of_the_new_requests_is_refused(source):
    source.add(SCHEDULE, "self.prepare(scheduled_new_reqs)", after="assert len(scheduled_new_reqs)")

    with pytest.raises(CompatError, match="may prepare the new requests"):
        new_request_data()


def test_a_later_change_of_new_request_data_is_refused(source):
    source.add(SCHEDULE, "for data in new_reqs_data:\n    data.extra = 1", **AT_THE_END)

    with pytest.raises(CompatError, match="`new_reqs_data` may be changed here"):
        new_request_data()


def opened_region():
    with offload.worker_region(TieringOffloadingSpec(offloading_config())) as region:
        return region


@pytest.mark.usefixtures("events")
def test_a_new_step_on_the_region_runs(source):
    source.add(CREATE, "worker_mmap.marked = self.blocks_per_chunk", after="= SharedOffloadRegion(")

    assert opened_region().marked == 1


@pytest.mark.parametrize("step", ["worker_mmap.bind(kv_caches)", "sizes = measure(kv_caches)"])
def test_a_new_step_among_the_workers_own_is_refused(source, step):
    source.add(CREATE, step, after="= SharedOffloadRegion(")

    with pytest.raises(CompatError, match="is an unknown step in building the worker"):
        opened_region()


@pytest.mark.vllm(
    has="vllm.v1.kv_offload.tiering.spec.TieringOffloadingSpec._validate_canonical_refs"
)
def test_a_new_step_after_a_failure_is_refused(source):
    source.add(CREATE, "self.tell_peers()", before="raise")

    with pytest.raises(CompatError, match="is an unknown step after a failure"):
        opened_region()


def captured(device):
    manager = make_manager(RocmEncoderGraphs if device == "cuda" else NpuEncoderGraphs, device)
    manager.capture(None)
    return manager


def test_new_steps_in_and_after_a_capture_run(source, graph_device):
    source.add(CAPTURE, "total = output.sum()", after="output_buffer.copy_(output)")
    source.add(CAPTURE, "self.total = total", after="= BudgetGraphMetadata(")
    manager = captured(graph_device)

    last = list(manager.budget_graphs["default"].values())[-1]
    last.graph.replay()

    assert manager.total.item() == pytest.approx(last.output_buffer.sum().item())


@pytest.mark.parametrize("step", ["torch.cuda.synchronize()", "graph.instantiate()"])
def test_a_new_step_that_needs_cuda_is_refused(source, graph_device, step):
    source.add(CAPTURE, step, after="= BudgetGraphMetadata(")

    with pytest.raises(CompatError, match=r"needs (a )?CUDA"):
        captured(graph_device)


def cache_all():
    coordinator, request = allocated(130)
    for manager in coordinator.single_type_managers:
        prefix_cache.cache_blocks(coordinator, manager, request, 128)
    return coordinator.single_type_managers


@pytest.mark.parametrize(
    "step",
    ["manager.last = request.request_id", "_ = setattr(manager, 'last', request.request_id)"],
)
def test_a_new_step_for_each_manager_runs(source, step):
    source.add(CACHE, step, after="manager.cache_blocks(")

    assert [manager.last for manager in cache_all()] == ["a", "a"]


@pytest.mark.parametrize(
    ("step", "place", "reason"),
    [
        ("self.flush()", {"after": "self.single_type_managers"}, "outside the loop"),
        ("manager.note(num_computed_tokens)", {"after": "manager.cache_blocks("}, "does not run"),
    ],
)
def test_a_new_step_for_the_whole_request_is_refused(source, step, place, reason):
    source.add(CACHE, step, **place)

    with pytest.raises(CompatError, match=reason):
        cache_all()
