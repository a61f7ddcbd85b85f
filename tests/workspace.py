"""A small project on which every command has something to say."""

from tests.trees import commit, git, vllm_files, write

OLD = {**vllm_files("0.28.0"), "vllm/v1/__init__.py": "", "vllm/v1/a.py": "def gone(): ...\n"}
NEW = {**OLD, **vllm_files("0.29.0"), "vllm/v1/a.py": "\n"}
SOURCE = """\
from vllm_compat import vllm_version_is


def café():
    if vllm_version_is("0.27.0"):
        return "é"
    from vllm.v1.a import gone
"""
CONFIGURATION = """\
[tool.vllm-compat.lanes]
release = "0.28.0"

[tool.vllm-compat.pins.release]
files = ["plugin/*.txt"]

[tool.vllm-compat.check]
paths = ["plugin"]
from = "old"
to = "new"
"""
CLONE = ("--repo", "a clone é")
# The arguments, the exit status, and a part of the text.
COMMANDS = {
    "check": ((), 1, "`vllm.v1.a.gone` is gone"),
    "steps": ((*CLONE, "--from", "release", "--to", "main"), 1, "1 to adapt to"),
    "prune": (("--oldest", "0.28.0", "--diff"), 1, "Would remove 1 guard"),
    "audit": (CLONE, 1, "`vllm.v1.a.gone` is gone"),
    "batches": (("main", "--fork", "fork^", *CLONE), 0, "1 commit in 1 batch"),
    "contains": (("2", "fork", "release", *CLONE), 1, "in 1 of 2 builds"),
    "pin": (("set", "release", "0.29.0", "--offline", "--diff"), 0, "+vllm==0.29.0"),
}


def lay_out(root, name="a", subject="Drop a helper"):
    """`name` is that of each file which a report names."""
    write(root / "old", OLD)
    write(root / "new", NEW)
    write(root, {"pyproject.toml": CONFIGURATION, "plugin/__init__.py": ""})
    write(root, {f"plugin/{name}.py": SOURCE, f"plugin/{name}.txt": "vllm==0.28.0\n"})
    clone = root / CLONE[1]
    commit(clone, OLD, "Start (#1)")
    git(clone, "tag", "v0.28.0")
    commit(clone, NEW, f"{subject} (#2)")
    git(clone, "switch", "--quiet", "--create", "fork", "v0.28.0")
    commit(clone, {f"vllm/{name}.py": SOURCE})
    git(clone, "merge", "--quiet", "--no-edit", "main")
    return root


def arguments(command):
    return command, *COMMANDS[command][0]


def assert_usual(command, status, out, err):
    _, expected_status, part = COMMANDS[command]
    assert (status, err) == (expected_status, ""), (command, out, err)
    assert part in out, (command, out)
