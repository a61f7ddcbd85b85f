"""The Python files of one vLLM."""

from __future__ import annotations

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

import stringzilla

from ..._build import Build
from ..._errors import CompatError, VersionError
from ..._installed import build_in_version_file
from .sketch import Sketch

COMPILED_SUFFIXES = (".so", ".pyd")
# vLLM's build makes these, so an sdist or a checkout lacks them.
BUILT = re.compile(
    r"vllm\.(?:\w*_C\w*|_version|_rust_\w+|cumem_allocator|spinloop|triton_kernels"
    r"|(?:vllm_flash_attn|third_party|grpc)\.\w.*)"
)


class Snapshot(ABC):
    """Paths start with `vllm/`. A compiled module is listed, but cannot be read."""

    def __init__(self, label: str, identity: str, paths: Iterable[str]) -> None:
        self.label = label
        # Differs whenever any file does.
        self.identity = identity
        self.paths = sorted(paths)
        # The answers of `containing`, which a cache may bring from an earlier run.
        self.searches: dict[str, list[str]] = {}
        self._require_vllm()

    def _require_vllm(self) -> None:
        if "vllm/__init__.py" not in self.paths:
            raise CompatError(f"Expected vLLM's source in {self.label}, found no vllm/__init__.py.")

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @cached_property
    def build(self) -> Build | None:
        """None where nothing says which version this is."""
        if "vllm/_version.py" in self.paths:
            return build_in_version_file(self.read("vllm/_version.py"), self.label)
        return self.fallback_build()

    def fallback_build(self) -> Build | None:
        return None

    def version_of(self, path: str) -> object:
        """If this is equal in two snapshots, the file is the same. It does not read the file."""
        return object()

    def entries(self, directory: str) -> Collection[str]:
        return self._directories.get(directory, ())

    def containing(self, word: str, *, in_models: bool) -> list[str]:
        """The Python files that have `word` anywhere, even in a comment or a longer word.

        The models are most of the source, so they are searched separately and only if needed.
        """
        key = f"in models: {word}" if in_models else f"elsewhere: {word}"
        if key not in self.searches:
            needle, paths = word.encode(), self._candidates(word, in_models)
            self.searches[key] = sorted(
                p for p in paths if stringzilla.contains(self.read(p), needle)
            )
        return self.searches[key]

    def has_word(self, word: str) -> bool:
        """Whether any file has it as a whole word. This stops at the first that does."""
        key = f"whole: {word}"
        if key not in self.searches:
            whole = re.compile(rf"{word}(?<!\w{word})\b".encode())
            paths = (p for tier in (False, True) for p in self._candidates(word, tier))
            found = (path for path in paths if whole.search(self.read(path)))
            self.searches[key] = list(itertools.islice(found, 1))
        return bool(self.searches[key])

    def prepare_to_search(self) -> tuple[Sketch, Sketch]:
        for sketch in self.sketches:
            sketch.fill(self.read)
        return self.sketches

    @cached_property
    def sketches(self) -> tuple[Sketch, Sketch]:
        """One sketch of the models, and one of the rest."""
        # In reverse order, since most searches end in vllm/v1.
        paths = [path for path in reversed(self.paths) if path.endswith(".py")]
        return Sketch(filter(is_a_model, paths)), Sketch(p for p in paths if not is_a_model(p))

    def _sketch(self, in_models: bool) -> Sketch:
        models, rest = self.sketches
        return models if in_models else rest

    def _candidates(self, word: str, in_models: bool) -> Iterable[str]:
        return self._sketch(in_models).candidates(word, self.read)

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


class BlobSnapshot(Snapshot):
    """Files that git holds."""

    def __init__(
        self, label: str, identity: str, blobs: dict[str, str], read: Callable[[str], bytes]
    ) -> None:
        self.blobs = blobs
        self._read_blob = read
        super().__init__(label, identity, blobs)

    def read(self, path: str) -> bytes:
        return self._read_blob(self.blobs[path])

    def version_of(self, path: str) -> object:
        return self.blobs[path]

    def _candidates(self, word: str, in_models: bool) -> Iterable[str]:
        # Reading from git is slow, and the first search reads every file anyway.
        self._sketch(in_models).fill(self.read)
        return super()._candidates(word, in_models)


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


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
