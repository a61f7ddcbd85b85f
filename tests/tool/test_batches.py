"""`batches` on small histories."""

import random

import pytest

from tests.tool.histories import Histories, contents, text
from tests.trees import git
from vllm_compat.tool.git.scratch import ScratchRepository

START = {name: text(name) for name in "abc"}


def theirs(name, **more):
    return {name: text(name, l3="theirs", **more)}


@pytest.fixture
def clone(tmp_path):
    """The fork has changed the same line of `a` and of `b` that `theirs` does."""
    histories = Histories(tmp_path / "clone")
    histories.commit("main", START)
    histories.branch("upstream", "main")
    histories.commit("main", {name: text(name, l3="ours") for name in "ab"})
    return histories


@pytest.fixture
def up(clone):
    def land(files=None, title="Something else", **options):
        number = len(clone.trees)
        files = files or {f"new{number}": text(number)}
        return clone.commit("upstream", files, f"{title} (#{number})", **options)

    return land


@pytest.fixture
def batches(cli, clone):
    return lambda *more, form="json": cli(
        "batches", "upstream", "--repo", clone.path, f"--format={form}", *more
    )


@pytest.fixture
def plan(batches, clone):
    def run(*more):
        found = batches(*more).json["batches"]
        marks = {clone.hash(mark): mark for mark in clone.trees if mark}
        return [([marks[c] for c in batch["commits"]], batch["conflicts"]) for batch in found]

    return run


def test_each_new_conflict_is_a_batch_of_its_own(clone, up, plan, batches):
    clean = [up(), up(theirs("c"))]
    first, second = up(theirs("a")), up(theirs("b"))
    rest = [up(theirs("a", l9="more")), up()]
    before = contents(clone.path)

    assert plan() == [(clean, []), ([first], ["a"]), ([second], ["b"]), (rest, [])]
    assert batches().status == 1
    assert contents(clone.path) == before


def test_the_size_limit(up, plan, batches):
    commits = [up() for _ in range(5)]

    assert plan("--max-commits=2") == [(commits[:2], []), (commits[2:4], []), (commits[4:], [])]
    assert batches().status == 0
    with pytest.raises(SystemExit, match="2"):
        batches("--max-commits=0")


@pytest.mark.parametrize(
    "title", ['Revert "Rework the scheduler"', "Revert #4", "Revert yesterday's work", "Oops"]
)
def test_a_commit_and_its_revert_outgrow_the_limit(clone, up, plan, batches, title):
    first = up()
    together = [up(theirs("a"), "Rework the scheduler"), up(), up({"a": START["a"]}, title)]
    last = up()

    assert plan("--max-commits=1") == [([first], []), (together, []), ([last], [])]
    assert plan() == [([first, *together, last], [])]
    assert batches().status == 0
    assert batches().json["batches"][0]["avoided"] == [
        {"path": "a", "commit": clone.hash(together[0]), "gone_in": clone.hash(together[-1])}
    ]


def test_a_revert_that_saves_nothing_joins_nothing(up, plan):
    clean, undone = up(theirs("c"), "Tune c"), up({"c": START["c"]}, 'Revert "Tune c"')
    both = up(theirs("a") | theirs("c"), "Tune both")
    half = up({"c": START["c"]}, 'Revert "Tune both"')

    assert plan("--max-commits=1") == [([clean], []), ([undone], []), ([both], ["a"]), ([half], [])]


def test_a_conflict_between_the_two_stays(up, plan):
    commits = [up(theirs("a"), "Tune a"), up(theirs("b")), up({"a": START["a"]}, 'Revert "Tune a"')]

    assert plan() == [(commits, ["b"])]


def test_pairs_that_overlap_and_a_reland(up, plan):
    commits = [up(theirs(name), f"Tune {name}") for name in "ab"]
    commits += [up({name: START[name]}, f'Revert "Tune {name}"') for name in "ab"]
    reland = up(theirs("a"), 'Reapply "Tune a"')

    assert plan("--max-commits=1") == [(commits, []), ([reland], ["a"])]


def test_a_revert_after_the_file_has_moved(up, plan):
    commits = [
        up(theirs("a"), "Tune a"),
        up({"a": None, "moved": theirs("a")["a"]}),
        up({"moved": START["a"]}, 'Revert "Tune a"'),
    ]

    assert plan("--max-commits=1") == [(commits, [])]


def test_two_reverts_that_free_one_file(up, plan):
    commits = [
        up(theirs("a"), "One"),
        up(theirs("a", l4="next"), "Two"),
        up({"a": text("a", l4="next")}, 'Revert "One"'),
        up({"a": START["a"]}, 'Revert "Two"'),
    ]

    assert plan("--max-commits=1") == [(commits, [])]


def test_a_conflict_that_goes_and_comes_back(clone, up, plan, batches):
    first = up(theirs("a"), "Tune a")
    agreed = up({"a": text("a", l3="ours")}, "Agree with the fork")
    again = up({"a": text("a", l3="third")})

    assert plan() == [([first], ["a"]), ([agreed], []), ([again], [])]
    found = batches().json["batches"]
    assert found[0]["causes"][0]["gone_in"] == clone.hash(agreed)
    assert [batch["conflicts_again"] for batch in found] == [[], [], ["a"]]


def test_a_merge_stays_with_its_commits(clone, up, plan):
    clone.branch("side", "upstream")
    side = clone.commit("side", theirs("a"), "Tune a")
    own = up()
    merge = up(theirs("a"), merging=side)
    assert plan() == [([own], []), ([side, merge], ["a"])]

    revert = up({"a": START["a"]}, 'Revert "Tune a"')
    assert plan("--max-commits=1") == [([own], []), ([side, merge, revert], [])]


