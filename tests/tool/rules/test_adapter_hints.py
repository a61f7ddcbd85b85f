"""The report names an adapter only to code that does not use it yet."""

from unittest.mock import Mock

import pytest

from vllm_compat.adapters._catalog import ADAPTERS
from vllm_compat.tool.report import adapter_hints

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


def test_every_adapter_has_an_entry_in_the_table_of_hints():
    assert sorted(adapter_hints._ADAPTERS) == sorted(ADAPTERS), "See tool/report/adapter_hints.py."


def test_a_file_is_read_once_for_all_its_sites(cli, tmp_path, monkeypatch):
    lay_out(tmp_path, SCENARIO.format(imports=f"import {ADAPTER}", call="print") + BARE)
    read = Mock(wraps=adapter_hints.Module)
    monkeypatch.setattr(adapter_hints, "Module", read)

    findings = cli("check", "plugin", *BOTH, "--format=json").json["findings"]

    assert [finding["adapter"] for finding in findings] == [ADAPTER, ADAPTER]
    assert read.call_count == 1
