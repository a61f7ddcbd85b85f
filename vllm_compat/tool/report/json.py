"""The report for programs."""

from __future__ import annotations

import json

from ..base.findings import Finding
from .report import Findings, Report


def entry(report: Findings, finding: Finding, *, verbose: bool) -> dict[str, object]:
    fields = {
        name: getattr(finding, name)
        for name in ("rule", "severity", "path", "line", "symbol", "message", "change")
    }
    commits = report.causes.get(finding.site, ())
    optional = {
        "commit": commits and commits[0].hash,
        "pull_request": commits and commits[0].pull_request,
        "backward": finding.is_backward,
        "hint": finding.hint,
        "adapter": report.adapter(finding),
        "upstream": finding.bodies and f"{finding.bodies[1][0]}:{finding.bodies[1][1]}",
        "diff": verbose and report.diff(finding),
    }
    return fields | {name: value for name, value in optional.items() if value}


def render(report: Report, *, verbose: bool) -> str:
    document = {
        "from": report.old and report.old.label,
        "to": report.new.label,
        "findings": [
            entry(report, finding, verbose=verbose) for finding in report.outcome.findings
        ],
        "incomplete": report.outcome.incomplete,
        "old_faults": report.outcome.old_faults,
    }
    return json.dumps(document, indent=2)
