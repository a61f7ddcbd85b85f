"""Projects with pins, and a history of vLLM for them to point into."""

import json
from types import SimpleNamespace

import pytest

from tests.trees import commit, git, write

NAME = "vllm/vllm-openai-rocm"
A, B, C = (letter + "1" * 39 for letter in "abc")
OLD, NEW, OTHER = (f"{NAME}:nightly-{sha}" for sha in (A, B, C))


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def project(root, files=None, lanes=None, **pins):
    tables = {"lanes": lanes or {}} | {f"pins.{name}": pin for name, pin in pins.items()}
    text = "".join(
        f"[tool.vllm-compat.{name}]\n" + "".join(f"{k} = {toml(v)}\n" for k, v in table.items())
        for name, table in tables.items()
    )
    return write(root, {"pyproject.toml": text} | (files or {}))


def contents(root):
    paths = (path for path in root.rglob("*") if ".cache" not in path.parts)
    return {
        path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in paths
    }


def found(result, severity="break"):
    findings = result.json["findings"]
    return [(f["path"], f["line"], f["rule"]) for f in findings if f["severity"] == severity]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Main lands #101 and #102, and reverts #102. v0.27.1 picks #101. Dates run backwards."""
    root, made = tmp_path_factory.mktemp("vllm"), {}

    def land(name, subject, files):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GIT_COMMITTER_DATE", f"2026-08-{28 - len(made):02}T12:00:00Z")
            made[name] = commit(root, files, subject)

    land("start", "Start (#99)", {"vllm/__init__.py": "", "vllm/cache.py": "size = 1\n"})
    land("before", "Add a model (#100)", {"vllm/model.py": "layers = 2\n"})
    land("fix", "Fix the kernel (#101)", {"vllm/kernel.py": "is_fixed = True\n"})
    land("after", "Grow the cache (#102)", {"vllm/cache.py": "size = 2\n"})
    land("later", "Add a worker (#103)", {"vllm/worker.py": "ranks = 4\n"})
    revert = f'Revert "Grow the cache (#102)" (#104)\n\nThis reverts commit {made["after"]}.'
    land("revert", revert, {"vllm/cache.py": "size = 1\n"})
    land("head", "Add a router (#105)", {"vllm/router.py": "routes = 8\n"})
    git(root, "tag", "v0.27.0", made["start"])
    git(root, "tag", "v0.28.0", made["later"])
    git(root, "switch", "--quiet", "--create", "release", made["start"])
    land("pick", "Fix the kernel (#101)", {"vllm/kernel.py": "is_fixed = True\n"})
    git(root, "tag", "v0.27.1")
    git(root, "switch", "--quiet", "main")
    return SimpleNamespace(path=root, **made)
