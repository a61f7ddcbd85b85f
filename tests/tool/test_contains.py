"""`contains` on small histories."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tool.histories import Histories, contents, text
from tests.trees import git, vllm_files, write
from vllm_compat.tool.history.pull_requests import pull_request_number
from vllm_compat.tool.history.subjects import parse_subject

TITLE = "[Bugfix] Clamp the block table of sliding windows"
FIX = {f"l{n}": f"clamped = min(block_{n}, window)" for n in (3, 4, 5)}
BEFORE = {"a.py": text("a"), "b.py": text("b")}
AFTER = {"a.py": text("a", **FIX), "b.py": text("b", **FIX)}
OTHER = {"c.py": "another change\n"}


@pytest.fixture
def clone(tmp_path):
    """`release` parts from main just before #12, which is commit 2."""
    histories = Histories(tmp_path / "clone")
    histories.commit("main", BEFORE, "Start (#1)")
    histories.branch("release", "main")
    histories.commit("main", AFTER, f"{TITLE} (#12)")
    return histories


@pytest.fixture
def ask(cli, clone):
    def run(ref, change="#12", repo=None):
        result = cli("contains", change, ref, "--repo", repo or clone.path, "--format=json")
        (found,) = result.json["results"]
        assert result.status == (found["state"] in {"reverted", "absent"})
        return found["state"], found["commit"]

    return run


@pytest.fixture
def refusal(cli, clone):
    def run(*args, repo=None):
        result = cli("contains", "--repo", repo or clone.path, "--", *args)
        assert (result.status, result.out) == (2, "")
        assert "Traceback" not in result.err
        return result.err

    return run


def test_every_ref_must_have_it(cli, clone, ask):
    before = contents(clone.path)

    result = cli("contains", "#12", "main", "release", "--repo=clone", "--format=json")

    states = [(each["ref"], each["state"]) for each in result.json["results"]]
    assert (result.status, states) == (1, [("main", "ancestor"), ("release", "absent")])
    for change in ("12", clone.hash(2)[:9], "https://github.com/vllm-project/vllm/pull/12"):
        assert ask("main", change) == ("ancestor", clone.hash(2))
    assert contents(clone.path) == before


@pytest.mark.parametrize(
    "message",
    [
        f"{TITLE} (#12)",
        f"[Cherry-pick] {TITLE} (#12) (#40)",
        TITLE,
        "Backport #12",
        "Another title altogether",
    ],
)
def test_a_cherry_pick_among_other_lines(clone, ask, message):
    clone.commit("release", {"a.py": text("a", l2="x", l6="y")})
    copy = clone.commit("release", AFTER | {"a.py": text("a", l2="x", l6="y", **FIX)}, message)

    for change in ("#12", clone.hash(2)):
        assert ask("release", change) == ("cherry-picked", clone.hash(copy))
    assert ask("main") == ("ancestor", clone.hash(2))


@pytest.mark.parametrize(
    ("files", "message", "state"),
    [
        (AFTER | {"b.py": text("b", **FIX | {"l3": "adapted"})}, f"{TITLE} (#12)", "cherry-picked"),
        (AFTER | {"b.py": text("b", **FIX | {"l3": "adapted"})}, "Something", "absent"),
        (AFTER | OTHER, "Squash a week of upstream", "cherry-picked"),
        (OTHER, f"{TITLE} (#12)", "absent"),
        ({"a.py": AFTER["a.py"]}, f"{TITLE} (#12)", "absent"),
        (OTHER, "The fork's own twelfth (#12)", "absent"),
    ],
)
def test_the_patch_decides_what_is_a_copy(clone, ask, files, message, state):
    clone.commit("release", files, message)

    assert ask("release")[0] == state


