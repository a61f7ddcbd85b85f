"""One side of a comparison: what the plugin's names mean on one vLLM, while one file is checked."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Concatenate, ParamSpec, TypeVar, cast

from ....outline import Class, Definition, Function, Module, Opaque
from ....outline.definitions import Binding, Import
from ....outline.scope import END, Condition
from ....outline.syntax import TRY_NODES, last_name
from ....outline.tree import Base
from .context import FileContext
from .memo import Memos, memoized, memoized_in_cycles
from .plugin import PluginModule, Reads
from .release import Release, Resolver
from .values import ANY, Value

_Args = ParamSpec("_Args")
_Answer = TypeVar("_Answer")
_NO_MEMBERS = ("object", "ABC", "Generic", "Protocol")
# Says whether each block of an `if`, `match` or `try` at the top of a module runs.
Judge = Callable[["Side", Module, ast.stmt], dict[int, bool | None]]


def is_upstream(definition: object) -> bool:
    """Whether vLLM defines it, as opposed to the plugin or another library."""
    return type(getattr(definition, "module", definition)) is Module


class Contrast:
    """What a side learns from the other vLLM. These answers hold where there is no other."""

    # The members' names that vLLM has lost, each with the files that had it.
    names_left: Mapping[str, list[str]] = {}

    def other_has(self, side: Side, owner: Module | Class, name: str) -> bool | None:
        """Whether `owner` has that member on the other vLLM; None if `owner` is not there."""
        return None

    def other_inherits(self, side: Side, cls: Class, name: str) -> bool:
        """Whether the plugin's class has a base with that member on the other vLLM."""
        return False

    def before_the_move(self, side: Side, imported: Import) -> list[Definition]:
        """On the old side, what an import meant before vLLM moved its target."""
        return []

    def refined(self, side: Side, receiver: Value, name: str) -> Value:
        """A better guess at a receiver, for one of `names_left`."""
        return receiver

    def guess_self(self, side: Side, module: Module, name: str) -> Value:
        """A guess at `self` in `self.name`, in a function outside any class."""
        return ANY

    def reopened(self, side: Side, context: FileContext) -> Side:
        """The same side, in another context and with no memos of the plugin."""
        fresh = Side(side.release, context, side.judge)
        fresh.local_bases = side.local_bases
        return fresh


