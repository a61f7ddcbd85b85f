"""A range of commits, and vLLM's files after each."""

from __future__ import annotations

import functools
import itertools

from ..._errors import CompatError
from ..git.graph import Graph
from ..git.repository import Repository
from ..git.trees import Edits, differences
from .commit_snapshot import CommitSnapshot
from .snapshot import BlobSnapshot, is_a_model, is_listed

# A path's blob after a commit, or None where the commit deletes it.
Changes = dict[str, str | None]


class History:
    """State 0 is the start, and state N is vLLM after the Nth first-parent commit."""

    def __init__(self, repository: Repository, start: str, end: str) -> None:
        self.repository = repository
        self.start = CommitSnapshot(start, repository, start)
        self._end = end
        graph = Graph(repository)
        graph.load("--reverse", "--topo-order", f"{start}..{end}")
        self.commits = list(map(graph.commit, graph.subjects))
        first_parents = graph.first_parents(end)
        self.mainline = list(map(graph.commit, first_parents))
        pairs = [(new, old) for old, new in itertools.pairwise([start, *first_parents])]
        self.changes = list(map(_in_the_package, differences(repository, pairs, ["vllm"])))
        self.blob = functools.lru_cache(maxsize=4096)(repository.blob)
        self.state = functools.lru_cache(maxsize=16)(self._state)

    def _state(self, index: int) -> State:
        changed: Changes = {}
        for changes in self.changes[:index]:
            changed.update(changes)
        return State(self, self.mainline[index - 1].hash if index else self.start.commit, changed)

    @functools.cached_property
    def end(self) -> CommitSnapshot:
        return CommitSnapshot(self._end, self.repository, self._end)


def _in_the_package(edits: Edits) -> Changes:
    listed = ((path, edit.new) for path, edit in edits.items() if is_listed(path))
    return {path: new.blob if new and new.is_file else None for path, new in listed}


class State(BlobSnapshot):
    """The start of a history, with what has changed since. Searches reuse the start's."""

    def __init__(self, history: History, commit: str, changed: Changes) -> None:
        self._history = history
        self._changed = changed
        blobs = {path: blob for path, blob in (history.start.blobs | changed).items() if blob}
        super().__init__(commit[:9], commit, blobs, history.blob)
        # Version guards get the same answer in all states, so only a commit's own changes show.
        self.build = history.end.build

    def _candidates(self, word: str, in_models: bool) -> list[str]:
        changed = self._changed
        before = self._history.start.containing(word, in_models=in_models)
        rewritten = (
            p
            for p, blob in changed.items()
            if blob and p.endswith(".py") and is_a_model(p) == in_models
        )
        return [*rewritten, *(path for path in before if path not in changed)]


def require_a_range(repository: Repository, start: str, end: str) -> None:
    if start != end and repository.is_ancestor(end, start):
        raise CompatError("--to is older than --from. Swap them.")
    # A commit at which a shallow history is cut off has no parents.
    cut = repository.is_shallow and repository.git("rev-list", "--max-parents=0", f"{start}..{end}")
    if cut:
        raise CompatError(
            f"{repository.path} is a shallow clone that lacks part of this range. "
            "Run `git fetch --unshallow` there."
        )
    if not repository.is_ancestor(start, end):
        fork = repository.merge_base(start, end)
        advice = (
            f"They parted at {fork}: use that for --from." if fork else "They share no history."
        )
        raise CompatError(f"--from ({start[:9]}) is no ancestor of --to ({end[:9]}). {advice}")
