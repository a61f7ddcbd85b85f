"""Whether one commit repeats or undoes another. Messages give hints, and patches decide."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ..git.graph import Commit
from ..git.patches import Patches, share
from ..git.trees import Edit
from .subjects import parse_subject

_CITED_COMMIT = re.compile(r"(?:reverts|cherry picked from) commit ([0-9a-f]{7,64})")
_CITED_NUMBER = re.compile(r"^Reverts [\w./-]*#([0-9]{1,9})\b", re.MULTILINE)
_TEST_OR_DOC = re.compile(r"(?:tests?|docs?)/")
# Shares of a change's lines. Other commits often rewrite most of them before a revert comes.
SOME, MOST, _REWORKED, _NEARLY_ALL = 0.1, 0.5, 0.8, 0.9
# Fewer lines than this could be the same by chance, somewhere else in the file.
_DISTINCTIVE_LINES = 4


class Effect(NamedTuple):
    """What `commit` does to a change."""

    commit: Commit
    undoes: bool
    # How much of the change's patch it repeats or reverses, from 0 to 1.
    share: float
    # Whether it counts for all of the change, adapted or not.
    is_whole: bool


def effect_on(
    change: Commit, other: Commit, patches: Patches, *, may_be_a_squash: bool = False
) -> Effect | None:
    """A squash is a commit that holds many changes, and whose message names none of them."""
    if not patches.edits(change.hash):
        return Effect(other, False, 1, True) if other.subject == change.subject else None
    message = patches.message(other.hash)
    cites_it = any(map(change.hash.startswith, _CITED_COMMIT.findall(message))) or (
        str(change.pull_request) in _CITED_NUMBER.findall(message)
    )
    if cites_it or names(other, change):
        return _of_named(change, other, patches, cites_it)
    return _of_unnamed(change, other, patches, may_be_a_squash)


def quiet_reland(change: Commit, other: Commit, patches: Patches) -> Effect | None:
    """Soon after its revert, a change often comes back mended and under a new title."""
    code = _code(change, patches)
    if len(code & patches.edits(other.hash).keys()) < len(code) * MOST:
        return None
    found = likeness(change, other, patches)
    is_alike = found >= _REWORKED and _is_in_the_same_place(change, other, patches, found)
    return Effect(other, False, found, True) if is_alike else None


def names(other: Commit, change: Commit) -> bool:
    """Whether a subject refers to the change, by its pull request or its title."""
    ours, theirs = parse_subject(change.subject), parse_subject(other.subject)
    # A revert and a reland both name the original pull request.
    numbers = ours.numbers if ours.turns and theirs.turns else {change.pull_request}
    return not theirs.numbers.isdisjoint(numbers) or theirs.has_the_title_of(ours)


def likeness(change: Commit, other: Commit, patches: Patches) -> float:
    """How much of a change the other repeats, up to 1, or reverses, down to -1."""
    in_code = likeness_in(change, other, patches, _code(change, patches))
    # Tests and docs often change separately, so they may only strengthen what the code shows.
    if not SOME <= abs(in_code) < 1:
        return in_code
    return max(in_code, likeness_in(change, other, patches, patches.edits(change.hash)), key=abs)


def likeness_after_renames(change: Commit, other: Commit, patches: Patches) -> float:
    found = likeness(change, other, patches)
    ours, theirs = _code(change, patches), _code(other, patches)
    if abs(found) == 1 or ours <= theirs or theirs <= ours:
        return found
    lines = patches.lines_anywhere(change.hash, ours), patches.lines_anywhere(other.hash, theirs)
    return max(found, share(*lines), key=abs)


def likeness_in(change: Commit, other: Commit, patches: Patches, paths: Collection[str]) -> float:
    if direction := _same_blobs(change, other, patches, paths):
        return direction
    tally = patches.lines if patches.lines(change.hash, paths) else patches.neighbours
    return share(tally(change.hash, paths), tally(other.hash, paths))


def _code(commit: Commit, patches: Patches) -> set[str]:
    """Its paths without tests and docs, unless it has no others."""
    paths = set(patches.edits(commit.hash))
    return {path for path in paths if not _TEST_OR_DOC.match(path)} or paths


def _of_named(change: Commit, other: Commit, patches: Patches, cites_it: bool) -> Effect | None:
    ours, theirs = parse_subject(change.subject), parse_subject(other.subject)
    has_title, has_number = theirs.has_the_title_of(ours), change.pull_request in theirs.numbers
    # Titles recur, and `Revert "Title (#13)"` is not about `Title (#12)`.
    means_another = not has_number and theirs.quotes_another_than(ours)
    # `Revert "Title"` and `Revert #12 and #13` claim all. `Revert the flag from #12` does not.
    claims_all = (
        theirs.turns
        and ((has_title and not means_another) or cites_it or not theirs.title)
        and (ours.says_partly or not theirs.says_partly)
    )
    is_a_copy = change.pull_request == other.pull_request and (has_title or has_number)
    # Without such a sign, the same lines in another file are another change, as for another model.
    may_have_moved = cites_it or (
        (is_a_copy or claims_all)
        and ((has_number and (has_title or claims_all)) or _lacks_a_file_of(change, other, patches))
    )
    found = (likeness_after_renames if may_have_moved else likeness)(change, other, patches)
    if abs(found) <= MOST and (is_a_copy or claims_all):
        found = _after_reformatting(change, other, patches) or found
    if found < 0:
        # A follow-up fix names a change too, and rewrites its lines.
        is_believed = (theirs.turns and not means_another) or (ours.turns and has_title)
    else:
        # A first attempt has the same title as its reland, but it lacks the later fixes.
        is_believed = theirs.turns or not ours.turns or has_number
    if not (is_believed or cites_it):
        return _of_unnamed(change, other, patches, False)
    if abs(found) < SOME:
        return None
    return Effect(other, found < 0, abs(found), claims_all or abs(found) > MOST)


def _after_reformatting(change: Commit, other: Commit, patches: Patches) -> float:
    """Compares words and not lines. Words often match by chance, so a low result counts as 0."""
    paths = _code(change, patches)
    found = share(patches.words(change.hash, paths), patches.words(other.hash, paths))
    return found if abs(found) >= _REWORKED else 0


def _lacks_a_file_of(change: Commit, other: Commit, patches: Patches) -> bool:
    untouched = _code(change, patches) - patches.edits(other.hash).keys()
    return bool(untouched) and not untouched <= patches.paths_in(other.hash)


def _of_unnamed(
    change: Commit, other: Commit, patches: Patches, may_be_a_squash: bool
) -> Effect | None:
    paths, other_paths = patches.edits(change.hash).keys(), patches.edits(other.hash).keys()
    turns = parse_subject(other.subject).turns
    if not (paths <= other_paths if turns or may_be_a_squash else paths == other_paths):
        return None
    found = likeness_in(change, other, patches, paths)
    # In doubt a build lacks the change. So a copy must be exact, but a revert need not be.
    if -_NEARLY_ALL < found < 1:
        return None
    # Whoever rewrites or deletes a file has not reverted each commit that added to it.
    may_do_more = turns or (may_be_a_squash and found > 0)
    if not may_do_more and abs(likeness_in(other, change, patches, other_paths)) < _NEARLY_ALL:
        return None
    if not _is_in_the_same_place(change, other, patches, found):
        return None
    return Effect(other, found < 0, abs(found), True)


def _is_in_the_same_place(change: Commit, other: Commit, patches: Patches, sign: float) -> bool:
    paths = patches.edits(change.hash).keys()
    if _same_blobs(change, other, patches, paths):
        return True
    if len(patches.lines(change.hash, paths)) >= _DISTINCTIVE_LINES:
        return True
    ours, theirs = (patches.neighbours(commit.hash, paths) for commit in (change, other))
    return share(ours, theirs) * sign > 0


def _same_blobs(change: Commit, other: Commit, patches: Patches, paths: Collection[str]) -> int:
    """1 where `other` makes the very same edits, -1 for the very opposite. No file is read."""
    ours, theirs = patches.edits(change.hash), patches.edits(other.hash)
    if all(theirs.get(path) == ours[path] for path in paths):
        return 1
    is_reversed = all(theirs.get(path) == Edit(ours[path].new, ours[path].old) for path in paths)
    return -1 if is_reversed else 0
