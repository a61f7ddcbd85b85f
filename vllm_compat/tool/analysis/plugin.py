"""The plugin's modules, and a note of which parts of them each answer relied on."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from functools import cached_property

from ...outline import Class, Function, Module
from ...outline.skeleton import FunctionNode
from ..sources.plugin_files import PluginFile
from ..sources.sketch import Sketch

_GUARD_SIGNS = ("vllm_version", "vllm_has", "vllm.__version", "VLLM_VERSION", "ImportError")
_MAX_OUTLINED_BYTES = 1_200_000
_BASES = re.compile(rb"class [^\s(:]+ *(?:\[.*\])?\(((?:#.*|[^:#])*)")
_ALIAS = re.compile(rb" as (\w+)")
_WORD = re.compile(rb"[\w\x80-\xff]+")
_TEST = re.compile(r"(?:^|/)(?:tests?/|conftest\.py$|test_[^/]*\.py$|[^/]*_test\.py$)")


class PluginModule(Module):
    @cached_property
    def is_test(self) -> bool:
        # By the path from the current folder down, and never by what lies above it.
        is_outside = self.path.startswith("/")
        return bool(_TEST.search(self.name.replace(".", "/") + ".py" if is_outside else self.path))


class Plugin:
    def __init__(self, files: Sequence[PluginFile]) -> None:
        self.by_path = {
            file.path: PluginModule(file.module, file.path, file.source) for file in files
        }
        self.size = sum(len(file.source) for file in files)
        self.by_name: dict[str, PluginModule] = {}
        for module in self.by_path.values():
            self.by_name.setdefault(module.name, module)
        for name in list(self.by_name):
            # Folders without an __init__.py are packages too.
            while name := name.rpartition(".")[0]:
                self.by_name.setdefault(name, PluginModule(name, f"{name}/__init__.py", b""))
        # Since `start_file`: the top-level names that were looked up, and the words searched for.
        self.names_read: set[tuple[str, str]] = set()
        self.words_searched: set[str] = set()
        self._containing: dict[str, list[PluginModule]] = {}
        self._sketch = Sketch(self.by_path)
        self.is_in_a_test = False
        self._files_started = 0
        self._last_read: dict[str, int] = {}
        self._local: dict[ast.AST, Class | Function] = {}

    def start_file(self, module: PluginModule) -> None:
        self.is_in_a_test = module.is_test
        self._files_started += 1
        self._last_read.update((path, self._files_started) for path, _ in self.names_read)
        self.names_read, self.words_searched = set(), set()
        self._local.clear()

    def forget_outlines(self) -> None:
        """Between files. The modules that were read last stay, since neighbours import the same."""
        room = _MAX_OUTLINED_BYTES
        outlined = [module for module in self.by_path.values() if module.is_outlined]
        for module in sorted(outlined, key=lambda m: self._last_read.get(m.path, 0), reverse=True):
            room -= len(module.source)
            if room < 0:
                module.forget_outline()

    def containing(self, word: str) -> list[PluginModule]:
        """What a test sets or calls counts only for other tests."""
        self.words_searched.add(word)
        if word not in self._containing:
            self._containing[word] = self._search(word)
        return [m for m in self._containing[word] if self.is_in_a_test or not m.is_test]

    def deriving_from(self, name: str) -> list[PluginModule]:
        """The files that may have a class with a base of that name. This parses none."""
        self.words_searched.add(name)
        modules = self._by_base.get(name.encode(), ())
        return [module for module in modules if self.is_in_a_test or not module.is_test]

    @cached_property
    def _by_base(self) -> dict[bytes, list[PluginModule]]:
        by_base: dict[bytes, list[PluginModule]] = {}
        for module in self.by_path.values():
            named = set(_WORD.findall(b" ".join(_BASES.findall(module.source))))
            for alias in _ALIAS.finditer(module.source) if named else ():
                if alias[1] in named:
                    line = module.source.rfind(b"\n", 0, alias.start()) + 1
                    named.update(_WORD.findall(module.source, line, alias.start())[-1:])
            for name in named:
                by_base.setdefault(name, []).append(module)
        return by_base

    def _search(self, word: str) -> list[PluginModule]:
        return [self.by_path[path] for path in self._sketch.containing(word, self._source)]

    def prepare_to_search(self) -> None:
        self._sketch.fill(self._source)

    def _source(self, path: str) -> bytes:
        return self.by_path[path].source

    @cached_property
    def with_guards(self) -> set[PluginModule]:
        """The files that may ask which vLLM this is."""
        return {m for sign in _GUARD_SIGNS for m in self._search(sign)}

    def local_class(self, node: ast.ClassDef, module: Module) -> Class:
        """A class that a function defines; the same object for each vLLM."""
        found = self._local.get(node) or self._local.setdefault(node, Class(node, module, None))
        assert isinstance(found, Class)
        return found

    def local_function(self, node: FunctionNode, module: Module) -> Function:
        found = self._local.get(node) or self._local.setdefault(node, Function(node, module, None))
        assert isinstance(found, Function)
        return found
