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
        self._texts: dict[bool, dict[str, bytes]] = {}
        if "vllm/__init__.py" not in self.paths:
            raise CompatError(f"Expected vLLM's source in {label}, found no vllm/__init__.py.")

    @abstractmethod
    def _read(self, path: str) -> bytes: ...

    def read(self, path: str) -> bytes:
        kept = self._texts.get(is_a_model(path))
        return kept[path] if kept else self._read(path)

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

    def containing(self, word: str, *, in_models: bool) -> list[str]:
        """The Python files that have `word` anywhere, even in a comment or a longer word.

        Models are most of the source, and a search that finds its answer elsewhere spares them.
        """
        key = f"{in_models:d}{word}"
        if key not in self.searches:
            self.searches[key] = keys_containing(self.texts(in_models=in_models), word)
        return self.searches[key]

    def texts(self, *, in_models: bool) -> dict[str, bytes]:
        if in_models not in self._texts:
            paths = (p for p in self.paths if p.endswith(".py") and is_a_model(p) == in_models)
            self._texts[in_models] = {path: self._read(path) for path in paths}
            self._release()
        return self._texts[in_models]

    def _release(self) -> None:  # noqa: B027
        """Free what `_read` has left in memory."""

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


def is_a_model(path: str) -> bool:
    return "/models/" in path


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
