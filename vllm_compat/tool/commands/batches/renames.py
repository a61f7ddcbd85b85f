"""Asks git which new files it could take for renames of deleted files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping

from ...git.scratch import ScratchRepository
from ...git.trees import RAW, Version, raw_changes

# Git sees a rename from 50%. We ask for 40%, since a file's attributes can change the score.
_OPTIONS = (*RAW, "--stdin", "--find-copies=40%", "-l0", "--no-rename-empty")
_IDENTICAL = "100"
_DEFAULT_LIMIT = 7000


class Renames:
    def __init__(
        self, scratch: ScratchRepository, sources: Collection[Version], targets: Collection[Version]
    ) -> None:
        self._scratch = scratch
        # The blobs that could not be compared. A real merge decides about them.
        self._unknown: set[str] = set()
        # For each target's blob, the percentage that it shares with each source's.
        self._scores: dict[str, dict[str, str]] = {}
        if sources and targets:
            self._compare(sources, targets)

    def may_involve(self, blob: str) -> bool:
        return blob in self._scores or blob in self._unknown

    def are_tied(self, deleted: Mapping[str, Version], added: Mapping[str, Version]) -> bool:
        """Whether git has two equally good names for a file, and takes the one it meets first."""
        paths_of: dict[str, list[str]] = {}
        for path, version in deleted.items():
            paths_of.setdefault(version.blob, []).append(path)
        offers = Counter(
            (path, score)
            for target, version in added.items()
            for blob, score in self._scores.get(version.blob, {}).items()
            for source in paths_of.get(blob, ())
            for path in (source, target)
        )
        is_unknown = any(version.blob in self._unknown for version in added.values())
        return is_unknown or max(offers.values(), default=0) > 1

    def _compare(self, sources: Collection[Version], targets: Collection[Version]) -> None:
        trees = self._scratch.write_trees([_named("old", sources), _named("new", targets)])
        listed = self._scratch.git("rev-list", "--objects", "--missing=print", *trees)
        missing = {line[1:] for line in listed.split("\n") if line.startswith("?")}
        lacks_a_source = any(version.blob in missing for version in sources)
        self._unknown = {v.blob for v in targets if lacks_a_source or v.blob in missing}
        # Git names only the best source of each target, so the few that have one are asked again.
        self._score([sources], [v for v in targets if v.blob not in self._unknown])
        self._score([[v] for v in sources], [v for v in targets if v.blob in self._scores])

    def _score(self, groups: list[Collection[Version]], targets: list[Version]) -> None:
        if not targets:
            return
        listings = [_named("new", targets), *(_named("old", group) for group in groups)]
        new, *olds = self._scratch.write_trees(listings)
        pairs = "".join(f"{old} {new}\n" for old in olds)
        listed = self._scratch.git_bytes("diff-tree", *_OPTIONS, stdin=pairs)
        for *_, (source, target), score in raw_changes(listed):
            if source and target:
                self._scores.setdefault(target.blob, {target.blob: _IDENTICAL})[source.blob] = score


def rename_limit(scratch: ScratchRepository) -> int:
    """Git stops looking for renames if there are more pairs of files than this squared."""
    pattern = r"^(merge|diff)\.renamelimit$"
    listed = scratch.git("config", "--type=int", "--get-regexp", pattern, succeeds=(0, 1))
    limits = (int(value) for value in listed.split()[1::2])
    return min([_DEFAULT_LIMIT, *(limit for limit in limits if limit > 0)])


def _named(side: str, versions: Collection[Version]) -> dict[str, Version]:
    return {f"{side}-{version.mode}-{version.blob}": version for version in versions}