@pytest.mark.parametrize(
    ("message", "state"),
    [
        (f"{TITLE} (#12)", "cherry-picked"),
        ("Backport #12\n\n(cherry picked from commit {})", "cherry-picked"),
        ("Do as #12 did for another model (#30)", "absent"),
    ],
)
def test_the_same_lines_in_other_files(clone, ask, message, state):
    clone.commit("release", {f"old/{path}": content for path, content in BEFORE.items()})
    moved = {f"old/{path}": content for path, content in AFTER.items()}
    clone.commit("release", moved, message.format(clone.hash(2)))

    assert ask("release")[0] == state


def test_one_line_must_be_in_the_same_place(clone, ask):
    change = clone.commit("main", {"a.py": AFTER["a.py"] + "return None\n"}, "Return")
    clone.commit("release", {"a.py": "return None\n" + text("a")})
    assert ask("release", clone.hash(change))[0] == "absent"

    clone.commit("release", {"a.py": "return None\n" + text("a") + "return None\n"})
    assert ask("release", clone.hash(change))[0] == "cherry-picked"


@pytest.mark.parametrize(
    "message",
    [
        f'Revert "{TITLE}" (#20)',
        f'Revert "{TITLE} (#12)" (#20)',
        f'Revert "{TITLE[:38]}… (#20)',
        f'[CI] Revert "{TITLE.removeprefix("[Bugfix] ")}"',
        "Revert #12 (#20)",
        "[misc] Revert # 12 (#20)",
        "[CI] Revert PRs 12 and 13 (#20)",
        "Unbreak the build\n\nThis reverts commit {}.",
        "Unbreak the build\n\nReverts vllm-project/vllm#12",
    ],
)
def test_a_revert_after_its_lines_have_changed(clone, ask, message):
    clone.commit("main", {"a.py": text("a", **FIX | {"l3": "x", "l4": "y"})}, "Tune (#14)")
    revert = clone.commit("main", BEFORE | OTHER, message.format(clone.hash(2)))

    assert ask("main") == ("reverted", clone.hash(revert))
    assert ask("main~1") == ("ancestor", clone.hash(2))


@pytest.mark.parametrize(
    ("files", "message", "state"),
    [
        (BEFORE, "Unbreak the build (#20)", "reverted"),
        (BEFORE | OTHER, "Revert last week's changes (#20)", "reverted"),
        (OTHER, f'Revert "{TITLE} (#12)" (#20)', "ancestor"),
        (OTHER, "Revert #123 (#20)", "ancestor"),
        ({"a.py": text("a")}, "Partial revert of #12 (#20)", "ancestor"),
        ({"a.py": text("a")}, "Revert the clamp in a.py from #12 (#20)", "ancestor"),
        ({"a.py": text("a"), "b.py": text("b", l3=FIX["l3"])}, "Revert part of #12", "reverted"),
        ({"a.py": None, "b.py": None}, "Remove the old engine (#20)", "ancestor"),
        (dict.fromkeys(AFTER, text("a", l3="better")), "Fix #12 (#20)", "ancestor"),
    ],
)
def test_the_patch_decides_what_is_a_revert(clone, ask, files, message, state):
    clone.commit("main", files, message)

    assert ask("main")[0] == state


def test_partial_reverts_are_shown_and_add_up(cli, clone, ask):
    clone.commit("main", {"a.py": text("a")}, "Revert part of #12 (#20)")
    assert "partly reverted (50%)" in cli("contains", "12", "main", "--repo", clone.path).out

    rest = clone.commit("main", {"b.py": text("b")}, "Revert the rest of #12 (#21)")
    assert ask("main") == ("reverted", clone.hash(rest))


def test_a_revert_may_leave_the_tests(clone, ask):
    clone.commit("main", BEFORE | {"tests/test_a.py": text("test") * 3}, "Speed up a (#13)")
    clone.commit("main", AFTER, "Revert the speed-up from #13 (#14)")

    assert ask("main", "#13")[0] == "reverted"


