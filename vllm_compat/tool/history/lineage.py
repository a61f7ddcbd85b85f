"""Follows a change through a history: its copies, its reverts, and the reverts of those."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

from .commits import Commit
from .effects import MOST, SOME, Effect, effect_on, likeness_after_renames, names
from .graph import Graph
from .patches import Patches
from .subjects import turns

# A commit whose subject gives no hint is found only by the files that it touches, which are slow
# to list. So a quiet revert or reland is looked for this many commits after what it turns on.
QUIET_REACH = 500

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
        """At the last of `commits`."""
        effects = self.effects(commits)
        if len(effects) < 2:
            return tuple(effects.values())
        trails: dict[str, Trail] = {}
        for commit in commits:
            sides = [trails[parent] for parent in self._graph.parents[commit] if parent in trails]
            trail = functools.reduce(_merged, sides) if sides else ()
            trails[commit] = (*trail, effects[commit]) if commit in effects else trail
        return trails[commits[-1]]

    def effects(self, commits: Sequence[str]) -> dict[str, Effect]:
        """Each of `commits` that brings the change or takes it away."""
        change = self._change
        is_there = change.hash in commits
        near = _after(change, commits)[:QUIET_REACH] if is_there else commits
        direct = self._effects_on(change, commits, near, may_be_a_squash=not is_there)
        found = {effect.commit.hash: effect for effect in direct}
        waiting = [effect for effect in found.values() if effect.is_whole]
        if is_there:
            found[change.hash] = Effect(change, False, 1, True)
        # A reland may name only the revert, and the next revert only the reland.
        while waiting:
            known = waiting.pop(0)
            later = _after(known.commit, commits)
            settled = {commit for commit, effect in found.items() if effect.is_whole}
            unsettled = [commit for commit in later if commit not in settled]
            for effect in self._effects_on(known.commit, unsettled, unsettled[:QUIET_REACH]):
                undoes = effect.undoes != known.undoes
                amount = likeness_after_renames(change, effect.commit, self._patches)
                # After a revert of several changes, a reland may be that of another.
                if effect.is_whole and (-amount if undoes else amount) >= SOME:
                    waiting.append(Effect(effect.commit, undoes, abs(amount), True))
                    found[effect.commit.hash] = waiting[-1]
        return found

    def _effects_on(
        self,
        change: Commit,
        commits: Sequence[str],
        near: Sequence[str],
        *,
        may_be_a_squash: bool = False,
    ) -> Iterator[Effect]:
        """Those that are `near` are examined whatever their subjects say."""
        graph, patches = self._graph, self._patches
        number = str(change.pull_request or change.hash[:7])
        title = change.subject.removesuffix(f" (#{number})")
        hinted = {
            commit
            for commit in commits
            if number in (subject := graph.subjects[commit]) or title in subject or turns(subject)
        }
        # A merge's own patch only repeats those of the commits that it brings.
        wanted = [c for c in {*hinted, *near} - {change.hash} if len(graph.parents[c]) < 2]
        if not wanted:
            return
        named = {c for c in hinted.intersection(wanted) if names(graph.commit(c), change)}
        patches.load({*named, change.hash, self._change.hash})
        touching = patches.touching(wanted, frozenset(patches.edits(self._change.hash)))
        for commit in filter(named.union(touching).__contains__, commits):
            graph.require_uncut([change.hash, commit])
            other = graph.commit(commit)
            if effect := self._effect_on(change, other, may_be_a_squash=may_be_a_squash):
                yield effect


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
