"""The report as workflow commands, which GitHub shows beside the lines of a pull request."""

from __future__ import annotations

from ..findings import Finding
from .report import Report, adapter_for
from .text import cause

_LEVELS = {"break": "error", "silent": "error", "review": "notice"}


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation(level: str, title: str, path: str, line: int, message: str) -> str:
    return (
        f"::{level} file={_property(path)},line={line},title={_property(title)}::{_data(message)}"
    )


def finding_annotation(finding: Finding, more: str) -> str:
    adapter = adapter_for(finding.symbol)
    message = finding.message + f" The adapter `{adapter}` covers this." * bool(adapter) + more
    level, title = _LEVELS[finding.severity], f"{finding.severity}: {finding.rule}"
    return annotation(level, title, finding.path, finding.line, message)


def render(report: Report, *, verbose: bool) -> str:
    lines = [
        f"::error title=vllm-compat::{_data(problem)}" for problem in report.outcome.incomplete
    ]
    for finding in report.outcome.findings:
        more = "".join(f" {cause(commit)}" for commit in report.causes.get(finding.site, ()))
        diff = verbose and report.diff(finding)
        lines.append(finding_annotation(finding, f"{more}\n{diff}" if diff else more))
    return "\n".join([*lines, report.summary])