def test_cherry_picks_are_marked(clone, up, batches):
    named, quiet, dropped, _ = (up({name: text(name)}, f"Add {name}") for name in "wxyz")
    copies = [
        clone.commit("main", {"w": text("w", l0="adapted")}, f"Add w (#{named})"),
        clone.commit("main", {"x": text("x")}, "We need this now"),
    ]
    clone.commit("main", {"y": text("y")}, f"Add y (#{dropped})")
    clone.commit("main", {"y": None}, 'Revert "Add y"')
    clone.commit("main", {"z": "only the title is alike\n"}, "Add z")

    assert [pick for batch in batches().json["batches"] for pick in batch["cherry_picked"]] == [
        {"commit": clone.hash(commit), "copy": clone.hash(copy)}
        for commit, copy in zip((named, quiet), copies, strict=True)
    ]


def test_only_what_the_fork_lacks_is_planned(clone, up, plan, batches):
    merged, later = up(theirs("a")), up()
    clone.branch("before", "main")
    clone.commit("main", merging=merged)
    assert plan() == [([later], [])]
    assert plan("--fork=before") == [([merged], ["a"]), ([later], [])]

    clone.commit("main", merging=later)
    assert (plan(), batches().status) == ([], 0)
    assert "Nothing to merge" in batches(form="text").out


def test_the_defaults_are_this_folder_and_its_head(cli, clone, up, tmp_path, monkeypatch):
    clone.commit("main", {"docs/x": "x"})
    up(), up(theirs("a")), up({"b": None})
    git(tmp_path, "clone", "-q", clone.path, "work")
    monkeypatch.chdir(tmp_path / "work" / "docs")
    before = contents(tmp_path / "work")

    found = cli("batches", "origin/upstream", "--format=json").json["batches"]

    assert [batch["conflicts"] for batch in found] == [[], ["a"], ["b"]]
    assert contents(tmp_path / "work") == before


@pytest.mark.parametrize(
    "lost", ["upstream~1:a", "upstream~2:moved", "upstream~1^{tree}", "main^{tree}"]
)
def test_a_missing_object_is_never_a_clean_merge(clone, up, batches, lost):
    up({"b": None, "moved": START["b"]})
    up({"moved": text("b", l9="x")})
    up({"moved": text("b", l9="y"), "a": text("a", l9="x")})
    up({"a": text("a", l9="y")})
    clone.lose(lost)

    result = batches()

    assert (result.status, result.out) == (2, "")
    assert "Traceback" not in result.err


def test_a_missing_blob_that_no_merge_reads_is_no_matter(clone, up, plan):
    commits = [up(), up({"c": text("large")}), up()]
    clone.lose("upstream:c")

    assert plan() == [(commits, [])]


def test_what_cannot_be_planned_says_why(cli, clone, up, tmp_path):
    up(), up()
    clone.commit("stranger", {"x": "x"})
    git(
        tmp_path,
        "clone",
        "-q",
        "--bare",
        "--depth=1",
        "--no-single-branch",
        clone.path.as_uri(),
        "cut",
    )

    for args, advice in [
        (("typo", "--repo=clone"), "git fetch"),
        (("upstream", "--repo=clone", "--fork=--all"), "no commit for '--all'"),
        (("stranger", "--repo=clone"), "share no history"),
        (("upstream", "--repo=cut"), "--unshallow"),
        (("upstream", "--repo=nowhere"), "no such folder"),
    ]:
        result = cli("batches", *args)
        assert (result.status, result.out) == (2, "")
        assert advice in result.err


def test_names_stay_text_in_each_format(clone, up, batches):
    path = "x|`y`,z\x1b"
    clone.commit("main", {path: "ours\n"})
    commit = clone.hash(up({path: "theirs\n"}, "Add *x* | 5%"))
    text_lines, markdown, github = (
        batches(form=form).out.splitlines() for form in ("text", "markdown", "github")
    )

    assert text_lines[:2] == [
        f"Batch 1  git merge {commit[:12]}  Add *x* | 5% (#4)",
        "    conflict  x|`y`,z\\x1b",
    ]
    assert markdown[-1] == (
        f"| 1 | `{commit[:12]}` | `Add *x* \\| 5% (#4)` | **conflict** `` x\\|`y`,z\\x1b `` |"
    )
    assert github[0].startswith("::error file=x|`y`%2Cz\\x1b,line=1,title=batch 1%3A conflict::")
    for summary in (text_lines[-1], markdown[0], github[-1]):
        assert "judged against today's fork tip" in summary


@pytest.mark.parametrize("seed", range(8))
def test_every_commit_comes_once_and_each_batch_names_what_its_merge_finds(clone, up, plan, seed):
    rng, commits = random.Random(seed), []
    for _ in range(20):
        name = rng.choice("abc--")
        if name == "-":
            commits.append(up())
        elif clone.files("upstream")[name] == START[name]:
            commits.append(up(theirs(name), f"Tune {name}"))
        else:
            commits.append(up({name: START[name]}, f'Revert "Tune {name}"'))
    found, scratch, seen = plan("--max-commits=3"), ScratchRepository(clone.path), set()

    assert [commit for batch, _ in found for commit in batch] == commits
    for batch, conflicts in found:
        merged = set(scratch.merge(clone.hash("main"), clone.hash(batch[-1])).conflicts)
        assert set(conflicts) == merged - seen
        seen |= merged
    assert seen >= {name for name in "ab" if clone.files("upstream")[name] != START[name]}
