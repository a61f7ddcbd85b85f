"""Keeps file names and commit subjects from acting on whatever shows them."""

from __future__ import annotations

import os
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


def diff_name(side: str, path: str) -> bytes:
    """A file's name in the header of a diff, as `git apply` and `patch` read it."""
    name = os.fsencode(f"{side}/{path}")
    quoted = re.sub(rb'[\x00-\x1f\x7f"\\]|#(?=#)', lambda match: b"\\%03o" % match[0][0], name)
    if quoted != name:
        return b'"%s"' % quoted
    return name + b"\t" if b" " in name else name
