"""What the user sees, and the two ways to accept a finding."""

import json

import pytest

from tests.trees import write
from vllm_compat.tool.base.findings import Finding, Outcome
from vllm_compat.tool.engine.baseline import not_in_baseline, write_baseline
from vllm_compat.tool.report import markdown
from vllm_compat.tool.report.report import Findings

from .scenarios import BOTH, lay_out

SCENARIO = """
    == vllm/v1/kv_offload/cpu.py
    class CPUSpec:
        def __init__(self):
    -        self.num_blocks = 0
    +        self.num_chunks = 0
        def size(self):
    -        return self.num_blocks
    +        return self.num_chunks
    -def gone(): ...
    == plugin/a.py
    from vllm.v1.kv_offload import cpu
    class Mine(cpu.CPUSpec):
        def size(self):
            self.num_blocks = 1
    cpu.gone()
    cpu.gone()
"""
CALLS = "from vllm.v1.kv_offload import cpu\n"


@pytest.fixture
def check(cli, tmp_path):
    lay_out(tmp_path, SCENARIO)
    return lambda *args: cli("check", "plugin", *BOTH, *args)


def test_text_groups_sites_by_change_worst_first(check):
    assert check().out.splitlines() == [
        "vLLM old to new",
        "",
        "break   `vllm.v1.kv_offload.cpu.gone` is gone [member-gone]",
        "          plugin/a.py:5, 6",
        "",
        "silent  `CPUSpec.num_blocks` is gone [dead-write]",
        "        It seems to be called `num_chunks` now.",
        "        The adapter `vllm_compat.adapters.offload` covers this.",
        "          plugin/a.py:4  vLLM no longer reads what this writes.",
        "",
        "review  The body of `CPUSpec.size()` has changed: plugin/a.py:3",
        "",
        "2 break, 1 silent, 1 review, from 3 changes in 1 file. --verbose shows upstream's diffs.",
    ]


@pytest.mark.parametrize("args", [["-v"], ["--format=markdown"], ["-v", "--format=json"]])
def test_upstreams_diff_is_at_hand(check, args):
    assert "+        return self.num_chunks" in check(*args).out


def test_annotations(check):
    lines = check("--format=github").out.splitlines()

    assert lines[0] == (
        "::error file=plugin/a.py,line=5,title=break%3A member-gone::"
        "`vllm.v1.kv_offload.cpu.gone` is gone. The log has 1 more site."
    )
    assert [line.split(",title")[0] for line in lines[1:4]] == [
        "::error file=plugin/a.py,line=4",
        "::notice file=plugin/a.py,line=3",
        "::error file=plugin/a.py,line=6",
    ]


@pytest.mark.parametrize(
    ("form", "shown"),
    [
        ("text", r"plugin/`*b*`,%\n::c.py:2"),
        ("markdown", r"- `` plugin/`*b*`,%\n::c.py:2 `` member-gone"),
        ("github", "file=plugin/`*b*`%2C%25%0A%3A%3Ac.py,line=2"),
    ],
)
def test_a_files_name_stays_text(check, tmp_path, form, shown):
    write(tmp_path, {"plugin/`*b*`,%\n::c.py": CALLS + "cpu.gone()\n"})

    assert shown in check("--format", form).out


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("cpu.gone()  # vllm-compat: ignore", []),
        ("cpu.gone()  # noqa  # vllm-compat: ignore[dead-patch, member-gone] until 0.30", []),
        ("# vllm-compat: ignore[member-gone]\ncpu.gone()\ncpu.gone()", [4]),
        ("print(  # vllm-compat: ignore\n    1,\n    cpu.gone(),\n)", []),
        ("cpu.gone()  # vllm-compat: ignore[dead-patch]", [2]),
        ("x = 1  # vllm-compat: ignore\ncpu.gone()", [3]),
        ("cpu.gone('# vllm-compat: ignore')", [2]),
    ],
)
def test_comments(check, tmp_path, code, lines):
    write(tmp_path, {"plugin/a.py": CALLS + code})

    assert [line for _, line, _ in check("--format=json").sites] == lines


def test_a_baseline_holds_through_edits_and_shows_what_is_new(check, tmp_path):
    accepted = ("--baseline", "baseline.json", "--format=json")
    assert check(*accepted, "--update-baseline").status == 0
    source = tmp_path / "plugin/a.py"
    source.write_text("\n\n" + source.read_text())
    assert check(*accepted).sites == []

    write(tmp_path, {"plugin/b.py": CALLS + "cpu.gone()\n"})
    assert check(*accepted).sites == [("plugin/b.py", 2, "member-gone")]
    source.write_text(source.read_text() + "cpu.gone()\n")
    assert len(check(*accepted).sites) == 4


def test_a_stored_baseline_opens(check, tmp_path):
    entry = {"path": "plugin/a.py", "rule": "member-gone", "severity": "break", "count": 2}
    stored = {"format": 1, "accepted": [{**entry, "symbol": "vllm.v1.kv_offload.cpu.gone"}]}
    text = json.dumps(stored, indent=1).replace("\n", "\r\n")
    write(tmp_path, {"baseline.json": text.encode("utf-8-sig")})

    assert "The baseline holds 2 more." in check("--baseline", "baseline.json").out


@pytest.mark.parametrize(("stored", "shown"), [("break", 0), ("review", 1)])
def test_a_baseline_covers_a_finding_that_is_milder_now(tmp_path, stored, shown):
    finding = Finding(
        "call-mismatch", "silent", str(tmp_path / "a.py"), 1, "vllm.f.x", "It changed"
    )
    write_baseline(
        [finding._replace(severity=stored)], [], tmp_path / "baseline.json", both_ways=False
    )

    assert len(not_in_baseline([finding], tmp_path / "baseline.json")) == shown


def test_updating_a_baseline_loses_nothing(check, cli, tmp_path):
    update = ("--baseline", "baseline.json", "--update-baseline")
    check(*update)
    before = (tmp_path / "baseline.json").read_text()
    write(tmp_path, {"plugin/b.py": "x = 1\n"})

    assert cli("check", "plugin/b.py", *BOTH, *update).status == 0
    write(tmp_path, {"plugin/a.py": "def ("})
    assert check(*update).status == 2
    assert (tmp_path / "baseline.json").read_text() == before


def test_a_path_that_a_sentence_cites_is_no_markup():
    detail = "`a_b()` is called in vllm/<b>`/__init__.py:3 and a_b.py:4"
    finding = Finding("override-signature", "break", "a.py", 1, "a_b", "It changed", detail)

    (block,) = markdown.blocks(Findings(Outcome([finding], [])))

    assert block.endswith(r"`a_b()` is called in vllm/\<b>\`/\_\_init\_\_.py:3 and a_b.py:4.")
