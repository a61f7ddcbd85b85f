"""Keeps file names and commit subjects from acting on whatever shows them."""

from __future__ import annotations

import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """A file's name cannot start a new line, or an escape sequence."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def without_commands(text: str) -> str:
    """A CI runner obeys `::name::` after any indentation, and `##[name]` anywhere in a line.

    The escapes are JSON's, so that a JSON document keeps its value.
    """
    text = re.sub(r"(?m)^([^\S\n]*):(?=:[\w-].*::)", r"\1\\u003a", text)
    return re.sub(r"##(vso)?\[", r"##\1\\u005b", text)
