"""Walks one of the plugin's files: its top level at once, and each function when asked."""

from __future__ import annotations

import ast
import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ...outline import Class, Function, Module, Opaque, Variable
from ...outline.scope import Scope
from ...outline.skeleton import FunctionNode
from ...outline.syntax import last_name, type_parameters
from ...outline.tree import Base
from .core.lines import function_at
from .core.side import Side, is_upstream
from .core.uses import ClassUse, MethodUse, Record, Setting, TypeUse
from .core.values import ANY, UNSURE
from .evaluate import guards, patches
from .evaluate.expressions import Env
from .evaluate.flow import Flow
from .evaluate.meanings import parameter_values

_SKIPS_IF = {"skipif": True, "skipIf": True, "skipUnless": False}


class _Pending(NamedTuple):
    function: Function
    is_doubtful: bool
    # The flow whose variables it can see, if it is nested.
    enclosing: _Definer | None


class Walk:
    def __init__(self, side: Side, module: Module, only: Sequence[int] | None = None) -> None:
        """With `only`, classes and functions that span none of those lines are skipped."""
        self.side = side
        self._only = only
        self.module = module
        self.record = Record()
        self._pending: list[_Pending] = []
        top = _Definer(self, Setting(), module.scope, self._pending)
        marks = module.scope.get("pytestmark")
        if not any(isinstance(m, Variable) and m.value and top.skips([m.value]) for m in marks):
            top.block(module.skeleton.node.body)
        else:
            top.skip(module.skeleton.node.body)

    def run(self, line: int | None = None) -> Record:
        """Walk the function around `line`, or all of them."""
        due = [
            p
            for p in self._pending
            if line is None or p.function.line <= line <= p.function.last_line
        ]
        # For a function outside a class, only the code that patches it in says what `self` is.
        if line is not None and any(_may_be_a_patch(p.function, self.record) for p in due):
            due += [p for p in self._pending if p not in due and not p.function.owner]
        self._pending[:] = [p for p in self._pending if p not in due] if line is not None else []
        for pending in sorted(due, key=lambda p: _may_be_a_patch(p.function, self.record)):
            self._function(pending)
        return self.record

    def run_at(self, lines: Iterable[int] | None) -> Record:
        """Walk the functions around these lines, or all of them."""
        for line in [None] if lines is None else lines:
            self.run(line)
        return self.record

    def _function(self, pending: _Pending) -> None:
        function, nested = pending.function, list[_Pending]()
        flow = _Definer(self, Setting(function, is_doubtful=pending.is_doubtful), None, nested)
        outer: Env = pending.enclosing.env if pending.enclosing else {}
        home = self.record.patches.get(function, (None, None))
        flow.env = {name: value for name, value in outer.items() if "." not in name}
        flow.env.update(dict.fromkeys(function.header.type_parameters, ANY))
        flow.env.update(parameter_values(self.side, function, *home))
        flow.block(function.node.body)
        for inner in nested:
            self._function(inner)

    def wants(self, node: FunctionNode | ast.ClassDef) -> bool:
        if self._only is None:
            return True
        first, last = min(n.lineno for n in (node, *node.decorator_list)), node.end_lineno or 0
        # In the skeleton, the node ends before the body of its last function.
        if function := function_at(self.module, last):
            last = function.last_line
        return bisect.bisect_left(self._only, first) < bisect.bisect(self._only, last)

    @cached_property
    def evaluates_annotations(self) -> bool:
        return "annotations" not in self.module.scope


def _may_be_a_patch(function: Function, record: Record) -> bool:
    takes_self = function.signature.names[:1] in (["self"], ["cls"])
    return takes_self and not function.owner and function not in record.patches


def _is_mixed_in(side: Side, method: Function, host: Class) -> bool:
    """Whether a mixin's method comes before vLLM's, in the class that mixes it in."""
    assert method.owner
    if method.name == "__init__" and "__init__" in host.scope:
        # The host's own constructor decides which constructors run, and with what.
        return False
    classes = side.classes(host)
    ahead = classes[: classes.index(method.owner)]
    return not any(is_upstream(base) and side.attribute(base, method.name) for base in ahead)


