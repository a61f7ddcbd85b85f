"""What lies between a fork and upstream."""

from __future__ import annotations

from ...._errors import CompatError
from ...ancestry.lineage import Lineage, verdict
from ...ancestry.subjects import parse_subject
from ...base.progress import progress
from ...git.graph import Commit, Graph
from ...git.patches import Patches
from ...git.scratch import ScratchRepository
from ...git.trees import differences
from .conflicts import Conflicts
from .plan import Batch, Planner, Stop


class CatchUp:
    def __init__(self, scratch: ScratchRepository, fork: str, upstream: str) -> None:
        self._scratch = scratch
        self.fork, self.upstream = fork, upstream
        graph = self._graph = Graph(scratch)
        graph.load(f"{fork}...{upstream}")
        graph.require_uncut(graph.parents)
        base = scratch.merge_base(fork, upstream)
        if base is None:
            raise CompatError(
                f"The fork ({fork[:9]}) and upstream ({upstream[:9]}) share no history."
            )
        self.base = base
        self._patches = Patches(scratch, graph)
        self._theirs = graph.up_to(upstream)

    def stops(self) -> list[Stop]:
        graph, mainline = self._graph, self._graph.first_parents(self.upstream)
        with progress("Listing upstream's changes", None):
            self._patches.load(self._theirs)
        conflicts = Conflicts(self._scratch, graph, self._patches, self.fork).along(mainline)
        stops: list[Stop] = []
        taken: set[str] = set()
        for commit, paths in zip(mainline, conflicts, strict=True):
            commits = graph.up_to(commit, without=taken)
            taken.update(commits)
            stops.append(Stop(list(map(graph.commit, commits)), paths))
        return stops

    def batches(self, max_commits: int) -> list[Batch]:
        return Planner(self.stops(), self._patches).batches(max_commits)

    def cherry_picks(self) -> dict[Commit, Commit]:
        """Each commit of upstream of which the fork has a copy, with that copy."""
        graph, patches = self._graph, self._patches
        ours = graph.up_to(self.fork)
        if not ours or not self._theirs:
            return {}
        own = [graph.commit(commit) for commit in ours if len(graph.parents[commit]) < 2]
        picks = {}
        with progress("Looking for cherry-picks", len(self._theirs)) as advance:
            patches.load([*(commit.hash for commit in own), *self._theirs])
            (changed,) = differences(self._scratch, [(self.fork, self.base)])
            numbers = {n for commit in own for n in parse_subject(commit.subject).numbers}
            titles = {parse_subject(commit.subject).title for commit in own}
            for commit in map(graph.commit, self._theirs):
                paths = patches.edits(commit.hash).keys()
                is_named = (
                    commit.pull_request in numbers or parse_subject(commit.subject).title in titles
                )
                if is_named or not paths.isdisjoint(changed):
                    is_there, copy = verdict(Lineage(graph, patches, commit.hash).trail(ours))
                    if is_there and copy:
                        picks[commit] = copy.commit
                advance(1)
        return picks
