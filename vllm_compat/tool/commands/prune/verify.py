"""Checks a pruned file before it may be written."""

from __future__ import annotations

import ast
import warnings

from ....outline.skeleton import SourceError, decode, parse
from .plan import Plan
from .scopes import Scopes


def objection(plan: Plan, kept: set[ast.AST], scopes: Scopes, result: bytes) -> str | None:
    """What would be wrong with the result, if anything."""
    try:
        tree = parse(decode(result, "the result"), "the result")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Stricter than a parse: it also finds a `nonlocal` that has lost its variable.
            compile(result, "the result", "exec", dont_inherit=True)
    except (SyntaxError, SourceError) as error:
        cause = error.__cause__ or error
        return f"the file would not compile ({getattr(cause, 'msg', cause)})"
    if not plan.is_met_by(tree):
        return "the code or a docstring around it would change its meaning"
    return _moved_variable(kept, scopes) or _lost_generator(kept, scopes)


def _moved_variable(kept: set[ast.AST], scopes: Scopes) -> str | None:
    """An assignment makes a variable local, even where it cannot run."""
    for variable, bindings in scopes.own_bindings():
        scope, name = variable
        if scope is scopes.tree or not kept.isdisjoint(bindings):
            continue
        if isinstance(scope, ast.ClassDef):
            # A class body reads the module's variable, whether or not it has its own binding.
            outer = scopes.lookup(scopes.scope_of[scope], name).scope
            if outer is scopes.tree:
                continue
        mentions = [n for n in scopes.spellings(name) if scopes.variable(n) == variable]
        if not kept.isdisjoint([*mentions, *scopes.bindings(variable)]):
            return f"`{name}` would no longer be a local variable"
    return None


def _lost_generator(kept: set[ast.AST], scopes: Scopes) -> str | None:
    """A `yield` makes a generator, and `await` an asynchronous one, even where it cannot run."""
    before, after = set(), set()
    for node, scope in scopes.scope_of.items():
        if isinstance(node, (ast.Await, ast.comprehension)) and getattr(node, "is_async", True):
            while isinstance(scope, (ast.ListComp, ast.SetComp, ast.DictComp)):
                scope = scopes.scope_of[scope]
            if not isinstance(scope, ast.GeneratorExp):
                continue
        elif not isinstance(node, (ast.Yield, ast.YieldFrom)):
            continue
        before.add(scope)
        if node in kept:
            after.add(scope)
    return "a generator would change its kind" if (before - after) & kept else None