class Side(Resolver):
    def __init__(
        self, release: Release, plugin: FileContext, judge: Judge, contrast: Contrast | None = None
    ) -> None:
        super().__init__(release.snapshot)
        self.release = release
        self.plugin = plugin
        self.judge = judge
        self.contrast = contrast or Contrast()
        self.has_another_vllm = contrast is not None
        # The bases of classes that functions define. Only a walk of the function finds them.
        self.local_bases: dict[Class, list[Base]] = {}
        # The plugin's guard functions whose result is being worked out.
        self.helpers_running: set[Function] = set()

    def memos_about(self, subject: object) -> Memos:
        if type(subject) is PluginModule or type(getattr(subject, "module", None)) is PluginModule:
            return self._memos
        return self.release.memos_about(subject)

    def ask_the_whole_plugin(self, question: object, compute: Callable[[Side], _Answer]) -> _Answer:
        """Rules use this through `across_files`."""
        memos, plugin = self.release.memos_about(question), self.plugin
        key = (question, plugin.is_a_test)
        if key not in memos:
            # It starts without this file's memos, so that all that it needs is read and noted.
            with plugin.for_one_question() as context:
                memos[key] = compute(self.contrast.reopened(self, context)), context.reads
        answer, reads = cast(tuple[_Answer, Reads], memos[key])
        plugin.reads.add(reads)
        return answer

    def is_compared(self, module_name: str) -> bool:
        return self.release.is_compared(module_name)

    def lookup(self, name: str) -> list[Definition]:
        return self.release.lookup(name)

    def module(self, name: str) -> Module | Opaque | None:
        top, own = name.partition(".")[0], self.plugin.modules
        if top in own and top not in ("vllm", "vllm_compat"):
            return own.get(name)
        return self.release.module(name)

    def bindings(self, holder: Module | Class, name: str, before: int = END) -> list[Binding]:
        module = holder if isinstance(holder, Module) else holder.module
        if not isinstance(module, PluginModule):
            return holder.scope.get(name, before)
        return holder.scope.get(name, before, functools.partial(self._holds, module))

    def mro(self, cls: Class) -> list[Base]:
        if type(cls.module) is Module and cls not in self.local_bases:
            return self.release.mro(cls)
        return super().mro(cls)

    def bases(self, cls: Class) -> list[Base]:
        return self.local_bases[cls] if cls in self.local_bases else super().bases(cls)

    @memoized
    def builds_on_vllm(self, cls: Class) -> bool:
        return any(map(is_upstream, self.classes(cls)))

    @memoized
    def host_of(self, mixin: Class) -> Class | None:
        """For one of the plugin's mixins, a class that mixes it into one of vLLM's."""
        foreign = (base.name for base in self.mro(mixin) if isinstance(base, Opaque))
        if self.builds_on_vllm(mixin) or not all(name.endswith(_NO_MEMBERS) for name in foreign):
            return None
        heirs = (
            cls
            for module in self.plugin.deriving_from(mixin.name)
            for cls in module.scope.classes
            if len(cls.node.bases) > 1 and mixin.name in map(last_name, cls.node.bases)
        )
        hosts = (cls for cls in heirs if mixin in self.mro(cls) and self.builds_on_vllm(cls))
        return next(hosts, None)

    def involves_vllm(self, owner: Module | Class | Function) -> bool:
        return self.builds_on_vllm(owner) if isinstance(owner, Class) else is_upstream(owner)

    def upstream_named(self, home: Module | Class, name: str) -> list[Definition]:
        if isinstance(home, Module):
            return self.global_named(home, name) or []
        return self.upstream_attribute(home, name)

    def upstream_attribute(self, cls: Class, name: str) -> list[Definition]:
        """What vLLM's part of the class has under that name, whatever the plugin adds."""
        if is_upstream(cls):
            return self.attribute(cls, name) or []
        nearest = (self.attribute(base, name) for base in self.classes(cls) if is_upstream(base))
        return next(filter(None, nearest), [])

    def overridden(self, cls: Class, name: str) -> list[Definition]:
        """What a method of that name in `cls` takes the place of."""
        if not is_upstream(cls):
            return self.upstream_attribute(cls, name)
        twin = self.counterpart(cls)
        return self.attribute(twin if isinstance(twin, Class) else cls, name, skip=1) or []

    def counterpart(
        self, definition: Module | Class | Function
    ) -> Module | Class | Function | None:
        """What has the same name here as `definition` has on another vLLM."""
        if not is_upstream(definition):
            return definition
        name = definition.name if isinstance(definition, Module) else definition.qualified_name
        found = self.find(name) or []
        return next((d for d in found if isinstance(d, type(definition))), None)

    def _holds(self, module: Module, condition: Condition) -> bool | None:
        node, block = condition
        is_a_choice = isinstance(node, (ast.If, ast.Match, *TRY_NODES))
        return self._verdicts(module, node).get(block) if is_a_choice else None

    @memoized_in_cycles({})
    def _verdicts(self, module: Module, node: ast.stmt) -> dict[int, bool | None]:
        return self.judge(self, module, node)

    def _import(self, imported: Import, via: tuple[object, ...]) -> list[Definition]:
        if self.is_compared(imported.module):
            return self._import_from_vllm(imported)
        return super()._import(imported, via)

    @memoized
    def _import_from_vllm(self, imported: Import) -> list[Definition]:
        return self.release.follow([imported]) or self.contrast.before_the_move(self, imported)


def across_files(
    compute: Callable[Concatenate[Side, _Args], _Answer],
) -> Callable[Concatenate[Side, _Args], _Answer]:
    """Memoizes a search of the whole plugin, for all the files that are checked.

    What the search read counts as read by each file that asks, so the cache of results stays right.
    """

    @functools.wraps(compute)
    def ask(side: Side, /, *args: _Args.args, **options: _Args.kwargs) -> _Answer:
        question = (compute, *args, *options.items())
        return side.ask_the_whole_plugin(question, lambda fresh: compute(fresh, *args, **options))

    return ask
