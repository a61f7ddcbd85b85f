"""What a guard answers on every vLLM from the oldest that is kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from packaging.version import Version

from ..._build import Build
from ...outline import Tree
from ..sources.snapshot import Snapshot

GUARDS = ("vllm_version_is", "vllm_version_at_least", "vllm_has")


class Verdicts:
    """An answer is None where some kept vLLM differs. What cannot be told raises a CompatError."""

    def __init__(self, oldest: str, open_releases: Callable[[], Sequence[Snapshot]]) -> None:
        self._oldest = Build(oldest, "--oldest")
        self._number = Version(oldest)
        self._open_releases = open_releases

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
        first, *others = self._trees.values()
        answer = first.has(name, param)
        return answer if all(tree.has(name, param) == answer for tree in others) else None

    @property
    def releases(self) -> list[str]:
        return list(self._trees)

    @cached_property
    def _trees(self) -> dict[str, Tree]:
        return {snapshot.label: Tree(snapshot) for snapshot in self._open_releases()}
