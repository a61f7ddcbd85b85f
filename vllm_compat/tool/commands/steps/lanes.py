"""Which of a plugin's lanes have a commit, once the pin has moved."""

from __future__ import annotations

from collections.abc import Mapping

from ...git.repository import Repository


class Lanes:
    def __init__(self, repository: Repository, others: Mapping[str, str | None]) -> None:
        """`others` has the commit of each lane but `main`."""
        self._repository = repository
        self._others = others

    def having(self, commit: str) -> list[str]:
        """A lane whose pin is not in the clone is listed with a question mark."""
        others = (
            lane if pinned else f"{lane}?"
            for lane, pinned in self._others.items()
            if not pinned or self._repository.is_ancestor(commit, pinned)
        )
        return ["main", *others]
