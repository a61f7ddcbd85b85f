"""What must stay in step: the docs and the code, and the layers' imports."""

import ast
import importlib
import re
import sys

import pytest

import vllm_compat
from docs import make_support
from tests.trees import ROOT
from vllm_compat.adapters._catalog import ADAPTERS
from vllm_compat.outline import Module
from vllm_compat.outline.scope import imports
from vllm_compat.testing.config import parse_toml, read_toml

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


def test_each_layer_imports_only_those_above_it():
    found = {}
    for path in (ROOT / "vllm_compat").rglob("*.py"):
        relative = path.relative_to(ROOT)
        name = ".".join(relative.with_suffix("").parts).removesuffix(".__init__")
        module = Module(name, relative.as_posix(), b"")
        layer = {"testing": "testing", "tool": "tool", "__main__.py": "tool"}.get(relative.parts[1])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for _, imported in imports(node, module):
                    parts = imported.module.split(".")
                    is_ours = parts[0] == "vllm_compat"
                    assert not is_ours or node.level, f"{relative} imports absolutely"
                    found.setdefault(layer, set()).add(
                        parts[-1] if parts[1:] == [] else parts[is_ours]
                    )

    outside = {name for name in found[None] - sys.stdlib_module_names if not name.startswith("_")}
    assert outside == {"packaging", "outline", "adapters", "torch", "vllm"}
    assert "tool" not in found["testing"]
    assert not {"vllm", "torch"} & found["tool"]
