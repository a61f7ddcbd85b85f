"""The report as workflow commands, which GitHub shows beside the lines of a pull request."""

from __future__ import annotations

from ..findings import Finding
from .escapes import printable
from .report import Report
from .text import cause

_LEVELS = {"break": "error", "silent": "error", "review": "notice"}


def _data(text: str) -> str:
    lines = text.replace("%", "%25").replace("\r", "%0D").split("\n")
    return "%0A".join(map(printable, lines))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation(level: str, title: str, path: str, line: int, message: str) -> str:
    return (
        f"::{level} file={_property(path)},line={line},title={_property(title)}::{_data(message)}"
    )


def unplaced_annotation(level: str, title: str, message: str) -> str:
    """For the run as a whole, rather than for a line of a file."""
    return f"::{level} title={_property(title)}::{_data(message)}"


def finding_annotation(finding: Finding, more: str, adapter: str | None = None) -> str:
    message = finding.message + f" The adapter `{adapter}` covers this." * bool(adapter) + more
    level, title = _LEVELS[finding.severity], f"{finding.severity}: {finding.rule}"
    return annotation(level, title, finding.path, finding.line, message)


def render(report: Report, *, verbose: bool) -> str:
    lines = [unplaced_annotation("error", "vllm-compat", p) for p in report.outcome.incomplete]
    for finding in report.outcome.findings:
        more = "".join(f" {cause(commit)}" for commit in report.causes.get(finding.site, ()))
        diff = verbose and report.diff(finding)
        more += f"\n{diff}" if diff else ""
        lines.append(finding_annotation(finding, more, report.adapter(finding)))
    return "\n".join([*lines, report.summary])
