"""The report as workflow commands, which GitHub shows beside the lines of a pull request."""

from __future__ import annotations

from .report import Report, adapter_for

_LEVELS = {"break": "error", "silent": "error", "review": "notice"}


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def render(report: Report, *, verbose: bool) -> str:
    lines = [
        f"::error title=vllm-compat::{_data(problem)}" for problem in report.outcome.incomplete
    ]
    for finding in report.outcome.findings:
        adapter = adapter_for(finding.symbol)
        message = finding.message + f" The adapter `{adapter}` covers this." * bool(adapter)
        if verbose and (diff := report.diff(finding)):
            message += f"\n{diff}"
        title = _property(f"{finding.severity}: {finding.rule}")
        place = f"file={_property(finding.path)},line={finding.line}"
        lines.append(f"::{_LEVELS[finding.severity]} {place},title={title}::{_data(message)}")
    return "\n".join([*lines, report.summary])
