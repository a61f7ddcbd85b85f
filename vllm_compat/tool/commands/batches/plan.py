"""Cuts what a fork lacks of upstream into batches, by where the conflicts are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ancestry.effects import SOME, effect_on, likeness_in
from ...ancestry.subjects import parse_subject
from ...git.graph import Commit
from ...git.patches import Patches


class Stop(NamedTuple):
    """A first-parent commit of upstream, at which a batch can end."""

    # The last one is the stop itself. If that is a merge, the others are those it brings.
    commits: list[Commit]
    # The paths that conflict when this commit is merged into the fork.
    conflicts: frozenset[str]


class Conflict(NamedTuple):
    path: str
    commit: Commit
    # The first later commit that merges without this conflict.
    gone_in: Commit | None


@dataclass
class Batch:
    commits: list[Commit]
    # Paths that conflict for the first time, and those that had stopped conflicting.
    conflicts: list[Conflict] = field(default_factory=list)
    returned: list[Conflict] = field(default_factory=list)
    # Conflicts that appear and disappear inside the batch, so nobody has to resolve them.
    avoided: list[Conflict] = field(default_factory=list)

    @property
    def is_clean(self) -> bool:
        return not self.conflicts and not self.returned


class Planner:
    def __init__(self, stops: Sequence[Stop], patches: Patches) -> None:
        self._stops = stops
        self._patches = patches

    def batches(self, max_commits: int) -> list[Batch]:
        batches: list[Batch] = []
        for piece in self._pieces():
            last = batches[-1] if batches else None
            fits = last and len(last.commits) + len(piece.commits) <= max_commits
            if last and fits and last.is_clean and piece.is_clean:
                last.commits += piece.commits
                last.avoided += piece.avoided
            else:
                batches.append(piece)
        return batches

    def _pieces(self) -> Iterator[Batch]:
        """The smallest possible batches: one stop, or all stops from a commit to its revert."""
        seen: set[str] = set()
        index = 0
        while index < len(self._stops):
            start = end = index
            brought: list[tuple[str, int]] = []
            while index <= end:
                for path in sorted(self._conflicts(index) - self._conflicts(index - 1)):
                    brought.append((path, index))
                    end = max(end, self._saved_at(path, index))
                index += 1
            piece = Batch([c for stop in self._stops[start : end + 1] for c in stop.commits])
            for path, since in brought:
                gone = self._gone_at(path, since)
                if gone is not None and gone <= end:
                    kind = piece.avoided
                else:
                    kind = piece.returned if path in seen else piece.conflicts
                    seen.add(path)
                kind.append(Conflict(path, self._last(since), self._last(gone) if gone else None))
            yield piece

    def _saved_at(self, path: str, index: int) -> int:
        """The stop whose revert removes the conflict of stop `index`, or else `index`."""
        gone = self._gone_at(path, index)
        if gone is None:
            return index
        later = range(index + 1, len(self._stops))
        for revert in (other for other in later if self._undoes(other, index)):
            if path not in self._conflicts(revert):
                return revert
            # What was built on the commit is often reverted next.
            if revert < gone and any(self._undoes(gone, other) for other in range(index, gone)):
                return gone
        return index

    def _undoes(self, later: int, earlier: int) -> bool:
        return any(
            self._reverts(other, change)
            for change in self._stops[earlier].commits
            for other in self._stops[later].commits
        )

    def _reverts(self, other: Commit, change: Commit) -> bool:
        patches = self._patches
        shared = patches.edits(change.hash).keys() & patches.edits(other.hash).keys()
        turns = parse_subject(other.subject).turns
        if (shared or turns) and (effect := effect_on(change, other, patches)):
            return effect.undoes
        # A partial revert is enough here, since the merge shows whether the conflict is gone.
        return turns and any(likeness_in(change, other, patches, [p]) <= -SOME for p in shared)

    def _gone_at(self, path: str, index: int) -> int | None:
        later = range(index + 1, len(self._stops))
        return next((other for other in later if path not in self._conflicts(other)), None)

    def _conflicts(self, index: int) -> frozenset[str]:
        return self._stops[index].conflicts if index >= 0 else frozenset()

    def _last(self, index: int) -> Commit:
        return self._stops[index].commits[-1]