class _Definer(Flow):
    """A flow that also goes into classes, and sets functions aside for later."""

    def __init__(
        self, walk: Walk, setting: Setting, scope: Scope | None, pending: list[_Pending]
    ) -> None:
        super().__init__(walk.side, walk.module, setting, walk.record)
        self._walk = walk
        self._scope = scope
        self._functions = {function.stub: function for function in scope.functions} if scope else {}
        self._pending = pending
        # For a class's body, the function that the class is defined in.
        self._enclosing: _Definer | None = None

    def end_of(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        # A function whose body was left out ends, in the skeleton, before it does in the file.
        line, column = super().end_of(node)
        is_whole = self.setting.function or isinstance(node, ast.expr)
        cut = None if is_whole else function_at(self.module, line)
        return (cut.last_line + 1, 0) if cut else (line, column)

    def annotation(self, node: ast.expr | None) -> None:
        if isinstance(node, ast.Attribute) and self._walk.evaluates_annotations:
            self.visit(node)
        elif isinstance(node, (ast.Subscript, ast.BinOp, ast.Tuple, ast.List, ast.Starred)):
            for part in ast.iter_child_nodes(node):
                if isinstance(part, ast.expr):
                    self.annotation(part)

    def skips(self, decorators: list[ast.expr]) -> bool:
        """Whether a test framework's marks keep the test from running on this vLLM."""
        for node in decorators:
            if isinstance(node, (ast.List, ast.Tuple)) and self.skips(node.elts):
                return True
            if not isinstance(node, ast.Call):
                continue
            name = last_name(node)
            if name in _SKIPS_IF and node.args:
                answer = self.value(node.args[0])
                if self.verdict(answer) is _SKIPS_IF[name]:
                    return True
                self.setting = replace(
                    self.setting, is_doubtful=self.setting.is_doubtful or UNSURE in answer
                )
            elif name == "vllm":
                self.note_guard()
                if guards.marker_rules_out(self.side, self._keywords(node)):
                    return True
        return False

    def _keywords(self, call: ast.Call) -> Env:
        return {k.arg: self.value_in(k.value, "guard") for k in call.keywords if k.arg}

    def define(self, node: FunctionNode | ast.ClassDef) -> None:
        setting = self.setting
        if not (setting.function or self._walk.wants(node)):
            self.env.pop(node.name, None)
            return
        if node.decorator_list and self.skips(node.decorator_list):
            self.skip([node])
            return
        for decorator in node.decorator_list:
            if last_name(decorator) not in {*_SKIPS_IF, "vllm"}:
                self.visit(decorator)
        defined = self._class(node) if isinstance(node, ast.ClassDef) else self._function(node)
        if isinstance(defined, Function):
            patches.by_decorator(self, defined)
        self.setting = setting
        if self._scope is None:
            self.env[node.name] = (defined,)
        else:
            self.env.pop(node.name, None)

    def _function(self, node: FunctionNode) -> Function:
        function = self._functions.get(node) or self.side.plugin.local_function(node, self.module)
        args, returns, _ = function.header
        for default in (*args.defaults, *args.kw_defaults):
            if default:
                self.visit(default)
        for arg in (*function.signature.parameters, args.vararg, args.kwarg):
            self.annotation(arg.annotation if arg else None)
        self.annotation(returns)
        cls = function.owner
        if cls and (host := self.side.host_of(cls)) and _is_mixed_in(self.side, function, host):
            cls = host
        if cls and self.side.builds_on_vllm(cls):
            self.report(MethodUse(node, node.lineno, self.setting, function, cls))
        enclosing = self._enclosing or (self if self.setting.function else None)
        self._pending.append(_Pending(function, self.setting.is_doubtful, enclosing))
        return function

    def _class(self, node: ast.ClassDef) -> Class:
        known = (c for c in self._scope.classes if c.node is node) if self._scope else ()
        cls = next(iter(known), None) or self.side.plugin.local_class(node, self.module)
        bases: list[Base] = []
        for base in node.bases:
            value = self.value(base.value if isinstance(base, ast.Subscript) else base)
            if isinstance(base, ast.Subscript):
                self.visit_pieces(*getattr(base.slice, "elts", [base.slice]))
            usable = [atom for atom in value if isinstance(atom, (Class, Opaque))]
            bases += usable or [Variable(last_name(base), cls.line, self.module, None)]
            if isinstance(value[0], Function) and is_upstream(value[0]):
                use = TypeUse(base, base.lineno, self.setting, value[0], "subclassing")
                self.report(use, "TypeError", fails=True)
        for keyword in node.keywords:
            self.visit(keyword.value)
        if self.setting.function:
            self.side.local_bases[cls] = bases
        if self.side.builds_on_vllm(cls):
            self.report(ClassUse(node, node.lineno, self.setting, cls))
        body = _Definer(self._walk, self.setting, cls.scope, self._pending)
        body._enclosing = self._enclosing or (self if self.setting.function else None)
        body.env = self.env | dict.fromkeys(type_parameters(node), ANY)
        body.block(node.body)
        return cls
