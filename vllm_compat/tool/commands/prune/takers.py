"""Finds the files that may take a name from a module. In doubt, a file counts."""

from __future__ import annotations

import ast
import itertools
import re
import string
import sys
import sysconfig
from pathlib import Path

from ....outline.skeleton import SourceError
from ....outline.syntax import last_name, strings_in
from .project import Address, Definition, Module, Project
from .scopes import Variable

_DOTTED_NAME = f"{string.ascii_letters}{string.digits}_.".encode()
_STAR_IMPORT = re.compile(rb"import[\s\\]*\*")


def taker(project: Project, module: Module, name: str) -> str | None:
    """The path of a file that imports, reads or patches this global name of the module."""
    for same in _names_of(project, module):
        entry_point = re.compile(rf"\b{re.escape(same.address[-1])}\s*:\s*{name}\b")
        for path, content in project.entry_points.items():
            if entry_point.search(content.decode(errors="replace")):
                return path.name
        for other in _candidates(project, same, name):
            try:
                if _imports(other, same, name) or _reaches(project, other, same, name):
                    return other.file.path
            except SourceError:
                return other.file.path
    return next(iter(project.unreadable), None)


def is_replaced_elsewhere(project: Project, module: Module, name: str) -> bool:
    """Whether a file may give this global name another value."""
    for same in _names_of(project, module):
        for other in _candidates(project, same, name):
            try:
                if _reaches(project, other, same, name, reads_count=False):
                    return True
            except SourceError:
                return True
    return bool(project.unreadable)


def is_used_unimported(project: Project, address: Address) -> bool:
    """Whether a file writes `a.b` without importing it, and so relies on another file to."""
    own = project.find(address)
    if len(address) < 2 or not (own or _is_in_the_standard_library(address)):
        return False
    written = ".".join(address[-2:])

    def is_it(other: Address) -> bool:
        return other == address or any(module.may_be(other) for module in own)

    for module in project.containing(written):
        if not _may_have_attribute(module.file.source, written):
            continue
        try:
            nodes = module.scopes.parent
        except SourceError:
            return True
        reads = (n for n in nodes if isinstance(n, ast.Attribute) and n.attr == address[-1])
        if any(is_it(module.address_of(read) or ("",)) for read in reads):
            statements = (n for n in module.tree.body if isinstance(n, ast.Import))
            loaded = (a for n in statements for alias in n.names for a in module.loads(alias))
            if not any(map(is_it, loaded)):
                return True
    return False


def _is_in_the_standard_library(address: Address) -> bool:
    path = Path(sysconfig.get_path("stdlib"), *address)
    return address[0] in sys.stdlib_module_names and (
        path.is_dir() or path.with_suffix(".py").is_file()
    )


def _may_have_attribute(source: bytes, name: str) -> bool:
    """A quick first test, which ignores import statements and the targets of `patch`."""
    if not name.isascii():
        return True
    for match in re.finditer(rb"%s\b" % re.escape(name.encode()), source):
        before = source[source.rfind(b"\n", 0, match.start()) + 1 : match.start()]
        if not before.rstrip(_DOTTED_NAME).endswith((b"from ", b"import ", b'"', b"'")):
            return True
    return False


def exports(module: Module) -> list[str] | None:
    """The names in `__all__`. None if there is none, or if it is not written out."""
    scopes = module.scopes
    variable = Variable(module.tree, "__all__")
    values = [getattr(scopes.parent[node], "value", None) for node in scopes.bindings(variable)]
    if not values or any(isinstance(use.ctx, ast.Load) for use in scopes.uses(variable)):
        return None
    names = []
    for value in values:
        if not isinstance(value, (ast.List, ast.Tuple)):
            return None
        if not all(isinstance(item, ast.Constant) for item in value.elts):
            return None
        names += strings_in(value)
    return names


def _names_of(project: Project, module: Module) -> list[Module]:
    """The module, and each link to its file that is not pruned itself."""
    return [module] + [
        other
        for other in project.modules
        if other.file.source == module.file.source and other.path.samefile(module.path)
        if not other.file.is_checked or other not in project.named
    ]


def _candidates(project: Project, module: Module, name: str) -> list[Module]:
    """A quick first selection. Files inside a package may import it with only a dot."""
    near = list(project.containing(module.address[-1]))
    # A third file may have passed the module on under another name.
    dotted = project.containing(f".{name}")
    near += (m for m in dotted if _may_have_attribute(m.file.source, f".{name}"))
    if module.is_package:
        near += (m for m in project.modules if m.address[: len(module.address)] == module.address)
    with_name = set(project.containing(name))
    return [m for m in near if m in with_name or _STAR_IMPORT.search(m.file.source)]


def _imports(other: Module, module: Module, name: str) -> bool:
    for node in other.scopes.parent:
        if isinstance(node, ast.ImportFrom) and module.may_be(other.source_of(node)):
            names = {alias.name for alias in node.names}
            if name in names and other is not module:
                return True
            if "*" in names and name in (exports(module) or [name]):
                return True
    return False


def _reaches(
    project: Project, other: Module, module: Module, name: str, *, reads_count: bool = True
) -> bool:
    """Whether `other` refers to the module, and uses the name as an attribute or a string."""
    last = module.address[-1]
    holds_module = False
    # What the name is looked up on. None is for unknown.
    owners: list[ast.expr | None] = []
    for node, parent in other.scopes.parent.items():
        if isinstance(node, ast.alias):
            holds_module |= module.may_be(other.imported_as(node))
        elif isinstance(node, ast.Attribute):
            holds_module |= node.attr == last
            if node.attr == name and (reads_count or not isinstance(node.ctx, ast.Load)):
                owners.append(node.value)
                holds_module |= _leads_to(project, other, node.value, module)
        elif isinstance(node, ast.Call) and last_name(node) in {"multiple", "update"}:
            if any(keyword.arg == name for keyword in node.keywords):
                owners.append(None)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            parts = re.split(r"\s*[.:/=]\s*", node.value.removesuffix(".py"))
            if (last, name) in itertools.pairwise(parts):
                return True
            holds_module |= parts[-1] == last
            # The end of an f-string, or an argument of `getattr` or `patch.object`.
            if parts[0] == name or parts[:2] == ["", name]:
                args = parent.args if isinstance(parent, ast.Call) else []
                owners.append(args[0] if args[1:2] == [node] else None)
    return holds_module and not all(_is_another(project, other, o, module) for o in owners)


def _leads_to(project: Project, other: Module, owner: ast.expr, module: Module) -> bool:
    origins = project.origins(other, owner)
    return any(o and not isinstance(o, Definition) and module.may_be(o) for o in origins)


def _is_another(project: Project, other: Module, owner: ast.expr | None, module: Module) -> bool:
    address = other.address_of(owner) if owner else None
    found = project.find(address) if address else []
    return bool(found) and module not in found
