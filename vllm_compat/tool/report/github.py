"""The report as workflow commands, which GitHub shows beside the lines of a pull request."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from ..base.escapes import printable
from ..base.findings import Finding
from .report import Findings, Report, counted
from .text import cause

_T = TypeVar("_T")

_LEVELS = {"break": "error", "silent": "error", "review": "notice"}
# The runner keeps this many annotations of each level from a step, and only logs the others.
_SHOWN = 10
# The runner also cuts a message at 4,096 UTF-16 units, and does not say so.
_MESSAGE_UNITS = 4096
_CUT = "\n[Cut here. --format text has the rest.]"


def annotation(
    level: str, title: str, path: str, line: int, message: str, *, is_from_root: bool = False
) -> str:
    """`path` is relative to the current folder, unless `is_from_root` is set."""
    file = _property(path if is_from_root else _from_root(path))
    return f"::{level} file={file},line={line},title={_property(title)}::{_message(message)}"


def unplaced_annotation(level: str, title: str, message: str) -> str:
    """For the run as a whole, rather than for a line of a file."""
    return f"::{level} title={_property(title)}::{_message(message)}"


def problem_annotations(incomplete: Sequence[str]) -> list[str]:
    """One annotation holds all problems, so that they leave room for the findings."""
    message = "\n".join(map(printable, incomplete))
    return [unplaced_annotation("error", "vllm-compat", message)] if incomplete else []


def one_of_each_first(items: Iterable[_T], group: Callable[[_T], Hashable]) -> list[tuple[_T, int]]:
    """The first of each group, with the count of those that follow, and then all the others."""
    groups: dict[Hashable, list[_T]] = {}
    for item in items:
        groups.setdefault(group(item), []).append(item)
    leading = [(first, len(others)) for first, *others in groups.values()]
    return leading + [(item, 0) for _, *others in groups.values() for item in others]


def following(count: int, noun: str) -> str:
    return f" The log has {counted(count, f'more {noun}')}." if count else ""


def finding_annotations(
    report: Findings, more: Callable[[Finding], str], *, is_from_root: bool = False
) -> Iterator[str]:
    """`more` gives what a command has to add to a finding's message."""
    sites = (site for change in report.changes for site in change.sites)
    for finding, others in one_of_each_first(sites, lambda f: (f.change, _LEVELS[f.severity])):
        message = finding.message
        if adapter := report.adapter(finding):
            message += f" The adapter `{adapter}` covers this."
        message += following(others, "site") + more(finding)
        level, title = _LEVELS[finding.severity], f"{finding.severity}: {finding.rule}"
        yield annotation(
            level, title, finding.path, finding.line, message, is_from_root=is_from_root
        )


def with_overflow_note(lines: Iterable[str]) -> list[str]:
    """Nothing else is a warning, so GitHub always has room for this one."""
    lines = list(lines)
    levels = Counter(line[2:].partition(" ")[0] for line in lines if line.startswith("::"))
    hidden = [counted(n - _SHOWN, f"more {level}") for level, n in levels.items() if n > _SHOWN]
    if not hidden:
        return lines
    message = (
        f"GitHub shows the first {_SHOWN} errors and {_SHOWN} notices of a step. "
        f"This step's log has {' and '.join(hidden)}."
    )
    return [unplaced_annotation("warning", "vllm-compat", message), *lines]


def render(report: Report, *, verbose: bool) -> str:
    def more(finding: Finding) -> str:
        causes = "".join(f" {cause(commit)}" for commit in report.causes.get(finding.site, ()))
        diff = report.diff(finding) if verbose else None
        return f"{causes}\n{diff}" if diff else causes

    lines = [*problem_annotations(report.outcome.incomplete), *finding_annotations(report, more)]
    return "\n".join([*with_overflow_note(lines), report.summary])


def _from_root(path: str) -> str:
    """GitHub looks for the file from the repository's root, wherever the step ran."""
    file = Path(os.path.realpath(path))
    # Without git, the checkout action leaves the files and no .git.
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or file)
    for folder in file.parents:
        if os.path.exists(folder / ".git") or str(folder) == workspace:
            return file.relative_to(folder).as_posix()
    return path


def _message(text: str) -> str:
    shown = "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
    units = shown.encode("utf-16-le")
    if len(units) > 2 * _MESSAGE_UNITS:
        shown = units[: 2 * (_MESSAGE_UNITS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
    return _data(shown)


def _data(text: str) -> str:
    lines = text.replace("%", "%25").replace("\r", "%0D").split("\n")
    return "%0A".join(map(printable, lines))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