@pytest.mark.parametrize(
    "message",
    [
        f'Revert "Revert "{TITLE} (#12)" (#20)" (#21)',
        "Revert #20 (#21)",
        f"Reapply {TITLE} (#21)",
        "[Redo] #12 (#21)",
        f"{TITLE} (#21)",
        "Bring the clamp back, mended (#21)",
    ],
)
def test_a_reland_and_its_revert(clone, ask, message):
    clone.commit("main", BEFORE, f'Revert "{TITLE} (#12)" (#20)')
    reland = clone.commit("main", AFTER | {"b.py": text("b", **FIX | {"l3": "mended"})}, message)
    assert ask("main") == ("ancestor", clone.hash(reland))
    assert ask("main", "#20") == ("reverted", clone.hash(reland))

    again = clone.commit("main", BEFORE, "Revert #21 (#22)")
    assert ask("main") == ("reverted", clone.hash(again))


def test_one_revert_of_two_changes_and_a_reland_of_the_other(clone, ask):
    large = {"large.py": text("large") * 2 + text("more")}
    clone.commit("main", large, "Add a large module to the engine (#13)")
    revert = clone.commit("main", BEFORE | {"large.py": None}, "Revert #12 and #13 (#20)")
    clone.commit("main", large, "Reland #13 (#21)")

    assert (ask("main"), ask("main", "#13")[0]) == (("reverted", clone.hash(revert)), "ancestor")


def test_a_first_attempt_is_not_its_mended_reland(clone, ask):
    clone.commit("release", AFTER, f"{TITLE} (#12)")
    clone.commit("main", BEFORE, "Revert #12 (#20)")
    clone.commit("main", AFTER | {"b.py": AFTER["b.py"] + "mended\n"}, f"Reland {TITLE} (#21)")

    assert ask("release", "#21")[0] == "absent"


def test_each_branch_has_its_own_story(clone, ask):
    copy = clone.commit("release", AFTER, f"{TITLE} (#12)")
    clone.commit("main", BEFORE, "Revert #12 (#20)")
    assert ask("release") == ("cherry-picked", clone.hash(copy))

    # Upstream's side nets to nothing, so the merge keeps the copy.
    clone.commit("release", merging=clone.tips["main"])
    assert ask("release")[0] == "ancestor"


def test_a_merge_brings_back_what_only_the_fork_had_reverted(clone, ask):
    clone.commit("release", AFTER, f"{TITLE} (#12)")
    revert = clone.commit("release", BEFORE, f'Revert "{TITLE} (#12)"')
    assert ask("release") == ("reverted", clone.hash(revert))

    clone.commit("release", AFTER, merging=clone.tips["main"])
    assert ask("release")[0] == "ancestor"


def test_a_pull_request_that_was_merged_with_its_commits(clone, ask):
    pieces = {"First piece": {"p.py": text("p")}, "Second piece": {"q.py": text("q")}}
    clone.branch("side", "main")
    for message, files in pieces.items():
        side = clone.commit("side", files, message)
    merge = clone.commit("main", clone.files("side"), "Merge pull request #30 from x", merging=side)
    assert ask("main", "#30") == ("ancestor", clone.hash(merge))

    for message, files in pieces.items():
        assert (ask("release", "#30")[0], ask("main", "#30")[0]) == ("absent", "ancestor")
        clone.commit("release", files, message)
        clone.commit("main", dict.fromkeys(files), f'Revert "{message}"')
    assert (ask("release", "#30")[0], ask("main", "#30")[0]) == ("cherry-picked", "reverted")


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": ("100755", AFTER["a.py"])},
        {"a.py": None, "moved.py": AFTER["a.py"]},
        {"a.py": AFTER["a.py"].replace("clamped", "    clamped")},
        {"a.py": "".join(reversed(AFTER["a.py"].splitlines(keepends=True)))},
        {"logo.png": "\0\udcff"},
        {"caf\udce9 *.py": "x\r"},
    ],
)
def test_a_change_of_no_ordinary_line(clone, ask, files):
    clone.commit("main", files, "Tidy (#13)")
    clone.commit("main", OTHER)
    assert ask("main", "#13")[0] == "ancestor"

    clone.commit("main", {path: AFTER.get(path) for path in files}, "Oops (#14)")
    assert ask("main", "#13")[0] == "reverted"


