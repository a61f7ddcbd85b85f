"""What a guard answers on every vLLM from the oldest that is kept."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from packaging.version import Version

from ..._build import Build
from ..._errors import CompatError
from ...outline import Tree
from ...testing.config import Config

GUARDS = ("vllm_version_is", "vllm_version_at_least", "vllm_has")


class Verdicts:
    """An answer is None where some kept vLLM differs. What cannot be told raises a CompatError."""

    def __init__(self, oldest: str, config: Config, index_url: str | None) -> None:
        self._oldest = Build(oldest, "--oldest")
        self._number = Version(oldest)
        self._config = config
        self._index_url = index_url
        # Why the releases could not be read, if they were needed.
        self.problems: list[str] = []

    def version_is(self, targets: Sequence[str]) -> bool | None:
        # A list, so that each target is validated.
        is_kept = [
            self._oldest.is_release(target) or Version(target.removesuffix(".*")) > self._number
            for target in targets
        ]
        return None if any(is_kept) else False

    def at_least(self, target: str) -> bool | None:
        return self._oldest.is_at_least(target) or None

    def has(self, name: str, param: str | None) -> bool | None:
        if not self._trees:
            raise CompatError("The releases could not be read.")
        first, *others = self._trees.values()
        answer = first.has(name, param)
        return answer if all(tree.has(name, param) == answer for tree in others) else None

    @property
    def releases(self) -> list[str]:
        return list(self._trees)

    @cached_property
    def _trees(self) -> dict[str, Tree]:
        # Late: version guards need no release.
        from ..sources.refs import Refs

        refs = Refs(self._config, None, self._index_url)
        try:
            published = refs.published_releases()
            if not published:
                raise CompatError("The package index has no vLLM, so its releases are not known.")
            kept = [self._number, *(number for number in published if number > self._number)]
            return {str(number): Tree(refs.open_release(str(number))) for number in kept}
        except CompatError as error:
            self.problems.append(str(error))
            return {}
