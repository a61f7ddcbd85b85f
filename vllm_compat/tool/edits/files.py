"""Writes a user's file."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from ..._errors import CompatError
from ...testing.cache import write_atomically


def rewrite(path: Path, was: bytes, content: bytes) -> None:
    """A link stays a link, and the file keeps its permissions."""
    real = path.resolve()
    if real.read_bytes() not in (was, content):
        raise CompatError(f"{path} was edited meanwhile, and is left as it is. Run again.")
    if not os.access(real, os.W_OK):
        raise CompatError(f"{path} is read-only.")
    write_atomically(real, content, stat.S_IMODE(real.stat().st_mode))