def test_a_number_that_a_fork_uses_too(clone, ask, refusal):
    clone.ref("refs/remotes/vllm/main", "main")
    own = clone.commit("main", OTHER, "The fork's own twelfth (#12)")
    assert {clone.hash(2)[:12], clone.hash(own)[:12]} <= set(refusal("#12", "main").split())

    git(clone.path, "config", "remote.vllm.url", "git@github.com:vllm-project/vllm.git")
    assert ask("main") == ("ancestor", clone.hash(2))


def test_a_copy_on_the_forks_main_is_not_the_original(clone, ask):
    clone.branch("theirs", "main")
    clone.branch("main", "release")
    copy = clone.commit("main", AFTER, f"{TITLE} (#12)", written=2)

    assert ask("main") == ("cherry-picked", clone.hash(copy))
    assert ask("theirs") == ("ancestor", clone.hash(2))


def test_each_kind_of_ref(clone, ask, tmp_path):
    clone.ref("refs/tags/v0.27.0", "release")
    clone.ref("refs/tags/v0.27.1", "main")
    commit = clone.hash("main")
    write(tmp_path, {"pyproject.toml": f'[tool.vllm-compat.lanes]\nnext = "{commit}"\n'})
    write(tmp_path / "site", vllm_files(f"0.28.1rc1.dev4+g{commit[:9]}"))

    for ref in (
        "0.27.1",
        "0.27.1+rocm723",
        "vllm/vllm-openai-rocm:v0.27.1",
        f"vllm/vllm-openai-rocm:nightly-{commit}",
        f"registry.invalid:5000/vllm:nightly-rocm101-{commit[:9]}",
        f"0.28.1rc1.dev491+g{commit[:9]}.d20260901",
        f"0.1.dev1+g{commit[:9]}",
        "next",
        "site",
    ):
        assert ask(ref)[0] == "ancestor"
    assert ask("vllm/vllm-openai:v0.27.0")[0] == "absent"


def test_what_is_unknown_is_never_absent(refusal, tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.vllm-compat.lanes]\nrelease = "0.28.0"\n'})
    unknown = "1234567890abcdef" * 2 + "12345678"

    for change, ref, advice in [
        ("#99", "main", "git fetch"),
        ("#1", unknown, "git fetch"),
        (unknown, "main", "git fetch"),
        ("#12", f"vllm/vllm-openai:nightly-{unknown}", unknown),
        ("#12", "0.28.1rc1.dev4+g123456789", "git fetch"),
        ("#12", "vllm/vllm-openai:v0.99.0", "the tag v0.99.0"),
        ("#12", "vllm/vllm-openai:nightly", "does not say which commit"),
        ("#12", f"vllm/vllm-openai:base-nightly-{unknown}", "holds no vLLM"),
        ("#12", "0.28.1rc1.dev491", "carries no commit"),
        ("#12", "release", "the branch is heads/release"),
        ("--all", "--output=x", "no commit for"),
        ("", "main", "no commit for"),
    ]:
        assert advice in refusal(change, ref)


def test_a_shallow_clone_answers_only_what_it_can(clone, ask, refusal, tmp_path):
    clone.commit("main", OTHER, "Recent (#13)")
    clone.commit("main")
    clone.commit("release", AFTER, f"{TITLE} (#12)")
    clone.commit("release"), clone.commit("release"), clone.commit("release")
    git(
        tmp_path,
        "clone",
        "-q",
        "--bare",
        "--depth=3",
        "--no-single-branch",
        clone.path.as_uri(),
        "cut",
    )

    assert ask("main", "#13", "cut")[0] == "ancestor"
    assert ask("main~2", "#13", "cut")[0] == "absent"
    for change, ref in [("#13", "release"), ("#12", "main"), ("#1", "main")]:
        assert "--unshallow" in refusal(change, ref, repo="cut")


