"""Finds a file's guards, and the variables that only hold a guard's answer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence

from ...._errors import CompatError
from ....outline.skeleton import decode
from ....outline.syntax import dotted, last_name
from ...analysis.core.lines import nodes_on_lines
from .conditions import verdict
from .home_made import Equality, equality, fakes_the_version
from .project import Definition, Module, Origin, Project
from .scopes import FUNCTIONS, Scopes, Variable
from .takers import is_replaced_elsewhere
from .verdicts import Verdicts

# Our guards, and the parameters that each can be given by name.
GUARDS = {
    "vllm_version_is": ("target_vllm_version",),
    "vllm_version_at_least": ("version",),
    "vllm_has": ("name", "param"),
}
_RUNTIME_MODULES = ("_guards", "_build", "_installed", "_releases")


class Guards:
    def __init__(self, module: Module, project: Project, verdicts: Verdicts) -> None:
        self._module = module
        self._project = project
        self._verdicts = verdicts
        # Each settled guard, and each read of a variable that holds one.
        self.answers: dict[ast.expr, bool] = {}
        # Those among them that vLLM's source has settled.
        self.by_source: set[ast.expr] = set()
        # Why a guard cannot be settled.
        self.doubts: dict[ast.expr, str] = {}
        # Assignments of an answer to a function's variable, with its reads.
        self.local_flags: dict[ast.stmt, list[ast.Name]] = {}
        for call in _calls(module):
            try:
                self._judge(call)
            except CompatError as error:
                self.doubts[call] = str(error).rstrip(".")
        pending = list(self.answers)
        while pending:
            pending += self._follow(pending.pop())

    @property
    def _scopes(self) -> Scopes:
        return self._module.scopes

    def _judge(self, call: ast.Call) -> None:
        # Most guards name a release that is kept. Then there is no need to find their definition.
        if last_name(call) == "vllm_version_is" and call.args:
            first = getattr(call.args[0], "value", None)
            if isinstance(first, str) and self._verdicts.is_kept(first):
                return
        origins = self._project.origins(self._module, call.func)
        answer, *others = {self._answer(call, self._identify(origin)) for origin in origins}
        if answer is not None and not others:
            self.answers[call] = answer

    def _identify(self, origin: Origin) -> str | Equality:
        """The name of one of our guards, or what a home-made one does."""
        if isinstance(origin, Definition):
            module, node = origin
            if isinstance(node, ast.FunctionDef) and node.name in GUARDS and self._is_ours(module):
                return node.name
            if getattr(node, "name", "") == "vllm_version_is" and (own := equality(module, node)):
                return own
            place = f"{module.file.path}:{getattr(node, 'lineno', 1)}"
            raise CompatError(f"Its source at {place} is not a plain test for one vLLM version.")
        # An origin of one part is a name that the file neither imports nor defines.
        if origin and origin[-1] in GUARDS and (origin[0] == "vllm_compat" or len(origin) == 1):
            return origin[-1]
        raise CompatError("Its definition is not in the project, so its meaning is unknown.")

    def _is_ours(self, module: Module) -> bool:
        """Whether it belongs to a vendored copy of the runtime."""
        *package, last = module.address
        siblings = (self._project.find((*package, name)) for name in _RUNTIME_MODULES)
        return last == "_guards" and all(siblings)

    def _answer(self, call: ast.Call, guard: str | Equality) -> bool | None:
        if isinstance(guard, Equality):
            (version,) = self._arguments(call, [guard.parameter])
            answer = self._verdicts.equals(version, ignores_suffix=guard.ignores_suffix)
            if answer is not None and fakes_the_version(self._module):
                raise CompatError("This file fakes the version that the guard reads.")
            return answer
        if guard == "vllm_version_is":
            versions = self._arguments(call, GUARDS[guard], takes_more=True)
            return self._verdicts.version_is(versions)
        args = self._arguments(call, GUARDS[guard])
        if guard == "vllm_version_at_least":
            return self._verdicts.at_least(*args)
        self.by_source.add(call)
        return self._verdicts.has(*args)

    def _arguments(
        self, call: ast.Call, parameters: Sequence[str], *, takes_more: bool = False
    ) -> list[str]:
        by_name = {keyword.arg: keyword.value for keyword in call.keywords}
        wanted = parameters[len(call.args) :][: len(by_name)]
        given = [*call.args, *(by_name[name] for name in wanted if name in by_name)]
        values = [value for node in given if (value := self._string(node)) is not None]
        if not values or len(values) < len(call.args) + len(by_name):
            raise CompatError("Its arguments are not written out.")
        if len(values) > len(parameters) and not takes_more:
            raise CompatError("It is given too many arguments.")
        return values

    def _string(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Name):
            assignment = self._only_assignment(self._scopes.variable(node))
            node = getattr(assignment, "value", node)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        return None

    def _follow(self, settled: ast.expr) -> list[ast.Name]:
        """If its statement gives a variable a settled value, each read is settled too."""
        scopes = self._scopes
        statement = next(node for node in scopes.ancestors(settled) if isinstance(node, ast.stmt))
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
            return []
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        answer = verdict(statement.value, self.answers, is_test=False)
        if answer is None or not isinstance(target, ast.Name):
            return []
        variable = scopes.variable(target)
        if self._only_assignment(variable) is not statement:
            return []
        reads = [use for use in scopes.uses(variable) if scopes.variable(use) == variable]
        if isinstance(variable.scope, FUNCTIONS):
            self.local_flags[statement] = reads
        new = [read for read in reads if read not in self.answers]
        self.answers.update(dict.fromkeys(new, answer))
        return new

    def _only_assignment(self, variable: Variable) -> ast.Assign | ast.AnnAssign | None:
        """The one statement that gives it a value, if every read sees that value."""
        scopes, (scope, name) = self._scopes, variable
        bindings = scopes.bindings(variable)
        # In a class, `__name` stands for another name.
        if len(bindings) != 1 or isinstance(scope, ast.ClassDef) or name.startswith("__"):
            return None
        statement = scopes.parent[bindings[0]]
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or scopes.is_inspected(scope):
            return None
        if len(getattr(statement, "targets", ())) > 1 or scopes.scope_of[statement] is not scope:
            return None
        if not all(self._comes_after(use, statement, scope) for use in scopes.uses(variable)):
            return None
        if scope is scopes.tree and (
            len(self._project.follow((*self._module.address, name))) > 1
            or is_replaced_elsewhere(self._project, self._module, name)
        ):
            return None
        return statement

    def _comes_after(self, use: ast.Name, statement: ast.stmt, scope: ast.AST) -> bool:
        scopes = self._scopes
        owner = scopes.parent[statement]
        # A function may be written above a variable that is set before the function is called.
        if owner is scope and isinstance(scopes.scope_of[use], FUNCTIONS):
            return scopes.scope_of[use] is not scope or use.lineno > statement.lineno
        fields = (value for _, value in ast.iter_fields(owner) if isinstance(value, list))
        block = next(field for field in fields if statement in field)
        return not set(block[block.index(statement) + 1 :]).isdisjoint(scopes.ancestors(use))


def _calls(module: Module) -> list[ast.Call]:
    """The calls of a guard, also under another name that the file imports it as."""
    lines = decode(module.file.source, module.file.path).split("\n")

    def mentions(names: Iterable[str]) -> list[ast.AST]:
        pattern = re.compile("|".join(names))
        numbers = [number for number, line in enumerate(lines, 1) if pattern.search(line)]
        return [node for node, _ in nodes_on_lines(module.tree, numbers)]

    aliases = (node for node in mentions(GUARDS) if isinstance(node, ast.alias))
    names = {*GUARDS, *(alias.asname or alias.name for alias in aliases if alias.name in GUARDS)}
    calls = (node for node in mentions(names) if isinstance(node, ast.Call))
    return [call for call in calls if dotted(call.func) and last_name(call) in names]
