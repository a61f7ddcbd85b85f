"""The graph stand-in beside the source of the real torch_npu, which cannot be imported here."""

import ast
from importlib.util import find_spec

import pytest

from tests.trees import ROOT
from vllm_compat.outline import Directory, Tree


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(
            (f"NPUGraph.{method}",) * 2
            for method in ("capture_begin", "capture_end", "replay", "reset", "pool")
        ),
        ("NPUCapture.__init__", "graph.__init__"),
        ("NPUCapture.__enter__", "graph.__enter__"),
        ("NPUCapture.__exit__", "graph.__exit__"),
        ("graph_pool_handle",) * 2,
        ("is_current_stream_capturing",) * 2,
    ],
)
def test_names_order_and_defaults_agree(ours, theirs):
    def described(package, folder, name):
        (function,) = Tree(Directory(str(folder)), package).lookup(f"{package}.{name}")
        defaults = [ast.literal_eval(node) for node in function.header.args.defaults]
        return [parameter[:4] for parameter in function.signature.parameters], defaults

    (torch_npu,) = find_spec("torch_npu").submodule_search_locations

    assert described("vllm_compat", ROOT / "vllm_compat", f"testing.graphs.{ours}") == described(
        "torch_npu", torch_npu, f"npu.{theirs}"
    )
