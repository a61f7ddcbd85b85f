"""An argument for a parameter whose declared type has changed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Signature
from ..analysis.comparison import Comparison
from ..analysis.uses import CallUse
from ..findings import Finding
from ._calls import callee_names, may_have_changed, old_signature

USES = (CallUse,)
_NOISE = re.compile(r"""["']|\b(?:\w+\.)+|SkipValidation""")
_WIDER = {"Sequence": "list", "Iterable": "list", "Collection": "list", "Mapping": "dict"}


def check(use: CallUse, comparison: Comparison) -> Iterator[Finding]:
    if not may_have_changed(use, comparison):
        return
    old = comparison.old
    twin = old and old.counterpart(use.callee)
    likely = old.signature(twin) if old and twin else None
    if likely is None or not any(_changed(use, likely)):
        return
    was = old_signature(use, comparison)
    symbol, label = callee_names(comparison.new, use.callee)
    for name, before, now in _changed(use, was) if was else ():
        change = f"`{name}` of `{label}` was `{before}`, and is now `{now}`"
        yield comparison.finding(use, "review", f"{symbol}.{name}", change)


def _changed(use: CallUse, was: Signature) -> Iterator[tuple[str, str, str]]:
    passed = use.arguments.parameters_filled(use.signature)
    before = {p.name: p.annotation for p in was.parameters}
    for parameter in use.signature.parameters:
        then, now = (
            before.get(parameter.name) if parameter.name in passed else None,
            parameter.annotation,
        )
        if (
            then
            and now
            and then is not now
            and _text(then) != _text(now)
            and not _is_within(then, now)
        ):
            yield parameter.name, _text(then), _text(now)


def _text(annotation: ast.expr) -> str:
    return (
        annotation.id
        if isinstance(annotation, ast.Name)
        else _NOISE.sub("", ast.unparse(annotation))
    )


def _is_within(narrow: ast.expr, wide: ast.expr) -> bool:
    def words(annotation: ast.expr) -> set[str]:
        return {_WIDER.get(word, word).lower() for word in re.findall(r"\w+", _text(annotation))}

    is_any = words(wide) & {"any", "object"}
    is_a_union = "|" in _text(wide) or any(name in _text(wide) for name in _WIDER)
    return (
        bool(is_any)
        or words(narrow) == words(wide)
        or (is_a_union and words(narrow) <= words(wide))
    )
