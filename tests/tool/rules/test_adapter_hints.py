"""The report names an adapter only to code that does not use it yet."""

import pytest

from ..scenarios import BOTH, lay_out

ADAPTER = "vllm_compat.adapters.offload"
SCENARIO = """
    == vllm/v1/kv_offload/cpu.py
    class CPUSpec:
        size = 0
    -    num_blocks = 0
    == plugin/a.py
    from vllm.v1.kv_offload.cpu import CPUSpec
    {imports}
    def adapted(spec: CPUSpec):
        return {call}(spec), spec.num_blocks
"""
BARE = """\
    def bare(spec: CPUSpec):
        return spec.num_blocks
"""


@pytest.mark.parametrize(
    ("imports", "call"),
    [
        ("from vllm_compat.adapters import offload", "offload.num_chunks"),
        (f"from {ADAPTER} import num_chunks as count", "count"),
        (f"import {ADAPTER}", f"{ADAPTER}.num_chunks"),
    ],
)
def test_a_site_that_calls_the_adapter(cli, tmp_path, imports, call):
    scenario = SCENARIO.format(imports=imports, call=call)
    lay_out(tmp_path, scenario)
    assert "The adapter" not in cli("check", "plugin", *BOTH).out

    lay_out(tmp_path, scenario + BARE)
    findings = cli("check", "plugin", *BOTH, "--format=json").json["findings"]

    assert [finding.get("adapter") for finding in findings] == [None, ADAPTER]
    assert f"The adapter `{ADAPTER}` covers this." in cli("check", "plugin", *BOTH).out
