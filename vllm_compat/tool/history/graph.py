"""Commits and their parents, read once, so that a question of ancestry starts no process."""

from __future__ import annotations

from collections.abc import Container, Iterable
from functools import cached_property

from ..._errors import CompatError
from ..sources.repository import Repository
from .commits import Commit


class Graph:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._loaded: list[str] = []
        self.parents: dict[str, list[str]] = {}
        self.subjects: dict[str, str] = {}

    def load(self, *revisions: str) -> None:
        """Add what `git rev-list` selects."""
        options = ("--no-commit-header", "--encoding=UTF-8", "--format=%x00%H %P%x00%s")
        known = "".join(f"^{commit}\n" for commit in self._loaded)
        listed = self._repository.git("rev-list", *options, *revisions, "--stdin", stdin=known)
        fields = listed.split("\0")
        for hashes, subject in zip(fields[1::2], fields[2::2], strict=True):
            commit, *self.parents[commit] = hashes.split()
            self.subjects[commit] = subject.removesuffix("\n")

    def load_history_of(self, commit: str) -> None:
        if commit not in self.parents:
            self.load(commit)
            self._loaded.append(commit)

    def commit(self, commit: str) -> Commit:
        return Commit(commit, self.subjects[commit])

    def ancestors(self, commits: Iterable[str]) -> set[str]:
        """With the commits themselves."""
        found = set(commits)
        waiting = list(found)
        while waiting:
            for parent in self.parents.get(waiting.pop(), ()):
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return found

    def up_to(self, tip: str, without: Container[str] = ()) -> list[str]:
        """The loaded history of `tip`, with parents before their children."""
        ordered, entered, waiting = [], set(), [(tip, False)]
        while waiting:
            commit, is_ready = waiting.pop()
            if is_ready:
                ordered.append(commit)
            elif commit not in entered and commit not in without and commit in self.parents:
                entered.add(commit)
                waiting.append((commit, True))
                for parent in reversed(self.parents[commit]):
                    waiting.append((parent, False))
        return ordered

    def require_uncut(self, commits: Iterable[str]) -> None:
        """A shallow clone hides the parents of its oldest commits, and so what those changed."""
        if self._cut and (cut := next(filter(self._cut.__contains__, commits), None)):
            raise CompatError(
                f"{self._repository.path} is a shallow clone, whose history stops at {cut[:9]}. "
                "Run `git fetch --unshallow` there."
            )

    @cached_property
    def _cut(self) -> set[str]:
        path = self._repository.git_path("shallow")
        listed = path.read_text(encoding="ascii").split() if path.exists() else []
        # Git also lists a true root that it reached at the last depth.
        return {c for c in listed if self._repository.blob(c).split(b"\n")[1].startswith(b"parent")}