def test_a_missing_blob_is_an_error_where_it_is_needed(clone, ask, refusal):
    clone.commit("main", BEFORE | {"a.py": text("a", l9="x")}, "Revert #12 (#20)")
    clone.lose("main~1:a.py")

    assert ask("main~1")[0] == "ancestor"
    assert "lacks the object" in refusal("#12", "main")


def test_from_a_folder_of_a_work_tree(cli, clone, tmp_path, monkeypatch):
    clone.commit("main", BEFORE | {"docs/x": "x"}, "Revert everything")
    git(tmp_path, "clone", "-q", clone.path, "work")
    monkeypatch.chdir(tmp_path / "work" / "docs")

    assert cli("contains", "12", "HEAD", "--format=json").json["results"][0]["state"] == "reverted"


def test_subjects_stay_text_in_each_format(cli, clone):
    revert = clone.hash(clone.commit("main", BEFORE, "Revert #12 | `*a*` 5% \x1b[2J"))[:9]

    def shown(form):
        return cli("contains", "12", "main", "--repo", clone.path, f"--format={form}").out

    landed = f"landed in {clone.hash(2)[:9]}"
    assert f"reverted in {revert}: Revert #12 | `*a*` 5% \\x1b[2J\n" in shown("text")
    assert shown("markdown").splitlines()[-1] == (
        f"| `main` | **reverted** | {landed}<br>"
        f"reverted in {revert}: `` Revert #12 \\| `*a*` 5% \\x1b[2J `` |"
    )
    assert shown("github").splitlines() == [
        f"::error title=reverted::main lacks #12.%0A{landed}%0A"
        f"reverted in {revert}: Revert #12 | `*a*` 5%25 \\x1b[2J",
        "The change is in 0 of 1 build.",
    ]


@pytest.mark.parametrize("seed", range(8))
def test_the_answer_agrees_with_the_files(cli, clone, seed):
    """Three branches land and revert the change, and merge each other, as git would."""
    rng, has = random.Random(seed), {1: False, 2: True}
    clone.branch("fork", "release")
    for number in range(20, 40):
        branch, other = rng.sample(["main", "release", "fork"], 2)
        ours, theirs = clone.tips[branch], clone.tips[other]
        now, merging, message = has[ours], None, "Something else"
        if rng.random() < 0.25:
            bases = git(clone.path, "merge-base", "--all", branch, other).split()
            if len(bases) == 1 and bases[0] != clone.hash(theirs):
                had = "clamped" in git(clone.path, "show", f"{bases[0]}:a.py")
                now, merging = has[theirs] if now == had else now, theirs
        elif rng.random() < 0.6:
            now = not now
            message = rng.choice([TITLE, "Reland #12", "x"] if now else ["Revert #12", "y"])
        files = (AFTER if now else BEFORE) | ({} if now != has[ours] else {f"{number}": "x"})
        has[clone.commit(branch, files, f"{message} (#{number})", merging=merging)] = now

    result = cli("contains", "12", *map(clone.hash, has), "--repo=clone", "--format=json")

    states = [each["state"] in {"ancestor", "cherry-picked"} for each in result.json["results"]]
    assert states == list(has.values())


WORDS = st.sampled_from(["Revert ", '"', "#", "12", "(", ")", "[", "]", "PR ", "…", "٣", " "])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(WORDS | st.text(max_size=5)).map("".join))
def test_any_text_can_be_read(subject):
    parsed, reverted = parse_subject(subject), parse_subject(f'Revert "{subject}" (#7)')

    assert not parsed.title or parsed.title.isalnum()
    assert reverted.turns
    assert parsed.numbers | {7} <= reverted.numbers
    assert pull_request_number(subject) is None or subject.strip("#/").isdecimal()
