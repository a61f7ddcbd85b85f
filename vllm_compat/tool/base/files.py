"""Writes a user's files."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..._errors import CompatError


class Edit(NamedTuple):
    path: Path
    was: bytes
    content: bytes


class _Staged(NamedTuple):
    edit: Edit
    real: Path
    # It holds the old and the new content.
    folder: Path
    # False if swapping in a new file would split a hard link or change the owner.
    is_swapped: bool

    def put(self, name: str, content: bytes) -> None:
        if self.is_swapped:
            (self.folder / name).replace(self.real)
        else:
            _write(self.real, content, "r+b")


def rewrite_all(edits: Sequence[Edit]) -> None:
    """Every file changes or none does. Links, owner, group and permissions stay as they are.

    A file is swapped for a new one, in one step. Where that would split a hard link or change the
    owner, it is overwritten, and its old content is on the disk beside it until all are done.
    """
    folders: list[Path] = []
    staged: list[_Staged] = []
    begun: list[_Staged] = []
    files = _each_once(edits)
    with _signals_deferred():
        try:
            for edit, real in files:
                with _explained(edit.path):
                    folders.append(Path(tempfile.mkdtemp(dir=real.parent, prefix=".partial-")))
                    staged.append(_stage(edit, real, folders[-1]))
            # Overwriting comes first, since only that may still need disk space.
            for file in sorted(staged, key=lambda file: file.is_swapped):
                with _explained(file.edit.path):
                    begun.append(file)
                    file.put("new", file.edit.content)
        except BaseException:
            _restore(begun)
            _remove(folders)
            raise
        _remove(folders)


def _each_once(edits: Sequence[Edit]) -> list[tuple[Edit, Path]]:
    files: dict[tuple[int, int], tuple[Edit, Path]] = {}
    for edit in edits:
        with _explained(edit.path):
            real = _writable(edit)
            status = real.stat()
        first, _ = files.setdefault((status.st_dev, status.st_ino), (edit, real))
        if first.content != edit.content:
            raise CompatError(f"{real} has two names that need different edits. Exclude the link.")
    return list(files.values())


def _restore(begun: Sequence[_Staged]) -> None:
    failures = []
    for file in begun:
        try:
            if file.real.read_bytes() != file.edit.was:
                file.put("old", file.edit.was)
        except OSError as error:
            failures.append(
                f"Cannot restore {file.edit.path}: {error.strerror}. "
                f"Its old content is in {file.folder / 'old'}."
            )
    if failures:
        raise CompatError(" ".join(["A write failed.", *failures]))


def _writable(edit: Edit) -> Path:
    real = edit.path.resolve()
    if real.read_bytes() not in (edit.was, edit.content):
        raise CompatError(f"{edit.path} was edited meanwhile, and is left as it is. Run again.")
    # Root may write anything, but a file without a write bit is not meant to change.
    if not os.access(real, os.W_OK) or not real.stat().st_mode & 0o222:
        raise CompatError(f"{edit.path} is read-only. No file has changed.")
    return real


def _stage(edit: Edit, real: Path, folder: Path) -> _Staged:
    old, new = folder / "old", folder / "new"
    _write(old, edit.was, "wb")
    _write(new, edit.content, "wb")
    is_swapped = real.stat().st_nlink == 1 and _make_like(real, old) and _make_like(real, new)
    return _Staged(edit, real, folder, is_swapped)


def _write(path: Path, content: bytes, mode: str) -> None:
    with path.open(mode) as file:
        file.write(content)
        file.truncate()
        # Some file systems report a full disk only here.
        file.flush()
        os.fsync(file.fileno())


def _make_like(original: Path, copy: Path) -> bool:
    """False if this user cannot give the copy the same owner, group and extended attributes."""
    wanted, found = original.stat(), copy.stat()
    if (found.st_uid, found.st_gid) != (wanted.st_uid, wanted.st_gid):
        try:
            os.chown(copy, wanted.st_uid, wanted.st_gid)
        except OSError:
            return False
    shutil.copystat(original, copy)
    # With the old time, Python and build tools would take the file for unchanged.
    os.utime(copy)
    return _attributes(original) == _attributes(copy)


def _attributes(path: Path) -> dict[str, bytes]:
    """On Linux they hold the access control list."""
    if not hasattr(os, "listxattr"):
        return {}
    try:
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


def _remove(folders: Sequence[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CompatError(f"Cannot write {path}: {error.strerror}. No file has changed.") from error


@contextlib.contextmanager
def _signals_deferred() -> Iterator[None]:
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, frame: received.append(number))
        for number in signal.Signals
        if number.name in {"SIGINT", "SIGTERM", "SIGHUP"}
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
