"""The plugin's modules, and a note of what each answer has read of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import stringzilla

from ....outline import Module
from ...sources.plugin_files import PluginFile
from ...sources.sketch import Sketch
from .questions import INDEXES, Question, Topic, has_match

_TEST = re.compile(r"(?:^|/)(?:tests?/|conftest\.py$|test_[^/]*\.py$|[^/]*_test\.py$)")
# Reading these does not read the file's content. `isinstance` asks for `__class__`.
_NOT_CONTENT = {"name", "path", "is_package", "is_test", "module", "may_match", "__class__"}
# What a function keeps once it is parsed.
_FROM_A_BODY = ("node", "header", "signature", "binders", "attributes_set", "identifiers", "words")


class Reads:
    """What has been read of the plugin. A result holds for as long as none of this changes."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.questions: set[Question] = set()

    def add(self, other: Reads) -> None:
        self.paths |= other.paths
        self.questions |= other.questions


class PluginModule(Module):
    """It notes each look at its content itself, so that no rule can forget to."""

    def __init__(self, name: str, path: str, source: bytes, plugin: Plugin) -> None:
        super().__init__(name, path, source)
        self._plugin = plugin
        self._has_match: dict[str, bool] = {}
        # A folder named `tests` above the project must not make all of its files tests.
        place = name.replace(".", "/") + ".py" if path.startswith("/") else path
        self.is_test = bool(_TEST.search(place))

    def may_match(self, pattern: str) -> bool:
        """This notes the pattern and not the file, so other edits to the file keep the result."""
        own = object.__getattribute__(self, "__dict__")
        own["_plugin"].reads.questions.add(("pattern", pattern))
        if pattern not in own["_has_match"]:
            own["_has_match"][pattern] = has_match(pattern, own["source"])
        return bool(own["_has_match"][pattern])

    def parse_bodies(self) -> None:
        """Raises unless the whole file is valid."""
        nodes = self.skeleton.complete_all()
        for function in self.functions:
            if function.line in nodes and "node" not in vars(function):
                function.node = nodes[function.line]
                function.node.decorator_list = function.stub.decorator_list

    def drop_bodies(self) -> None:
        """Free its functions' syntax trees. Each is parsed again if another file needs it."""
        # Not `self.functions`, which would fail again for a file that could not be checked.
        for function in vars(self).get("functions", ()):
            for cached in vars(function).keys() & _FROM_A_BODY:
                delattr(function, cached)

    # A type checker that saw this method would accept any misspelt attribute.
    if not TYPE_CHECKING:

        def __getattribute__(self, name: str) -> Any:
            get = object.__getattribute__
            if name not in _NOT_CONTENT:
                get(self, "_plugin").reads.paths.add(get(self, "path"))
            return get(self, name)


class Plugin:
    def __init__(self, files: Sequence[PluginFile]) -> None:
        # The notes of the `FileContext` that is open.
        self.reads = Reads()
        self._sources = {file.path: file.source for file in files}
        self.by_path = {f.path: PluginModule(f.module, f.path, f.source, self) for f in files}
        self.by_name: dict[str, PluginModule] = {}
        for module in self.by_path.values():
            self.by_name.setdefault(module.name, module)
        for name in list(self.by_name):
            # Folders without an __init__.py are packages too.
            while (name := name.rpartition(".")[0]) and name not in self.by_name:
                self.by_name[name] = PluginModule(name, f"{name}/__init__.py", b"", self)
        self._containing: dict[str, list[PluginModule]] = {}
        self._indexes: dict[Topic, dict[bytes, list[PluginModule]]] = {}
        self._sketch = Sketch(self.by_path)

    def containing(self, word: str) -> list[PluginModule]:
        if word not in self._containing:
            paths = self._sketch.candidates(word, self._sources.__getitem__)
            having = (p for p in paths if stringzilla.contains(self._sources[p], word.encode()))
            self._containing[word] = [self.by_path[path] for path in having]
        return self._containing[word]

    def index(self, topic: Topic) -> dict[bytes, list[PluginModule]]:
        if topic not in self._indexes:
            index = self._indexes[topic] = {}
            for path, source in self._sources.items():
                for word in INDEXES[topic](source):
                    index.setdefault(word, []).append(self.by_path[path])
        return self._indexes[topic]

    def prepare_to_search(self) -> None:
        self._sketch.fill(self._sources.__getitem__)
