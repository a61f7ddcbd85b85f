"""Finds the conflicts of each upstream commit with a fork, without merging every commit."""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from ...base.progress import progress
from ...git.graph import Graph
from ...git.patches import Patches
from ...git.scratch import ScratchRepository, TrialMerge
from ...git.trees import Edits, Version, differences
from .exposure import Exposure

_MAX_MERGES_AT_ONCE = 8
_PathVersion = tuple[str, Version]


class Conflicts:
    def __init__(
        self, scratch: ScratchRepository, graph: Graph, patches: Patches, fork: str
    ) -> None:
        self._scratch = scratch
        self._graph = graph
        self._patches = patches
        self._fork = fork

    def along(self, mainline: Sequence[str]) -> list[frozenset[str]]:
        """The conflicts at each first-parent commit that the fork lacks, oldest first."""
        bases: list[list[str]] = []
        for commit in mainline:
            # Only a merge can bring upstream more of the fork's own history.
            is_same = bases and len(self._graph.parents[commit]) == 1
            bases.append(bases[-1] if is_same else self._bases(commit))
        runs = itertools.groupby(zip(bases, mainline, strict=True), key=lambda pair: pair[0])
        return [paths for shared, run in runs for paths in self._run(shared, [c for _, c in run])]

    def _bases(self, commit: str) -> list[str]:
        found = self._scratch.merge_bases(self._fork, commit)
        self._scratch.require_trees(*found)
        return sorted(found)

    def _run(self, bases: list[str], commits: list[str]) -> Iterator[frozenset[str]]:
        merged = commits
        plain: dict[str, list[_PathVersion]] = {}
        conflicting: set[_PathVersion] = set()
        # With several merge bases the shortcut does not work, so every commit is merged.
        if len(bases) == 1 and len(commits) > 1:
            pairs = [(self._fork, bases[0]), (commits[0], bases[0])]
            fork, first = differences(self._scratch, pairs)
            later = {commit: self._patches.edits(commit) for commit in commits[1:]}
            exposure = Exposure(self._scratch, bases[0], fork, [first, *later.values()])
            _, *needs = exposure.needs_a_merge()
            plain = {
                commit: [(p, e.new) for p, e in edits.items() if e.new and exposure.is_plain(p, e)]
                for (commit, edits), needs_a_merge in zip(later.items(), needs, strict=True)
                if not needs_a_merge
            }
            conflicting = self._conflicting(fork, list(itertools.chain(*plain.values())))
            merged = [commit for commit in commits if commit not in plain]
        trials = iter(
            _each("Merging commits", functools.partial(self._scratch.merge, self._fork), merged)
        )
        for commit in commits:
            if commit not in plain:
                trial = next(trials)
                # Git moves a file that is in a directory's way to `path~commit`.
                moved_aside = re.compile(rf"~(?:{self._fork}|{commit})(?:_[0-9]+)?$")
                paths = {moved_aside.sub("", path) for path in trial.conflicts}
            for path, version in plain.get(commit, ()):
                if (path, version) in conflicting:
                    paths.add(path)
                else:
                    paths.discard(path)
            yield frozenset((*paths, *trial.misplaced))

    def _conflicting(self, fork: Edits, versions: list[_PathVersion]) -> set[_PathVersion]:
        """Each small merge tries one version of every file, under the file's real name."""
        by_path: dict[str, list[_PathVersion]] = {}
        for path, version in dict.fromkeys(versions):
            by_path.setdefault(path, []).append((path, version))
        rounds = [dict(filter(None, each)) for each in itertools.zip_longest(*by_path.values())]
        if not rounds:
            return set()
        scratch = self._scratch
        old = {path: was for path in by_path if (was := fork[path].old)}
        new = {path: now for path in by_path if (now := fork[path].new)}
        base_tree, our_tree, *trees = scratch.write_trees([old, new, *(old | r for r in rounds)])
        base = scratch.write_commit(base_tree)
        ours = scratch.write_commit(our_tree, base)
        trials = _each(
            "Merging files",
            lambda tree: scratch.merge(ours, scratch.write_commit(tree, base)),
            trees,
        )
        return {
            (path, tried[path])
            for tried, trial in zip(rounds, trials, strict=True)
            for path in trial.conflicts
        }


def _each(label: str, merge: Callable[[str], TrialMerge], names: Sequence[str]) -> list[TrialMerge]:
    trials = []
    pool = ThreadPoolExecutor(min(_MAX_MERGES_AT_ONCE, os.cpu_count() or 1))
    with pool, progress(label, len(names)) as advance:
        for trial in pool.map(merge, names):
            trials.append(trial)
            advance(1)
    return trials
