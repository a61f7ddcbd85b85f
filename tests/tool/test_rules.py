"""What holds for all rules. Each one's scenarios and near misses are in rules/."""

import re

import pytest

from tests.trees import ROOT
from vllm_compat.tool.analysis.core.uses import MemberUse
from vllm_compat.tool.rules import rule, rule_names, rule_on_members

from .scenarios import BOTH, assert_findings, lay_out


def test_one_vllm_alone_shows_old_faults_too(cli, tmp_path):
    scenario = """
        == vllm/a.py
        class Base:
            def run(self, a):
                self.hook(1)
            def hook(self, a): ...
        == plugin/a.py
        from vllm.a import Base, never  #> break import-gone does not exist
        class Mine(Base):
            def hook(self): ...  #> break override-signature takes `a`
        def f(base: Base):
            base.run(1)
            base.run(b=1, a=1)  #> break call-mismatch does not take `b`
            base.never  #> break member-gone does not exist
    """
    expected = lay_out(tmp_path, scenario)

    assert_findings(cli("check", "plugin", "--to", "new", "--format=json"), expected)


def test_a_new_name_is_the_successor_of_one_old_name_only(cli, tmp_path):
    scenario = """
        == vllm/a.py
        -def f(cpu_blocks=0, num_cpu_blocks=0): ...
        +def f(num_cpu_chunks=0): ...
        == plugin/a.py
        from vllm.a import f
        f(cpu_blocks=1, num_cpu_blocks=1)
    """
    lay_out(tmp_path, scenario)

    findings = cli("check", "plugin", *BOTH, "--format=json").json["findings"]

    assert [f.get("hint") for f in findings] == [None, "It seems to be called `num_cpu_chunks` now"]


def test_every_rule_has_a_scenario():
    tests = (ROOT / "tests/tool/rules").glob("test_*.py")
    scenarios = "".join(path.read_text(encoding="utf-8") for path in tests)
    tested = set(re.findall(r"#> \w+ (\S+)", scenarios))

    assert tested == set(rule_names())


def test_a_rule_on_members_must_name_its_accesses():
    def check(use: MemberUse, comparison): ...

    with pytest.raises(TypeError, match="@rule_on_members"):
        rule(check)
    assert rule_on_members("read")(check) == ("test-rules", (MemberUse,), ("read",), check)
