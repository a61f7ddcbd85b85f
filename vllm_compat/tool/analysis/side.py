"""One side of a comparison: the plugin together with one vLLM."""

from __future__ import annotations

import ast
import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from ...outline import Class, Definition, Function, Module, Opaque, Tree, Variable
from ...outline.definitions import Binding, Import, Named
from ...outline.scope import END, Condition
from ...outline.syntax import TRY_NODES, last_name
from ...outline.tree import Base, Unknowable
from ..sources.snapshot import BUILT, Snapshot
from .plugin import Plugin, PluginModule

_Answer = TypeVar("_Answer")
_NO_MEMBERS = ("object", "ABC", "Generic", "Protocol")
_MAX_PARSED_CHARACTERS = 120_000
SharedModules = dict[tuple[str, bytes], Module]


def shared_key(module: Module) -> tuple[str, bytes]:
    return module.path, hashlib.sha256(module.source).digest()


def is_upstream(definition: object) -> bool:
    """Whether vLLM defines it, as opposed to the plugin or another library."""
    return type(getattr(definition, "module", definition)) is Module


class Side(Tree):
    def __init__(self, snapshot: Snapshot, plugin: Plugin, shared: SharedModules) -> None:
        """`shared` lets two sides parse a file once, where both have the same bytes."""
        super().__init__(snapshot)
        self.snapshot = snapshot
        self.plugin = plugin
        self.other: Side | None = None
        self.is_old = False
        self.names_left: dict[str, list[str]] = {}
        self.local_bases: dict[Class, list[Base]] = {}
        self._plugin_classes: list[Class] = []
        self._shared = shared
        self.vllm_memo: dict[object, Any] = {}
        self._plugin_memo: dict[object, Any] = {}
        self._classes: dict[Class, tuple[list[Base], list[Class]]] = {}

    def start_file(self) -> None:
        """Forget what came from the plugin, so that the next file's reads of it are all noted."""
        self._plugin_memo.clear()
        self.local_bases.clear()
        self._forget_orders()

    def _forget_orders(self) -> None:
        for cls in self._plugin_classes:
            self._mros.pop(cls, None)
            self._classes.pop(cls, None)
        self._plugin_classes.clear()

    def across_files(self, key: object, compute: Callable[[], _Answer]) -> _Answer:
        """For a question to the whole plugin, whose answer holds nothing of the plugin's.

        What it read is kept with it, and counts as read by each file that asks.
        """
        plugin = self.plugin
        key = ("across files", key, plugin.is_in_a_test)
        if key not in self.vllm_memo:
            sides = [side for side in (self, self.other) if side]
            outer, memos = plugin.reads.take(), [side._plugin_memo for side in sides]
            for side in sides:
                side._plugin_memo = {}
                side._forget_orders()
            try:
                self.vllm_memo[key] = compute(), plugin.reads.take()
            finally:
                plugin.reads.add(*outer)
                for side, memo in zip(sides, memos, strict=True):
                    side._plugin_memo = memo
        answer, reads = self.vllm_memo[key]
        plugin.reads.add(*reads)
        return cast(_Answer, answer)

    def shed(self) -> None:
        for module in self._modules.values():
            if type(module) is Module and vars(module).get("source"):
                module.shed(functools.partial(self.snapshot.read, module.path))

    def outlined_characters(self) -> int:
        modules = self._modules.values()
        return sum(len(m.text) for m in modules if type(m) is Module and m.is_outlined)

    def forget_bodies(self) -> None:
        """Only once there are many: neighbouring files ask for the same ones again."""
        modules = [m for m in self._modules.values() if isinstance(m, Module) and m.parsed]
        parsed = (function.span for module in modules for function in module.parsed)
        if sum(span.end - span.start for span in parsed) > _MAX_PARSED_CHARACTERS:
            for module in modules:
                module.forget_bodies()

    def is_compared(self, module_name: str) -> bool:
        """Whether the module is among those that differ from side to side."""
        return module_name.partition(".")[0] == "vllm"

    def paths_read(self) -> set[str]:
        return {m.path for m in self._modules.values() if isinstance(m, Module) and is_upstream(m)}

    def memo(self, about: Module | Named) -> dict[object, Any]:
        is_vllms = type(getattr(about, "module", about)) is Module
        return self.vllm_memo if is_vllms else self._plugin_memo

    def bindings(self, holder: Module | Class, name: str, before: int = END) -> list[Binding]:
        module = holder if isinstance(holder, Module) else holder.module
        if not isinstance(module, PluginModule):
            return holder.scope.get(name, before)
        return holder.scope.get(name, before, functools.partial(self._judge, module))

    def bases(self, cls: Class) -> list[Base]:
        if not is_upstream(cls):
            self._plugin_classes.append(cls)
        if cls in self.local_bases:
            return self.local_bases[cls]
        try:
            bases = super().bases(cls)
        except Unknowable:
            return [Variable("unknown", cls.line, cls.module, None)]
        return [self._foreign_alias(cls, base) for base in bases]

    def _foreign_alias(self, cls: Class, base: Base) -> Base:
        """`Base = object` names no class of vLLM's, but it is not a mystery either."""
        for alias in self.bindings(cls.module, base.name) if isinstance(base, Variable) else ():
            if (
                isinstance(alias, Variable)
                and isinstance(alias.value, ast.Name)
                and alias.value.id == "object"
            ):
                return Opaque("object")
        return base

    def classes(self, cls: Class) -> list[Class]:
        order = self.mro(cls)
        # While an order is being worked out, another list stands in for it.
        known_order, classes = self._classes.get(cls, (None, []))
        if known_order is not order:
            classes = [base for base in order if isinstance(base, Class)]
            self._classes[cls] = order, classes
        return classes

    def field_names(self, cls: Class) -> tuple[str, ...]:
        return tuple(name for base in self.classes(cls) for name in base.scope.annotated)

    def knows_bases(self, cls: Class) -> bool:
        """False where a base is computed, or its import is broken."""
        return not any(isinstance(base, Variable) for base in self.mro(cls))

    def is_a_layer(self, cls: Class) -> bool:
        return any(isinstance(b, Opaque) and b.name.endswith("nn.Module") for b in self.mro(cls))

    def builds_on_vllm(self, cls: Class) -> bool:
        if is_upstream(cls):
            return True
        memo, key = self._plugin_memo, ("builds on vLLM", cls)
        if key not in memo:
            memo[key] = any(map(is_upstream, self.classes(cls)))
        return bool(memo[key])

    def host_of(self, mixin: Class) -> Class | None:
        """For one of the plugin's mixins, a class that mixes it into one of vLLM's."""
        key = ("host", mixin)
        if key not in self._plugin_memo:
            foreign = (b.name for b in self.mro(mixin) if isinstance(b, Opaque))
            is_mixin = not self.builds_on_vllm(mixin) and all(
                n.endswith(_NO_MEMBERS) for n in foreign
            )
            modules = self.plugin.deriving_from(mixin.name) if is_mixin else []
            heirs = (
                cls
                for module in modules
                for cls in module.scope.classes
                if len(cls.node.bases) > 1 and mixin.name in map(last_name, cls.node.bases)
            )
            hosts = (cls for cls in heirs if mixin in self.mro(cls) and self.builds_on_vllm(cls))
            self._plugin_memo[key] = next(hosts, None)
        host: Class | None = self._plugin_memo[key]
        return host

    def global_named(self, module: Module, name: str) -> list[Definition] | None:
        """None where the source cannot say."""
        memo, key = self.memo(module), ("global", module, name)
        if key not in memo:
            try:
                memo[key] = self.member(module, name)
            except Unknowable:
                memo[key] = None
        found: list[Definition] | None = memo[key]
        return found

    def lacks(self, module_name: str, name: str | None) -> bool:
        """Whether an import of that module, or of that name from it, fails."""
        module = self.module(module_name)
        if name and isinstance(module, Module):
            return self.global_named(module, name) == []
        return module is None

    def attribute(self, cls: Class, name: str, skip: int = 0) -> list[Definition] | None:
        """The nearest definition, less the first `skip` classes; None where source cannot say."""
        memo, key = self.memo(cls), ("attribute", cls, name, skip)
        if key not in memo:
            try:
                found = next(self.definitions(self.classes(cls)[skip:], name), [])
                memo[key] = found if found or self.knows_bases(cls) else None
            except Unknowable:
                memo[key] = None
        answer: list[Definition] | None = memo[key]
        return answer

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

    def definitions(self, classes: list[Class], name: str) -> Iterator[list[Definition]]:
        for cls in classes:
            if name in cls.scope and (found := self.follow(self.bindings(cls, name))):
                yield found
            for variable in cls.set_on_self(name):
                yield [variable]

    def find(self, name: str) -> list[Definition] | None:
        """A dotted name of vLLM; None where the source cannot say."""
        memo, key = self.vllm_memo, ("found", name)
        if key not in memo:
            try:
                memo[key] = self.lookup(name)
            except Unknowable:
                memo[key] = None
        found: list[Definition] | None = memo[key]
        return found

    def counterpart(
        self, definition: Module | Class | Function
    ) -> Module | Class | Function | None:
        """What the other side's `definition` is called here."""
        if not is_upstream(definition):
            return definition
        name = definition.name if isinstance(definition, Module) else definition.qualified_name
        found = self.find(name) or []
        return next((d for d in found if isinstance(d, type(definition))), None)

    def _judge(self, module: Module, condition: Condition) -> bool | None:
        from .evaluate.trial_runs import judge_at_module_level

        node, index = condition
        key = ("verdicts", node)
        if key not in self._plugin_memo and isinstance(node, (ast.If, ast.Match, *TRY_NODES)):
            self._plugin_memo[key] = {}
            self._plugin_memo[key] = judge_at_module_level(self, module, node)
        verdict: bool | None = self._plugin_memo.get(key, {}).get(index)
        return verdict

    def _import(self, imported: Import, via: tuple[object, ...]) -> list[Definition]:
        """Most files import the same few names."""
        if not self.is_compared(imported.module):
            return super()._import(imported, via)
        if via:
            return super()._import(imported, via) or self._before_the_move(imported)
        memo, key = self.vllm_memo, ("imported", imported)
        if key not in memo:
            memo[key] = super()._import(imported, via) or self._before_the_move(imported)
        found: list[Definition] = memo[key]
        return found

    def _before_the_move(self, imported: Import) -> list[Definition]:
        from .moves import before_the_move

        return before_the_move(self, self.other, imported) if self.is_old and self.other else []

    def _load(self, name: str) -> Module | Opaque | None:
        top = name.partition(".")[0]
        if top == "vllm":
            return super()._load(name) or (Opaque(name) if BUILT.fullmatch(name) else None)
        if top in self.plugin.by_name and top != "vllm_compat":
            return self.plugin.by_name.get(name)
        return Opaque(name)

    def _read(self, name: str, path: str) -> Module:
        module = super()._read(name, path)
        return self._shared.setdefault(shared_key(module), module)
