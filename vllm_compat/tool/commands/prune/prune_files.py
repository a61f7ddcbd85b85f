"""Removes from each file the code that no kept vLLM can reach."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....outline.skeleton import SourceError
from ...base.progress import progress
from ...sources.plugin_files import PluginFile, PluginFiles
from .blocks import Blocks
from .conditions import Conditions, plain_attributes
from .guards import GUARDS, Guards
from .imports import Imports
from .plan import Plan
from .project import Module, Project
from .skips import Skips
from .text import Text
from .verdicts import Verdicts
from .verify import objection


class Note(NamedTuple):
    path: str
    line: int
    message: str


class Pruned(NamedTuple):
    file: PluginFile
    source: bytes
    removed: list[Note]
    left: list[Note]


class _Attempt(NamedTuple):
    source: bytes
    plan: Plan
    kept: set[ast.AST]
    objection: str | None


def prune_all(plugin: PluginFiles, verdicts: Verdicts) -> tuple[list[Pruned], list[str]]:
    """Each file that has guards, and why any could not be pruned."""
    project = Project(plugin.files)
    # A file with null bytes may be UTF-16, in which a guard would go unseen.
    signs = [b"\0", *(guard.encode() for guard in GUARDS)]
    modules = [
        module
        for module in project.named
        if module.file.is_checked and any(sign in module.file.source for sign in signs)
    ]
    results, problems = [], list(plugin.unreadable.values())
    with progress("Pruning", len(modules)) as advance:
        for module in modules:
            try:
                results.append(_Pruner(module, project, verdicts).prune())
            except SourceError as error:
                problems.append(str(error))
            except (RecursionError, MemoryError):
                problems.append(f"{module.file.path} nests too deeply to be pruned.")
            advance(1)
    return results, problems + verdicts.problems


class _Pruner:
    def __init__(self, module: Module, project: Project, verdicts: Verdicts) -> None:
        self._module = module
        self._project = project
        self._verdicts = verdicts
        self._guards = Guards(module, project, verdicts)
        # Why a settled guard cannot go.
        self._objections: dict[ast.expr, str] = {}

    def prune(self) -> Pruned:
        file, guards = self._module.file, self._guards
        if not guards.answers:
            return Pruned(file, file.source, [], sorted(map(self._doubt, guards.doubts)))
        attempt = self._best_attempt()
        left = {*self._left(attempt), *self._unbound(attempt.kept)}
        return Pruned(file, attempt.source, sorted(self._removed(attempt.kept)), sorted(left))

    def _best_attempt(self) -> _Attempt:
        """Removes as many guards as pass the checks. A group that fails is tried in halves."""
        best = None
        accepted: list[ast.expr] = []
        refused = sorted(self._guards.answers, key=lambda node: (node.lineno, node.col_offset))
        while refused:
            groups, count, refused = [refused], len(accepted), []
            while groups:
                group = groups.pop()
                attempt = self._attempt(accepted + group)
                if attempt.objection is None:
                    best, accepted = attempt, accepted + group
                elif len(group) > 1:
                    groups += [group[len(group) // 2 :], group[: len(group) // 2]]
                else:
                    refused += group
                    self._objections[group[0]] = attempt.objection
            # A refused guard is tried again only if the removal of others has changed the code.
            if len(accepted) == count:
                break
        return best or self._attempt([])

    def _attempt(self, chosen: Sequence[ast.expr]) -> _Attempt:
        module, project = self._module, self._project
        answers: dict[ast.expr, bool | None] = dict.fromkeys(plain_attributes(module.scopes))
        answers.update((node, self._guards.answers[node]) for node in chosen)
        holders = {holder for node in chosen for holder in (node, *module.scopes.ancestors(node))}
        plan = Plan(Text(module.file.source, module.file.path, module.tree))
        skips = Skips(plan, module, project, answers)
        blocks = Blocks(plan, Conditions(plan, answers, holders), skips.prune)
        blocks.prune(module.tree.body)
        self._drop_flags(plan)
        kept = Imports(plan, module, project).drop_unused()
        blocks.fill_empty_blocks()
        source = plan.text.result()
        return _Attempt(source, plan, kept, objection(plan, kept, module.scopes, source))

    def _drop_flags(self, plan: Plan) -> None:
        kept = plan.kept() if self._guards.local_flags else set()
        for assignment, reads in self._guards.local_flags.items():
            is_settled = getattr(assignment, "value", None) in plan.replaced
            is_unused = assignment in kept and kept.isdisjoint(reads)
            if is_settled and is_unused and plan.text.is_alone(assignment):
                plan.remove(assignment)

    def _removed(self, kept: set[ast.AST]) -> Iterator[Note]:
        for node, answer in self._guards.answers.items():
            if isinstance(node, ast.Call) and node not in kept:
                where = "from now on"
                if node in self._guards.by_source:
                    where = f"in the source of {', '.join(self._verdicts.releases)}"
                yield self._note(node, f"`{ast.unparse(node)}` is {answer} {where}.")

    def _left(self, attempt: _Attempt) -> Iterator[Note]:
        for node, answer in self._guards.answers.items():
            if node in attempt.kept:
                message = f"`{ast.unparse(node)}` is always {answer}."
                if node in self._objections:
                    message += f" Without it {self._objections[node]}."
                yield self._note(node, message)
        yield from (self._doubt(node) for node in self._guards.doubts if node in attempt.kept)
        for thing, message in attempt.plan.left.items():
            if not attempt.kept.isdisjoint(attempt.plan.resolve([thing])):
                yield self._note(thing, message)

    def _unbound(self, kept: set[ast.AST]) -> Iterator[Note]:
        """Code that could only run on a dropped vLLM, such as a helper of a removed branch."""
        scopes = self._module.scopes
        for variable, _ in scopes.own_bindings():
            if variable.scope is not scopes.tree or hasattr(builtins, variable.name):
                continue
            if kept.isdisjoint(scopes.bindings(variable)):
                message = f"Only a removed branch defined `{variable.name}`, which is used here."
                yield from (self._note(u, message) for u in scopes.uses(variable) if u in kept)

    def _doubt(self, node: ast.expr) -> Note:
        return self._note(node, f"`{ast.unparse(node)}`: {self._guards.doubts[node]}.")

    def _note(self, node: ast.AST, message: str) -> Note:
        return Note(self._module.file.path, getattr(node, "lineno", 1), message)
