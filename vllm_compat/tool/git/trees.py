"""The files of a tree, and which of them differ between trees. No file is read."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from .repository import Repository

# The options of `git diff-tree` whose output `raw_changes` reads.
RAW = ("-r", "-z", "--raw", "--no-abbrev")
SUBMODULE = "160000"


class Version(NamedTuple):
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Edit(NamedTuple):
    """A version is None where the path does not exist."""

    old: Version | None
    new: Version | None


class RawChange(NamedTuple):
    # Which pair of commits it belongs to, where git was given several.
    pair: int
    old_path: str
    new_path: str
    edit: Edit
    # The percentage that a renamed or copied file shares with its source. Otherwise it is empty.
    score: str


Listing = Mapping[str, Version]
Edits = dict[str, Edit]


def fields_of(output: bytes) -> Iterator[str]:
    """Splits what git prints with `-z`. A name is decoded as Python decodes one from the disk.

    So a name that is not UTF-8 loses nothing, and git knows it again when it is passed back.
    """
    return iter(os.fsdecode(output).split("\0"))


def files_in(repository: Repository, tree: str, *folders: str) -> dict[str, Version]:
    listed = repository.git_bytes("ls-tree", "-r", "-z", "--full-tree", tree, "--", *folders)
    entries = (entry.split("\t", 1) for entry in fields_of(listed) if entry)
    return {path: Version(*info.split()[::2]) for info, path in entries}


def raw_changes(output: bytes) -> Iterator[RawChange]:
    fields, pair = fields_of(output), -1
    for field in filter(None, fields):
        # With `--stdin`, a commit's hash is a field of its own. Trees' hashes precede the colon.
        if ":" not in field:
            pair += 1
            continue
        old_mode, new_mode, old, new, status = field.partition(":")[2].split()
        old_path = next(fields)
        new_path = next(fields) if status[0] in "RC" else old_path
        edit = Edit(_version(old_mode, old), _version(new_mode, new))
        yield RawChange(pair, old_path, new_path, edit, status[1:])


def differences(
    repository: Repository, pairs: Sequence[tuple[str, str | None]], paths: Collection[str] = ()
) -> list[Edits]:
    """Each pair is a commit and the older one to compare it with."""
    if not pairs:
        return []
    options = ("--stdin", "--always", "--root", "--no-renames", "--ignore-submodules=none")
    pathspecs = [f":(top,literal){path}" for path in paths]
    lines = "".join(f"{new} {old}\n" if old else f"{new}\n" for new, old in pairs)
    listed = repository.git_bytes("diff-tree", *RAW, *options, "--", *pathspecs, stdin=lines)
    found: list[Edits] = [{} for _ in pairs]
    for change in raw_changes(listed):
        found[change.pair][change.new_path] = change.edit
    return found


def _version(mode: str, blob: str) -> Version | None:
    return Version(mode, blob) if int(mode) else None
