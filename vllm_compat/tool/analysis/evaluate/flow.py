"""Walks statements in order, down only the branches that can run on this vLLM."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ....outline import Module
from ....outline.definitions import Import
from ....outline.scope import imports, type_checking_blocks
from ....outline.syntax import TRY_NODES, last_name
from ....outline.tree import Unknowable
from ..core.side import Side
from ..core.uses import ImportUse, Record, RefusalUse, Setting, Timing
from ..core.values import ANY, UNSURE, Const, Items, Table, Value, constant, decided, union
from . import calls, conventions, handlers, lazy_imports, narrowing, patterns
from .annotations import annotated
from .expressions import Env, Evaluator
from .meanings import value_of

_NEVER_RETURN = {"skip", "exit", "_exit", "fail", "assert_never", "skipTest"}


class Flow(Evaluator):
    record: Record

    def __init__(self, side: Side, module: Module, setting: Setting, record: Record) -> None:
        super().__init__(side, module, setting)
        self.record = record
        self.wants_result = False
        self.returned: list[Value] = []
        # Whether a guard has chosen a branch around this statement.
        self._is_chosen = False
        # In a helper, the code after a guard that returns early is that guard's other branch.
        self._is_after_a_guard = False
        self._attempts = 0
        self._lazy = lazy_imports.of(side, module)
        self.lazy_names = self._lazy.names

    def name(self, node: ast.Name) -> Value:
        if node.id in self.lazy_names and node.id not in self.env:
            lazy_imports.load(self, node, self.module, node.id)
        return self.env.get(node.id) or self.global_name(node.id)

    def block(self, body: Sequence[ast.stmt], *, is_chosen: bool = False) -> bool:
        """Whether the code can reach the end of the block."""
        outer = self.setting, self._is_chosen
        if is_chosen:
            self._is_chosen = True
        for index, node in enumerate(body, 1):
            self.statement = node
            handler = _STATEMENTS.get(type(node))
            if handler is None:
                self.refuse(node)
            if handler(self, node) is False:
                self.skip(body[index:])
                self.setting, self._is_chosen = outer
                return False
        self.setting, self._is_chosen = outer
        return True

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        self.env[node.name] = ANY

    def annotation(self, node: ast.expr | None) -> None:
        """Only a walk of the plugin's own file reports what an annotation uses."""

    def _type_alias(self, node: Any) -> None:
        """Python does not evaluate a `type` statement's value until it is used."""
        self.env[node.name.id] = ANY

    def _expression(self, node: ast.Expr) -> bool:
        # A string that stands alone is a docstring.
        if type(node.value) is not ast.Constant:
            self.visit(node.value)
        call = node.value
        return not (
            isinstance(call, ast.Call) and last_name(call) in _NEVER_RETURN and _is_an_exit(call)
        )

    def _assign(self, node: ast.Assign) -> None:
        value = self._promoted(self.value_in(node.value, ""))
        for target in node.targets:
            name = getattr(target, "id", None) if value is ANY else None
            # `SimpleNamespace(...)` is a stand-in, whatever it is called.
            if name in conventions.CLASSES and not last_name(node.value)[:1].isupper():
                self.assign(target, conventions.likely_meant_by(self.side, name, self.module))
            else:
                self.assign(target, value)

    def _annotated_assign(self, node: ast.AnnAssign) -> None:
        value = self._promoted(self.value(node.value)) if node.value else ANY
        function = self.setting.function
        if not function:
            self.annotation(node.annotation)
        declared = annotated(self.side, node.annotation, function) if function else ANY
        is_vague = all(isinstance(atom, (str, Const)) or type(atom) is Items for atom in value)
        if isinstance(value[0], Table) and isinstance(declared[0], Table):
            value = (replace(value[0], keys=declared[0].keys, values=declared[0].values),)
        if node.value or isinstance(node.target, ast.Name):
            self.assign(node.target, declared if is_vague and declared != ANY else value)
        else:
            self.visit_children(node.target)

    def _promoted(self, value: Value) -> Value:
        """A literal in a branch that a guard has chosen depends on the vLLM, as the guard does."""
        return _decisive(value) if self._is_chosen or self._is_after_a_guard else value

    def _augmented_assign(self, node: ast.AugAssign) -> None:
        current = self.value(node.target)
        if isinstance(current[0], Table):
            current = calls.merged(current, self.value(node.value))
        else:
            self.visit(node.value)
        if isinstance(node.target, ast.Name):
            self.env[node.target.id] = current if isinstance(current[0], (Items, Table)) else ANY

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                key = constant(self.value_in(target.slice, "load"))
                removed = [str(key.value)] if key else None
                calls.change_table(self, target.value, self.value(target.value), (), removed)
            elif not isinstance(target, ast.Name):
                self.visit(target)

    def _return(self, node: ast.Return) -> bool:
        if node.value and self.wants_result:
            self.returned.append(self._promoted(self.value(node.value)))
        elif node.value:
            self.visit(node.value)
        return False

    def _leave(self, node: ast.Raise | ast.Continue | ast.Break) -> bool:
        self.visit_children(node)
        return False

    def _assert(self, node: ast.Assert) -> bool:
        holds = self.verdict(self.value(node.test)) is not False
        if node.msg:
            self.visit(node.msg)
        narrowing.assume(self, node.test, True)
        if not holds:
            self.report(RefusalUse(node, node.lineno, self.setting, "AssertionError", node))
        return holds

    def _if(self, node: ast.If) -> bool:
        if typed := type_checking_blocks(node):
            for statement in typed[0]:
                if isinstance(statement, (ast.Import, ast.ImportFrom)):
                    self._import(statement, "typing only")
            return self.block(typed[1])
        answer = self.value(node.test)
        verdict, before, setting, ends = self.verdict(answer), self.env, self.setting, []
        for holds, body in ((True, node.body), (False, node.orelse)):
            if verdict is (not holds):
                self.skip(body)
                continue
            self.env = dict(before)
            self.assume(node.test, answer, holds)
            if self.block(body, is_chosen=verdict is not None):
                ends.append(self.env)
            elif verdict is not None and isinstance(last := body[-1], ast.Raise) and last.exc:
                self.report(RefusalUse(last, last.lineno, self.setting, last_name(last.exc), node))
            self.setting = setting
        if verdict is not None and self.wants_result:
            self._is_after_a_guard = True
        if UNSURE in answer and len(ends) == 1:
            self.setting = replace(self.setting, is_doubtful=True)
        return self.join(ends)

    def join(self, ends: Sequence[Env]) -> bool:
        """Go on with what holds at the end of any of these paths; False if there is none."""
        if len(ends) == 1:
            self.env = ends[0]
        elif ends:
            joined = dict(ends[0])
            for env in ends[1:]:
                for name, value in env.items():
                    known = joined.get(name)
                    if known is not value:
                        joined[name] = union([known, value]) if known else value
            if self.narrowed_attributes:
                for name in [n for n in joined if "." in n and not all(n in env for env in ends)]:
                    del joined[name]
            self.env = joined
        return bool(ends)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        before, self.env, runs = self.env, dict(self.env), True
        if isinstance(node, ast.While):
            runs = self.verdict(self.value(node.test)) is not False
        else:
            self.assign(node.target, self.each_of(self.value(node.iter)))
        if runs:
            self.block(node.body)
        else:
            self.skip(node.body)
        self.join([before, self.env])
        self.block(node.orelse)

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        setting, caught = self.setting, set()
        for item in node.items:
            if item.optional_vars:
                method = "__enter__" if isinstance(node, ast.With) else "__aenter__"
                self.assign(item.optional_vars, self.entered(self.value(item.context_expr), method))
            else:
                self.visit(item.context_expr)
            caught |= handlers.swallowed_by(item.context_expr)
        if not caught:
            return self.block(node.body)
        outer = self.raised, self.risked
        self._try_body(node.body, caught)
        self.setting, (self.raised, self.risked) = setting, outer
        return True

    def _try_body(self, body: list[ast.stmt], caught: set[str]) -> bool:
        """Stops at a failure that is caught. The caller restores `setting`, `raised`, `risked`."""
        self.raised, self.risked = set(), set()
        self.setting = inside = replace(self.setting, caught=self.setting.caught | caught)
        completes = True
        self._attempts += 1
        for index, statement in enumerate(body, 1):
            completes = self.block([statement])
            if not completes or handlers.ends_the_attempt(self.raised, inside):
                self.skip(body[index:])
                break
        self._attempts -= 1
        if (self.raised | self.risked) - {""}:
            self.note_guard()
        return completes

    def _try(self, node: ast.Try) -> bool:
        return self.attempt(node)[0]

    def attempt(self, node: ast.Try) -> tuple[bool, dict[int, bool | None]]:
        """Whether the code after a `try` runs, and whether its body (0) and each handler run."""
        setting, before, outer = self.setting, self.env, (self.raised, self.risked)
        self.env = dict(before)
        completes = self._try_body(node.body, handlers.handled_by(node))
        verdicts = handlers.verdicts(node, self.raised, self.risked)
        self.setting, (self.raised, self.risked) = setting, outer
        tried, ends = self.env, []
        if verdicts[0] is False or not completes:
            self.skip(node.orelse)
        elif self.block(node.orelse):
            ends.append(self.env)
        for index, handler in enumerate(node.handlers, 1):
            if verdicts[index] is False:
                self.skip(handler.body)
                continue
            self.join([dict(before), tried])
            if handler.type:
                self.visit(handler.type)
            if handler.name:
                self.env[handler.name] = ANY
            if self.block(handler.body, is_chosen=bool(verdicts[index])):
                ends.append(self.env)
        passes = self.join(ends)
        if verdicts[0] and node.handlers:
            changed = {name for name, value in self.env.items() if before.get(name) is not value}
            self.env.update({name: _decisive(self.env[name]) for name in changed})
            if self.wants_result:
                self._is_after_a_guard = True
        return self.block(node.finalbody) and passes, verdicts

    def choose(self, node: ast.Match) -> tuple[bool, dict[int, bool | None]]:
        """Whether the code after a `match` runs, and whether each case runs, counting from 1."""
        subject = self.value(node.subject)
        before, setting, ends = self.env, self.setting, []
        verdicts: dict[int, bool | None] = {}
        is_taken = False
        for index, case in enumerate(node.cases, 1):
            self.env, self.statement = dict(before), node
            fits = False if is_taken else self._fits(node.subject, subject, case)
            is_taken = is_taken or bool(fits)
            # If an earlier case may fit too, we do not know which of them runs.
            verdicts[index] = None if fits and None in verdicts.values() else fits
            if fits is False:
                self.skip(case.body)
                continue
            if self.block(case.body, is_chosen=bool(verdicts[index])):
                ends.append(self.env)
        self.setting = setting
        return self.join(ends if is_taken else [before, *ends]), verdicts

    def _fits(self, source: ast.expr, subject: Value, case: ast.match_case) -> bool | None:
        answer = patterns.answer(self, case.pattern, subject)
        fits = patterns.fits_anything(case.pattern) or self.verdict(answer)
        if fits is False:
            self.skip([case.guard] if case.guard else [])
            return False
        if UNSURE in answer:
            self.setting = replace(self.setting, is_doubtful=True)
        narrowed = patterns.bind(self, case.pattern, subject)
        if narrowed != subject:
            self.narrow(source, narrowed)
        if case.guard is None:
            return fits
        answer = self.value(case.guard)
        self.assume(case.guard, answer, True)
        return self.verdict(answer) and fits

    def _import(self, node: ast.Import | ast.ImportFrom, timing: Timing = "at once") -> None:
        pairs = zip(node.names, imports(node, self.module), strict=True)
        # A missing module is reported once, however many names are taken from it.
        missing: set[str] = set()
        for alias, (name, imported) in pairs:
            is_whole = isinstance(node, ast.Import)
            wanted = Import(self.module.absolute(alias.name, 0), None) if is_whole else imported
            if timing == "at once" and (alias.lineno, alias.col_offset) in self._lazy.places:
                if sys.version_info < (3, 15) and self.side.is_compared(wanted.module):
                    self._report_import(node, alias, wanted, "listed")
            elif not self.side.is_compared(wanted.module):
                self.risked.add(handlers.FOREIGN_IMPORT)
                if wanted.name and timing == "at once":
                    lazy_imports.load(self, alias, self.side.module(wanted.module), wanted.name)
            elif wanted.module not in missing and not self._report_import(
                node, alias, wanted, timing
            ):
                missing.add(wanted.module)
            if self.setting.function:
                try:
                    self.env[name] = value_of(self.side, self.side.follow([imported]))
                except Unknowable:
                    self.env[name] = ANY
            else:
                self.env.pop(name, None)

    def _report_import(
        self, node: ast.stmt, alias: ast.alias, wanted: Import, timing: Timing
    ) -> bool:
        """Returns whether the imported module exists."""
        module, name = self.side.module(wanted.module), wanted.name
        if module is None or name in {None, "*"}:
            place: ast.stmt | ast.alias = node if isinstance(node, ast.ImportFrom) else alias
            use = ImportUse(place, place.lineno, self.setting, wanted.module, None, timing)
            self.report(use, "ModuleNotFoundError", fails=module is None)
        else:
            use = ImportUse(alias, alias.lineno, self.setting, wanted.module, name, timing)
            # Only a `try` needs the answer now, and it may take parsing the module.
            fails = self._attempts > 0 and self.side.lacks(wanted.module, name)
            self.report(use, "ImportError", fails=fails)
        return module is not None


