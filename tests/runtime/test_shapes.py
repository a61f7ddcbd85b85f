"""Shapes that no release has. The lanes cover those that releases do have."""

import pytest

from tests.trees import write
from vllm_compat import CompatError
from vllm_compat._releases import SUPPORTED
from vllm_compat.adapters._catalog import all_contracts
from vllm_compat.adapters._contract import Contract, Shape, has, uses
from vllm_compat.outline import Directory, Tree

CONTRACTS = {contract.name: contract for contract in all_contracts()}
DCP = "dcp_local_seq_lens, seq_lens, num_reqs, dcp_size, dcp_rank, cp_interleave"


@pytest.fixture
def tree_of(tmp_path):
    return lambda files: Tree(Directory(str(write(tmp_path, {"__init__.py": "", **files}))))


@pytest.mark.parametrize("contract", CONTRACTS.values(), ids=CONTRACTS)
def test_a_vllm_without_the_contract_fits_no_shape(contract, tree_of):
    with pytest.raises(CompatError, match=f"This vLLM has {contract.name} in a shape"):
        contract.pick(tree_of({}))


@pytest.mark.parametrize("contract", CONTRACTS.values(), ids=CONTRACTS)
def test_some_supported_release_has_each_shape(contract):
    assert {contract.shape_in(r) for r in SUPPORTED} == {shape.name for shape in contract.shapes}


@pytest.mark.parametrize(
    ("parameters", "shape"),
    [
        (DCP, "fills_buffer"),
        (f"{DCP}, *, num_reqs_padded=None", "view"),
        (f"{DCP}, *, num_reqs_padded=None, new_option=0", "view"),
    ],
)
def test_the_parameters_pick_the_shape_and_an_optional_one_does_no_harm(parameters, shape, tree_of):
    tree = tree_of(
        {"v1/worker/gpu/cp_utils.py": f"def prepare_dcp_local_seq_lens({parameters}): ..."}
    )

    assert CONTRACTS["dcp.helper"].pick(tree) == shape


@pytest.mark.parametrize(
    "parameters", [f"{DCP}, pcp_size", DCP.replace("dcp_size, dcp_rank", "dcp_rank, dcp_size")]
)
def test_a_call_that_would_not_bind_names_what_was_found(parameters, tree_of):
    tree = tree_of(
        {"v1/worker/gpu/cp_utils.py": f"def prepare_dcp_local_seq_lens({parameters}): ..."}
    )

    with pytest.raises(
        CompatError, match=r"(?s)dcp\.helper.*cannot be called with.*newer vllm-compat"
    ):
        CONTRACTS["dcp.helper"].pick(tree)


def test_a_field_that_vanishes_from_a_newer_vllm_is_not_taken_for_an_older_one(tree_of):
    output = "class SchedulerOutput:\n    has_sync_kv_loads: bool"

    with pytest.raises(CompatError, match="kv_connector_block_state is missing"):
        CONTRACTS["scheduler.block_state"].pick(tree_of({"v1/core/sched/output.py": output}))


def test_two_shapes_at_once_are_unknown(tree_of):
    contract = Contract(
        "x", Shape("a", "0.26", [has("vllm.a")]), Shape("b", "0.27", [has("vllm.b")])
    )

    with pytest.raises(CompatError, match="fits all of a, b"):
        contract.pick(tree_of({"a.py": "", "b.py": ""}))


def test_a_comment_is_no_use(tree_of):
    tree = tree_of({"a.py": "def f():\n    'barrier'  # barrier\n    g(private=x.rank)"})

    assert [uses("vllm.a.f", w).ask(tree) for w in ("barrier", "private", "rank")] == [
        False,
        True,
        True,
    ]
