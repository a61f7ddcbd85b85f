"""Which merge `audit` reads, what its report opens with, and what it refuses."""

import os
import re

import pytest

from tests.tool.merges import make_merge, start_merge, trees_of
from tests.trees import ROOT, commit, git, write

DANGLING = """
    == vllm/utils.py
    U- def is_navi(): ...
    SIZE = 1
    == vllm/rocm.py
    F+ from vllm.utils import is_navi
"""


def state_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def fork(tmp_path):
    """A merge with a conflict, a hand edit, a rename and a change to compiled code."""
    fork, moved = tmp_path / "fork", "".join(f"LINE_{n} = {n}\n" for n in range(9))
    commit(fork, {"vllm/a.py": "A = 1\n", "vllm/old.py": moved, "notes.txt": "x\n"})
    git(fork, "checkout", "-qb", "upstream")
    git(fork, "mv", "vllm/old.py", "vllm/new.py")
    commit(fork, {"vllm/a.py": "A = 2\n"})
    commit(fork, {"csrc/ops.cu": "int a;\n", "docker/requirements-rocm.txt": "torch\n"})
    git(fork, "checkout", "-q", "main")
    commit(fork, {"vllm/a.py": "A = 3\n"})
    git(fork, "merge", "-q", "--no-commit", "-Xours", "upstream")
    commit(fork, {"notes.txt": "y\n"}, "merge")
    return fork


def test_the_report_opens_with_what_a_reviewer_needs(cli, fork):
    result = cli("audit", "--repo", fork, "--format=json")

    assert result.status == 0
    assert result.json == {
        "merge": git(fork, "rev-parse", "HEAD"),
        "fork": git(fork, "rev-parse", "HEAD^1"),
        "upstream": git(fork, "rev-parse", "upstream"),
        "base": git(fork, "rev-parse", "HEAD~2"),
        "commits": 2,
        "inner_merges": [],
        "files": 4,
        "insertions": 3,
        "deletions": 1,
        "conflicts": ["vllm/a.py"],
        "hand_edits": ["notes.txt"],
        "renames": [["vllm/old.py", "vllm/new.py"]],
        "rebuild": ["csrc/ops.cu", "docker/requirements-rocm.txt"],
        "unread": [],
        "findings": [],
        "incomplete": [],
    }
    for form in ("text", "markdown"):
        out = cli("audit", "--repo", fork, "--format", form).out
        assert all(fact in out for fact in ("2 commits", "4 files, +3 -1", "vllm/old.py -> vllm"))
        assert out == cli("audit", "HEAD", "--repo", fork / "vllm", "--format", form).out


def test_a_merge_with_two_bases(cli, tmp_path):
    fork = tmp_path / "fork"
    commit(fork, {"vllm/a.py": "A = 1\n"})
    git(fork, "checkout", "-qb", "upstream")
    commit(fork, {"vllm/b.py": "B = 1\n"})
    git(fork, "checkout", "-q", "main")
    commit(fork, {"vllm/c.py": "C = 1\n"})
    git(fork, "merge", "-q", "--no-edit", "upstream")
    git(fork, "checkout", "-q", "upstream")
    git(fork, "merge", "-q", "--no-edit", "main^")
    commit(fork, {"vllm/b.py": "B = 2\n", "vllm/c.py": "C = 2\n"})
    git(fork, "checkout", "-q", "main")
    git(fork, "merge", "-q", "--no-edit", "upstream")

    result = cli("audit", "--repo", fork, "--format=json").json

    assert (result["conflicts"], result["hand_edits"], result["findings"]) == ([], [], [])


def test_rebuild_paths_can_be_set(cli, fork, tmp_path):
    write(tmp_path, {"audit.toml": '[audit]\nrebuild = ["vllm/n*.py", "/ops.cu"]\n'})

    result = cli("audit", "--repo", fork, "--config=audit.toml", "--format=json")

    assert result.json["rebuild"] == ["vllm/new.py"]


def test_a_merge_in_progress_is_read_from_the_work_tree_and_left_alone(cli, tmp_path, monkeypatch):
    fork = tmp_path / "fork"
    start_merge(fork, trees_of(DANGLING)[0])
    monkeypatch.chdir(fork / "vllm")
    before = state_of(fork)

    result = cli("audit", "--format=json")

    assert (result.json["merge"], result.sites) == (None, [("vllm/rocm.py", 1, "import-gone")])
    assert state_of(fork) == before
    write(fork, {"vllm/utils.py": "def is_navi(): ...\nSIZE = 1\n"})
    assert cli("audit").status == 0


def test_an_unresolved_conflict_is_a_finding(cli, fork):
    git(fork, "reset", "-q", "--hard", "HEAD^")
    with pytest.raises(Exception, match="exit status 1"):
        git(fork, "merge", "-q", "upstream")

    result = cli("audit", "--repo", fork, "--format=json")

    assert result.sites == [("vllm/a.py", 1, "conflict-marker")]


