"""All checks of one merge, spread over two processes."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from ....outline.skeleton import SourceError
from ...base.findings import Finding, Outcome, worst_first
from ...base.workers import while_running
from .dangling import Dangling
from .lost import Lost
from .markers import conflict_markers, dropped_markers
from .merge import Merge
from .narrowed import narrowed_tests
from .overview import Overview, overview
from .python_files import faults_in_files
from .registry import stale_entries
from .suspects import Suspects
from .trees import Sides


def audit(merge: Merge, markers: Sequence[str], rebuild: Sequence[str]) -> tuple[Overview, Outcome]:
    sides = Sides(merge)
    suspects = Suspects(merge, sides)

    def beside() -> tuple[Overview, list[Finding]]:
        marked = list(conflict_markers(merge))
        findings = [
            *marked,
            *(f for f in faults_in_files(merge, sides) if f.path not in {m.path for m in marked}),
            *Lost(merge).find(),
            *dropped_markers(merge, markers),
            *narrowed_tests(merge, sides),
        ]
        # A file that does not parse is a finding already.
        with contextlib.suppress(SourceError):
            findings += stale_entries(merge, sides)
        return overview(merge, rebuild), findings

    summary, findings = while_running(suspects.collect, beside)
    incomplete = [
        f"{path} was not checked: {merge.repository.path} lacks its content. Fetch it whole."
        for path, (_, fork, upstream, merged) in merge.missing.items()
        if merged and (path.endswith(".py") or merged not in (fork, upstream))
    ]
    broken = {f.path for f in findings if f.rule in {"syntax-error", "conflict-marker"}}
    for judged in Dangling(merge, sides).among(suspects.by_path):
        findings += judged.findings
        unchecked = (pair for pair in judged.unchecked.items() if pair[0] not in broken)
        incomplete += [f"{path} was not checked. {reason}" for path, reason in unchecked]
    return summary, Outcome(worst_first(findings), sorted(incomplete))
