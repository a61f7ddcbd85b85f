"""Which of upstream's edits can change the conflicts of a merge into a fork.

It may name too many, and never too few. A path matters where the fork has changed it, where it
collides with a directory, or where it takes part in a rename that git would have to follow.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..sources.scratch import ScratchRepository
from .patches import Edit, Edits, Version, is_garbled

# Git takes 50% for a rename. The margin is for attributes, which depend on a file's real name.
_SIMILARITY = "40%"
_DEFAULT_RENAME_LIMIT = 7000


class Exposure:
    def __init__(
        self, scratch: ScratchRepository, base: str, fork: Edits, upstream: Sequence[Edits]
    ) -> None:
        """`fork` and the first of `upstream` start from `base`; each other from the one before."""
        self._fork = fork
        self._fork_folders = _folders(fork)
        self._base = _files(scratch, base)
        edits = [item for each in upstream for item in each.items()]
        deleted = {path for path, edit in edits if not edit.new and path in self._base}
        added = {(path, edit.new) for path, edit in edits if edit.new and path not in self._base}

        # A directory that one side has emptied may have moved, with the other's new files in it.
        emptied = self._emptied(deleted) & self._fork_folders
        self._moving = emptied | self._emptied({p for p, edit in fork.items() if not edit.new})
        arrivals = {path for path, _ in added} | {p for p, edit in fork.items() if not edit.old}
        carried = [path for path in arrivals if not self._moving.isdisjoint(_parents(path))]
        # Git looks for the new name of these, first among the files with the same last name.
        sources = {p for p in deleted if p in fork or not emptied.isdisjoint(_parents(p))}
        self._carried_names = {posixpath.basename(path) for path in carried}
        self._names = {posixpath.basename(path) for path in sources} | {
            part for path in carried for part in path.split("/")
        }
        self._renamed = _similar(
            scratch, {self._base[path] for path in sources}, {version for _, version in added}
        ) | {version.blob for path, version in added if path in fork}
        self._is_unpredictable = any(map(is_garbled, fork)) or (
            bool(sources) and len(sources) * len(added) > _rename_limit(scratch) ** 2
        )

    def is_plain(self, path: str, edit: Edit) -> bool:
        """Whether both sides only edit this file, so that it merges on its own."""
        versions = (*edit, *self._fork.get(path, [None]))
        return all(version and version.is_file for version in versions) and not is_garbled(path)

    def needs_a_merge(self, edits: Edits) -> bool:
        """Whether a commit can do more than change how its plain files merge."""
        return self._is_unpredictable or any(
            self._matters(path, edit)
            for path, edit in edits.items()
            if not self.is_plain(path, edit)
        )

    def _matters(self, path: str, edit: Edit) -> bool:
        parents = list(_parents(path))
        if path in self._fork or path in self._fork_folders or self._fork.keys() & parents:
            return True
        if path in self._base and edit.old and edit.new:
            return False
        *folders, name = path.split("/")
        # A deleted file can take a new name from another, by being exactly the same.
        versions = (self._base[path],) if path in self._base else edit
        return (
            name in self._names
            or not self._carried_names.isdisjoint(folders)
            or not self._moving.isdisjoint(parents)
            or any(version and version.blob in self._renamed for version in versions)
        )

    def _emptied(self, deleted: set[str]) -> set[str]:
        return _folders(deleted) - _folders(self._base.keys() - deleted)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folders(paths: Iterable[str]) -> set[str]:
    return {parent for path in paths for parent in _parents(path)}


def _files(scratch: ScratchRepository, commit: str) -> dict[str, Version]:
    listed = scratch.git("ls-tree", "-r", "-z", "--full-tree", commit)
    entries = (entry.split("\t", 1) for entry in listed.split("\0") if entry)
    return {path: Version(*info.split()[::2]) for info, path in entries}


def _similar(
    scratch: ScratchRepository, sources: Collection[Version], targets: Collection[Version]
) -> set[str]:
    """The blobs among `targets` that git could take for one of `sources`, renamed."""
    if not sources or not targets:
        return set()

    def trees(*sides: Collection[Version]) -> list[str]:
        names = ("source", "target")
        return scratch.write_trees(
            [
                {f"{n}-{v.mode}-{v.blob}": v for v in side}
                for n, side in zip(names, sides, strict=True)
            ]
        )

    listed = scratch.git("rev-list", "--objects", "--missing=print", *trees(sources, targets))
    # What cannot be compared is left to the merge itself, which fails if it needs it.
    missing = {line[1:] for line in listed.split("\n") if line.startswith("?")}
    readable = [version for version in targets if version.blob not in missing]
    if not readable or any(version.blob in missing for version in sources):
        return {version.blob for version in targets}
    options = (f"--find-copies={_SIMILARITY}", "-l0", "--diff-filter=RC", "--name-only")
    names = scratch.git("diff-tree", *options, *trees(sources, readable)).split()
    return missing | {name.rpartition("-")[2] for name in names}


def _rename_limit(scratch: ScratchRepository) -> int:
    """Past it git stops looking for renames, so that any new file can change the outcome."""
    pattern = r"^(merge|diff)\.renamelimit$"
    listed = scratch.git("config", "--type=int", "--get-regexp", pattern, succeeds=(0, 1))
    limits = (int(value) for value in listed.split()[1::2])
    return min([_DEFAULT_RENAME_LIMIT, *(limit for limit in limits if limit > 0)])
