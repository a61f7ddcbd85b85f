"""The edit of a user's file as a diff that `git apply` and `patch` accept."""

from __future__ import annotations

import difflib
import io
import os
import re

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def unified_diff(path: str, before: bytes, after: bytes) -> bytes:
    # Not `splitlines`: for git, a carriage return alone does not end a line.
    old, new = (io.BytesIO(content).readlines() for content in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _name("a", path), _name("b", path))
    return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _name(side: str, path: str) -> bytes:
    name = os.fsencode(f"{side}/{path}")
    quoted = re.sub(rb'[\x00-\x1f\x7f"\\]|#(?=#)', lambda match: b"\\%03o" % match[0][0], name)
    if quoted != name:
        return b'"%s"' % quoted
    return name + b"\t" if b" " in name else name
