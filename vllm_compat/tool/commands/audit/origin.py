"""Whether a fault in the merged tree is the merge's, or was in a parent already."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ....outline import Module
from ....outline.skeleton import SourceError
from ...analysis.core.lines import function_at
from ...base.findings import Finding
from ...git.diffs import Diff
from .merge import Merge
from .trees import Sides, TreeSide

INHERITED = "Inherited: the fork had this before the merge"
# Finds the faults of the same kind in a parent's version of the file.
Faults = Callable[[TreeSide, Module], Iterable[Finding]]


class Origins:
    def __init__(self, merge: Merge, sides: Sides) -> None:
        self._merge = merge
        self._sides = sides

    def sorted_out(
        self, finding: Finding, faults: Faults, *, even_upstreams: bool = True
    ) -> Iterator[Finding]:
        """The finding with its origin noted, unless the merge has no part in it."""
        merge, sides = self._merge, self._sides
        in_upstream = self._has(sides.upstream, merge.from_upstream, finding, faults)
        if self._has(sides.fork, merge.from_fork, finding, faults):
            if finding.path in merge.from_fork.by_new_path and not in_upstream:
                yield _noted(finding, INHERITED)._replace(is_inherited=True)
        elif not in_upstream:
            yield finding
        elif even_upstreams:
            # Upstream works with this override, so the failing call may never happen.
            is_unsure = finding.rule == "override-signature"
            noted = _noted(finding, "Upstream has it too")
            yield noted._replace(severity="review") if is_unsure else noted

    def _has(self, side: TreeSide, diff: Diff, finding: Finding, faults: Faults) -> bool:
        path = diff.old_path_of(finding.path)
        if path is None or path not in side.snapshot.blobs:
            return False
        now = self._sides.merged.open(finding.path)
        try:
            then = side.open(path)
            return any(
                _key(other, then) == _key(finding, now) for other in list(faults(side, then))
            )
        except SourceError:
            return False


def _key(finding: Finding, module: Module) -> tuple[str, str, str | None]:
    if finding.rule == "syntax-error":
        return finding.rule, finding.quoted, None
    function = function_at(module, finding.line)
    return finding.rule, finding.symbol.rpartition(".")[2], function.name if function else None


def _noted(finding: Finding, note: str) -> Finding:
    return finding._replace(detail=". ".join(filter(None, (finding.detail, note))))
