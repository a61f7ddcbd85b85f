"""Keywords that vLLM's function now passes in a call, and the plugin's copy does not."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ...outline import Class, Function
from ...outline.skeleton import BRACKETS
from ...outline.syntax import dotted, last_name
from ..analysis.comparison import Comparison
from ..analysis.core.binding import Arguments
from ..analysis.core.side import Side
from ..analysis.core.uses import CallUse, Record
from ..analysis.core.values import ANY
from ..analysis.evaluate import calls
from ..analysis.evaluate.frames import LazyFrame
from ..analysis.walk import Walk
from .calls import is_patched
from .replacements import Replacement

_CALL_OF_A_PART = re.compile(r"self(?:\.\w+)+\.(\w+)\(")
_TWIN_LIKENESS = 0.5
_LEAST_LIKENESS = 1 / 3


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


def omitted_keywords(
    found: Replacement, comparison: Comparison, named: set[str], kind: type = object
) -> Iterator[tuple[str, int, str, str]]:
    """Only for calls whose callee is of that `kind`."""
    assert found.old
    assert comparison.old
    function, new = found.function, comparison.new
    is_here = function.module is comparison.module
    if not (is_here or named.difference(function.words, found.old.words)):
        return
    record = comparison.record if is_here else _walked_as_a_patch(new, found)
    own = [
        use
        for use in record.uses
        if isinstance(use, CallUse)
        and isinstance(use.callee, kind)
        and getattr(use.setting.function, "stub", None) is function.stub
    ]
    omitted = (
        parameter.name
        for use in own
        for parameter in use.signature.parameters
        if parameter.name in named
        and parameter.name not in use.arguments.parameters_filled(use.signature)
    )
    # Most copies omit no name that the original has, and then the original is not parsed.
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
        was_passed: set[str] | None = None
        for original, twin in _twins(now[name], uses):
            for keyword in _left_out(original, twin, function):
                was_passed = was_passed or _passed(comparison.old, found.old, then[name])
                if keyword not in was_passed and not is_patched(twin, comparison, surely=False):
                    change = f"now passes `{keyword}` to `{name}()`"
                    line = twin.line if is_here else found.line
                    yield keyword, line, change, "This copy leaves it at its default"


def omitted_blindly(
    found: Replacement, comparison: Comparison, fresh: set[str]
) -> Iterator[tuple[str, int, str, str]]:
    """Like `omitted_keywords`, for `self.part.method(...)` where the part's class is unknown."""
    function, source = found.function, found.new.source
    uses = comparison.record.uses if fresh else ()
    known = {
        use.callee.name for use in uses if type(use) is CallUse and use.setting.function is function
    }
    shared = (
        m for m in _CALL_OF_A_PART.finditer(source) if m[1] not in known and m[0] in function.source
    )
    texts = filter(None, (BRACKETS.match(source, match.end() - 1) for match in shared))
    if not any(f"{keyword}=" in text[0] for text in texts for keyword in fresh):
        return
    copies = _calls_in(function)
    for name, (original, *others) in _calls_in(found.new).items():
        spelt = dotted(original.func) or ""
        twins = [call for call in copies.get(name, ()) if dotted(call.func) == spelt]
        if others or len(twins) != 1 or not spelt.startswith("self."):
            continue
        ours = Arguments.written_in(twins[0])
        has_room = (
            ours.has_more_positions
            or ours.has_more_keywords
            or len(ours.positional) > len(original.args)
        )
        added = [k.arg for k in original.keywords if k.arg in fresh and not _is_none(k.value)]
        if (
            has_room
            or not added
            or LazyFrame(comparison.new, found.new.module, found.new).value(original.func) != ANY
        ):
            continue
        line = twins[0].lineno if function.module is comparison.module else found.line
        for keyword in filter(None, added):
            yield keyword, line, f"now passes `{keyword}` to `{name}()`", "This copy does not"


def _walked_as_a_patch(side: Side, found: Replacement) -> Record:
    """The uses in a function that another file defines."""
    function = found.function
    walk = Walk(side, function.module, [function.line])
    walk.record.patches[function] = found.home, found.name
    return walk.run(function.line)


def _twins(originals: list[ast.Call], copies: list[CallUse]) -> Iterator[tuple[ast.Call, CallUse]]:
    """Pairs each call with the most similar one in the other function."""
    scores = [[_likeness(original, copy) for copy in copies] for original in originals]
    for original, row in zip(originals, scores, strict=True):
        for index, score in enumerate(row):
            is_likest_original = score == max(other[index] for other in scores)
            # The copy may have left this one out, and have another call of its own.
            is_likest_copy = index == row.index(max(row)) and (
                len(originals) == 1 or score >= _LEAST_LIKENESS
            )
            if is_likest_copy or (is_likest_original and score >= _TWIN_LIKENESS):
                yield original, copies[index]


def _likeness(original: ast.Call, copy: CallUse) -> float:
    assert isinstance(copy.node, ast.Call)
    theirs, ours = (
        {*map(last_name, call.args), *Arguments.written_in(call).keywords}
        for call in (original, copy.node)
    )
    ours.update(copy.arguments.keywords)
    return len(theirs & ours) / (len(theirs | ours) or 1)


def _left_out(original: ast.Call, copy: CallUse, function: Function) -> Iterator[str]:
    assert isinstance(copy.node, ast.Call)
    arguments = copy.arguments
    # If the function builds the `**` dict itself, we know the keys that it may have.
    is_built_here = len(arguments.keywords) > len(Arguments.written_in(copy.node).keywords)
    if arguments.has_more_positions or (arguments.has_more_keywords and not is_built_here):
        return
    optional = {p.name for p in copy.signature.parameters if not p.required}
    optional.difference_update(arguments.parameters_filled(copy.signature))
    for keyword in original.keywords:
        name = keyword.arg
        if name and name in optional and not _is_none(keyword.value):
            is_a_key = arguments.has_more_keywords and any(name in word for word in function.words)
            if not (is_a_key or f".{name} = " in function.source):
                yield name


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
