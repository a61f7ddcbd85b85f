"""The user's modules, and what a name in one of them leads to."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import stringzilla

from ....outline.skeleton import SourceError, decode, parse
from ...sources.plugin_files import PluginFile, PluginFiles, find_plugin_files
from .scopes import Scopes, Variable, bound_name

# A dotted name, in parts. That of a relative import is a path, and starts at the root folder.
Address = tuple[str, ...]
_MARKS_OF_A_ROOT = ("pyproject.toml", "setup.py", ".git")
_ENTRY_POINT_FILES = ("pyproject.toml", "setup.cfg")


class Module:
    def __init__(self, file: PluginFile) -> None:
        self.file = file
        self.path = Path(os.path.abspath(file.path))
        self.is_package = self.path.name == "__init__.py"
        self.address: Address = (
            self.path.parent if self.is_package else self.path.with_suffix("")
        ).parts

    @cached_property
    def tree(self) -> ast.Module:
        return parse(decode(self.file.source, self.file.path), self.file.path)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree)

    def source_of(self, node: ast.ImportFrom) -> Address:
        named = tuple(node.module.split(".")) if node.module else ()
        return self.path.parts[: -node.level] + named

    def imported_as(self, alias: ast.alias) -> Address:
        """The address of the name that this import binds."""
        statement = self.scopes.parent[alias]
        if isinstance(statement, ast.ImportFrom):
            return (*self.source_of(statement), alias.name)
        return tuple(alias.name.split(".")) if alias.asname else (bound_name(alias),)

    def loads(self, alias: ast.alias) -> list[Address]:
        """Each module that importing the name may load. The last may be a member instead."""
        statement = self.scopes.parent[alias]
        address, first = tuple(alias.name.split(".")), 0
        if isinstance(statement, ast.ImportFrom):
            address = (*self.source_of(statement), alias.name)
            # A relative import starts in a package that is loaded already.
            first = len(self.path.parts[: -statement.level])
        return [address[:end] for end in range(first + 1, len(address) + 1)]

    def address_of(self, node: ast.expr) -> Address | None:
        """For `join`, this may be `os.path.join`. It is None if more than imports bind the name."""
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        meanings = {
            self.imported_as(binding) if isinstance(binding, ast.alias) else None
            for binding in self.scopes.bindings(self.scopes.variable(node))
        }
        start, *others = meanings or {(node.id,)}
        return None if others or start is None else (*start, *attributes)

    def full_name(self, node: ast.expr) -> str | None:
        address = self.address_of(node)
        return ".".join(address) if address else None

    def may_be(self, address: Address) -> bool:
        """Whether an import of that could load it, with some folder on `sys.path`."""
        return self.address[-len(address) :] == address


class Definition(NamedTuple):
    module: Module
    node: ast.AST


# A module or a name outside the project, a binding in the project, or None for unknown.
Origin = Address | Definition | None


class Project:
    """The files that were named, and the rest of the project, which is read only if needed."""

    def __init__(self, files: Sequence[PluginFile]) -> None:
        self.named = [Module(file) for file in files]
        self._containing: dict[str, list[Module]] = {}
        self._named_by_last_part = _by_last_part(self.named)

    @cached_property
    def _whole(self) -> PluginFiles:
        places = [str(root) for root in self._roots if _is_root(root)]
        for folder in self._roots:
            if not _is_root(folder):
                places += map(str, filter(os.path.isfile, folder.glob("*.py")))
        # One named file is passed too, since the search raises an error if it finds no file.
        return find_plugin_files([*places, str(self.named[0].path)], (), Path.cwd())

    @cached_property
    def modules(self) -> list[Module]:
        known = {module.path for module in self.named}
        return self.named + [m for m in map(Module, self._whole.files) if m.path not in known]

    @property
    def unreadable(self) -> list[str]:
        return [path for path in self._whole.unreadable if os.path.isfile(path)]

    @cached_property
    def entry_points(self) -> dict[Path, bytes]:
        paths = (root / name for root in self._roots for name in _ENTRY_POINT_FILES)
        return {path: path.read_bytes() for path in paths if path.is_file()}

    @cached_property
    def _roots(self) -> list[Path]:
        """Each project's root. For code outside a project, the folder it is imported from."""
        starts = {Path(*m.address[: -len(m.file.module.split("."))]) for m in self.named}
        return sorted({next(filter(_is_root, (s, *s.parents)), s) for s in starts})

    @cached_property
    def _all_by_last_part(self) -> dict[str, list[Module]]:
        return _by_last_part(self.modules)

    def containing(self, text: str) -> list[Module]:
        """The modules that have the text. Text that is not ASCII matches all, as encodings vary."""
        if text not in self._containing:
            needle = text.encode() if text.isascii() else b""
            self._containing[text] = [
                m for m in self.modules if not needle or stringzilla.contains(m.file.source, needle)
            ]
        return self._containing[text]

    def find(self, address: Address) -> list[Module]:
        """The project's modules of that name. Scripts in two folders may share one."""
        if not address:
            return []
        found = _matching(self._named_by_last_part.get(address[-1], ()), address)
        # A checkout of vLLM may lie in the project, and is no part of it.
        if found or address[0] in {"vllm", "vllm_compat"}:
            return found
        return _matching(self._all_by_last_part.get(address[-1], ()), address)

    def is_on_path(self, module: Module, address: Address, importer: Module) -> bool:
        """Whether that name starts above the importer, or at the top of the project."""
        start = module.address[: -len(address)]
        tops = [top.parts for root in filter(_is_root, self._roots) for top in (root, root / "src")]
        return importer.address[: len(start)] == start or start in tops

    def origins(self, module: Module, node: ast.expr) -> list[Origin]:
        """All that a name or a dotted name may stand for."""
        if isinstance(node, ast.Name):
            found = self._bound(module, module.scopes.variable(node), frozenset())
            return found or [(node.id,)]
        if not isinstance(node, ast.Attribute):
            return [None]
        return [
            member
            for owner in self.origins(module, node.value)
            for member in (
                [None]
                if owner is None or isinstance(owner, Definition)
                else self.follow((*owner, node.attr))
            )
        ]

    def follow(self, address: Address, seen: frozenset[Address] = frozenset()) -> list[Origin]:
        """Follows a name through the modules that only import it."""
        found: list[Origin] = []
        if address not in seen:
            for module in self.find(address[:-1]):
                try:
                    variable = Variable(module.tree, address[-1])
                    found += self._bound(module, variable, seen | {address})
                except SourceError:
                    found.append(None)
        return found or [address]

    def _bound(self, module: Module, variable: Variable, seen: frozenset[Address]) -> list[Origin]:
        found: list[Origin] = []
        bindings = module.scopes.bindings(variable)
        for node in bindings:
            if isinstance(node, ast.alias):
                found += self.follow(module.imported_as(node), seen)
            else:
                found.append(Definition(module, node))
        if variable.scope is not module.tree:
            return found
        certain = [n for n in bindings if _is_unconditional(module, n)]
        overridden_until = max((getattr(node, "lineno", 0) for node in certain), default=0)
        for star in module.scopes.star_imports:
            if star.lineno >= overridden_until:
                found += self._starred(module.source_of(star), variable.name, seen)
        return found

    def _starred(self, source: Address, name: str, seen: frozenset[Address]) -> list[Origin]:
        address = (*source, name)
        if self.find(source):
            return [origin for origin in self.follow(address, seen) if origin != address]
        return [address] if source == ("vllm_compat",) else [None]


def _is_unconditional(module: Module, binding: ast.AST) -> bool:
    parent = module.scopes.parent
    return parent[parent[binding] if isinstance(binding, ast.alias) else binding] is module.tree


def _is_root(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _MARKS_OF_A_ROOT)


def _by_last_part(modules: Iterable[Module]) -> dict[str, list[Module]]:
    table = defaultdict(list)
    for module in modules:
        table[module.address[-1]].append(module)
    return table


def _matching(modules: Iterable[Module], address: Address) -> list[Module]:
    # The name may be longer than the module's own, since a folder needs no `__init__.py`.
    return [m for m in modules if m.may_be(address) and len(address) > m.file.module.count(".")]
