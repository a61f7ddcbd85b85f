"""A body that the plugin has copied or replaced, and that vLLM has moved on from."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Function
from ...outline.syntax import dotted, last_name, statements
from ..analysis import calls, search
from ..analysis.binding import Arguments
from ..analysis.comparison import Comparison
from ..analysis.frames import LazyFrame
from ..analysis.side import Side, is_upstream
from ..analysis.uses import CallUse, MemberUse, MethodUse
from ..findings import Finding
from ._calls import callee_names, is_patched
from ._names import closest
from ._replacements import Replacement, delegates, replacement

USES = (MethodUse, MemberUse)
# A body is a copy if it has this share of the original's names.
_COPY_SHARE = 0.5
_EMPTY_BODIES = {"pass", "raise", "return", "None", "NotImplementedError", "True", "False"}


def check(use: MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    found = replacement(use, comparison)
    if found is None or found.old is None or found.old.source == found.new.source:
        return
    if delegates(found) or not comparison.ran_before(use):
        return
    then, now = found.old.words, found.new.words
    if then == now or set(then) <= _EMPTY_BODIES:
        return
    symbol, label = callee_names(comparison.new, found.new)
    spans = [(f.module.path, f.line, f.last_line) for f in (found.old, found.new)]
    bodies = spans[0], spans[1]
    own = set(found.function.words)
    original = set(filter(str.isidentifier, then))
    omissions = []
    if len(original & own) >= _COPY_SHARE * len(original):
        omissions = list(_omissions(found, comparison, set(now) - own))
    for name, line, change, detail in omissions:
        yield comparison.finding(
            use,
            "silent",
            f"{symbol}.{name}",
            f"`{label}` {change}",
            detail,
            line=line,
            bodies=bodies,
        )
    if not omissions:
        change = f"The body of `{label}` has changed"
        detail = f"This {'patch' if found.is_patch else 'override'} never calls it"
        yield comparison.finding(
            use, "review", symbol, change, detail, line=found.line, bodies=bodies
        )


def _set_or_passed(function: Function) -> set[tuple[bool, str]]:
    """Names before a `=`, each with whether it is an attribute. It may hold too many."""
    words = function.words
    triples = zip(["", *words], words, words[1:], strict=False)
    return {
        (dot == ".", name)
        for dot, name, sign in triples
        if sign == "=" or (sign, dot) == (":", ".")
    }


def _omissions(
    found: Replacement, comparison: Comparison, lacking: set[str]
) -> Iterator[tuple[str, int, str, str]]:
    """Each name, the line that lacks it, what vLLM does, and what the copy does."""
    assert found.old
    was, now = _set_or_passed(found.old), _set_or_passed(found.new)
    fields = {name for is_field, name in now - was if is_field and name in lacking}
    # One that only has a new name is no omission, where the copy did not set it before either.
    unset = {name for is_field, name in was - now if is_field} - set(found.function.words)
    if fields := {name for name in fields if not closest(name, unset)}:
        yield from _unset_fields(found, comparison, fields)
    if keywords := {name for is_field, name in now if not is_field}:
        yield from _unpassed_keywords(found, comparison, keywords)


def _calls_in(function: Function) -> dict[str, list[ast.Call]]:
    found: dict[str, list[ast.Call]] = {}
    for node in ast.walk(function.node):
        if type(node) is ast.Call:
            found.setdefault(last_name(node.func), []).append(node)
    return found


def _passed(side: Side, function: Function, nodes: list[ast.Call]) -> set[str]:
    """The parameters that any of these calls gives a value, by keyword or by position."""
    frame, names = LazyFrame(side, function.module, function), set[str]()
    for node in nodes:
        arguments = Arguments.written_in(node)
        names.update(arguments.keywords)
        if arguments.positional and (target := calls.target_of(side, frame.value(node.func)[0])):
            names.update(arguments.parameters_filled(target.signature))
    return names


def _unpassed_keywords(
    found: Replacement, comparison: Comparison, named: set[str]
) -> Iterator[tuple[str, int, str, str]]:
    assert found.old
    assert comparison.old
    function, new = found.function, comparison.new
    own = [
        use
        for use in comparison.record.uses
        if isinstance(use, CallUse) and use.setting.function is function
    ]
    omitted = (
        parameter.name
        for use in own
        for parameter in use.signature.parameters
        if parameter.name in named
        and parameter.name not in use.arguments.parameters_filled(use.signature)
    )
    # Most copies omit no name that the original has, which spares parsing the original twice.
    if next(omitted, None) is None:
        return
    then, now = _calls_in(found.old), _calls_in(found.new)
    groups: dict[str, list[CallUse]] = {}
    for use in own:
        assert isinstance(use.node, ast.Call)
        # The copy may build the plugin's subclass where the original builds its base.
        kin = [cls.name for cls in new.classes(use.callee)] if isinstance(use.callee, Class) else []
        name = next((n for n in (*kin, use.callee.name) if n in now and n in then), None)
        if name and last_name(use.node.func) not in {"replace", "partial"}:
            groups.setdefault(name, []).append(use)
    for name, uses in groups.items():
        keywords = {
            k.arg for node in now[name] for k in node.keywords if k.arg and not _is_none(k.value)
        }
        if any(use.arguments.has_more_keywords or use.arguments.has_more_positions for use in uses):
            continue
        optional = {p.name for p in uses[0].signature.parameters if not p.required}
        passed = {p for use in uses for p in use.arguments.parameters_filled(use.signature)}
        if candidates := (keywords & optional) - passed:
            for keyword in sorted(candidates - _passed(comparison.old, found.old, then[name])):
                twin = _twin_of(now[name], keyword, uses)
                if not (
                    re.search(rf"\.{keyword} = ", function.source) or is_patched(twin, comparison)
                ):
                    change = f"now passes `{keyword}` to `{name}()`"
                    yield keyword, twin.line, change, "This copy leaves it at its default"


def _twin_of(originals: list[ast.Call], keyword: str, copies: list[CallUse]) -> CallUse:
    """The copy's call that is most like those of the original's which pass `keyword`."""
    passing = [set(Arguments.written_in(node).keywords) for node in originals]
    beside = {name for names in passing if keyword in names for name in names}
    return max(copies, key=lambda use: len(beside.intersection(use.arguments.keywords)))


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _unset_fields(
    found: Replacement, comparison: Comparison, fields: set[str]
) -> Iterator[tuple[str, int, str, str]]:
    new, home = comparison.new, found.home
    own = set(found.function.words)
    for statement in statements(found.new.node.body):
        targets = (
            statement.targets
            if isinstance(statement, ast.Assign)
            else [getattr(statement, "target", None)]
        )
        for target in targets:
            if not (isinstance(target, ast.Attribute) and target.attr in fields):
                continue
            name, receiver = target.attr, dotted(target.value)
            if receiver is None or not set(receiver.split(".")) <= own:
                continue
            fields.discard(name)
            if receiver == "self" and isinstance(home, Class):
                supplied = [d for d in new.attribute(home, name) or () if not is_upstream(d)]
                # skipped-init says more about a constructor: whether anything needs the field.
                if supplied or found.name == "__init__" or not _is_read_elsewhere(new, found, name):
                    continue
            yield name, found.line, f"now sets `{receiver}.{name}`", "This copy does not"


def _is_read_elsewhere(side: Side, found: Replacement, name: str) -> bool:
    modules = search.upstream_modules(side, name, found.new.module.path)
    return any(read.function is not found.new for read in search.reads(modules, name))
