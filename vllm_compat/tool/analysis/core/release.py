"""One vLLM, and what its names mean."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

from ....outline import Class, Definition, Module, Opaque, Tree, Variable
from ....outline.syntax import dotted
from ....outline.tree import Base, Unknowable
from ...sources.snapshot import BUILT, Snapshot
from .memo import Memos, memoized

SharedModules = dict[tuple[str, bytes], Module]


def shared_key(module: Module) -> tuple[str, bytes]:
    return module.path, hashlib.sha256(module.source).digest()


class Resolver(Tree):
    """A tree that remembers its answers, and gives None where the source cannot say."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.snapshot = snapshot
        self._memos: Memos = {}

    def memos_about(self, subject: object) -> Memos:
        return self._memos

    def bases(self, cls: Class) -> list[Base]:
        try:
            bases = super().bases(cls)
        except Unknowable:
            return [Variable("unknown", cls.line, cls.module, None)]
        return [Opaque("object") if self._is_an_alias_of_object(cls, b) else b for b in bases]

    def _is_an_alias_of_object(self, cls: Class, base: Base) -> bool:
        """After `Base = object`, we know that `Base` adds no members."""
        aliases = self.bindings(cls.module, base.name) if isinstance(base, Variable) else ()
        return any(
            isinstance(a, Variable) and a.value and dotted(a.value) == "object" for a in aliases
        )

    def classes(self, cls: Class) -> list[Class]:
        return [base for base in self.mro(cls) if isinstance(base, Class)]

    def field_names(self, cls: Class) -> tuple[str, ...]:
        return tuple(name for base in self.classes(cls) for name in base.scope.annotated)

    def knows_bases(self, cls: Class) -> bool:
        """False where a base is computed, or its import is broken."""
        return not any(isinstance(base, Variable) for base in self.mro(cls))

    def is_a_layer(self, cls: Class) -> bool:
        return any(isinstance(b, Opaque) and b.name.endswith("nn.Module") for b in self.mro(cls))

    @memoized
    def find(self, name: str) -> list[Definition] | None:
        """What a dotted name of vLLM stands for."""
        try:
            return self.lookup(name)
        except Unknowable:
            return None

    @memoized
    def global_named(self, module: Module, name: str) -> list[Definition] | None:
        try:
            return self.member(module, name)
        except Unknowable:
            return None

    @memoized
    def attribute(self, cls: Class, name: str, skip: int = 0) -> list[Definition] | None:
        """The nearest definition, after the first `skip` classes in the order of bases."""
        try:
            found = next(self.definitions(self.classes(cls)[skip:], name), [])
            return found if found or self.knows_bases(cls) else None
        except Unknowable:
            return None

    def definitions(self, classes: list[Class], name: str) -> Iterator[list[Definition]]:
        for cls in classes:
            if name in cls.scope and (found := self.follow(self.bindings(cls, name))):
                yield found
            for variable in cls.set_on_self(name):
                yield [variable]

    def lacks(self, module_name: str, name: str | None) -> bool:
        """Whether an import of that module, or of that name from it, fails."""
        module = self.module(module_name)
        if name and isinstance(module, Module):
            return self.global_named(module, name) == []
        return module is None


class Release(Resolver):
    """A release, a commit or a checkout. It knows no plugin, and serves all files of a run."""

    def __init__(self, snapshot: Snapshot, shared: SharedModules) -> None:
        """`shared` lets several vLLMs parse a file once, where they have the same bytes."""
        super().__init__(snapshot)
        self._shared = shared

    def is_compared(self, module_name: str) -> bool:
        """Whether the module is among those that differ from one vLLM to the next."""
        return module_name.partition(".")[0] == "vllm"

    def paths_read(self) -> set[str]:
        return {module.path for module in self._modules.values() if isinstance(module, Module)}

    def _load(self, name: str) -> Module | Opaque | None:
        return super()._load(name) or (Opaque(name) if BUILT.fullmatch(name) else None)

    def _read(self, name: str, path: str) -> Module:
        module = super()._read(name, path)
        return self._shared.setdefault(shared_key(module), module)
