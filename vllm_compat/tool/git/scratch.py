"""A repository for trial merges, so that nothing is written to the user's own."""

from __future__ import annotations

import itertools
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..._errors import CompatError
from .repository import Repository
from .trees import SUBMODULE, Listing, Version, fields_of

# With these conflicts a merge fails, although git lists no file as unmerged.
_MISPLACED = re.compile(r"CONFLICT ?\((?:file in way of )?directory rename(?! suggested)")
_TREE = "040000"


class TrialMerge(NamedTuple):
    # With conflict markers in the files that conflict.
    tree: str
    conflicts: list[str]
    # Where git could not follow a renamed directory. The merge is not clean with any of these.
    misplaced: list[str]


class ScratchRepository(Repository):
    """It reads the repository's objects, and writes new ones to a temporary folder."""

    # For `merge-tree --write-tree`.
    _oldest_git, _purpose = (2, 38), "A trial merge"

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        # In a subfolder, git would print paths relative to that folder.
        if up := self.git("rev-parse", "--show-cdup"):
            self.path = (self.path / up).resolve()
        self._temporary = tempfile.TemporaryDirectory(prefix="vllm-compat-")
        self.folder = Path(self._temporary.name)
        alternates = self.folder / "objects" / "info" / "alternates"
        alternates.parent.mkdir(parents=True)
        alternates.write_bytes(os.fsencode(self.git_path("objects")) + b"\n")
        self.env = {**self.env, "GIT_OBJECT_DIRECTORY": str(self.folder / "objects")}

    def merge(self, ours: str, theirs: str) -> TrialMerge:
        failure = f"Git could not merge {theirs[:9]} into {ours[:9]} in {self.path}."
        options = ("--write-tree", "--name-only", "-z")
        try:
            self.require_trees(ours, theirs)
            # Status 1 is for conflicts, but also for some failures, which print no tree.
            output = self.git_bytes("merge-tree", *options, ours, theirs, succeeds=(0, 1))
        except CompatError as error:
            raise CompatError(
                f"{failure} If it lacks an object, fetch it whole. {error}"
            ) from error
        fields = fields_of(output)
        if not (tree := next(fields)):
            raise CompatError(failure)
        return TrialMerge(tree, list(itertools.takewhile(bool, fields)), list(_misplaced(fields)))

    def require_trees(self, *commits: str) -> None:
        """Some versions of git merge a commit whose tree is missing as if it were empty."""
        self.git("rev-parse", *(f"{commit}^{{tree}}" for commit in commits))

    def write_trees(self, listings: Sequence[Listing]) -> list[str]:
        """No listing may be empty. The blobs need not be in the repository."""
        if not listings:
            return []
        folders: dict[tuple[int, str], dict[str, Version]] = {}
        entries: list[list[str]] = [[] for _ in listings]
        for index, listing in enumerate(listings):
            for path, (mode, blob) in listing.items():
                name, _, rest = path.partition("/")
                if rest:
                    folders.setdefault((index, name), {})[rest] = Version(mode, blob)
                else:
                    kind = "commit" if mode == SUBMODULE else "blob"
                    entries[index].append(f"{mode} {kind} {blob}\t{name}\0")
        trees = self.write_trees(list(folders.values()))
        for (index, name), tree in zip(folders, trees, strict=True):
            entries[index].append(f"{_TREE} tree {tree}\t{name}\0")
        batch = "\0".join(map("".join, entries))
        return self.git("mktree", "-z", "--batch", "--missing", stdin=batch).split()

    def write_commit(self, tree: str, *parents: str) -> str:
        """Unlike `git commit-tree`, this needs no identity."""
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"{role} vllm-compat <> 0 +0000" for role in ("author", "committer")]
        return self.git(
            "hash-object", "-w", "-t", "commit", "--stdin", stdin="\n".join(lines) + "\n\n"
        )


def _misplaced(fields: Iterator[str]) -> Iterator[str]:
    """Each message is a count, that many paths, a stable type, and a text. Advice may follow."""
    for count in itertools.takewhile(str.isdecimal, fields):
        path, *_, kind, _ = itertools.islice(fields, int(count) + 2)
        if _MISPLACED.match(kind):
            yield path
