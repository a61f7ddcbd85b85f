"""What must stay in step: the docs, the code and what it requires."""

import ast
import importlib
import re
import sys

import pytest

import vllm_compat
from docs import make_support
from tests.trees import ROOT
from vllm_compat._project.config import parse_toml, read_toml
from vllm_compat.adapters._catalog import ADAPTERS

PROJECT = read_toml(ROOT / "pyproject.toml")["project"]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *(ROOT / "docs").rglob("*.md")]


def test_the_support_table_is_current():
    assert make_support.PAGE.read_text(encoding="utf-8") == make_support.render()


@pytest.mark.parametrize("adapter", [None, *ADAPTERS])
def test_every_public_name_is_on_its_page(adapter):
    module = importlib.import_module(f"vllm_compat.adapters.{adapter}") if adapter else vllm_compat
    page = (ROOT / "docs" / (f"adapters/{adapter}.md" if adapter else "guards.md")).read_text(
        "utf-8"
    )

    assert [name for name in module.__all__ if f"`{name}" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_plain_install_brings_only_packaging():
    assert [re.match(r"\w+", need)[0] for need in PROJECT["dependencies"]] == ["packaging"]


def test_the_noxfile_asks_for_the_testing_extra():
    block = (ROOT / "noxfile.py").read_text(encoding="utf-8").split("# ///")[1]
    declared = parse_toml(block.removeprefix(" script").replace("\n#", "\n"), "noxfile.py")

    assert declared["dependencies"] == PROJECT["optional-dependencies"]["testing"]


def test_the_runtime_can_be_vendored_and_needs_only_packaging():
    package, libraries = ROOT / "vllm_compat", set()
    for path in package.rglob("*.py"):
        if path.relative_to(package).parts[0] in {"tool", "testing", "_project", "__main__.py"}:
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                libraries.add(node.module.partition(".")[0])

    assert libraries - sys.stdlib_module_names == {"packaging", "torch", "vllm"}
