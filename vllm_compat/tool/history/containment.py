"""Whether a commit's history has a change."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..sources.repository import Repository
from .builds import lacking

State = Literal["ancestor", "cherry-picked", "reverted", "absent"]


class Containment(NamedTuple):
    state: State
    # The commit that shows it.
    commit: str | None

    @property
    def has_it(self) -> bool:
        return self.state in {"ancestor", "cherry-picked"}


class Change:
    def __init__(self, repository: Repository, text: str) -> None:
        """`text` is a commit, or a pull request as in `#18807`."""
        self._repository = repository
        if text.startswith("#"):
            found = repository.git("rev-list", "--all", "-F", f"--grep=({text})").split()[-1:]
        else:
            found = list(filter(None, [repository.commit(text)]))
        if not found:
            raise lacking(repository, repr(text))
        self.commit = found[0]
        self.label = text if text.startswith("#") else self.commit[:9]

    def state_in(self, commit: str) -> Containment:
        if self._repository.is_ancestor(self.commit, commit):
            return Containment("ancestor", self.commit)
        return Containment("absent", None)