def _decisive(value: Value) -> Value:
    const = constant(value)
    return decided(const.value) if const else value


def _is_an_exit(call: ast.Call) -> bool:
    owner = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    return owner in {"pytest", "sys", "os", "typing"} or last_name(call) in {
        "skipTest",
        "assert_never",
    }


_STATEMENTS: dict[type, Callable[[Flow, Any], bool | None]] = {
    ast.Expr: Flow._expression,
    ast.Assign: Flow._assign,
    ast.AnnAssign: Flow._annotated_assign,
    ast.AugAssign: Flow._augmented_assign,
    ast.Delete: Flow._delete,
    ast.Return: Flow._return,
    ast.Assert: Flow._assert,
    ast.If: Flow._if,
    ast.Match: lambda flow, node: flow.choose(node)[0],
    **dict.fromkeys((ast.Pass, ast.Global, ast.Nonlocal), lambda flow, node: None),
    **dict.fromkeys((ast.Raise, ast.Continue, ast.Break), Flow._leave),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), Flow._loop),
    **dict.fromkeys((ast.With, ast.AsyncWith), Flow._with),
    **dict.fromkeys(TRY_NODES, Flow._try),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Flow._import),
    **dict.fromkeys(
        (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), lambda flow, node: flow.define(node)
    ),
}
if sys.version_info >= (3, 12):
    _STATEMENTS[ast.TypeAlias] = Flow._type_alias
