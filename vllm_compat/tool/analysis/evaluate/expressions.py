"""Evaluates expressions, and reports each use of vLLM that it passes."""

from __future__ import annotations

import ast
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ...._errors import CompatError
from ....outline import Function, Module, Opaque
from ....outline.syntax import dotted, last_name
from ..core.side import Side
from ..core.uses import Record, Setting, StringUse, UnpackUse, Use
from ..core.values import (
    ANY,
    UNSURE,
    Const,
    Instance,
    Items,
    Method,
    Row,
    Table,
    Value,
    constant,
    elements,
    text_of,
    union,
)
from . import attributes, calls, guards, iteration, narrowing, operators
from .meanings import attribute_value, global_value, result_of

Env = dict[str, Value]
_SPELL_A_STRING = {ast.JoinedStr, ast.BinOp}
_STRING_PREFIXES = ("vllm", "VLLM_")


class Evaluator(ABC):
    # None while a value is only being looked up, so that nothing is reported twice.
    record: Record | None = None
    # The globals that a lazy import binds. Any use of one of them can fail.
    lazy_names: frozenset[str] = frozenset()

    def __init__(self, side: Side, module: Module, setting: Setting) -> None:
        self.side = side
        self.module = module
        self.setting = setting
        # Local variables, and dotted names such as `self.spec` whose value is known here.
        self.env: Env = {}
        self.narrowed_attributes: set[str] = set()
        self._narrowed_roots: set[str] = set()
        self._walruses: set[str] = set()
        # Variables that have given `hasattr` or `getattr` a name to try.
        self.probed_names: set[str | None] = set()
        self.statement: ast.stmt | None = None
        # The exceptions that this vLLM raises here, and those that another vLLM could raise.
        self.raised: set[str] = set()
        self.risked: set[str] = set()

    @abstractmethod
    def name(self, node: ast.Name) -> Value: ...

    def global_name(self, name: str) -> Value:
        return global_value(self.side, self.module, name)

    def report(self, use: Use, exception: str = "", *, fails: bool = False) -> None:
        if self.record is not None:
            self.record.uses.append(use)
            (self.raised if fails else self.risked).add(exception)

    def value(self, node: ast.expr) -> Value:
        handler = _VALUES.get(type(node))
        if handler is None:
            self.refuse(node)
        return handler(self, node)

    def refuse(self, node: ast.expr | ast.stmt | ast.pattern) -> NoReturn:
        """Skipping syntax that this code does not know could hide a fault."""
        raise CompatError(
            f"{self.module.path}:{node.lineno} has syntax that this vllm-compat does not know "
            f"({type(node).__name__}). Upgrade vllm-compat."
        )

    def quietly(self, node: ast.expr) -> Value:
        """Like `value`, but reports nothing. It is for a node that was reported before."""
        record, self.record = self.record, None
        value = self.value(node)
        self.record = record
        return value

    def visit(self, node: ast.expr) -> None:
        """Like `value`, but faster, since it does not work out the result."""
        kind = type(node)
        if self.record is None or (kind is ast.Name and not self.lazy_names):
            return
        if kind is ast.Attribute:
            attributes.read(self, node, wanted=False)  # type: ignore[arg-type]
        elif kind is ast.Call:
            calls.call(self, node, wanted=False)  # type: ignore[arg-type]
        elif kind is ast.Constant:
            self.string(node, "")
        elif kind is ast.BinOp:
            self.visit_pieces(node.left, node.right)  # type: ignore[attr-defined]
        elif kind is ast.Subscript:
            self.visit_pieces(node.value, node.slice)  # type: ignore[attr-defined]
        elif kind is ast.JoinedStr:
            self.visit_pieces(*node.values)  # type: ignore[attr-defined]
        elif kind in _ONLY_HOLD_OTHERS:
            self.visit_children(node)
        else:
            self.value(node)

    def visit_pieces(self, *nodes: ast.expr) -> None:
        """Skips constants: here they are keys or parts of a string, and not names in vLLM."""
        for node in nodes:
            if type(node) is not ast.Constant:
                self.visit(node)

    def visit_children(self, node: ast.AST) -> None:
        for name in node._fields:
            child = getattr(node, name)
            if isinstance(child, ast.expr):
                self.visit(child)
            elif type(child) is list:
                for item in child:
                    if isinstance(item, ast.expr):
                        self.visit(item)

    def string(self, node: ast.expr, context: str, text: object = None) -> None:
        """Report a string that may name something of vLLM's."""
        if text is None and type(node) is ast.Constant:
            text = node.value
        if type(text) is str and text.startswith(_STRING_PREFIXES):
            self.report(StringUse(node, node.lineno, self.setting, text, context))

    def value_in(self, node: ast.expr, context: str) -> Value:
        """`value`, for a place that gives a string a meaning."""
        if type(node) is ast.Constant:
            self.string(node, context)
            return (Const(node.value),)
        value = self.value(node)
        # A string in a variable is reported where it is written, unless it is a key to store.
        if type(node) in _SPELL_A_STRING or (context == "store" and type(node) is ast.Name):
            self.string(node, context, text_of(value))
        return value

    def skip(self, nodes: Sequence[ast.stmt] | Sequence[ast.expr]) -> None:
        if nodes and self.record is not None:
            first, last = nodes[0], nodes[-1]
            decorators = getattr(first, "decorator_list", None)
            start = (decorators[0].lineno, 0) if decorators else (first.lineno, first.col_offset)
            self.record.dead.append((start, self.end_of(last)))

    def end_of(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        return node.end_lineno or 0, node.end_col_offset or 0

    def verdict(self, answer: Value) -> bool | None:
        """Whether a condition is true on this vLLM; None if that is unknown."""
        verdict = guards.truth(answer)
        if verdict is not None or UNSURE in answer:
            self.note_guard()
        return verdict

    def note_guard(self) -> None:
        if self.record is not None:
            self.record.guarded.add(self.setting.function)

    def assume(self, test: ast.expr, answer: Value, holds: bool) -> None:
        """Enter a branch where `test` is true or false. The caller restores `env` and `setting`."""
        if UNSURE in answer:
            self.setting = Setting(self.setting.function, self.setting.caught, is_doubtful=True)
        narrowing.assume(self, test, holds)

    def narrow(self, target: ast.expr, value: Value) -> None:
        if name := dotted(target):
            self.env[name] = value
            if isinstance(target, ast.Attribute):
                self.narrowed_attributes.add(target.attr)
                self._narrowed_roots.add(name.partition(".")[0])

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.env[target.id] = value
            if target.id in self._narrowed_roots:
                prefix = target.id + "."
                for name in [name for name in self.env if name.startswith(prefix)]:
                    del self.env[name]
        elif isinstance(target, (ast.Tuple, ast.List)):
            self._unpack(target, value)
        elif isinstance(target, ast.Attribute):
            attributes.write(self, target, value)
        elif isinstance(target, ast.Subscript):
            self._store_item(target)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, (Items(value),))

    def _unpack(self, target: ast.Tuple | ast.List, value: Value) -> None:
        parts = target.elts
        if (const := constant(value)) and isinstance(const.value, tuple):
            value = (Row(tuple((Const(item, const.decides),) for item in const.value)),)
        row = value[0] if len(value) == 1 and isinstance(value[0], Row) else None
        if row is None or any(isinstance(part, ast.Starred) for part in parts):
            values: Sequence[Value] = [ANY if row else elements(value)] * len(parts)
        else:
            if row.source:
                self.report(UnpackUse(target, target.lineno, self.setting, row, len(parts)))
            values = row.items if len(row.items) == len(parts) else [ANY] * len(parts)
        for part, item in zip(parts, values, strict=True):
            self.assign(part, item)

    def _store_item(self, target: ast.Subscript) -> None:
        container = self.value(target.value)
        is_stub = last_name(target.value) == "modules"
        key = constant(self.value_in(target.slice, "modules" if is_stub else "store"))
        name = key.value if key and isinstance(key.value, str) else None
        calls.change_table(self, target.value, container, added=[name] if name else None)

    def entered(self, manager: Value, method: str) -> Value:
        """What `with ... as` binds. A `@contextmanager`'s result already is what it yields."""
        return union(
            self._special(atom, method)
            if isinstance(atom, Instance) and self.side.attribute(atom.cls, method)
            else (atom,)
            for atom in manager
        )

    def each_of(self, value: Value) -> Value:
        if len(value) == 1 and isinstance(value[0], Instance):
            value = self._special(value[0], "__iter__")
        return elements(value)

    def element(self, node: ast.expr) -> Value:
        """What an item of a list or comprehension adds to it."""
        if isinstance(node, ast.Starred):
            return self.each_of(self.value(node.value))
        return self.value(node)

    def _special(self, instance: Instance, method: str) -> Value:
        found = attribute_value(self.side, instance.cls, method, 0)
        return union(
            result_of(self.side, m.function, m.receiver) if isinstance(m, Method) else ANY
            for m in found
        )

    def _unknown(self, node: ast.expr) -> Value:
        self.visit_children(node)
        return ANY

    def _template(self, node: Any) -> Value:
        self.visit_pieces(*node.values)
        return ANY

    def _constant(self, node: ast.Constant) -> Value:
        return self.value_in(node, "")

    def _subscript(self, node: ast.Subscript) -> Value:
        container = self.value(node.value)
        if container is ANY:
            self.visit_pieces(node.slice)
            return ANY
        index = self.value_in(node.slice, "load")
        return union(self._item(atom, node.slice, index) for atom in container)

    def _item(self, atom: object, node: ast.expr, index: Value) -> Value:
        position = constant(index)
        if isinstance(atom, Table):
            return atom.values
        if isinstance(atom, Const) or atom is UNSURE:
            return guards.fold(
                lambda whole, i: whole[slice(*i) if type(i) is tuple else i], (atom,), index
            )
        if isinstance(atom, Row) and position and type(position.value) is int:
            is_inside = -len(atom.items) <= position.value < len(atom.items)
            return atom.items[position.value] if is_inside else ANY
        if isinstance(atom, (Items, Row)):
            each = elements((atom,))
            return (Items(each),) if isinstance(node, ast.Slice) else each
        if isinstance(atom, Instance):
            return self._special(atom, "__getitem__")
        if atom == Opaque("sys.modules") and (name := text_of(index) or "").startswith("vllm."):
            return (module,) if (module := self.side.module(name)) else ANY
        # `kernel[grid](...)` launches a Triton kernel with the kernel's own parameters.
        return (atom,) if isinstance(atom, Function) and "jit" in atom.decorators else ANY

    def _slice(self, node: ast.Slice) -> Value:
        parts = (node.lower, node.upper, node.step)
        return (Row(tuple(self.value(part) if part else (Const(None),) for part in parts)),)

    def _tuple(self, node: ast.Tuple) -> Value:
        items = tuple(map(self.value, node.elts))
        return ANY if any(type(item) is ast.Starred for item in node.elts) else (Row(items),)

    def _list(self, node: ast.List | ast.Set) -> Value:
        return (Items(union([self.element(item) for item in node.elts])),)

    def _dict(self, node: ast.Dict) -> Value:
        names, values, is_open = set(), [], False
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key = constant(self.value_in(key_node, "key")) if key_node else None
            value = self.value(value_node)
            if key and isinstance(key.value, str):
                names.add(key.value)
                values.append(value)
            elif key_node is None:
                spread, is_spread_open = calls.keywords_in(value)
                names.update(spread)
                is_open |= is_spread_open
            else:
                is_open = True
                values.append(value)
        return (Table(ANY, union(values), frozenset(names), is_open),)

    def _conditional(self, node: ast.IfExp) -> Value:
        answer = self.value(node.test)
        verdict, outer, setting, values = self.verdict(answer), self.env, self.setting, []
        for holds, arm in ((True, node.body), (False, node.orelse)):
            if verdict is (not holds):
                self.skip([arm])
                continue
            self.env = dict(outer)
            self.assume(node.test, answer, holds)
            values.append(self.value(arm))
        self.env, self.setting = outer, setting
        const = constant(values[0]) if verdict is not None else None
        return (Const(const.value, decides=True),) if const else union(values)

    def _boolean(self, node: ast.BoolOp) -> Value:
        goes_on = isinstance(node.op, ast.And)
        outer, setting, values = self.env, self.setting, []
        self.env = dict(outer)
        for index, operand in enumerate(node.values, 1):
            value = self.value(operand)
            verdict = self.verdict(value)
            if verdict is (not goes_on):
                # This operand decides the result, whatever the earlier ones were.
                self.skip(node.values[index:])
                values = [value]
                break
            if verdict is None or index == len(node.values):
                values.append(value)
            self.assume(operand, value, goes_on)
        if self._walruses:
            # A name that `:=` binds stays bound after the expression.
            outer.update({name: self.env[name] for name in self._walruses if name in self.env})
        self.env, self.setting = outer, setting
        return union(values)

    def _walrus(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        self._walruses.add(node.target.id)
        return value


_VALUES: dict[type, Callable[[Evaluator, Any], Value]] = {
    ast.Name: lambda evaluator, node: evaluator.name(node),
    ast.Attribute: lambda evaluator, node: attributes.read(evaluator, node),
    ast.Call: lambda evaluator, node: calls.call(evaluator, node),
    ast.Await: lambda evaluator, node: evaluator.value(node.value),
    ast.Constant: Evaluator._constant,
    ast.Subscript: Evaluator._subscript,
    ast.Slice: Evaluator._slice,
    ast.Tuple: Evaluator._tuple,
    ast.List: Evaluator._list,
    ast.Set: Evaluator._list,
    ast.Dict: Evaluator._dict,
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp),
        lambda evaluator, node: iteration.comprehension(evaluator, node),
    ),
    ast.Lambda: lambda evaluator, node: iteration.applied(evaluator, node),
    ast.IfExp: Evaluator._conditional,
    ast.BoolOp: Evaluator._boolean,
    ast.UnaryOp: operators.unary,
    ast.Compare: operators.compare,
    ast.BinOp: operators.binary,
    ast.JoinedStr: operators.formatted,
    ast.NamedExpr: Evaluator._walrus,
    **dict.fromkeys(
        (ast.Starred, ast.Yield, ast.YieldFrom, ast.FormattedValue), Evaluator._unknown
    ),
}
if sys.version_info >= (3, 14):
    _VALUES |= {ast.TemplateStr: Evaluator._template, ast.Interpolation: Evaluator._unknown}
# These need only a visit of their children. Other nodes bind names or rule branches out.
_ONLY_HOLD_OTHERS = {ast.Await, ast.Slice, ast.Tuple, ast.List, ast.Set, ast.UnaryOp}
