"""Which of upstream's commits can change the conflicts of a merge into a fork.

It may name too many, and must not name too few. A path matters where the fork has changed it, where
it collides with a directory, or where it takes part in a rename that git would have to follow.
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...git.scratch import ScratchRepository
from ...git.trees import Edit, Edits, Version, files_in
from .renames import Renames, rename_limit


class Exposure:
    def __init__(
        self, scratch: ScratchRepository, base: str, fork: Edits, upstream: Sequence[Edits]
    ) -> None:
        """`fork` and `upstream[0]` are edits of `base`. Later edits follow the ones before."""
        self._fork, self._upstream = fork, upstream
        self._fork_folders = _folders(fork)
        self._base = files_in(scratch, base)
        edits = [item for each in upstream for item in each.items()]
        touched = {path for path, _ in edits}
        deleted = {path for path, edit in edits if not edit.new and path in self._base}
        added = {(path, edit.new) for path, edit in edits if edit.new and path not in self._base}
        our_deleted = {path: edit.old for path, edit in fork.items() if edit.old and not edit.new}
        our_added = {path: edit.new for path, edit in fork.items() if edit.new and not edit.old}

        # A directory that one side has emptied may have moved, with the other's new files in it.
        emptied = self._emptied(deleted) & self._fork_folders
        self._moving = emptied | (self._emptied(set(our_deleted)) & _folders(touched))
        carried = list(filter(self._is_moving, {*our_added, *(path for path, _ in added)}))
        # Git looks for the new name of these, first among the files with the same last name.
        sources = {path for path in deleted if path in fork or self._is_moving(path)}
        self._carried_names = {posixpath.basename(path) for path in carried}
        self._names = {posixpath.basename(path) for path in sources} | {
            part for path in carried for part in path.split("/")
        }
        self._renames = Renames(scratch, {self._base[p] for p in sources}, {v for _, v in added})
        self._added_by_both = {version.blob for path, version in added if path in fork}

        our_sources = {v for p, v in our_deleted.items() if p in touched or self._is_moving(p)}
        our_renames = Renames(scratch, our_sources, set(our_added.values()))
        self._are_ours_tied = our_renames.are_tied(our_deleted, our_added)
        self._is_unpredictable = bool(sources) and (
            len(sources) * len(added) > rename_limit(scratch) ** 2
        )

    def is_plain(self, path: str, edit: Edit) -> bool:
        """Whether both sides only edit this file, so that it merges on its own."""
        versions = (*edit, *self._fork.get(path, [None]))
        return all(version and version.is_file for version in versions)

    def needs_a_merge(self) -> Iterator[bool]:
        """For each commit, whether it can do more than change how its plain files merge."""
        changed: dict[str, Version | None] = {}
        changed_in: Counter[str] = Counter()
        for edits in self._upstream:
            folders = _folders(edits)
            were_changed = {folder for folder in folders if changed_in[folder]}
            for path, edit in edits.items():
                if path in changed:
                    del changed[path]
                    changed_in.subtract(_parents(path))
                if edit.new != self._base.get(path):
                    changed[path] = edit.new
                    changed_in.update(_parents(path))
            # Git breaks ties by order, and it visits folders that only one side changed last.
            reorders = were_changed != {folder for folder in folders if changed_in[folder]}
            yield (
                self._is_unpredictable
                or any(self._matters(p, e) for p, e in edits.items() if not self.is_plain(p, e))
                or (reorders and (self._are_ours_tied or self._are_theirs_tied(changed)))
            )

    def _matters(self, path: str, edit: Edit) -> bool:
        if path in self._fork or path in self._fork_folders or self._fork.keys() & _parents(path):
            return True
        if path in self._base and edit.old and edit.new:
            return False
        *folders, name = path.split("/")
        # An identical deleted file can win a rename that git would give to another file.
        versions = (self._base[path],) if path in self._base else edit
        blobs = {version.blob for version in versions if version}
        return (
            name in self._names
            or not self._carried_names.isdisjoint(folders)
            or self._is_moving(path)
            or not self._added_by_both.isdisjoint(blobs)
            or any(map(self._renames.may_involve, blobs))
        )

    def _are_theirs_tied(self, changed: dict[str, Version | None]) -> bool:
        deleted = {path: self._base[path] for path, version in changed.items() if not version}
        added = {p: version for p, version in changed.items() if version and p not in self._base}
        return self._renames.are_tied(deleted, added)

    def _is_moving(self, path: str) -> bool:
        return not self._moving.isdisjoint(_parents(path))

    def _emptied(self, deleted: set[str]) -> set[str]:
        return _folders(deleted) - _folders(self._base.keys() - deleted)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folders(paths: Iterable[str]) -> set[str]:
    return {parent for path in paths for parent in _parents(path)}
