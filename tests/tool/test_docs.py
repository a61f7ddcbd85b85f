"""Runs the examples of the pages on check, its rules, steps and prune."""

import re
import shlex

import pytest
import yaml

from tests.index_server import sdist
from tests.trees import ROOT, commit, git, vllm_files, write

OFFLOAD = """
    class CPUOffloadingSpec:
        def __init__(self):
            self.{0} = 0
        def size(self):
            return self.{0}
"""
OLD = vllm_files("0.28.0") | {
    "vllm/v1/kv_offload/cpu.py": OFFLOAD.format("num_blocks"),
    "vllm/v1/kv_cache_interface.py": "class KVCacheTensor:\n    shared_by: list\n",
}
NEW = vllm_files("0.30.0") | {
    "vllm/v1/kv_offload/cpu.py": OFFLOAD.format("num_chunks"),
    "vllm/v1/kv_cache_interface.py": "class KVCacheTensor:\n    size: int\n",
}
RESIZE = "from vllm.v1.kv_offload.cpu import CPUOffloadingSpec\ndef f(spec: CPUOffloadingSpec, n):"
ALLOCATE = "from vllm.v1.kv_cache_interface import KVCacheTensor\ndef f(tensor: KVCacheTensor):"
READ = "    print(tensor.shared_by)"
LANES = '[tool.vllm-compat.lanes]\nrelease = "0.28.0"\nmain = "0.30.0"\n'


def examples(page):
    return re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))


def example(page, language):
    (text,) = (text for kind, text in examples(page) if kind == language)
    return text


@pytest.fixture
def shell(cli, index, tmp_path, monkeypatch):
    index.publish("vllm-0.28.0.tar.gz", sdist("0.28.0", OLD))
    index.publish("vllm-0.30.0.tar.gz", sdist("0.30.0", NEW))
    files = {
        "my_plugin/offload.py": RESIZE + "\n" * 29 + "    spec.num_blocks = n\n",
        "my_plugin/runner.py": ALLOCATE + "\n" * 210 + READ + "\n" * 28 + READ,
        "tests/test_it.py": "assert not vllm_version_is('0.27.1') or fails()\n",
    }
    monkeypatch.chdir(write(tmp_path / "project", files))

    def run(line):
        program, *args = shlex.split(line.removeprefix("$ "), comments=True)
        assert program == "vllm-compat"
        return cli(*args)

    return run


@pytest.fixture
def start(tmp_path):
    """The first commit of ../vllm."""
    first = commit(tmp_path / "vllm", OLD)
    git(tmp_path / "vllm", "update-ref", "refs/remotes/origin/main", commit(tmp_path / "vllm", NEW))
    return first


@pytest.fixture
def configured(tmp_path, shell, start):
    files = {"pyproject.toml": LANES + example("check.md", "toml")}
    write(tmp_path / "project", files | {"my_plugin/vendored/a.py": f"{ALLOCATE}\n{READ}"})


def test_no_example_is_left_out():
    pages = ("check.md", "rules.md", "steps.md", "prune.md")

    assert [[kind for kind, _ in examples(page)] for page in pages] == [
        ["console", "toml", "python", "sh", "yaml"],
        [],
        ["sh"],
        ["sh"],
    ]


def test_the_report(shell):
    command, _, shown = example("check.md", "console").partition("\n")

    assert shell(command) == (1, shown, "")


@pytest.mark.usefixtures("configured")
def test_the_settings_and_the_comment(shell, tmp_path):
    in_the_runner = [("my_plugin/runner.py", line, "member-gone") for line in (212, 240)]
    assert len(shell("vllm-compat check --format=json").sites) == 3

    accepting = f"{RESIZE}\n    {example('check.md', 'python')}"
    write(tmp_path / "project", {"my_plugin/offload.py": accepting})

    assert shell("vllm-compat check --format=json").sites == in_the_runner


@pytest.mark.usefixtures("configured")
def test_the_hook_and_the_baseline(shell):
    ((named,),) = (entry["hooks"] for entry in yaml.safe_load(example("check.md", "yaml")))
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    (command,) = (hook["entry"] for hook in hooks if hook["id"] == named["id"])
    assert shell(command).status == 1

    assert shell(example("check.md", "sh")).status == 0

    assert "The baseline holds 3 more." in shell(command).out


def test_steps(shell, start):
    result = shell(re.sub(r"\b[0-9a-f]{9}\b", start, example("steps.md", "sh")))

    assert (result.status, result.err) == (1, "")
    assert "**break** `my_plugin/runner.py` `KVCacheTensor.shared_by`" in result.out


def test_prune(shell, tmp_path):
    show, apply = example("prune.md", "sh").splitlines()

    assert [shell(line).status for line in (show, apply, show)] == [1, 0, 0]
    assert "vllm_version_is" not in (tmp_path / "project/tests/test_it.py").read_text()
