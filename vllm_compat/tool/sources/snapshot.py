"""The Python files of one vLLM."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import TypeVar

import stringzilla

from ..._build import Build
from ..._errors import CompatError, VersionError
from ..._installed import build_in_version_file

# Far above what any vLLM or plugin has: vLLM's largest file is under 1 MB.
MAX_FILE_BYTES = 16 << 20
COMPILED_SUFFIXES = (".so", ".pyd")
_Key = TypeVar("_Key")


class Snapshot(ABC):
    """Paths start with `vllm/`. A compiled module is listed, but cannot be read."""

    def __init__(self, label: str, identity: str, paths: Iterable[str]) -> None:
        self.label = label
        # Differs whenever any file does.
        self.identity = identity
        self.paths = sorted(paths)
        # The answers of `containing`, which a cache may bring from an earlier run.
        self.searches: dict[str, list[str]] = {}
        if "vllm/__init__.py" not in self.paths:
            raise CompatError(f"Expected vLLM's source in {label}, found no vllm/__init__.py.")

    @abstractmethod
    def _read(self, path: str) -> bytes: ...

    def read(self, path: str) -> bytes:
        return self.texts[path] if "texts" in vars(self) else self._read(path)

    @cached_property
    def build(self) -> Build | None:
        """None where nothing says which version this is."""
        if "vllm/_version.py" in self.paths:
            return build_in_version_file(self.read("vllm/_version.py"), self.label)
        return self.fallback_build()

    def fallback_build(self) -> Build | None:
        return None

    def entries(self, directory: str) -> Collection[str]:
        return self._directories.get(directory, ())

    def containing(self, word: str) -> list[str]:
        """The Python files that have `word` anywhere, even in a comment or a longer word."""
        if word not in self.searches:
            self.searches[word] = keys_containing(self.texts, word)
        return self.searches[word]

    @cached_property
    def texts(self) -> dict[str, bytes]:
        return {path: self._read(path) for path in self.paths if path.endswith(".py")}

    @cached_property
    def _directories(self) -> dict[str, set[str]]:
        directories: dict[str, set[str]] = {}
        for path in self.paths:
            while "/" in path:
                path, _, name = path.rpartition("/")
                is_known = path in directories
                directories.setdefault(path, set()).add(name)
                if is_known:
                    break
        return directories


def keys_containing(texts: Mapping[_Key, bytes], word: str) -> list[_Key]:
    needle = word.encode()
    # A third of the time of `in`, and a run searches all of vLLM a few hundred times.
    return [key for key, text in texts.items() if stringzilla.contains(text, needle)]


def is_listed(path: str) -> bool:
    return path.startswith("vllm/") and path.endswith((".py", *COMPILED_SUFFIXES))


def build_named(version: str, source: str) -> Build | None:
    """None for a text that is no version."""
    try:
        return Build(version, source)
    except VersionError:
        return None


def refuse_if_huge(size: int, what: object) -> None:
    if size > MAX_FILE_BYTES:
        raise CompatError(f"{what} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")
