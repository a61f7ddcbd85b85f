"""Python 3.15's lazy imports, which fail at the first use of their name."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ....outline import Module
from ....outline.definitions import Import
from ....outline.scope import END, imports
from ....outline.skeleton import FUNCTION_NODES
from ....outline.syntax import TRY_NODES, assignments, last_name, strings_in
from ..core.memo import memoized
from ..core.side import Side
from ..core.uses import ImportUse

if TYPE_CHECKING:
    from .expressions import Evaluator

_ALWAYS_EAGER = (*TRY_NODES, *FUNCTION_NODES, ast.ClassDef)


class LazyImports(NamedTuple):
    # By line and column, which are the same in each parse of a file.
    places: frozenset[tuple[int, int]] = frozenset()
    bindings: frozenset[tuple[str, Import]] = frozenset()
    names: frozenset[str] = frozenset()


_NONE = LazyImports()


def of(side: Side, module: object) -> LazyImports:
    if not (isinstance(module, Module) and module in side.plugin.with_lazy_imports()):
        return _NONE
    return _in_module(side, module)


@memoized
def _in_module(side: Side, module: Module) -> LazyImports:
    found = list(_find(module.skeleton.node.body, module, set()))
    return LazyImports(
        frozenset((alias.lineno, alias.col_offset) for alias, _ in found),
        frozenset(binding for _, binding in found),
        frozenset(name for _, (name, _) in found),
    )


def _find(
    body: Sequence[ast.AST], module: Module, listed: set[str]
) -> Iterator[tuple[ast.alias, tuple[str, Import]]]:
    """`listed` holds the modules that `__lazy_modules__` has named so far."""
    for node in body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias, binding in zip(node.names, imports(node, module), strict=True):
                source = alias.name if isinstance(node, ast.Import) else binding[1].module
                if alias.name != "*" and (getattr(node, "is_lazy", False) or source in listed):
                    yield alias, binding
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            for target, value in assignments(node):
                if value and last_name(target) == "__lazy_modules__":
                    listed.clear()
                    listed.update(strings_in(value))
        elif isinstance(node, ast.AugAssign) and last_name(node.target) == "__lazy_modules__":
            listed.update(strings_in(node.value))
        elif not isinstance(node, (*_ALWAYS_EAGER, ast.expr)):
            yield from _find(list(ast.iter_child_nodes(node)), module, listed)


def load(
    evaluator: Evaluator,
    node: ast.expr | ast.alias,
    module: object,
    name: str,
    seen: tuple[object, ...] = (),
) -> None:
    """`node` uses that global of one of the plugin's modules, which runs a lazy import of it."""
    side = evaluator.side
    lazy = of(side, module)
    if name not in lazy.names or (module, name) in seen or evaluator.record is None:
        return
    assert isinstance(module, Module)
    is_in_order = module is evaluator.module and not evaluator.setting.function
    for found in side.bindings(module, name, node.lineno + 1 if is_in_order else END):
        if not (isinstance(found, Import) and (name, found) in lazy.bindings):
            continue
        source = side.module(found.module)
        if side.is_compared(found.module):
            wanted = found.name if source else None
            use = ImportUse(node, node.lineno, evaluator.setting, found.module, wanted, "lazy")
            exception = "ImportError" if wanted else "ModuleNotFoundError"
            evaluator.report(use, exception, fails=side.lacks(found.module, wanted))
        elif found.name:
            load(evaluator, node, source, found.name, (*seen, (module, name)))
