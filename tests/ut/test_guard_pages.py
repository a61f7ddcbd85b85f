"""Each example of the pages on guards and on the pytest plugin, on real vLLM."""

import ast
import inspect
import mmap
import uuid

import pytest
import vllm
from packaging.version import Version
from vllm.v1.core.sched import output
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.worker.gpu import cp_utils

import vllm_compat
from tests.pages import blocks, execute
from vllm_compat.adapters import offload
from vllm_compat.testing.schedulers.configs import make_config

from .schedulers import make_request
from .test_offload import without_unlink_owner

GUARDS, ADAPT = blocks("docs/guards.md")
MARKERS, GRAPH = blocks("docs/pytest.md")
VERSION = Version(vllm.__version__).release
# The examples compare versions, which a build of main cannot answer.
on_a_release = pytest.mark.vllm(version="0.*")


@on_a_release
def test_the_guards():
    imports, *calls = ast.parse(GUARDS).body
    names = execute(ast.unparse(imports))
    state = getattr(output, "KVConnectorBlockState", None)
    helper = getattr(cp_utils, "prepare_dcp_local_seq_lens", None)

    assert [eval(ast.unparse(call), names) for call in calls] == [
        VERSION == (0, 28, 0),
        VERSION == (0, 27, 1) or VERSION[:2] == (0, 28),
        VERSION >= (0, 30),
        bool(state) and "req_ids" in inspect.signature(state).parameters,
        bool(helper) and "num_reqs_padded" in inspect.signature(helper).parameters,
    ]


@without_unlink_owner
def test_adapt():
    make_region = execute(ADAPT, adapt=vllm_compat.adapt)["make_region"]

    region = make_region(
        f"test-{uuid.uuid4().hex}",
        num_chunks=3,
        rank=0,
        kv_bytes_per_chunk=mmap.PAGESIZE,
        cpu_page_size=mmap.PAGESIZE,
        num_segments=1,
    )
    region.cleanup()

    assert offload.num_chunks(region) == 3


def test_the_swap():
    (swap,) = blocks("docs/migrating.md")

    assert execute(swap)["vllm_version_is"] is vllm_compat.vllm_version_is


def test_the_upgrade_guides_guard():
    (guarded,) = blocks("docs/upgrade.md")
    manager = StructuredOutputManager(make_config())

    assert execute(guarded)["advance"](manager, make_request("a", [1, 2]), [3]) is True


@on_a_release
def test_the_markers(pytester):
    selected = ("has_sync_kv_loads" in output.SchedulerOutput.__dataclass_fields__) + (
        (0, 29) <= VERSION < (0, 34)
    )
    pytester.makepyfile(MARKERS)

    pytester.runpytest_subprocess().assert_outcomes(passed=selected, deselected=2 - selected)


def test_the_graph(graph_device):
    # The example makes its own assertion.
    execute(GRAPH)["test_replay"](graph_device)
