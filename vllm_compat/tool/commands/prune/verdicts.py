"""What a guard answers on every vLLM from the oldest that is kept."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from ...._build import Build
from ...._errors import CompatError
from ...._project import lane_pin as pins
from ...._project.config import Config
from ....outline import Tree
from .oldest import checked_oldest

if TYPE_CHECKING:
    from ...sources.refs import Refs

# The number is limited, since each of them must be downloaded.
_MAX_EARLIER_RELEASES = 6
_UNREAD = "The releases could not be read."


class Verdicts:
    """An answer is None where some kept vLLM differs. What cannot be told raises a CompatError."""

    def __init__(
        self, oldest: str, config: Config, index_url: str | None, repo: Path | None = None
    ) -> None:
        self._config = config
        self._index_url = index_url
        # The settings may name a clone that only some machines have.
        self._repo = repo if repo and repo.exists() else None
        oldest = checked_oldest(oldest, config, lambda: self._published)
        self._oldest = Build(oldest, "--oldest")
        self._number = Version(Version(oldest).public)
        self._earlier: dict[Version, Tree] = {}
        # Why the releases could not be read, if they were needed.
        self.problems: list[str] = []

    def is_kept(self, target: str) -> bool:
        return self._oldest.is_release(target) or Version(target.removesuffix(".*")) > self._number

    def version_is(self, targets: Sequence[str]) -> bool | None:
        # A list, so that each target is validated.
        are_kept = [self.is_kept(target) for target in targets]
        return None if any(are_kept) else False

    def equals(self, target: str, *, ignores_suffix: bool) -> bool | None:
        """For a home-made guard."""
        if target.endswith(".*"):
            raise CompatError("A test for equality takes no pattern.")
        answer = self.version_is([target])
        if ignores_suffix and answer is not None:
            return self.version_is([Version(target).base_version])
        return answer

    def at_least(self, target: str) -> bool | None:
        return self._oldest.is_at_least(target) or None

    def has(self, name: str, param: str | None = None) -> bool | None:
        if not self._trees or self.problems:
            raise CompatError(_UNREAD)
        answer, *others = {tree.has(name, param) for tree in self._trees.values()}
        if others:
            return None
        if self._unread_lanes:
            raise CompatError(
                f"It is {answer} in each release, but the lane {self._unread_lanes[0]} was not "
                "read. Name a clone that has its commit with --repo."
            )
        if "main" not in self._config.lanes and self._was_always(name, param, answer):
            raise CompatError(
                f"It is {answer} in earlier releases too, so it may be there for vLLM's main."
            )
        return answer

    @property
    def releases(self) -> list[str]:
        return list(self._trees)

    def _was_always(self, name: str, param: str | None, answer: bool) -> bool:
        earlier = [number for number in self._published if number < self._number]
        for number in earlier[::-1][:_MAX_EARLIER_RELEASES]:
            if number not in self._earlier:
                try:
                    self._earlier[number] = Tree(self._refs.open_release(str(number)))
                except CompatError as error:
                    self.problems.append(str(error))
                    raise CompatError(_UNREAD) from error
            if self._earlier[number].has(name, param) != answer:
                return False
        return bool(earlier)

    @cached_property
    def _refs(self) -> Refs:
        # Imported late, since version guards need no release.
        from ...sources.refs import Refs

        return Refs(self._config, self._repo, self._index_url)

    @cached_property
    def _published(self) -> list[Version]:
        published = self._refs.published_releases()
        if not published:
            raise CompatError("The package index has no vLLM, so its releases are not known.")
        return published

    @cached_property
    def _pins(self) -> dict[str, pins.Pin]:
        config = self._config
        return {lane: pins.parse_pin(config.pin_text(lane), config) for lane in config.lanes}

    @cached_property
    def _unread_lanes(self) -> list[str]:
        commits = [lane for lane, pin in self._pins.items() if isinstance(pin, pins.Revision)]
        return [lane for lane in commits if not self._refs.commit_of(lane)]

    @cached_property
    def _trees(self) -> dict[str, Tree]:
        try:
            later = (number for number in self._published if number > self._number)
            names = [str(number) for number in (self._number, *later)]
            trees = {name: Tree(self._refs.open_release(name)) for name in names}
            for lane, pin in self._pins.items():
                if str(pin) not in trees and lane not in self._unread_lanes:
                    trees[f"the lane {lane}"] = Tree(self._refs.open(lane, self._config.root))
        except CompatError as error:
            self.problems.append(str(error))
            return {}
        return trees
