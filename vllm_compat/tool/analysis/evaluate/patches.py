"""The function behind a patch that is written as a lambda, or wrapped before it is installed."""

from __future__ import annotations

import ast
import copy
import re
from typing import TYPE_CHECKING

from ....outline import Class, Function, Module, Signature
from ....outline.definitions import Header
from ....outline.skeleton import FUNCTION_NODES
from ....outline.syntax import last_name
from ..core.side import is_upstream
from ..core.uses import Access, MemberUse
from ..core.values import ANY, Instance, Method, Value, text_of
from . import attributes

if TYPE_CHECKING:
    from .expressions import Evaluator

# A mark that we add to the decorators of a patch that may call the original function.
WRAPPER = "<wrapper>"
_PATCHES = re.compile("patch(?<!dispatch)|replace|override")


class _Lambda(Function):
    def __init__(self, node: ast.Lambda, module: Module) -> None:
        stub = ast.parse("def _(): ...").body[0]
        assert isinstance(stub, ast.FunctionDef)
        stub.args, stub.body = node.args, [ast.copy_location(ast.Return(node.body), node)]
        super().__init__(ast.copy_location(stub, node), module, None)
        self.node, self.header = stub, Header(node.args, None)
        self.decorators = frozenset((WRAPPER,))

    @property
    def source(self) -> str:
        return ast.unparse(self.node.body[0])

    body_text = source


def is_on_an_instance(use: MemberUse) -> bool:
    """Whether it puts a function in the place of one of vLLM's methods, on one object."""
    method = use.found[0] if use.found else None
    is_a_method = isinstance(method, Function) and not method.is_property
    return isinstance(use.receiver, Instance) and is_a_method and is_upstream(method)


def installed(evaluator: Evaluator, use: MemberUse) -> Value:
    """What `use` writes in the place of a function, as callers will find it."""
    node = use.node
    if isinstance(node, ast.Call):
        source = node.args[-1] if node.args[1:] else None
    else:
        is_whole = node in getattr(use.statement, "targets", ())
        source = getattr(use.statement, "value", None) if is_whole else None
    if isinstance(source, ast.Call) and last_name(source.func) in {"MethodType", "__get__"}:
        inner = getattr(source.func, "value", source.func)
        if last_name(source.func) == "MethodType" and source.args:
            inner = source.args[0]
        return (function,) if (function := _function(evaluator, inner)) else ANY
    function = _function(evaluator, source) if source else None
    if function is None:
        if not is_on_an_instance(use):
            return use.written
        bound, *others = use.written or ANY
        return (bound.function,) if isinstance(bound, Method) and not others else ANY
    return (_marked(function, "staticmethod") if is_on_an_instance(use) else function,)


def _function(evaluator: Evaluator, node: ast.expr) -> Function | None:
    if isinstance(node, ast.Lambda):
        return _Lambda(node, evaluator.module)
    if not isinstance(node, ast.Call):
        found, *others = evaluator.quietly(node)
        is_own = isinstance(found, Function) and not (others or is_upstream(found))
        return found if is_own and isinstance(found, Function) else None
    name = last_name(node.func)
    if name not in {"partial", "wraps", "classmethod", "staticmethod"}:
        return _made_by(evaluator, _function(evaluator, node.func))
    inner = _function(evaluator, node.args[0]) if node.args else None
    if inner is None or name in {"wraps", "classmethod"}:
        return inner
    if name == "staticmethod":
        return _marked(inner, name)
    # Unlike a function, a partial is given no `self`.
    inner = _marked(inner, "staticmethod", WRAPPER)
    given = {keyword.arg for keyword in node.keywords}
    if None in given or any(isinstance(arg, ast.Starred) for arg in node.args):
        return None
    signature = inner.signature
    for _ in node.args[1:]:
        signature = signature.bound()
    left = (p._replace(required=p.required and p.name not in given) for p in signature.parameters)
    inner.signature = signature._replace(parameters=tuple(left))
    return inner


def _made_by(evaluator: Evaluator, factory: Function | None) -> Function | None:
    """The nested function that the factory's last statement returns."""
    if factory is None:
        return None
    *body, last = factory.node.body
    name = getattr(last.value, "id", None) if isinstance(last, ast.Return) else None
    made = next((n for n in body if isinstance(n, FUNCTION_NODES) and n.name == name), None)
    if made is None:
        return None
    return _marked(evaluator.side.plugin.local_function(made, factory.module), WRAPPER)


def _marked(function: Function, *decorators: str) -> Function:
    twin = copy.copy(function)
    twin.decorators = function.decorators.union(decorators)
    return twin


def by_dotted_name(
    evaluator: Evaluator, node: ast.expr, name: str, access: Access = "mock", written: Value = ()
) -> None:
    """`mock.patch("vllm.a.b", replacement)`. Another rule reports a name that is gone."""
    side, (home, _, last) = evaluator.side, name.rpartition(".")
    if name.startswith("vllm.") and all(map(str.isidentifier, name.split("."))) and side.find(name):
        owners = tuple(d for d in side.find(home) or () if isinstance(d, (Module, Class)))
        attributes.use(evaluator, node, owners, last, access, written)


def by_decorator(evaluator: Evaluator, function: Function) -> None:
    """A plugin's own `@register_patch("vllm.a.b")`, or `@patch_method(Class, "name")`."""
    for call in function.stub.decorator_list:
        if not (isinstance(call, ast.Call) and _PATCHES.search(last_name(call))):
            continue
        decorator = evaluator.quietly(call.func)[0]
        # A function without parameters builds the patch, and is not the patch itself.
        takes_something = function.signature != Signature()
        if not (isinstance(decorator, Function) and takes_something) or is_upstream(decorator):
            continue
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        first, second, *_ = *map(evaluator.quietly, given), ANY, ANY
        if name := text_of(first):
            by_dotted_name(evaluator, given[0], name, "write", (function,))
        elif isinstance(first[0], (Module, Class)) and (name := text_of(second)):
            attributes.use(evaluator, given[1], first, name, "write", (function,))
