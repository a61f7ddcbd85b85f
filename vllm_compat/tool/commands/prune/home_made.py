"""Reads a plugin's own `vllm_version_is`, to see whether it only ever tests for equality.

Each expression gets a meaning, and one that is not understood makes the whole function untrusted.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from ....outline.syntax import last_name, strings_in
from .project import Module
from .scopes import Variable

TRANSPARENT_DECORATORS = {
    "functools.cache",
    "functools.lru_cache",
    "torch._dynamo.disable",
    "torch._dynamo.assume_constant_result",
    "torch.compiler.disable",
    "torch.compiler.assume_constant_result",
}
_VERSION_OF_VLLM = {"vllm.__version__", "vllm.version.__version__", "vllm._version.__version__"}
_CONVERSIONS = {"str", "packaging.version.Version", "packaging.version.parse"}
_READERS_OF_THE_ENVIRONMENT = {"os.getenv", "os.environ.get", "os.environ"}
_OVERRIDE = "VLLM_VERSION"
_SETTERS = {"patch", "object", "dict", "setattr", "setenv", "setitem", "update"}


class _Meaning(Enum):
    INSTALLED = auto()
    ASKED = auto()
    # False, unless the installed version is the one that was asked for.
    MATCH = auto()


class Equality(NamedTuple):
    parameter: str
    # Whether asking for `0.28.0rc1` may be asking for `0.28.0`.
    ignores_suffix: bool


def equality(module: Module, function: ast.AST) -> Equality | None:
    if not isinstance(function, ast.FunctionDef):
        return None
    parameters = [node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]
    decorators = {module.full_name(getattr(d, "func", d)) for d in function.decorator_list}
    if len(parameters) != 1 or function.args.vararg or decorators - TRANSPARENT_DECORATORS:
        return None
    reader = _Reader(module, parameters[0])
    if reader.accepts(function.body) and _always_ends(function.body) and reader.reads_vllm:
        return Equality(parameters[0].arg, reader.ignores_suffix)
    return None


def fakes_the_version(module: Module) -> bool:
    """Whether it sets what a home-made guard reads, as a test of that guard does."""
    names = {"__version__", _OVERRIDE}
    if not any(name.encode() in module.file.source for name in names):
        return False
    for node in module.scopes.parent:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            words = [node.attr]
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            words = strings_in(node.slice)
        elif isinstance(node, ast.Call) and last_name(node) in _SETTERS:
            words = [*strings_in(node), *(keyword.arg or "" for keyword in node.keywords)]
        else:
            continue
        if any(word.rpartition(".")[2] in names for word in words):
            return True
    return False


class _Reader:
    def __init__(self, module: Module, parameter: ast.arg) -> None:
        self._module = module
        self._parameter = parameter
        self._assumed: dict[Variable, _Meaning | None] = {}
        self.reads_vllm = False
        self.ignores_suffix = False

    def accepts(self, body: Sequence[ast.stmt], *, has_matched: bool = False) -> bool:
        return all(self._accepts(node, has_matched) for node in body)

    def _accepts(self, node: ast.stmt, has_matched: bool) -> bool:
        if isinstance(node, ast.Return) and node.value:
            is_true = isinstance(node.value, ast.Constant) and node.value.value is True
            return has_matched if is_true else self._meaning(node.value) is _Meaning.MATCH
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            are_plain = all(isinstance(target, ast.Name) for target in targets)
            return are_plain and self._meaning(node.value) is not None
        if isinstance(node, ast.If):
            if self._is_for_untagged_builds(node.test):
                return self.accepts(node.orelse)
            matches = self._meaning(node.test) is _Meaning.MATCH
            return (
                (matches or self._only_looks(node.test))
                and self.accepts(node.body, has_matched=matches)
                and self.accepts(node.orelse)
            )
        if isinstance(node, ast.Try):
            handled = (statement for handler in node.handlers for statement in handler.body)
            return self.accepts([*node.body, *handled, *node.orelse, *node.finalbody])
        if isinstance(node, ast.Expr):
            return isinstance(node.value, ast.Constant)
        return isinstance(node, (ast.Import, ast.ImportFrom, ast.Raise, ast.Pass))

    def _only_looks(self, test: ast.expr) -> bool:
        """Whether the test only reads the installed version, as `override is not None` does."""
        if isinstance(test, ast.UnaryOp):
            return self._only_looks(test.operand)
        if isinstance(test, ast.Compare):
            are_constant = all(isinstance(other, ast.Constant) for other in test.comparators)
            return are_constant and self._meaning(test.left) is _Meaning.INSTALLED
        return self._meaning(test) is _Meaning.INSTALLED

    def _is_for_untagged_builds(self, test: ast.expr) -> bool:
        """A build without tags has the version 0.1, and no kept vLLM has that version."""
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            return self._is_for_untagged_builds(test.values[0])
        if not (isinstance(test, ast.Compare) and isinstance(test.left, ast.Subscript)):
            return False
        is_installed = self._meaning(test.left.value) is _Meaning.INSTALLED
        return is_installed and ast.unparse(test).endswith(".release[:2] == (0, 1)")

    def _meaning(self, node: ast.expr) -> _Meaning | None:
        name = self._module.full_name(node)
        if name in _VERSION_OF_VLLM:
            self.reads_vllm = True
            return _Meaning.INSTALLED
        if name and name.endswith(f".{_OVERRIDE}"):
            return _Meaning.INSTALLED
        match node:
            case ast.Constant(value=False):
                return _Meaning.MATCH
            case ast.Name():
                return self._variable(self._module.scopes.variable(node))
            case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
                sides = {self._meaning(left), self._meaning(right)}
                return _Meaning.MATCH if sides == {_Meaning.INSTALLED, _Meaning.ASKED} else None
            case ast.BoolOp(values=values):
                return self._common(values)
            case ast.IfExp(test=test, body=body, orelse=orelse) if self._only_looks(test):
                return self._common([body, orelse])
            case ast.Attribute(value=value, attr="public"):
                return self._version(value)
            case ast.Attribute(value=value, attr="base_version" | "release"):
                meaning = self._version(value)
                self.ignores_suffix |= meaning is _Meaning.ASKED
                return meaning
            case ast.Subscript(
                value=ast.Call(
                    func=ast.Attribute(value=value, attr="split" | "partition"),
                    args=[ast.Constant(value="+"), *_],
                ),
                slice=ast.Constant(value=0),
            ):
                return self._version(value)
            case ast.Subscript(value=value, slice=key):
                return self._called(self._module.full_name(value), [key])
            case ast.Call(
                func=ast.Attribute(value=value, attr="strip" | "lstrip" | "removeprefix"),
                args=[] | [ast.Constant(value="v")],
            ):
                return self._version(value)
            case ast.Call(func=function, args=[_, *_] as args, keywords=[]):
                return self._called(self._module.full_name(function), args)
        return None

    def _called(self, function: str | None, args: Sequence[ast.expr]) -> _Meaning | None:
        first, *rest = args
        text = first.value if isinstance(first, ast.Constant) else None
        if function in _READERS_OF_THE_ENVIRONMENT and text == _OVERRIDE:
            defaults = [node for node in rest if ast.unparse(node) not in {"None", "''"}]
            are_installed = all(self._meaning(node) is _Meaning.INSTALLED for node in defaults)
            return _Meaning.INSTALLED if are_installed else None
        if rest:
            return None
        if function == "importlib.metadata.version" and text == "vllm":
            self.reads_vllm = True
            return _Meaning.INSTALLED
        if function == "vllm_compat.vllm_version_is" and self._meaning(first) is _Meaning.ASKED:
            self.reads_vllm = True
            return _Meaning.MATCH
        return self._version(first) if function in _CONVERSIONS else None

    def _version(self, node: ast.expr) -> _Meaning | None:
        meaning = self._meaning(node)
        return None if meaning is _Meaning.MATCH else meaning

    def _common(self, nodes: Sequence[ast.expr]) -> _Meaning | None:
        meaning, *others = {self._meaning(node) for node in nodes}
        return None if others else meaning

    def _variable(self, variable: Variable) -> _Meaning | None:
        """Every assignment must give it the same meaning, also one such as `v = v.strip()`."""
        if variable not in self._assumed:
            self._assumed[variable] = None
            bindings = self._module.scopes.bindings(variable)
            for index, node in enumerate(sorted(bindings, key=lambda n: getattr(n, "lineno", 0))):
                meaning = self._assigned(node)
                if meaning is None or (index and meaning is not self._assumed[variable]):
                    self._assumed[variable] = None
                    break
                self._assumed[variable] = meaning
        return self._assumed[variable]

    def _assigned(self, binding: ast.AST) -> _Meaning | None:
        if binding is self._parameter:
            return _Meaning.ASKED
        statement = self._module.scopes.parent[binding]
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            return self._meaning(statement.value)
        return None


def _always_ends(body: Sequence[ast.stmt]) -> bool:
    """Whether it always returns or raises. If not, it may give None and not False."""
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _always_ends(last.body) and _always_ends(last.orelse)
    if isinstance(last, ast.Try):
        blocks = [last.orelse or last.body, *(handler.body for handler in last.handlers)]
        return all(map(_always_ends, blocks))
    return isinstance(last, (ast.Return, ast.Raise))
