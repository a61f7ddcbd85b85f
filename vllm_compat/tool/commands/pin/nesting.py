"""The line around a value, and the list or mapping that holds it.

This reads brackets and indentation. A YAML parser would fail on templates and Markdown.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .documents import Span

KEY = r"""(?P<key>[A-Za-z_][\w.-]*)["']?"""

_LINE_REACH = 400
_BLOCK_REACH = 4000
_CONTINUATION = re.compile(r"\\(?:\r\n?|\n)")
_SETTING = re.compile(rf"""["']?{KEY} *[:=] *["']?(?P<value>[^\s"',}}]*)""")
_OPENING = re.compile(rf"""[ \t-]*["']?{KEY} *[:=] *(?=[\[{{]?\s*(?:#.*)?$)""")


class Line(NamedTuple):
    """The text on both sides of a value, with continued lines joined."""

    before: str
    after: str
    start: int
    end: int


class Holder(NamedTuple):
    # Where the list or mapping begins. None if it is not the value of a key.
    start: int | None
    settings: dict[str, str]


def line_at(text: str, span: Span) -> Line:
    start, end = span
    before, after = (
        # The spaces keep the length, and so each offset.
        _CONTINUATION.sub(lambda match: " " * len(match[0]), side).replace("\r", "\n")
        for side in (text[max(start - _LINE_REACH, 0) : start], text[end : end + _LINE_REACH])
    )
    return Line(before.rpartition("\n")[2], after.partition("\n")[0], start, end)


def holder_of(text: str, line: Line, *, is_item: bool) -> Holder:
    if not is_item:
        return _in_braces(line) or _mapping(text, line)
    if items := re.search(r"""(?<=[:=]) *(\[(?:[^\[\]{}()]*,)? *["']?)$""", line.before):
        return Holder(line.start - len(items[1]), {})
    is_alone = re.fullmatch(r"""["']?,?\s*(?:#.*)?""", line.after)
    if is_alone and re.fullmatch(r"""[ \t]*(?:- +["']?|["'])""", line.before):
        return _list(text, line)
    return Holder(None, {})


def _in_braces(line: Line) -> Holder | None:
    opened = re.search(r"(?<![${])\{[^{}]*$", line.before)
    if opened is None:
        return None
    inside = f"{opened[0]} {line.after.partition('}')[0]}"
    settings = {match["key"]: match["value"] for match in _SETTING.finditer(inside)}
    return Holder(line.start - len(opened[0]), settings)


def _list(text: str, line: Line) -> Holder:
    indent = _indent(line.before)
    for offset, above in _lines_above(text, line):
        # YAML lets a list's dashes stand right under its key.
        if _indent(above) < indent or (_indent(above) == indent and above[indent] not in "-\"'"):
            return Holder(_value_start(offset, above), {})
    return Holder(None, {})


def _mapping(text: str, line: Line) -> Holder:
    column, start, beside = _column(line.before), None, []
    # A dash begins the mapping, so nothing above it belongs to it.
    for offset, above in _lines_above(text, line) if _indent(line.before) == column else ():
        if _column(above) == column:
            beside.append(above)
        elif _indent(above) < column:
            start = _value_start(offset, above)
        if _indent(above) < column or above.startswith(("---", "```", "[")):
            break
    for below in filter(_has_content, text[line.end : line.end + _BLOCK_REACH].splitlines()[1:]):
        if _indent(below) < column or below.startswith(("---", "```", "[")):
            break
        if _column(below) == column:
            beside.append(below)
    settings = filter(None, (_SETTING.match(each, column) for each in beside))
    return Holder(start, {match["key"]: match["value"] for match in settings})


def _lines_above(text: str, line: Line) -> list[tuple[int, str]]:
    """The lines above with their offsets, the nearest first."""
    end = line.start - len(line.before)
    found = re.compile(r"(?<![^\r\n])[^\r\n]+").finditer(text, max(end - _BLOCK_REACH, 0), end)
    return [(match.start(), match[0]) for match in found if _has_content(match[0])][::-1]


def _value_start(offset: int, line: str) -> int | None:
    opening = _OPENING.match(line)
    return offset + opening.end() if opening else None


def _has_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _column(line: str) -> int:
    """The column of the first key, which may follow a list's dash."""
    return len(line) - len(line.lstrip(" \t-"))
