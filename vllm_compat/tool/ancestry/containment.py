"""Whether a commit's history has a change."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..git.graph import Graph
from ..git.patches import Patches
from ..git.repository import Repository
from .builds import commit_of_build
from .effects import Effect
from .lineage import Lineage, Trail, verdict
from .pull_requests import landing_of, pull_request_number


class Containment(NamedTuple):
    state: Literal["ancestor", "cherry-picked", "reverted", "absent"]
    # The commit that proves the state: the change itself, its copy, revert or reland.
    commit: str | None

    @property
    def has_it(self) -> bool:
        return self.state in {"ancestor", "cherry-picked"}


class Change:
    def __init__(self, repository: Repository, text: str, builds: Sequence[str] = ()) -> None:
        """`text` is a commit, or a pull request as in `#18807`.

        The commits that will be asked about may be given as `builds`, to read all in one walk.
        """
        graph = self._graph = Graph(repository)
        patches = self._patches = Patches(repository, graph)
        number = pull_request_number(text)
        if number is None:
            self.commit = commit_of_build(repository, text)
            graph.load_history_of(self.commit, *builds)
        else:
            self.commit = landing_of(number, repository, graph, patches, builds)
        self.label = self.commit[:9] if number is None else f"#{number}"
        self.subject = graph.subjects[self.commit]
        self._before = graph.ancestors(graph.parents[self.commit][:1])
        self._lineage = functools.cache(functools.partial(Lineage, graph, patches))
        self._traced: dict[str, tuple[bool, Trail]] = {}

    def state_in(self, commit: str) -> Containment:
        """`commit` is a full hash."""
        is_an_ancestor, trail = self._trace(commit)
        is_there, deciding = verdict(trail)
        if deciding is None:
            return Containment("absent", None)
        if not is_there:
            return Containment("reverted", deciding.commit.hash)
        if not is_an_ancestor:
            return Containment("cherry-picked", deciding.commit.hash)
        was_undone = any(effect.undoes and effect.is_whole for effect in trail)
        return Containment("ancestor", deciding.commit.hash if was_undone else self.commit)

    def trail_in(self, commit: str) -> Trail:
        """Each commit that brought the change or took it away, also in part."""
        return self._trace(commit)[1]

    def _trace(self, commit: str) -> tuple[bool, Trail]:
        if commit not in self._traced:
            self._graph.load_history_of(commit)
            commits = self._graph.up_to(commit, without=self._before)
            if commits and commit != self.commit:
                self._graph.require_uncut([self.commit, *commits])
            trail = self._lineage(self.commit).trail(commits)
            self._traced[commit] = self.commit in commits, trail + self._by_pieces(trail, commits)
        return self._traced[commit]

    def _by_pieces(self, trail: Trail, commits: Sequence[str]) -> Trail:
        """The commits of a merged pull request may have been picked, or reverted, one by one."""
        graph = self._graph
        if len(graph.parents[self.commit]) < 2:
            return ()
        brought = graph.up_to(self.commit, without=self._before)
        was_there = verdict(trail)[0]
        # A copy or revert of the whole merge counts for more than those of its single commits.
        if any(effect.is_whole and effect.commit.hash != self.commit for effect in trail):
            return ()
        turned: list[Effect] = []
        for piece in (piece for piece in brought if len(graph.parents[piece]) == 1):
            is_there, deciding = verdict(self._lineage(piece).trail(commits))
            if is_there == was_there or deciding is None:
                return ()
            turned.append(deciding._replace(is_whole=True))
        return tuple(turned[-1:])
