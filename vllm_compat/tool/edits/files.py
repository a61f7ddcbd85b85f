"""Writes a user's files."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..._errors import CompatError


class Edit(NamedTuple):
    path: Path
    was: bytes
    content: bytes


def rewrite_all(edits: Sequence[Edit]) -> None:
    """Every file changes or none does: all that needs disk space comes before the first rename.

    A link stays a link, and a file keeps its permissions.
    """
    targets = [_writable(edit) for edit in edits]
    contents: dict[Path, bytes] = {}
    for edit, real in zip(edits, targets, strict=True):
        if contents.setdefault(real, edit.content) != edit.content:
            raise CompatError(f"{real} has two names that need different edits. Exclude the link.")
    folders: list[Path] = []
    with _signals_deferred():
        try:
            for edit, real in zip(edits, targets, strict=True):
                with _explained(edit.path):
                    folders.append(Path(tempfile.mkdtemp(dir=real.parent, prefix=".partial-")))
                    _stage(folders[-1] / "new", edit.content, like=real)
                    _stage(folders[-1] / "old", edit.was, like=real)
            for edit, real, folder in zip(edits, targets, folders, strict=True):
                with _explained(edit.path):
                    (folder / "new").replace(real)
        except BaseException:
            # If this fails too, the folders stay, and the error names the old content in them.
            for real, folder in zip(targets, folders, strict=False):
                if (folder / "old").exists() and not (folder / "new").exists():
                    (folder / "old").replace(real)
            _remove(folders)
            raise
        _remove(folders)


def _writable(edit: Edit) -> Path:
    real = edit.path.resolve()
    if real.read_bytes() not in (edit.was, edit.content):
        raise CompatError(f"{edit.path} was edited meanwhile, and is left as it is. Run again.")
    # Root may write anything, but a file without a write bit is not meant to change.
    if not os.access(real, os.W_OK) or not real.stat().st_mode & 0o222:
        raise CompatError(f"{edit.path} is read-only. No file has changed.")
    return real


def _stage(path: Path, content: bytes, like: Path) -> None:
    with path.open("wb") as file:
        file.write(content)
        # Some file systems report a full disk only here.
        file.flush()
        os.fsync(file.fileno())
    original = like.stat()
    # Root in a container must not take over the files of a mounted checkout.
    if path.stat().st_uid == 0 != original.st_uid:
        os.chown(path, original.st_uid, original.st_gid)
    path.chmod(stat.S_IMODE(original.st_mode))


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
