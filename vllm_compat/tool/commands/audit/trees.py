"""The fork, upstream and the merge as sides for `check`'s engine, with tests and scripts too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from ...._errors import CompatError
from ....outline import Definition, Module, Opaque
from ....outline.definitions import Import
from ...analysis.core.context import FileContext
from ...analysis.core.plugin import Plugin
from ...analysis.core.release import Release, SharedModules
from ...analysis.core.side import Side
from ...analysis.evaluate.trial_runs import judge_at_module_level
from ...git.blobs import Blobs, python_files
from ...git.trees import Listing
from ...sources.snapshot import BlobSnapshot, is_a_model, module_name
from .merge import Merge

_Answer = TypeVar("_Answer")
# Only such a folder can be part of a dotted name.
_PLAIN_FOLDER = re.compile(r"[\w/ -]+")


class WholeTree(BlobSnapshot):
    def __init__(self, label: str, files: Listing, blobs: Blobs) -> None:
        self._store = blobs
        super().__init__(label, label, python_files(files), blobs.read)

    def _require_vllm(self) -> None:
        """A merge is worth auditing whatever the repository holds."""

    def anywhere(self, word: str) -> list[str]:
        return [path for blob in self._store.containing(word) for path in self._paths.get(blob, ())]

    def _candidates(self, word: str, in_models: bool) -> list[str]:
        """Only the package is searched, since a test may set or call anything."""
        paths = (path for path in self.anywhere(word) if path.startswith("vllm/"))
        return [path for path in paths if is_a_model(path) == in_models]

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path, blob in self.blobs.items():
            paths.setdefault(blob, []).append(path)
        return paths


class _OwnFile(FileContext):
    """The file under check takes the plugin's place, so its patches count for it alone."""

    module: Module | None = None

    def containing(self, word: str) -> list[Module]:  # type: ignore[override]
        return [self.module] if self.module and word.encode() in self.module.source else []


class TreeSide(Side):
    snapshot: WholeTree
    plugin: _OwnFile

    def __init__(self, snapshot: WholeTree, layout: _Layout, shared: SharedModules) -> None:
        self._tree = _TreeRelease(snapshot, layout, shared)
        super().__init__(self._tree, _OwnFile(Plugin([]), is_a_test=False), judge_at_module_level)

    def open(self, path: str) -> Module:
        """Opens a file and makes it the one under check."""
        module = self.module(module_name(path))
        if not (isinstance(module, Module) and module.path == path):
            module = self._tree._read(module_name(path), path)
        self.plugin.module = module
        return module

    def ask_the_whole_plugin(self, question: object, compute: Callable[[Side], _Answer]) -> _Answer:
        """Here each file is a plugin of its own."""
        return compute(self)


class _TreeRelease(Release):
    def __init__(self, snapshot: WholeTree, layout: _Layout, shared: SharedModules) -> None:
        super().__init__(snapshot, shared)
        self._layout = layout

    def is_compared(self, module_name: str) -> bool:
        return module_name.partition(".")[0] in self._layout.packages

    def lookup(self, name: str) -> list[Definition]:
        self.package = name.partition(".")[0]
        if not all(map(str.isidentifier, name.split("."))):
            return self._import(Import(name, None), ())
        return super().lookup(name)

    def _load(self, name: str) -> Module | Opaque | None:
        self.package = name.partition(".")[0]
        is_read = self.package == "vllm" or self.is_compared(name)
        return super()._load(name) if is_read else Opaque(name)

    def _read(self, name: str, path: str) -> Module:
        module = super()._read(name, path)
        module.neighbours = self._layout.neighbours(path)
        return module


class _Layout:
    """Which imports mean the repository's own files, in any of the trees."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._folders: dict[str, set[str]] = {}
        tops = set()
        for path in paths:
            folder, _, name = path.rpartition("/")
            self._folders.setdefault(folder, set()).add(name.removesuffix(".py"))
            tops.add(path.partition("/")[0])
        self.packages = {top for top in tops if not top.endswith(".py")}

    def neighbours(self, path: str) -> set[str]:
        folder, _, name = path.rpartition("/")
        stems = self._folders[folder]
        is_plain = _PLAIN_FOLDER.fullmatch(folder) and not path.startswith("vllm/")
        is_a_script = is_plain and "__init__" not in stems
        return stems - {name.removesuffix(".py"), *self.packages} if is_a_script else set()


class Sides:
    def __init__(self, merge: Merge) -> None:
        listings = merge.fork_files, merge.upstream_files, merge.merged_files
        sources = [python_files(files) for files in listings]
        if lacking := [path for path, blob in sources[2].items() if merge.blobs.lacks(blob)]:
            raise CompatError(f"{merge.repository.path} lacks {lacking[0]}. Fetch it whole.")
        layout, shared = _Layout({path for files in sources for path in files}), SharedModules()
        self.fork, self.upstream, self.merged = (
            TreeSide(WholeTree(label, files, merge.blobs), layout, shared)
            for label, files in zip(("the fork", "upstream", "the merge"), listings, strict=True)
        )
