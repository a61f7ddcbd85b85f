"""A commit, as reports name it."""

from __future__ import annotations

import re
from typing import NamedTuple

_PULL_REQUEST = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)\s*$")


class Commit(NamedTuple):
    hash: str
    subject: str

    @property
    def pull_request(self) -> int | None:
        match = _PULL_REQUEST.search(self.subject)
        return int(match[1] or match[2]) if match else None
