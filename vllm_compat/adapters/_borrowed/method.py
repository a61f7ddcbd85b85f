"""One method of vLLM as a syntax tree, and a function made from a part of it."""

from __future__ import annotations

import ast
import copy
import inspect
import textwrap
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from ..._errors import CompatError
from ...outline import Class, Function, Tree
from ...outline.syntax import last_name
from .names import bound, needed, walk

_BINDERS = (ast.Name, ast.FunctionDef, ast.ClassDef, ast.alias)


class Unclear(CompatError):
    """The method has something that we can neither run nor leave to the plugin."""


class Method:
    def __init__(self, tree: Tree, name: str) -> None:
        found = tree.lookup(name)
        if len(found) != 1 or not isinstance(found[0], Function) or found[0].owner is None:
            raise Unclear(f"{name} is not one plain method")
        self.tree = tree
        self.function: Function = found[0]
        self.owner: Class = found[0].owner
        # A tree of its own, since cutting edits it.
        node = self.function.module.skeleton.complete(self.function.stub)
        if node is self.function.stub:
            node = copy.deepcopy(node)
        if not isinstance(node, ast.FunctionDef) or self.function.decorators - {"override"}:
            raise Unclear(f"{self.place(node)}: {name} is async, or its decorator may add steps")
        self.node = node
        self.body = node.body[1:] if ast.get_docstring(node) else node.body
        self.parameters = [part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)]
        self.variables = {*self.parameters, *bound(*self.body)} - {"self"}
        self._binders = [part for part in walk(self.body) if isinstance(part, _BINDERS)]

    def place(self, node: ast.stmt | ast.expr) -> str:
        return f"{self.function.module.path}:{node.lineno}"

    def unclear(self, node: ast.stmt | ast.expr, reason: str) -> Unclear:
        code = textwrap.shorten(ast.unparse(node).partition("\n")[0], 90)
        return Unclear(f"{self.place(node)}: `{code}` {reason}")

    def lacks(self, what: str) -> Unclear:
        return Unclear(f"{self.function.qualified_name} has no {what}")

    def write(self, code: str) -> list[ast.stmt]:
        """Statements of our own. A traceback shows them at the method's first line."""
        statements = ast.parse(textwrap.dedent(code)).body
        for node in walk(statements):
            ast.copy_location(node, self.node)
        return statements

    def expression(self, code: str) -> ast.expr:
        (statement,) = self.write(code)
        assert isinstance(statement, ast.Expr)
        return statement.value

    def returning(self, value: ast.expr) -> ast.stmt:
        return ast.copy_location(ast.Return(value), value)

    def cut(self, parameters: Sequence[str], body: Sequence[ast.stmt]) -> Cut:
        """`body` as a function of `self` and `parameters`, provided that it can run alone."""
        kept = set(walk(body))
        left_out = bound(*(binder for binder in self._binders if binder not in kept))
        missing = (needed(body) & {*left_out, *self.parameters}) - {"self", *parameters}
        for node in walk(body):
            if isinstance(node, ast.Name) and node.id in missing:
                raise self.unclear(node, "comes from a part that the adapter does not run")
            if isinstance(node, ast.Name | ast.Attribute) and _needs_its_class(node):
                raise self.unclear(node, "works only inside its class")
        return Cut(self, parameters, body)


class Cut(NamedTuple):
    method: Method
    parameters: Sequence[str]
    body: Sequence[ast.stmt]

    def load(self) -> Callable[..., Any]:
        """The function. It uses the real globals of vLLM's module, so plugins' patches apply."""
        name = self.method.node.name
        module = import_module(self.method.function.module.name)
        (function,) = self.method.write(f"def {name}({', '.join(['self', *self.parameters])}): ...")
        assert isinstance(function, ast.FunctionDef)
        function.body = list(self.body)
        # With vLLM's file name and lines, so that a traceback shows the right code.
        code = compile(ast.Module([function], []), inspect.getfile(module), "exec")
        defined: dict[str, Callable[..., Any]] = {}
        exec(code, vars(module), defined)
        return defined[name]


def replace(block: Sequence[ast.AST], old: ast.AST, new: ast.AST) -> None:
    """Put `new` where `old` stands inside `block`."""
    for parent in list(walk(block)):
        for field, value in ast.iter_fields(parent):
            if value is old:
                setattr(parent, field, new)
            elif isinstance(value, list) and any(item is old for item in value):
                value[value.index(old)] = new


def calls(block: Sequence[ast.AST], name: str) -> list[ast.Call]:
    """The calls of a function whose dotted name is `name`, or ends in it."""
    found = (node for node in walk(block) if isinstance(node, ast.Call))
    alike = (call for call in found if last_name(call.func) == name.rpartition(".")[2])
    return [call for call in alike if f".{ast.unparse(call.func)}".endswith(f".{name}")]


def _needs_its_class(node: ast.Name | ast.Attribute) -> bool:
    name = last_name(node)
    is_private = name.startswith("__") and not name.endswith("__")
    return is_private or (isinstance(node, ast.Name) and name in {"super", "__class__"})
