"""Commits and their parents, read once, so that a question of ancestry starts no process."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from functools import cached_property
from typing import NamedTuple

from ..._errors import CompatError
from .repository import Repository

_PULL_REQUEST = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)\s*$")


class Commit(NamedTuple):
    hash: str
    subject: str

    @property
    def pull_request(self) -> int | None:
        match = _PULL_REQUEST.search(self.subject)
        return int(match[1] or match[2]) if match else None


class Graph:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._loaded: list[str] = []
        self.parents: dict[str, list[str]] = {}
        self.subjects: dict[str, str] = {}

    def load(self, *revisions: str) -> None:
        """Add what `git rev-list` selects."""
        options = ("--no-commit-header", "--format=%x00%H %P%x00%s", "--stdin")
        known = "".join(f"^{commit}\n" for commit in self._loaded)
        listed = self._repository.git("rev-list", *options, *revisions, "--", stdin=known)
        fields = listed.split("\0")
        for hashes, subject in zip(fields[1::2], fields[2::2], strict=True):
            parents = hashes.split()
            commit = parents.pop(0)
            self.parents[commit], self.subjects[commit] = parents, subject.removesuffix("\n")

    def load_history_of(self, *commits: str) -> None:
        if tips := [commit for commit in commits if commit not in self.parents]:
            self.load(*tips)
            self._loaded += tips

    def commit(self, commit: str) -> Commit:
        return Commit(commit, self.subjects[commit])

    def ancestors(self, commits: Iterable[str]) -> set[str]:
        """The result includes the commits themselves."""
        found = set(commits)
        waiting = list(found)
        while waiting:
            for parent in self.parents.get(waiting.pop(), ()):
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return found

    def first_parents(self, tip: str) -> list[str]:
        """The loaded commits on the first-parent line of `tip`, oldest first."""
        commits, tips = [], [tip]
        while tips and tips[0] in self.parents:
            commits.append(tips[0])
            tips = self.parents[tips[0]]
        return commits[::-1]

    def up_to(self, tip: str, without: Container[str] = ()) -> list[str]:
        """The loaded history of `tip`, with parents before their children."""
        ordered: list[str] = []
        entered: set[str] = set()
        # Each entry is a commit to go down from, or a run of commits whose parents are all done.
        waiting: list[str | list[str]] = [tip]
        while waiting:
            commit = waiting.pop()
            if isinstance(commit, list):
                ordered += reversed(commit)
                continue
            run: list[str] = []
            waiting.append(run)
            while commit in self.parents and commit not in entered and commit not in without:
                entered.add(commit)
                run.append(commit)
                parents = self.parents[commit]
                if len(parents) != 1:
                    waiting += reversed(parents)
                    break
                commit = parents[0]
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
        # Git may list a real root commit too, but that one hides no parents.
        return {c for c in listed if self._repository.blob(c).split(b"\n")[1].startswith(b"parent")}
