"""Where a package's files come from."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Protocol

from .._errors import CompatError


class Files(Protocol):
    """Paths use `/` and start with the package's name, as in `vllm/envs.py`."""

    def entries(self, directory: str) -> Collection[str]:
        """The names in a directory; none where it is not one."""

    def read(self, path: str) -> bytes: ...


class Directory:
    """A package on disk."""

    def __init__(self, package_dir: str) -> None:
        self._package_dir = package_dir
        self._entries: dict[str, frozenset[str]] = {}

    def entries(self, directory: str) -> frozenset[str]:
        if directory not in self._entries:
            path = self._locate(directory)
            self._entries[directory] = frozenset(os.listdir(path) if os.path.isdir(path) else ())
        return self._entries[directory]

    def read(self, path: str) -> bytes:
        try:
            with open(self._locate(path), "rb") as file:
                return file.read()
        except OSError as error:
            raise CompatError(f"Cannot read {error.filename}: {error.strerror}.") from error

    def _locate(self, path: str) -> str:
        return os.path.join(self._package_dir, path.partition("/")[2])
