"""A body that the plugin has copied or replaced, and that vLLM has changed since."""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Iterator

from ...outline import Class, Function
from ...outline.syntax import dotted, last_name, statements
from ..analysis import search
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse, MethodUse
from ..base.findings import Finding
from ..evidence.calls import callee_names
from ..evidence.names import closest
from ..evidence.omitted_keywords import omitted_blindly, omitted_keywords
from ..evidence.replacements import Replacement, delegates, replacement
from . import rule_on_members

# A body is a copy if it has this share of the original's names.
_COPY_SHARE = 0.5
_LONG_SHARE = 0.8
_EMPTY_BODIES = {"pass", "raise", "return", "None", "NotImplementedError", "True", "False"}


@rule_on_members("write")
def check(use: MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    if found := replacement(use, comparison):
        yield from _compare(use, comparison, found)
        for inlined in _base_constructors(found, comparison):
            yield from (f for f in _compare(use, comparison, inlined) if f.severity != "review")


def _base_constructors(found: Replacement, comparison: Comparison) -> Iterator[Replacement]:
    """A constructor that calls none of vLLM's may contain a copy of any base's constructor."""
    old, new, home = comparison.old, comparison.new, found.home
    if found.name == "__init__" and old and isinstance(home, Class) and not delegates(found):
        for base in filter(is_upstream, new.classes(home)):
            for now in base.scope.get("__init__"):
                then = isinstance(now, Function) and now is not found.new and old.counterpart(now)
                if isinstance(then, Function) and isinstance(now, Function):
                    yield found._replace(old=then, new=now)


def _compare(
    use: MethodUse | MemberUse, comparison: Comparison, found: Replacement
) -> Iterator[Finding]:
    if found.old is None or found.old.source == found.new.source:
        return
    is_wrapper = delegates(found)
    # A long body may call the original on one path, and be a copy of it on the other.
    if is_wrapper and (
        found.is_factory or len(found.function.source) < _LONG_SHARE * len(found.old.source)
    ):
        return
    if not comparison.ran_before(use):
        return
    then, now = found.old.words, found.new.words
    if then == now or set(then) <= _EMPTY_BODIES:
        return
    symbol, label = callee_names(comparison.new, found.new)
    spans = [(f.module.path, f.line, f.last_line) for f in (found.old, found.new)]
    bodies = spans[0], spans[1]
    digest = hashlib.sha256(" ".join(now).encode()).hexdigest()[:16]
    own = set(found.function.words)
    original = set(filter(str.isidentifier, then))
    omissions = []
    own.update(_own_names(found))
    is_a_copy = len(original & own) >= (_LONG_SHARE if is_wrapper else _COPY_SHARE) * len(original)
    if is_a_copy:
        omissions = list(_omissions(found, comparison, set(now) - own))
    elif not is_wrapper:
        # A body that is not a copy must still pass new keywords to the classes that it constructs.
        omissions = list(omitted_keywords(found, comparison, set(now) - set(then) - own, Class))
    for name, line, change, detail in omissions:
        yield comparison.finding(
            use,
            "silent",
            f"{symbol}.{name}",
            f"`{label}` {change}",
            detail,
            line=line,
            bodies=bodies,
            now=digest,
        )
    if not (omissions or is_wrapper):
        change = f"The body of `{label}` has changed"
        detail = f"This {'patch' if found.is_patch else 'override'} never calls it"
        yield comparison.finding(
            use, "review", symbol, change, detail, line=found.line, bodies=bodies, now=digest
        )


def _own_names(found: Replacement) -> set[str]:
    """vLLM's names for the parameters that the plugin has renamed."""
    assert found.old
    theirs, ours = found.old.signature.names, found.function.signature.names
    return {name for name, own in zip(theirs, ours, strict=False) if own not in theirs}


def _set_or_passed(function: Function) -> set[tuple[bool, str]]:
    """Names before a `=`, each with whether it is an attribute. It may list extra names."""
    words = function.words
    runs = zip(["", *words], words, words[1:], [*words[2:], ""], strict=False)
    return {
        (dot == ".", name)
        for dot, name, sign, more in runs
        if sign == "=" or (dot == "." and (sign == ":" or sign + more == "+="))
    }


def _omissions(
    found: Replacement, comparison: Comparison, lacking: set[str]
) -> Iterator[tuple[str, int, str, str]]:
    """Each name, the line that lacks it, what vLLM does, and what the copy does."""
    assert found.old
    was, now = _set_or_passed(found.old), _set_or_passed(found.new)
    fields = {name for is_field, name in now - was if is_field and name in lacking}
    # Ignore a field that was only renamed, if the copy did not set the old name either.
    unset = {name for is_field, name in was - now if is_field} - set(found.function.words)
    if fields := {name for name in fields if not closest(name, unset)}:
        yield from _unset_fields(found, comparison, fields)
    if keywords := {name for is_field, name in now if not is_field}:
        yield from omitted_keywords(found, comparison, keywords)
        yield from omitted_blindly(found, comparison, (keywords & lacking) - set(found.old.words))


def _unset_fields(
    found: Replacement, comparison: Comparison, fields: set[str]
) -> Iterator[tuple[str, int, str, str]]:
    new, home = comparison.new, found.home
    own = {*found.function.words, *_own_names(found)}
    for statement in statements(found.new.node.body):
        targets = (
            statement.targets
            if isinstance(statement, ast.Assign)
            else [getattr(statement, "target", None)]
        )
        for target in targets:
            if not (isinstance(target, ast.Attribute) and target.attr in fields):
                continue
            value = getattr(statement, "value", None)
            if isinstance(value, ast.Constant) and value.value is None:
                continue
            name, receiver = target.attr, dotted(target.value)
            if receiver is None or not (
                set(receiver.split(".")) <= own or _is_made_alike(found, receiver, own)
            ):
                continue
            fields.discard(name)
            if receiver == "self" and isinstance(home, Class):
                supplied = [d for d in new.attribute(home, name) or () if not is_upstream(d)]
                # Constructors are left to skipped-init, which checks that the field is needed.
                if supplied or found.name == "__init__" or not _is_read_elsewhere(new, found, name):
                    continue
            yield name, found.line, f"now sets `{receiver}.{name}`", "This copy does not"


def _is_made_alike(found: Replacement, local: str, own: set[str]) -> bool:
    """Whether the copy constructs the same object, under whatever name."""
    made = (getattr(statement, "value", None) for statement in found.new.binders.get(local, ()))
    classes = (last_name(value) for value in made if isinstance(value, ast.Call))
    return any(name[:1].isupper() and name in own for name in classes)


def _is_read_elsewhere(side: Side, found: Replacement, name: str) -> bool:
    reads = search.upstream_reads(side, name, found.new.module.path)
    return any(read.function is not found.new for read in reads)
