"""What commits change, in a form that does not depend on line numbers or nearby lines."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set

from .graph import Graph
from .repository import Repository
from .trees import SUBMODULE, Edit, Edits, Version, differences, files_in

# How many times more, or fewer, each thing occurs after a commit.
Tally = Mapping[Hashable, int]
_WORD = re.compile(rb"[\w\x80-\xff]")
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[-+*/%&|^~<>=!]+")
# More paths could make the command too long. Git is then asked about all paths.
_MAX_PATHSPECS = 200


class Patches:
    def __init__(self, repository: Repository, graph: Graph) -> None:
        self._repository = repository
        self._graph = graph
        self._edits: dict[str, Edits] = {}
        self._untouched: dict[frozenset[str], set[str]] = {}
        self._lines = functools.lru_cache(maxsize=256)(self._read_lines)
        self._net = functools.cache(self._count_lines)

    def load(self, commits: Iterable[str]) -> None:
        wanted = [commit for commit in commits if commit not in self._edits]
        found = differences(self._repository, self._with_parents(wanted))
        self._edits.update(zip(wanted, found, strict=True))

    def edits(self, commit: str) -> Edits:
        """What the commit changes from its first parent."""
        if commit not in self._edits:
            self.load([commit])
        return self._edits[commit]

    def touching(self, commits: Sequence[str], paths: frozenset[str]) -> list[str]:
        if not paths:
            return []
        untouched = self._untouched.setdefault(paths, set())
        unknown = [c for c in commits if c not in self._edits and c not in untouched]
        if len(paths) <= _MAX_PATHSPECS:
            found = differences(self._repository, self._with_parents(unknown), paths)
            untouched.update(c for c, edits in zip(unknown, found, strict=True) if not edits)
        self.load(commit for commit in unknown if commit not in untouched)
        return [c for c in commits if not paths.isdisjoint(self._edits.get(c, ()))]

    def paths_in(self, commit: str) -> Set[str]:
        return files_in(self._repository, commit).keys()

    def message(self, commit: str) -> str:
        return self._repository.blob(commit).partition(b"\n\n")[2].decode(errors="replace")

    def lines(self, commit: str, paths: Iterable[str]) -> Tally:
        """Each line that comes or goes, with its path. Spaces around it do not count."""
        edits = self.edits(commit)
        return {
            (path, line): count
            for path in paths
            if path in edits
            for line, count in self._net(edits[path]).items()
        }

    def lines_anywhere(self, commit: str, paths: Iterable[str]) -> Tally:
        """The same as `lines` without the paths, to compare files that were renamed."""
        total: Counter[Hashable] = Counter()
        for edit in map(self.edits(commit).__getitem__, paths):
            total.update({k: n for k, n in self._net(edit).items() if isinstance(k, bytes)})
        return total

    def neighbours(self, commit: str, paths: Iterable[str]) -> Tally:
        """Each pair of adjacent lines that comes or goes. This sees order and indentation."""
        return self._pieces(commit, paths, lambda lines: itertools.pairwise([None, *lines, None]))

    def words(self, commit: str, paths: Iterable[str]) -> Tally:
        """Each word or operator that comes or goes. A formatter leaves these as they are."""
        return self._pieces(commit, paths, lambda lines: _TOKEN.findall(b"\n".join(lines)))

    def _pieces(
        self, commit: str, paths: Iterable[str], cut: Callable[[list[bytes]], Iterable[Hashable]]
    ) -> Tally:
        edits = self.edits(commit)
        total: Counter[Hashable] = Counter()
        for path in filter(edits.__contains__, paths):
            old, new = (cut(self._lines(version)) for version in edits[path])
            total.subtract(zip(itertools.repeat(path), old))
            total.update(zip(itertools.repeat(path), new))
        return {piece: count for piece, count in total.items() if count}

    def _with_parents(self, commits: Sequence[str]) -> list[tuple[str, str | None]]:
        return [(commit, next(iter(self._graph.parents[commit]), None)) for commit in commits]

    def _read_lines(self, version: Version | None) -> list[bytes]:
        if version is None:
            return []
        if version.mode == SUBMODULE:
            return [version.blob.encode()]
        content = self._repository.blob(version.blob)
        return [version.blob.encode()] if b"\0" in content else content.split(b"\n")

    def _count_lines(self, edit: Edit) -> Tally:
        old, new = (Counter(map(bytes.strip, self._lines(version))) for version in edit)
        changed = {line for line, _ in old.items() ^ new.items() if _WORD.search(line)}
        net: dict[Hashable, int] = {line: new[line] - old[line] for line in changed}
        # A file that comes, goes or changes its mode counts as one more line.
        old_mode, new_mode = (version and version.mode for version in edit)
        if old_mode != new_mode:
            net.update({mode: n for mode, n in ((old_mode, -1), (new_mode, 1)) if mode})
        return net


def share(of: Tally, within: Tally) -> float:
    """How much of one tally another repeats, up to 1, or reverses, down to -1."""
    common = sum(
        min(abs(count), abs(other)) * (1 if count * other > 0 else -1)
        for key, count in of.items()
        if (other := within.get(key))
    )
    return common and common / sum(map(abs, of.values()))
