"""What differs between two trees, file by file and line by line."""

from __future__ import annotations

import re
from typing import NamedTuple

from .repository import Repository
from .trees import RAW, raw_changes

_SECTION = re.compile(rb"\ndiff --git ")
# Git writes zeros for the blob of a file that does not exist.
_BLOBS = re.compile(rb"\nindex (?:0+|(\w+))\.\.(?:0+\b|(\w+))")
_HUNK = re.compile(r"\n@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@.*")
# Git's default gives up on renames among more than 1,000 files.
_OPTIONS = (*RAW, "-M", "-l10000")
_PATCH = ("-p", "-U0", "--full-index", "--histogram", "--ignore-cr-at-eol")


class Hunk(NamedTuple):
    # Where a side has no lines, its number is that of the line that follows.
    old_line: int
    removed: list[str]
    new_line: int
    added: list[str]

    @property
    def old_lines(self) -> range:
        return range(self.old_line, self.old_line + len(self.removed))

    @property
    def new_lines(self) -> range:
        return range(self.new_line, self.new_line + len(self.added))


class FileDiff(NamedTuple):
    # An added file has no old path or blob, and a deleted file has no new ones.
    old_path: str | None
    new_path: str | None
    old_blob: str
    new_blob: str
    # None for a binary file.
    hunks: list[Hunk] | None

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    def added_lines(self) -> dict[int, str]:
        hunks = self.hunks or ()
        return {n: text for h in hunks for n, text in zip(h.new_lines, h.added, strict=True)}


class Diff:
    def __init__(self, repository: Repository, old: str, new: str) -> None:
        output = repository.git_bytes("diff-tree", *_OPTIONS, *_PATCH, old, new)
        listing, _, patch = output.partition(b"\0\0")
        # A patch is matched to its file by the blobs, so git's quoted paths need not be read.
        hunks = {
            tuple(map(bytes.decode, blobs.groups(b""))): _hunks(section.decode(errors="replace"))
            for section in _SECTION.split(patch)
            if (blobs := _BLOBS.search(section))
        }
        self.files: list[FileDiff] = []
        for _, old_path, new_path, (was, now), _ in raw_changes(listing):
            paths = old_path if was else None, new_path if now else None
            before, after = was.blob if was else "", now.blob if now else ""
            self.files.append(FileDiff(*paths, before, after, hunks.get((before, after), [])))
        self.by_old_path = {file.old_path: file for file in self.files if file.old_path}
        self.by_new_path = {file.new_path: file for file in self.files if file.new_path}
        self.paths = self.by_old_path.keys() | self.by_new_path.keys()

    def old_path_of(self, path: str) -> str | None:
        return self.by_new_path[path].old_path if path in self.by_new_path else path


def _hunks(section: str) -> list[Hunk] | None:
    head, *parts = _HUNK.split(section)
    if "\nBinary files " in head:
        return None
    hunks = []
    for start in range(0, len(parts), 5):
        old, old_count, new, new_count, body = parts[start : start + 5]
        lines = body.split("\n")
        removed, added = ([t[1:].removesuffix("\r") for t in lines if t[:1] == s] for s in "-+")
        old_line = int(old) + 1 if old_count == ",0" else int(old)
        new_line = int(new) + 1 if new_count == ",0" else int(new)
        hunks.append(Hunk(old_line, removed, new_line, added))
    return hunks
