"""The plugin's modules, and a note of what each answer has read of them."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...outline import Class, Function, Module
from ...outline.skeleton import FunctionNode
from ..sources.plugin_files import PluginFile
from ..sources.sketch import Sketch
from .questions import INDEXES, Question, Topic, has_match

_MAX_OUTLINED_BYTES = 1_200_000
_TEST = re.compile(r"(?:^|/)(?:tests?/|conftest\.py$|test_[^/]*\.py$|[^/]*_test\.py$)")
# These follow from a file's place, or note their own read. `isinstance` asks for the class.
_NOT_CONTENT = {"name", "path", "is_package", "is_test", "module", "may_match", "__class__"}


class Reads:
    """What has been read of the plugin. A result holds for as long as none of this changes."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.questions: set[Question] = set()

    def take(self) -> tuple[set[str], set[Question]]:
        """All so far, which it then forgets."""
        taken = self.paths, self.questions
        self.paths, self.questions = set(), set()
        return taken

    def add(self, paths: set[str], questions: set[Question]) -> None:
        self.paths |= paths
        self.questions |= questions


class PluginModule(Module):
    """It notes each look at its content itself, so that no rule can forget to."""

    def __init__(self, name: str, path: str, source: bytes, reads: Reads) -> None:
        super().__init__(name, path, source)
        self._reads = reads
        self._has_match: dict[str, bool] = {}
        # By the path from the current folder down, and never by what lies above it.
        place = name.replace(".", "/") + ".py" if path.startswith("/") else path
        self.is_test = bool(_TEST.search(place))

    def may_match(self, pattern: str) -> bool:
        """Where it does not, the answer relies on that alone, and not on the rest of the file."""
        own = object.__getattribute__(self, "__dict__")
        own["_reads"].questions.add(("pattern", pattern))
        if pattern not in own["_has_match"]:
            own["_has_match"][pattern] = has_match(pattern, own["source"])
        return bool(own["_has_match"][pattern])

    # A type checker would take any misspelt attribute for one that this serves.
    if not TYPE_CHECKING:

        def __getattribute__(self, name: str) -> Any:
            get = object.__getattribute__
            if name not in _NOT_CONTENT:
                get(self, "_reads").paths.add(get(self, "path"))
            return get(self, name)


class Plugin:
    def __init__(self, files: Sequence[PluginFile]) -> None:
        # Since `start_file`.
        self.reads = Reads()
        self._sources = {file.path: file.source for file in files}
        self.by_path = {
            file.path: PluginModule(file.module, file.path, file.source, self.reads)
            for file in files
        }
        self.size = sum(len(file.source) for file in files)
        self.by_name: dict[str, PluginModule] = {}
        for module in self.by_path.values():
            self.by_name.setdefault(module.name, module)
        for name in list(self.by_name):
            # Folders without an __init__.py are packages too.
            while (name := name.rpartition(".")[0]) and name not in self.by_name:
                self.by_name[name] = PluginModule(name, f"{name}/__init__.py", b"", self.reads)
        self._containing: dict[str, list[PluginModule]] = {}
        self._indexes: dict[Topic, dict[bytes, list[PluginModule]]] = {}
        self._sketch = Sketch(self.by_path)
        self.is_in_a_test = False
        self._files_finished = 0
        self._last_read: dict[str, int] = {}
        self._local: dict[ast.AST, Class | Function] = {}

    def start_file(self, module: PluginModule) -> None:
        self.is_in_a_test = module.is_test
        self.reads.take()
        self._local.clear()

    def finish_file(self) -> tuple[set[str], set[Question]]:
        """What was read for it."""
        paths, questions = self.reads.take()
        self._files_finished += 1
        self._last_read.update(dict.fromkeys(paths, self._files_finished))
        return paths, questions

    def forget_outlines(self) -> None:
        """Between files. The modules that were read last stay, since neighbours import the same."""
        room = _MAX_OUTLINED_BYTES
        outlined = [module for module in self.by_path.values() if module.is_outlined]
        for module in sorted(outlined, key=lambda m: self._last_read.get(m.path, 0), reverse=True):
            room -= len(module.source)
            if room < 0:
                module.forget_outline()

    def containing(self, word: str) -> list[PluginModule]:
        self.reads.questions.add(("text", word))
        if word not in self._containing:
            paths = self._sketch.containing(word, self._sources.__getitem__)
            self._containing[word] = [self.by_path[path] for path in paths]
        return self._that_count(self._containing[word])

    def deriving_from(self, name: str) -> list[PluginModule]:
        """The files that may have a class with a base of that name. This parses none."""
        self.reads.questions.add(("bases", name))
        return self._that_count(self._index("bases").get(name.encode(), ()))

    def with_guards(self) -> set[PluginModule]:
        """The files that ask which vLLM this is, or use a flag or helper of one that does."""
        self.reads.questions.add(("guards", None))
        asking = self._index("guards")
        return set[PluginModule]().union(
            *asking.values(), *(self.containing(word.decode()) for word in asking)
        )

    def with_lazy_imports(self) -> Sequence[Module]:
        """The files that may have one."""
        self.reads.questions.add(("lazy", "lazy"))
        return self._index("lazy").get(b"lazy", [])

    def _that_count(self, modules: Sequence[PluginModule]) -> list[PluginModule]:
        """What a test sets or calls counts only for other tests."""
        return [module for module in modules if self.is_in_a_test or not module.is_test]

    def _index(self, topic: Topic) -> dict[bytes, list[PluginModule]]:
        if topic not in self._indexes:
            index = self._indexes[topic] = {}
            for path, source in self._sources.items():
                for word in INDEXES[topic](source):
                    index.setdefault(word, []).append(self.by_path[path])
        return self._indexes[topic]

    def prepare_to_search(self) -> None:
        self._sketch.fill(self._sources.__getitem__)

    def local_class(self, node: ast.ClassDef, module: Module) -> Class:
        """A class that a function defines; the same object for each vLLM."""
        found = self._local.get(node) or self._local.setdefault(node, Class(node, module, None))
        assert isinstance(found, Class)
        return found

    def local_function(self, node: FunctionNode, module: Module) -> Function:
        found = self._local.get(node) or self._local.setdefault(node, Function(node, module, None))
        assert isinstance(found, Function)
        return found
