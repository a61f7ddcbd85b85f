"""The plugin as one checked file sees it, with a note of all that was read for that file."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ....outline import Class, Function, Module
from ....outline.skeleton import FunctionNode
from .plugin import Plugin, PluginModule, Reads


class FileContext:
    """Inside its `with` block, each look at one of the plugin's modules is noted in `reads`."""

    def __init__(self, plugin: Plugin, *, is_a_test: bool) -> None:
        self._plugin = plugin
        self.modules = plugin.by_name
        self.is_a_test = is_a_test
        self.reads = Reads()
        self._local_classes: dict[ast.AST, Class] = {}
        self._local_functions: dict[ast.AST, Function] = {}

    def __enter__(self) -> FileContext:
        self._outer_reads, self._plugin.reads = self._plugin.reads, self.reads
        return self

    def __exit__(self, *error: object) -> None:
        self._plugin.reads = self._outer_reads

    def for_one_question(self) -> FileContext:
        """A context with notes of its own."""
        return FileContext(self._plugin, is_a_test=self.is_a_test)

    def containing(self, word: str) -> list[PluginModule]:
        self.reads.questions.add(("text", word))
        return self._that_count(self._plugin.containing(word))

    def deriving_from(self, name: str) -> list[PluginModule]:
        """The files that may have a class with a base of that name. This parses none."""
        self.reads.questions.add(("bases", name))
        return self._that_count(self._plugin.index("bases").get(name.encode(), ()))

    def with_guards(self) -> set[PluginModule]:
        """The files that ask which vLLM this is, or use a flag or helper of one that does."""
        self.reads.questions.add(("guards", None))
        asking = self._plugin.index("guards")
        return set[PluginModule]().union(
            *asking.values(), *(self.containing(word.decode()) for word in asking)
        )

    def with_lazy_imports(self) -> Sequence[Module]:
        """The files that may have one."""
        self.reads.questions.add(("lazy", "lazy"))
        return self._plugin.index("lazy").get(b"lazy", [])

    def _that_count(self, modules: Sequence[PluginModule]) -> list[PluginModule]:
        """What a test sets or calls counts only for other tests."""
        return [module for module in modules if self.is_a_test or not module.is_test]

    def local_class(self, node: ast.ClassDef, module: Module) -> Class:
        """A class that a function defines. Both sides get the same object."""
        return self._local_classes.setdefault(node, Class(node, module, None))

    def local_function(self, node: FunctionNode, module: Module) -> Function:
        return self._local_functions.setdefault(node, Function(node, module, None))
