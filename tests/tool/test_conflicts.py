"""The conflicts that `batches` works from, against a trial merge of every commit."""

import random
import re
import subprocess

import pytest

from tests.tool.histories import Histories, text
from tests.trees import git
from vllm_compat import CompatError
from vllm_compat.tool.commands.batches.catch_up import CatchUp
from vllm_compat.tool.git.scratch import ScratchRepository

FOLDERS = ["", "a/", "b/", "c/", "a/d/", "b/d/", "e/", "f/g/"]
NAMES = ["one", "two", "three", "four", "five", "six", "seven", "d", "e"]


def assert_as_every_merge(histories):
    """Returns the conflicts at each commit."""
    scratch = ScratchRepository(histories.path)
    fork = histories.hash("main")
    stops = CatchUp(scratch, fork, histories.hash("upstream")).stops()
    expected = []
    for stop in stops:
        command = ["git", "merge-tree", "--write-tree", fork, stop.commits[-1].hash]
        status = subprocess.run(command, cwd=histories.path, capture_output=True).returncode
        assert status == bool(stop.conflicts)
        trial = scratch.merge(fork, stop.commits[-1].hash)
        expected.append({re.sub(r"~\w{40}$", "", p) for p in (*trial.conflicts, *trial.misplaced)})
    assert [stop.conflicts for stop in stops] == expected
    return expected


def random_change(rng, files, start):
    """Few names and few lines, so that the two sides often meet."""
    path = rng.choice(sorted(files))
    value, new = files[path], rng.choice(FOLDERS) + rng.choice(NAMES)
    content = value[1] if isinstance(value, tuple) else value

    def edited(times):
        lines = content.splitlines(keepends=True) or ["\n"]
        for _ in range(times):
            lines[rng.randrange(len(lines))] = f"something else, number {rng.randrange(3)}\n"
        return "".join(lines)

    folder, target = path.rpartition("/")[0] + "/", rng.choice(FOLDERS)
    inside = [each for each in files if each.startswith(folder)]
    old = rng.choice(sorted(start))
    change = rng.choice(
        [
            *[{path: edited(rng.choice([1, 3, 9]))}] * 6,
            *[{old: start[old]}] * 2,
            *[{new: text(f"new {rng.randrange(4)}" * 3)}] * 2,
            {path: None},
            {new: value},
            {new: edited(4)},
            {new: ""},
            {path: None, new: value},
            {path: None, new: edited(rng.choice([1, 8]))},
            {path: (rng.choice(["100755", "120000"]), content or "x")},
            dict.fromkeys(inside) | {target + p.removeprefix(folder): files[p] for p in inside},
            dict.fromkeys(inside)
            | {rng.choice(FOLDERS) + p.split("/")[-1]: files[p] for p in inside},
        ]
    )
    # A file and a folder cannot share a name.
    for made in [each for each, held in change.items() if held is not None]:
        if change[made] is not None:
            for other in [*files, *change]:
                if other.startswith(made + "/") or made.startswith(other + "/"):
                    change[other] = None
    return change | {"keep": "kept\n"}


def random_histories(path, seed):
    rng, histories = random.Random(seed), Histories(path)
    paths = {rng.choice(FOLDERS) + rng.choice(NAMES[:-2]) for _ in range(12)}
    start = {path: text(f"{rng.randrange(10):03}" * 9) for path in sorted(paths)}
    histories.commit("main", start)
    histories.branch("upstream", "main")
    for _ in range(rng.choice([1, 2, 4, 8])):
        histories.commit("main", random_change(rng, histories.files("main"), start))
    for _ in range(25):
        merged = None
        if rng.random() < 0.04:
            histories.branch("side", rng.randrange(1, len(histories.trees)))
            merged = histories.commit("side", {"side": "aside\n"})
        change = random_change(rng, histories.files("upstream"), start)
        histories.commit("upstream", change, merging=merged)
    return histories


@pytest.mark.parametrize("seed", range(12))
def test_random_histories(tmp_path, seed):
    assert len(assert_as_every_merge(random_histories(tmp_path / "clone", seed))) == 25


A, B, OURS = text("a"), text("something quite different, b"), text("a", l3="ours")
REWRITTEN = text("a", **{f"l{n}": f"a wholly new line {n * 977}" for n in range(4, 20)})


