"""Follows a change through a history: its copies, its reverts, and the reverts of those."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence

from ..git.graph import Commit, Graph
from ..git.patches import Patches
from .effects import MOST, SOME, Effect, effect_on, likeness_after_renames, names, quiet_reland
from .subjects import turning_among

# A commit whose subject gives no hint is found only by the files that it touches, which are slow
# to list. So a revert or reland without a hint is only looked for in this many later commits.
QUIET_REACH = 300

# What has happened to a change on the way to a commit, oldest first.
Trail = tuple[Effect, ...]


class Lineage:
    """In each list of commits that it is given, parents come before their children."""

    def __init__(self, graph: Graph, patches: Patches, change: str) -> None:
        self._graph = graph
        self._patches = patches
        self._change = graph.commit(change)
        self._effect_on = functools.cache(functools.partial(effect_on, patches=patches))

    def trail(self, commits: Sequence[str]) -> Trail:
        """What has happened to the change by the last of `commits`."""
        effects = self.effects(commits)
        if len(effects) < 2:
            return tuple(effects.values())
        trails: dict[str, Trail] = {}
        for commit in commits:
            parents = self._graph.parents[commit]
            trail = trails.get(parents[0], ()) if parents else ()
            for parent in parents[1:]:
                trail = _merged(trail, trails.get(parent, ()))
            trails[commit] = (*trail, effects[commit]) if commit in effects else trail
        return trails[commits[-1]]

    def effects(self, commits: Sequence[str]) -> dict[str, Effect]:
        """Each of `commits` that brings the change or takes it away."""
        change = self._change
        turning = turning_among(commits, self._graph.subjects)
        if change.hash in commits:
            near = _after(change, commits)[:QUIET_REACH]
            found = self._follow(self._effects_on(change, commits, near, turning), commits, turning)
            return found | {change.hash: Effect(change, False, 1, True)}
        # Try the first commits, and examine all of them only if those hold no plain copy.
        for near in (commits[:QUIET_REACH], commits):
            copies = self._effects_on(change, commits, near, turning, may_be_a_squash=True)
            found = self._follow(copies, commits, turning)
            is_copied = found and all(e.is_whole and not e.undoes for e in found.values())
            if is_copied or len(near) == len(commits):
                break
        return found

    def _follow(
        self, direct: Iterable[Effect], commits: Sequence[str], turning: Container[str]
    ) -> dict[str, Effect]:
        found = {effect.commit.hash: effect for effect in direct}
        waiting = [effect for effect in found.values() if effect.is_whole]
        settled = {self._change.hash, *(effect.commit.hash for effect in waiting)}
        while waiting:
            known = waiting.pop(0)
            for effect in self._sequels(known, _after(known.commit, commits), turning, settled):
                if effect.commit.hash not in settled:
                    settled.add(effect.commit.hash)
                    found[effect.commit.hash] = effect
                    waiting.append(effect)
        return found

    def _sequels(
        self, known: Effect, later: Sequence[str], turning: Container[str], settled: Container[str]
    ) -> Iterator[Effect]:
        """A reland may name only the revert, and the next revert only the reland."""
        near = later[:QUIET_REACH]
        for effect in self._effects_on(known.commit, later, near, turning):
            undoes = effect.undoes != known.undoes
            amount = likeness_after_renames(self._change, effect.commit, self._patches)
            # After a revert of several changes, a reland may be that of another.
            if effect.is_whole and (-amount if undoes else amount) >= SOME:
                yield Effect(effect.commit, undoes, abs(amount), True)
        if known.undoes:
            for commit in self._touching(itertools.takewhile(lambda c: c not in settled, near)):
                if reland := quiet_reland(self._change, self._graph.commit(commit), self._patches):
                    yield reland

    def _effects_on(
        self,
        change: Commit,
        commits: Sequence[str],
        near: Sequence[str],
        turning: Container[str],
        *,
        may_be_a_squash: bool = False,
    ) -> Iterator[Effect]:
        """The commits in `near` are examined whatever their subjects say."""
        graph, subjects = self._graph, self._graph.subjects
        number = str(change.pull_request or change.hash[:7])
        title = change.subject.removesuffix(f" (#{number})")
        hinted = [
            commit
            for commit in commits
            if commit in turning or number in (subject := subjects[commit]) or title in subject
        ]
        named = {commit for commit in self._own(hinted) if names(graph.commit(commit), change)}
        wanted = named.union(self._touching(dict.fromkeys((*near, *hinted))))
        wanted.discard(change.hash)
        self._patches.load(wanted)
        for commit in filter(wanted.__contains__, commits):
            other = graph.commit(commit)
            if effect := self._effect_on(change, other, may_be_a_squash=may_be_a_squash):
                yield effect

    def _touching(self, commits: Iterable[str]) -> list[str]:
        paths = frozenset(self._patches.edits(self._change.hash))
        return self._patches.touching(self._own(commits), paths)

    def _own(self, commits: Iterable[str]) -> list[str]:
        """Leaves out merges, since their patches only repeat the commits that they bring."""
        return [commit for commit in commits if len(self._graph.parents[commit]) < 2]


def verdict(trail: Trail) -> tuple[bool, Effect | None]:
    """Whether the change is there at the end, and the last effect that changed the answer."""
    is_there, held, deciding = False, 0.0, None
    for effect in trail:
        amount = 1 if effect.is_whole else effect.share
        held = max(0, held - amount) if effect.undoes else min(1, held + amount)
        # Half of a change is not yet a copy, and half of its reverse not yet a revert.
        if (held < MOST) if is_there else (held > MOST):
            is_there, deciding = not is_there, effect
    return is_there, deciding


def _after(commit: Commit, commits: Sequence[str]) -> Sequence[str]:
    return commits[commits.index(commit.hash) + 1 :]


def _merged(ours: Trail, theirs: Trail) -> Trail:
    """As in a merge of files, the side that differs from what both have in common prevails."""
    if ours == theirs:
        return ours
    common = tuple(effect for effect in ours if effect in theirs)
    if verdict(ours)[0] == verdict(common)[0]:
        ours, theirs = theirs, ours
    return (*common, *(effect for effect in (*theirs, *ours) if effect not in common))