def test_a_bare_clone_and_a_linked_work_tree(cli, tmp_path):
    make_merge(tmp_path / "fork", DANGLING)
    git(tmp_path, "clone", "-q", "--bare", "fork", "bare é.git")
    git(tmp_path / "fork", "worktree", "add", "-q", "--detach", "../linked")

    for repo in ("bare é.git", "linked"):
        assert cli("audit", "--repo", repo, "--format=json").sites[0][2] == "import-gone"


def test_a_blob_that_the_clone_lacks(cli, tmp_path):
    fork = tmp_path / "fork"
    make_merge(
        fork, DANGLING + "    == data.json\n    1\n    U+ 2\n    == vllm/b.py\n    U+ B = 1\n"
    )

    def lose(path):
        blob = git(fork, "rev-parse", f"HEAD:{path}")
        os.remove(fork / ".git/objects" / blob[:2] / blob[2:])
        os.remove(fork / path)
        return cli("audit", "--repo", fork, "--format=json")

    result = lose("data.json")
    assert (result.status, result.json["unread"]) == (1, ["data.json"])
    assert result.sites == [("vllm/rocm.py", 1, "import-gone")]
    result = lose("vllm/b.py")
    assert result.status == 2
    assert "vllm/b.py was not checked" in result.err


def test_what_is_no_merge_is_refused(cli, fork, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=2", f"file://{fork}", "shallow")
    (tmp_path / "empty").mkdir()

    for args, cause in [
        (("HEAD^", "--repo", fork), "is no merge"),
        (("nowhere", "--repo", fork), "has no commit 'nowhere'"),
        (("--repo", fork, "--", "--output=x"), "has no commit"),
        (("--repo", "shallow"), "--unshallow"),
        (("--repo", "empty"), "not a git repository"),
    ]:
        result = cli("audit", *args)
        assert (result.status, result.out) == (2, "")
        assert cause in result.err


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbf%s", b"# coding: latin-1\n# \xe9\n%s"])
def test_files_as_users_save_them(cli, tmp_path, saved):
    trees, _ = trees_of(DANGLING)
    for files in trees.values():
        files.update({p: saved % text.replace(b"\n", b"\r\n") for p, text in files.items()})
    start_merge(tmp_path / "fork", trees)

    result = cli("audit", "--repo=fork", "--format=json")

    assert result.sites == [("vllm/rocm.py", saved.count(b"\n") + 1, "import-gone")]


def test_a_file_of_the_forks_that_cannot_be_read_is_never_clean(cli, tmp_path):
    make_merge(tmp_path / "fork", DANGLING + "    F+ this is newer syntax\n")

    result = cli("audit", "--repo=fork")

    assert result.status == 2
    assert "vllm/rocm.py was not checked. Cannot parse vllm/rocm.py:2" in result.err


def test_a_file_with_bare_carriage_returns(cli, tmp_path):
    trees, _ = trees_of(DANGLING)
    for tree in "FM":
        trees[tree]["vllm/rocm.py"] = b"from vllm import utils\rdef f():\r    utils.is_navi()\r"
    start_merge(tmp_path / "fork", trees)
    git(tmp_path / "fork", "add", "--all")

    assert cli("audit", "--repo=fork", "--format=json").sites == [
        ("vllm/rocm.py", 3, "member-gone")
    ]


def test_the_forks_text_stays_text(cli, tmp_path):
    trees, _ = trees_of("== a.txt\nkept\nFx `<img src=x>` | ::error::\x1b[2J@all\n")
    name = "é `x` <b>\n::warning::.txt"
    for files in trees.values():
        files[name] = files.pop("a.txt")
    start_merge(tmp_path / "fork", trees)
    git(tmp_path / "fork", "add", "--all")

    text, markdown, github = (
        cli("audit", "--repo=fork", "--format", form).out for form in ("text", "markdown", "github")
    )

    assert "\x1b" not in text + markdown + github
    assert "<img" in markdown
    assert not re.search("<img|<b>|@all", re.sub(r"(`+) .*? \1", "", markdown))
    assert [line[:7] for line in github.split("\n") if line.startswith("::")] == ["::error"]


def test_the_docs_example(cli, tmp_path):
    page = (ROOT / "docs/audit.md").read_text(encoding="utf-8")
    settings, shown = (re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("toml", "text"))
    scenario = """
        == vllm/utils.py
        U- def is_navi(): ...
        SIZE = 1
        == vllm/rocm.py
        F+ from vllm.utils import is_navi
        == vllm/fp8.py
        def padding(platform):
        B-     return 17
        Fx     return 17 if platform.is_cuda() else None
        U+     return max(17, platform.least)
        == csrc/ops.h
        U+ void run();
    """
    make_merge(tmp_path / "fork", scenario)
    write(tmp_path, {"fork/pyproject.toml": settings})

    out = cli("audit", "--repo=fork").out

    assert re.sub("[0-9a-f]{12}", "", out) == re.sub("[0-9a-f]{12}", "", shown)