@pytest.mark.parametrize(
    ("fork", "upstream", "expected"),
    [
        pytest.param(
            {"old/a": OURS},
            [{"old/a": text("a", l3="x")}, {"b": A}, {"old/a": text("a", l3="ours", l9="x")}],
            ["old/a", "old/a", ""],
            id="a conflict that vanishes",
        ),
        pytest.param(
            {"old/a": OURS},
            [{"old/a": None, "c": A}, {"c": text("a", l3="x")}, {"c": REWRITTEN}],
            ["", "c", "old/a"],
            id="a renamed file, edited until it is another",
        ),
        pytest.param(
            {"old/a": OURS},
            [{"old/a": None, "old/z": B}, {"c": text("a", l9="x")}, {"c": None}],
            ["old/a", "", "old/a"],
            id="a deleted file that turns up elsewhere",
        ),
        pytest.param(
            {"old/a": None, "new/a": A},
            [{"c": B}, {"old/c": B}, {"old/c": None}],
            ["", "new/c", ""],
            id="a folder that the fork renamed",
        ),
        pytest.param(
            {"old/c": "ours\n"},
            [{"new/a": A}, {"old/a": None}, {"old/back": B}],
            ["", "new/c", ""],
            id="a folder that upstream renamed in two steps",
        ),
        pytest.param(
            {"old/c": "ours\n"},
            [{"old/z": B}, {"old/a": None, "old/z": None, "new/a": A, "new/c": "theirs\n"}],
            ["", "new/c"],
            id="a file in the way of a renamed folder",
        ),
        pytest.param(
            {"c": "ours\n"},
            [{"z": A}, {"c/inner": B}, {"b": A}, {"c/inner": None}],
            ["", "c", "c", ""],
            id="a file and a folder of one name",
        ),
        pytest.param(
            {"b": None},
            [{"z": A}, {"b": A}, {"b": None}],
            ["", "b", ""],
            id="modified and deleted",
        ),
        pytest.param(
            {"caf\udce9": "ours\n", "new\nline": "ours\n"},
            [{"z": A}, {"caf\udce9": "theirs\n"}, {"new\nline": "theirs\n"}],
            ["", "caf\udce9", "caf\udce9 new\nline"],
            id="odd names",
        ),
    ],
)
def test_each_kind_of_conflict(tmp_path, fork, upstream, expected):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"old/a": A, "b": B})
    histories.branch("upstream", "main")
    histories.commit("main", fork)
    for files in ({}, *upstream):
        histories.commit("upstream", files)

    assert [" ".join(sorted(paths)) for paths in assert_as_every_merge(histories)] == [
        "",
        *expected,
    ]


def test_a_folder_that_is_split_conflicts_with_no_file_unmerged(tmp_path):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"old/a": A, "old/b": B})
    histories.branch("upstream", "main")
    histories.commit("main", {"old/c": "ours\n"})
    histories.commit("upstream", {"old/a": None, "one/a": A})
    histories.commit("upstream", {"old/b": None, "two/b": B})

    assert assert_as_every_merge(histories) == [set(), {"old"}]


def test_an_unrelated_edit_can_settle_a_tie_between_two_renames(tmp_path):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"a": A, "x/other": B, "y/other": B, "z/other": B})
    histories.branch("upstream", "main")
    histories.commit("main", {"a": None, "x/one": A, "y/two": A})
    histories.commit("upstream", {"a": None, "theirs": A})
    histories.commit("upstream", {"y/other": OURS})
    histories.commit("upstream", {"y/other": B, "x/other": OURS})

    assert set().union(*assert_as_every_merge(histories)) == {"a", "theirs", "x/one", "y/two"}


def test_merge_attributes_apply_by_path(tmp_path):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"docs/news": A, "news": A})
    histories.branch("upstream", "main")
    histories.commit("main", {"docs/news": OURS, "news": OURS})
    histories.commit("upstream")
    histories.commit("upstream", dict.fromkeys(["docs/news", "news"], text("a", l3="theirs")))
    (histories.path / "info").mkdir(exist_ok=True)
    (histories.path / "info" / "attributes").write_text("/docs/news merge=union\n")

    assert assert_as_every_merge(histories) == [set(), {"news"}]


def test_a_low_limit_on_renames_is_followed(tmp_path):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"a": A})
    histories.branch("upstream", "main")
    histories.commit("main", {"a": OURS})
    histories.commit("upstream", {"a": None, "c": text("a", l9="x")})
    histories.commit("upstream", {"b": B})
    git(histories.path, "config", "merge.renameLimit", "1")

    assert assert_as_every_merge(histories) == [set(), {"a"}]


@pytest.mark.parametrize("lost", ["main", "upstream", "main~1"])
def test_a_missing_tree_is_not_an_empty_one(tmp_path, lost):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"a": A})
    histories.branch("upstream", "main")
    fork, upstream = (histories.hash(histories.commit(b, {b: B})) for b in ("main", "upstream"))
    histories.lose(f"{lost}^{{tree}}")

    with pytest.raises(CompatError):
        CatchUp(ScratchRepository(histories.path), fork, upstream).stops()


def test_most_commits_need_no_merge_of_their_own(tmp_path, monkeypatch):
    histories, merge, merges = Histories(tmp_path / "clone"), ScratchRepository.merge, []
    histories.commit("main", {f"file{n}": A for n in range(20)} | {"moved": B})
    histories.branch("upstream", "main")
    histories.commit("main", {f"file{n}": OURS for n in range(20)} | {"moved": B + "ours\n"})
    histories.commit("upstream", {"moved": None, "there": B})
    for n in range(20):
        histories.commit("upstream", {f"file{n}": text("a", l3="theirs"), f"new{n}": f"{n}\n"})
    monkeypatch.setattr(ScratchRepository, "merge", lambda *args: merges.append(1) or merge(*args))

    scratch = ScratchRepository(histories.path)
    stops = CatchUp(scratch, histories.hash("main"), histories.hash("upstream")).stops()

    assert ([len(stop.conflicts) for stop in stops], len(merges)) == (list(range(21)), 2)
