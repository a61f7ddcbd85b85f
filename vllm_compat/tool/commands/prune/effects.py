"""Whether a program does the same without an import. Loading a module can patch or register."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Sequence

from ....outline.scope import type_checking_blocks
from ....outline.skeleton import SourceError
from ....outline.syntax import last_name
from .home_made import TRANSPARENT_DECORATORS
from .project import Address, Definition, Module, Project
from .scopes import FUNCTIONS, bound_name
from .takers import is_used_unimported

_ACTIVE_IN_THE_LIBRARY = {"antigravity", "readline", "rlcompleter", "site", "this"}
_QUIET_LIBRARIES = {
    *(sys.stdlib_module_names - _ACTIVE_IN_THE_LIBRARY),
    *("numpy", "packaging", "pytest", "typing_extensions", "vllm_compat"),
}
# Calling these changes nothing outside the module.
_QUIET_CALLS = TRANSPARENT_DECORATORS | {
    *("classmethod", "property", "staticmethod", "dict", "frozenset", "object", "set", "tuple"),
    *("abc.abstractmethod", "contextlib.contextmanager", "functools.cached_property"),
    *("dataclasses.dataclass", "dataclasses.field", "enum.auto", "logging.getLogger"),
    *("re.compile", "typing.TypeVar", "typing.overload", "typing.dataclass_transform"),
    *("typing_extensions.dataclass_transform", "packaging.version.Version"),
    *("pydantic.dataclasses.dataclass", "pydantic.field_validator", "pydantic.model_validator"),
}


class Effects:
    """With `is_for_a_guard`, a module may also load libraries and build values for itself.

    A guard usually lives in a module of utilities, which nobody imports for such effects.
    """

    def __init__(
        self, project: Project, importer: Module, loaded: set[Address], *, is_for_a_guard: bool
    ) -> None:
        self._project = project
        self._importer = importer
        self._loaded = loaded
        self._is_for_a_guard = is_for_a_guard
        self._loading: list[Module] = []
        self._called: set[ast.AST] = set()
        self._seen = {importer}
        self._seen.update(module for address in loaded for module in project.find(address))

    def are_absent(self, addresses: Sequence[Address]) -> bool:
        return all(map(self._is_quiet, addresses))

    def _is_quiet(self, address: Address) -> bool:
        project = self._project
        if address in self._loaded:
            return True
        if not self._is_for_a_guard and is_used_unimported(project, address):
            return False
        modules = project.find(address)
        # A file with a library's name, in a folder that is not on the path, may be a test's stub.
        is_ours = all(project.is_on_path(module, address, self._importer) for module in modules)
        if not (is_ours or self._is_for_a_guard):
            return address[0] in _QUIET_LIBRARIES
        if modules:
            return all(map(self._is_quiet_module, modules))
        # This is a member of one of the project's modules, and that module is judged separately.
        if project.find(address[:-1]):
            return self._is_for_a_guard or project.follow(address) != [address]
        return address[0] in _QUIET_LIBRARIES or self._is_for_a_guard

    def _is_quiet_module(self, module: Module) -> bool:
        holds_the_importer = self._importer.address[: len(module.address)] == module.address
        if module in self._seen or holds_the_importer:
            return True
        self._seen.add(module)
        self._loading.append(module)
        try:
            return all(self._is_quiet_node(module, node) for node in _run_on_import(module.tree))
        except SourceError:
            return False
        finally:
            self._loading.pop()

    def _is_quiet_import(self, module: Module, alias: ast.alias) -> bool:
        project, scopes, addresses = self._project, module.scopes, module.loads(alias)
        if not addresses or project.find(addresses[-1]):
            return self.are_absent(addresses)
        # Modules that take names from each other may load only in the present order.
        if any(source in self._loading for source in project.find(addresses[-1][:-1])):
            return False
        # A library that is imported and never used is there for its effect.
        is_library = isinstance(scopes.parent[alias], ast.Import)
        if is_library and not scopes.spellings(bound_name(alias)):
            return addresses[-1] in self._loaded or addresses[0][0] in _QUIET_LIBRARIES
        return self.are_absent(addresses)

    def _is_quiet_node(self, module: Module, node: ast.AST) -> bool:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            return all(self._is_quiet_import(module, alias) for alias in node.names)
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            return isinstance(node.ctx, ast.Load) or _is_local(module, node.value)
        if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant):
            method = getattr(node.value, "func", None)
            return isinstance(method, ast.Attribute) and _is_local(module, method.value)
        if isinstance(node, (ast.AugAssign, ast.Global)):
            return _is_local(module, getattr(node, "target", None))
        if isinstance(node, (ast.Raise, ast.Assert)):
            return isinstance(module.scopes.scope_of[node], FUNCTIONS)
        if isinstance(node, ast.Call):
            return self._is_quiet_call(module, node.func, if_unknown=self._is_for_a_guard)
        if isinstance(node, ast.ClassDef) and not self._is_for_a_guard:
            # A base class can register those that extend it.
            bases = [*node.bases, *(keyword.value for keyword in node.keywords)]
            if not all(_is_built_in(module.full_name(base)) for base in bases):
                return False
        decorators = getattr(node, "decorator_list", ())
        return all(
            self._is_quiet_call(module, getattr(decorator, "func", decorator), if_unknown=False)
            for decorator in decorators
            if getattr(decorator, "attr", "") != "setter"
        )

    def _is_quiet_call(self, module: Module, callee: ast.expr, *, if_unknown: bool) -> bool:
        return module.full_name(callee) in _QUIET_CALLS or all(
            self._is_quiet_function(*origin)
            if isinstance(origin, Definition) and isinstance(origin.node, ast.FunctionDef)
            else if_unknown
            for origin in self._project.origins(module, callee)
        )

    def _is_quiet_function(self, module: Module, function: ast.AST) -> bool:
        if function in self._called:
            return True
        self._called.add(function)
        return all(self._is_quiet_node(module, node) for node in ast.walk(function))


def _is_local(module: Module, node: ast.AST | None) -> bool:
    """Whether it is a function's variable that holds only what the function has built."""
    if not isinstance(node, ast.Name):
        return False
    scopes = module.scopes
    variable = scopes.variable(node)
    values = (getattr(scopes.parent[n], "value", None) for n in scopes.bindings(variable))
    return isinstance(variable.scope, FUNCTIONS) and all(
        isinstance(value, (ast.Constant, ast.Dict, ast.List, ast.Set))
        or (isinstance(value, ast.Call) and last_name(value)[:1].isupper())
        for value in values
    )


def _is_built_in(name: str | None) -> bool:
    return name is not None and ("." not in name or name.partition(".")[0] in _QUIET_LIBRARIES)


def _run_on_import(tree: ast.Module) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [tree]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, (*FUNCTIONS, ast.Lambda)):
            pending.append(node.args)
        elif isinstance(node, ast.If) and (blocks := type_checking_blocks(node)):
            pending += blocks[1]
        else:
            pending += ast.iter_child_nodes(node)
