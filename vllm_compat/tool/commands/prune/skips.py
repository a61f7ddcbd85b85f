"""Removes the marks that never skip a test, and the tests that are always skipped."""

from __future__ import annotations

import ast
import re

from .conditions import Answers, verdict
from .plan import Plan
from .project import Definition, Module, Project
from .scopes import FUNCTIONS, Variable
from .takers import taker

_SKIPS_IF = {"pytest.mark.skipif": True, "unittest.skipIf": True, "unittest.skipUnless": False}
# These change only the test that they decorate.
_MARKS = ("pytest.mark.", "unittest.", "mock.patch", "torch.inference_mode", "torch.no_grad")
_BASES_WITHOUT_TESTS = {
    ("object",),
    ("unittest", "TestCase"),
    ("unittest", "IsolatedAsyncioTestCase"),
}
_Test = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Skips:
    def __init__(self, plan: Plan, module: Module, project: Project, answers: Answers) -> None:
        self._plan = plan
        self._module = module
        self._scopes = module.scopes
        self._project = project
        self._answers = answers

    def prune(self, node: ast.stmt) -> None:
        plan, text = self._plan, self._plan.text
        if isinstance(node, ast.Assign) and self._is_idle_pytestmark(node):
            plan.remove(node)
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            return
        for mark in node.decorator_list:
            skips = self._skips(mark)
            if skips and (reason := self._reason_to_stay(node)):
                plan.left[mark] = f"`{node.name}` is always skipped. It stays: {reason}."
            elif skips:
                plan.remove(node)
                return
            elif skips is False and text.line(mark.lineno).lstrip().startswith("@"):
                text.delete_lines(mark.lineno, mark.end_lineno or mark.lineno)
                plan.replaced[mark] = ()

    def _skips(self, mark: ast.expr) -> bool | None:
        if not isinstance(mark, ast.Call):
            return None
        name = self._module.full_name(mark.func) or ""
        if name not in _SKIPS_IF:
            return None
        # pytest takes any number of conditions, and unittest takes one and then a reason.
        conditions = mark.args if name.startswith("pytest") else mark.args[:1]
        conditions = [k.value for k in mark.keywords if k.arg == "condition"] or conditions
        if len(conditions) != 1 or any(keyword.arg is None for keyword in mark.keywords):
            return None
        answer = verdict(conditions[0], self._answers)
        return None if answer is None else answer is _SKIPS_IF[name]

    def _is_idle_pytestmark(self, node: ast.Assign) -> bool:
        if [ast.unparse(target) for target in node.targets] != ["pytestmark"]:
            return False
        return (
            self._skips(node.value) is False
            and self._plan.text.is_alone(node)
            and not self._is_needed(Variable(self._scopes.scope_of[node], "pytestmark"))
        )

    def _is_needed(self, variable: Variable) -> bool:
        """Whether it is used, or hides another binding of the name."""
        scopes = self._scopes
        if len(scopes.bindings(variable)) != 1 or scopes.uses(variable):
            return True
        if scopes.is_inspected(variable.scope):
            return True
        return variable.scope is scopes.tree and bool(
            scopes.star_imports or taker(self._project, self._module, variable.name)
        )

    def _reason_to_stay(self, node: _Test) -> str | None:
        scope = self._scopes.scope_of[node]
        is_case = isinstance(node, ast.ClassDef) and bool(node.bases)
        if not (is_case or node.name.lower().startswith("test")) or isinstance(scope, FUNCTIONS):
            return "it may be no test"
        if not all(self._only_defines(part) for part in (node, *_members(node))):
            return "defining it may have an effect"
        is_repeated = len(re.findall(rf"\b{node.name}\b", self._plan.text.text)) > 1
        if is_repeated or self._is_needed(Variable(scope, node.name)):
            return "its name may be used, or may hide another test"
        if isinstance(scope, ast.ClassDef) and self._may_override(scope, node.name):
            return "it may hide an inherited test"
        return None

    def _only_defines(self, node: ast.stmt) -> bool:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            names = (self._module.full_name(getattr(d, "func", d)) for d in node.decorator_list)
            plain = (*_MARKS, "pytest.fixture", "classmethod", "staticmethod")
            return all(name and name.startswith(plain) for name in names)
        return not any(
            isinstance(part, (ast.Call, ast.Import, ast.ImportFrom))
            or (isinstance(part, (ast.Attribute, ast.Subscript)) and type(part.ctx) is ast.Store)
            for part in ast.walk(node)
        )

    def _may_override(self, owner: ast.ClassDef, name: str) -> bool:
        module, project = self._module, self._project
        if not self._has_bases_without(module, owner, name, set()):
            return True
        # A subclass can add another base, whose test this one would then hide.
        variable = Variable(self._scopes.scope_of[owner], owner.name)
        if variable.scope is not module.tree:
            return True
        return bool(self._scopes.uses(variable) or taker(project, module, owner.name))

    def _has_bases_without(
        self, module: Module, owner: ast.ClassDef, name: str, seen: set[ast.AST]
    ) -> bool:
        """Whether the source of every ancestor is known, and none of those files has the name."""
        if owner in seen:
            return True
        seen.add(owner)
        if owner.keywords or any(
            not (module.full_name(getattr(d, "func", d)) or "").startswith(_MARKS)
            for d in owner.decorator_list
        ):
            return False
        for base in owner.bases:
            for origin in self._project.origins(module, base):
                if not isinstance(origin, Definition):
                    if origin not in _BASES_WITHOUT_TESTS:
                        return False
                elif not (
                    isinstance(origin.node, ast.ClassDef)
                    and (origin.module is self._module or not _mentions(origin.module, name))
                    and self._has_bases_without(origin.module, origin.node, name, seen)
                ):
                    return False
        return True


def _members(node: _Test) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.ClassDef) else []


def _mentions(module: Module, name: str) -> bool:
    return not name.isascii() or name.encode() in module.file.source
