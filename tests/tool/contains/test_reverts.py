"""`contains` on reverts, relands and merges."""

import random

import pytest

from tests.tool.contains.change import AFTER, BEFORE, FIX, OTHER, TITLE
from tests.tool.histories import text
from tests.trees import git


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


@pytest.mark.parametrize(
    ("title", "revert"),
    [
        (f"{TITLE} too", f'Revert "{TITLE} too (#13)" (#20)'),
        (f"{TITLE} too", f'Revert "{TITLE} too" (#20)'),
        (TITLE[:30], f'Revert "{TITLE[:30]}" (#20)'),
        (TITLE, f'Revert "{TITLE} (#13)" (#20)'),
    ],
)
@pytest.mark.parametrize("path", ["a.py", "sibling.py"])
def test_the_revert_of_a_namesake(clone, ask, title, revert, path):
    was = clone.files("main").get(path)
    clone.commit("main", {path: (was or "") + text("more", **FIX)}, f"{title} (#13)")
    clone.commit("main", {path: was}, revert)

    assert (ask("main"), ask("main", "#13")[0]) == (("ancestor", clone.hash(2)), "reverted")


def test_only_its_files_tell_two_changes_of_one_title_apart(clone, ask):
    clone.commit("main", {"sibling.py": AFTER["a.py"]}, f"{TITLE} (#13)")
    clone.commit("main", {"sibling.py": None}, f'Revert "{TITLE}" (#20)')
    assert ask("main")[0] == "ancestor"

    clone.commit("main", dict.fromkeys(AFTER) | {f"new/{p}": now for p, now in AFTER.items()})
    clone.commit("main", {f"new/{p}": was for p, was in BEFORE.items()}, f'Revert "{TITLE}"')
    assert ask("main")[0] == "reverted"


def test_a_formatter_hides_neither_a_revert_nor_a_copy(clone, ask):
    old, new = "size = min(tokens,\n    limit{})\n", "size = min(\n    tokens, limit{}\n)\n"
    clone.commit("main", {"c.py": old.format(" - 1")})
    clone.commit("main", {"c.py": old.format("")}, "Use the last token (#13)")
    for branch, shorter in (("main", ""), ("release", " - 1")):
        clone.commit(branch, {"c.py": new.format(shorter)}, "Format")
    clone.commit("main", {"c.py": new.format(" - 1")}, "Revert #13 (#20)")
    clone.commit("release", {"c.py": new.format("")}, "Use the last token (#13)")

    assert (ask("main", "#13")[0], ask("release", "#13")[0]) == ("reverted", "cherry-picked")


def test_its_tests_alone_are_not_the_change(clone, ask):
    test = {"tests/test_c.py": text("test")}
    clone.commit("main", OTHER | test, "Add c (#13)")
    clone.commit("main", dict.fromkeys(test), "Revert the flaky test of #13 (#14)")
    clone.commit("release", test, "Add the test of #13")

    assert (ask("main", "#13")[0], ask("release", "#13")[0]) == ("ancestor", "absent")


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
