"""`contains` on cherry-picks."""

import pytest

from tests.tool.contains.change import AFTER, BEFORE, FIX, OTHER, TITLE
from tests.tool.histories import text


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
