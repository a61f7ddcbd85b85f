"""A call that no longer fits. Each parameter is judged alone, so an old fault hides no new one."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import chain

from ...outline import Class, Function, Signature
from ...outline.syntax import last_name
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.binding import Problem, bind
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import CallUse
from ..base.findings import Finding, Severity
from ..evidence.calls import callee_names, is_patched, namesake_signature, old_signature
from ..evidence.names import closest
from ..evidence.types import is_within
from . import rule

# A decorator that is not listed here may change what a function takes.
_KEEP_THE_SIGNATURE = {
    *("classmethod", "staticmethod", "abstractmethod", "override", "final", "contextmanager"),
    *("asynccontextmanager", "cache", "lru_cache", "inference_mode", "no_grad", "compile"),
    *("instrument", "deprecated", "wraps"),
}
_ONLY_SUBCLASSES: tuple[Severity, str] = ("review", "Only some of its subclasses have this field")


@rule
def check(use: CallUse, comparison: Comparison) -> Iterator[Finding]:
    if not use.problems or use.setting.expects("TypeError"):
        return
    was = old_signature(use, comparison)
    is_unsure = use.may_be_another or _is_decorated(use.callee)
    if was is None and is_unsure:
        return
    before = comparison.before(use)
    if was is None and comparison.ran_before(use):
        # The callee is unknown on the old vLLM, so use the old definition of the same name.
        was = namesake_signature(use, comparison)
    known = before.problems if before else bind(use.arguments, was) if was else []
    problems = [p for p in use.problems if p not in known]
    if len(problems) < len(use.problems):
        comparison.left_out.append(use)
    doubtful = [p for p in problems if _is_a_subclass_field(p, use, comparison.new)]
    if was is None:
        problems = [p for p in problems if p not in doubtful]
    surplus = [p for p in problems if p.kind == "surplus"]
    problems = [p for p in problems if p not in surplus[1:]]
    if not problems or is_patched(use, comparison) or _binds_to_an_override(use, comparison, was):
        return
    symbol, label = callee_names(comparison.new, use.callee)
    weight = _weigh(use, comparison)
    added = set(use.signature.names) - set(was.names if was else ())
    lost = {p.name for p in problems if p.kind == "unknown" and was}
    types = {p.name: p.annotation for s in (was, use.signature) if s for p in s.parameters}
    renamed = {
        name: match
        for name in lost
        if (match := closest(name, added))
        and closest(match, lost) == name
        and is_within(types.get(name), types[match])
    }
    if was:
        problems = _blame_what_was_inserted(problems, use, was)
    for problem in problems:
        if problem.kind == "missing" and problem.name in renamed.values():
            continue
        name, change = _describe(problem, label, use.signature, was)
        new_name = renamed.get(problem.name)
        hint = f"It seems to be called `{new_name}` now" if new_name else ""
        severity, detail = _ONLY_SUBCLASSES if problem in doubtful else weight
        about = f"{symbol}.{name}" if name else symbol
        yield comparison.finding(use, severity, about, change, detail, hint, now=problem.kind)


def _weigh(use: CallUse, comparison: Comparison) -> tuple[Severity, str]:
    if is_patched(use, comparison, surely=False):
        return "review", "The plugin patches it, which holds here if that comes first"
    bases = comparison.new.mro(use.callee) if isinstance(use.callee, Class) else []
    if any(base.name.endswith("TypedDict") for base in bases):
        return "silent" if comparison.old else "review", "A TypedDict takes any keys as it runs"
    return "break", ""


def _blame_what_was_inserted(
    problems: list[Problem], use: CallUse, was: Signature
) -> list[Problem]:
    """A new parameter in the middle takes an argument, and so leaves a later one without."""
    passed = use.arguments.parameters_filled(was)
    slots = use.arguments.parameters_filled(use.signature)[: len(use.arguments.positional)]
    inserted = [name for name in slots if name not in was.names]
    return [
        Problem("missing", inserted.pop())
        if p.kind == "missing" and p.name in passed and inserted
        else p
        for p in problems
    ]


def _describe(
    problem: Problem, label: str, now: Signature, was: Signature | None
) -> tuple[str, str]:
    kind, name = problem
    if kind == "unknown":
        return name, f"`{label}` {'no longer takes' if was else 'does not take'} `{name}`"
    if kind == "missing":
        return name, f"`{label}` {'now requires' if was else 'requires'} `{name}`"
    if kind == "twice":
        return name, f"`{label}` gets `{name}` both by position and by keyword"
    slots = [p.name for p in now.parameters if p.by_position]
    lost = [p.name for p in was.parameters if p.by_position and p.name not in slots] if was else []
    if lost:
        listed = ", ".join(f"`{each}`" for each in lost)
        how = " by position" if lost[0] in now.names else ""
        return lost[0], f"`{label}` no longer takes {listed}{how}"
    return "", f"`{label}` takes {len(slots)} positional argument{'' if len(slots) == 1 else 's'}"


def _is_a_subclass_field(problem: Problem, use: CallUse, side: Side) -> bool:
    """`replace` takes the fields of its object's own class, whatever that is declared as."""
    assert isinstance(use.node, ast.Call)
    cls, name = use.callee, problem.name
    if not (isinstance(cls, Class) and last_name(use.node) in {"replace", "_replace"}):
        return False
    modules = chain(side.plugin.containing(name), search.upstream_modules(side, name))
    return problem.kind == "unknown" and bool(search.subclass_with(side, modules, cls, name))


def _is_decorated(callee: Function | Class) -> bool:
    if isinstance(callee, Class):
        return False
    return not callee.decorators <= _KEEP_THE_SIGNATURE


def _binds_to_an_override(use: CallUse, comparison: Comparison, was: Signature | None) -> bool:
    """An object that is declared with vLLM's class may be of the plugin's subclass.

    The same holds for `self` in the plugin's own base class, if the old vLLM lacked the method.
    """
    callee, cls, new = use.callee, use.receiver, comparison.new
    if not (isinstance(callee, Function) and cls and (is_upstream(cls) or was is None)):
        return False
    heir = search.subclass_with(new, new.plugin.containing(callee.name), cls, callee.name)
    if heir is None and search.plugin_patches(new, cls.module, cls.name):
        # A class that is patched over vLLM's class does not have to inherit from it.
        heir = next(search.classes_with(new.plugin.containing(callee.name), callee.name), None)
    own = (heir and new.attribute(heir, callee.name)) or []
    return any(
        isinstance(method, Function)
        and not method.signature.more_keywords
        and not bind(use.arguments, method.signature.bound())
        for method in own
    )
