"""Runs each rule's example in docs/rules/: the plugin, vLLM's change, the finding and the fix."""

import re

import pytest

from tests.trees import ROOT, write
from vllm_compat.tool.rules import rule_names

from .scenarios import BOTH, lay_out

INDEX = (ROOT / "docs/rules.md").read_text("utf-8")
# The page and the text of each rule's section.
SECTIONS = {
    name: (page.name, text)
    for page in (ROOT / "docs/rules").glob("*.md")
    for name, text in re.findall(r"(?ms)^## `(.*?)`\n(.*?)(?=^## |\Z)", page.read_text("utf-8"))
}


def lay_out_example(root, diff, plugin):
    """In `diff`, a line such as `# vllm/envs.py` starts a file."""
    unindented = re.sub(r"(?m)^ ", "", diff)
    lay_out(root, re.sub(r"(?m)^# (?=vllm/)", "== ", unindented))
    write(root, {"plugin.py": plugin})


@pytest.mark.parametrize("name", rule_names())
def test_the_example(cli, tmp_path, name):
    assert name in SECTIONS, f"Add a section for `{name}` to a page in docs/rules/."
    _, text = SECTIONS[name]
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", text)
    assert [language for language, _ in blocks] == ["python", "diff", "text", "python"]
    plugin, diff, shown, fix = (code for _, code in blocks)
    lay_out_example(tmp_path, diff, plugin)

    _heading, *entries, _summary = cli("check", "plugin.py", *BOTH).out.split("\n\n")

    assert "\n\n".join(entries) + "\n" == shown
    assert cli("check", "plugin.py", *BOTH, "--format=json").json["findings"][0]["rule"] == name
    needs_from = re.search(rf"(?m)^\| \[`{name}`.* \| (.*) \|$", INDEX)[1]
    if needs_from != "In part":
        alone = cli("check", "plugin.py", "--to", "new", "--format=json")
        assert needs_from == ("No" if alone.sites else "Yes")

    write(tmp_path, {"plugin.py": fix})
    runs = [BOTH, ("--to", "new")]
    if "This fix is for the new version only" not in text:
        runs += [("--to", "old"), ("--from", "new", "--to", "old")]
    for sides in runs:
        result = cli("check", "plugin.py", *sides, "--format=json")
        assert (result.status, result.sites) == (0, []), sides


def test_the_index_links_each_rule_to_its_section():
    rows = re.findall(r"(?m)^\| \[`(.*?)`\]\((.*?)\)", INDEX)

    assert dict(rows) == {name: f"rules/{page}#{name}" for name, (page, _) in SECTIONS.items()}
    assert sorted(name for name, _ in rows) == sorted(rule_names())
