"""The guards and the shapes against the vLLM that is really installed."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import vllm
from vllm.platforms import current_platform

from vllm_compat import installed_vllm, vllm_has
from vllm_compat._releases import SUPPORTED
from vllm_compat.adapters._catalog import all_contracts


def python(code, *args):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *args], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_build_is_the_one_that_imports():
    build = installed_vllm()

    assert (build.version, Path(build.path)) == (vllm.__version__, Path(vllm.__file__).parent)


@pytest.mark.parametrize("contract", all_contracts(), ids=lambda contract: contract.name)
def test_each_contract_has_the_shape_that_the_support_table_says(contract):
    release = installed_vllm().release

    expected = (
        [contract.shape_in(release)] if release in SUPPORTED else [s.name for s in contract.shapes]
    )

    assert contract.shape in expected


def test_guards_shapes_and_info_import_neither_vllm_nor_torch():
    report = python("""
        import sys
        from vllm_compat import *
        from vllm_compat.tool.main import main

        assert not vllm_version_is("0.2.0")
        assert vllm_has("vllm.LLM.generate", param="sampling_params")
        assert main(["info", "--format", "json"]) == 0
        assert not {"vllm", "torch"} & sys.modules.keys()
    """)

    assert json.loads(report)["shapes"] == {c.name: c.shape for c in all_contracts()}


def test_a_platform_plugin_can_use_guards_while_vllm_loads_it():
    # The example's register() asks vllm_has; had that raised, vLLM would have passed it over.
    assert type(current_platform).__name__ == "ExamplePlatform"


def test_a_monkey_patch_does_not_fool_vllm_has(monkeypatch):
    monkeypatch.setattr(vllm.SamplingParams, "added_by_a_plugin", 1, raising=False)
    monkeypatch.delattr(vllm.SamplingParams, "clone")

    assert not vllm_has("vllm.SamplingParams.added_by_a_plugin")
    assert vllm_has("vllm.SamplingParams.clone")


def test_guards_compile_whole_and_silently_even_on_their_first_call():
    printed = python("""
        import os, warnings
        import torch
        import torch._dynamo
        import vllm_compat as compat
        from vllm_compat import vllm_has, vllm_version_at_least, vllm_version_is

        # For a build of main, whose number alone could not answer.
        if compat._installed.read_build(compat._installed.package_dir()).release is None:
            os.environ["VLLM_VERSION"] = "0.36.0"
        graphs = []

        def backend(graph, inputs):
            graphs.append(graph)
            return graph.forward

        def forward(x):
            if vllm_version_is("0.2.0", "0.3.*") or compat.vllm_version_is("0.4.0"):
                return x * 0
            if vllm_version_at_least("0.20.0"):
                x = x + 1
            if vllm_has("vllm.LLM", param="model") and not vllm_has("vllm.envs.VLLM_NO_SUCH"):
                x = x + 10
            if compat.installed_vllm().kind == "release":
                x = x + 100
            return x

        torch.compile(torch.sin, fullgraph=True, backend="eager")(torch.zeros(1))
        warnings.simplefilter("error")
        compiled = torch.compile(forward, fullgraph=True, backend=backend)
        print(compiled(torch.zeros(1)).item(), compiled(torch.ones(1)).item(), len(graphs))
    """)

    assert printed.split() == ["111.0", "112.0", "1"]
