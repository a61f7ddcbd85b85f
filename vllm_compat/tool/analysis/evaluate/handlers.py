"""Which blocks of a `try` run, given what its body asks of vLLM."""

from __future__ import annotations

import ast
from collections.abc import Set

from ....outline.syntax import last_name
from ..core.uses import CATCH_ALL, Setting

# Marks an import of another library, which may fail on any side.
FOREIGN_IMPORT = "a foreign import"
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_ABOUT_SHAPE = {*_IMPORT_ERRORS, "AttributeError", "TypeError"}
_SWALLOWERS = {"suppress", "raises", "assertRaises", "assertRaisesRegex"}


def _names(node: ast.expr | None) -> set[str]:
    parts = node.elts if isinstance(node, ast.Tuple) else [node]
    names = {last_name(part) if part else CATCH_ALL for part in parts}
    return {CATCH_ALL if name == "BaseException" else name for name in names}


def handled_by(node: ast.Try) -> set[str]:
    """A handler that ends by raising only changes the message."""
    gentle = (h for h in node.handlers if not isinstance(h.body[-1], ast.Raise))
    return {name for handler in gentle for name in _names(handler.type)}


def swallowed_by(context: ast.expr) -> set[str]:
    if isinstance(context, ast.Call) and last_name(context) in _SWALLOWERS:
        return {name for arg in context.args for name in _names(arg)}
    return set()


def ends_the_attempt(raised: Set[str], setting: Setting) -> bool:
    """Whether the code expected this failure, so that the rest of the body is not meant to run."""
    is_import = bool(raised & _IMPORT_ERRORS) and CATCH_ALL in setting.caught
    return is_import or any(setting.expects(exception) for exception in raised)


def verdicts(node: ast.Try, raised: Set[str], risked: Set[str]) -> dict[int, bool | None]:
    """Whether each block runs. 0 is the whole body, and the handlers count from 1."""
    caught = [Setting(caught=frozenset(_names(handler.type))) for handler in node.handlers]
    for index, setting in enumerate(caught, 1):
        if ends_the_attempt(raised, setting):
            return {other: other == index for other in range(len(caught) + 1)}
    imports_worked = bool(risked & _IMPORT_ERRORS) and FOREIGN_IMPORT not in risked
    only_imports = imports_worked and all(map(_is_import_or_flag, node.body))

    def cannot_happen(name: str) -> bool:
        if name in _IMPORT_ERRORS:
            return imports_worked or (bool(risked & _ABOUT_SHAPE) and FOREIGN_IMPORT not in risked)
        return only_imports or (name in _ABOUT_SHAPE and bool(risked & _ABOUT_SHAPE) and not raised)

    answers: dict[int, bool | None] = {
        index: False if all(map(cannot_happen, setting.caught)) else None
        for index, setting in enumerate(caught, 1)
    }
    return {0: True if all(answer is False for answer in answers.values()) else None, **answers}


def _is_import_or_flag(node: ast.stmt) -> bool:
    is_flag = isinstance(node, (ast.Assign, ast.Return)) and isinstance(
        node.value, (ast.Constant, ast.Name)
    )
    return is_flag or isinstance(node, (ast.Import, ast.ImportFrom))
