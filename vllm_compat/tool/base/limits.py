"""Refuses a file that is too large, before it is read."""

from __future__ import annotations

from ..._errors import CompatError
from ..._project.config import MAX_FILE_BYTES


def refuse_if_huge(size: int, what: object) -> None:
    if size > MAX_FILE_BYTES:
        raise CompatError(f"{what} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")
