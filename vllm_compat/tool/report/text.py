"""The report for a terminal."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..base.escapes import printable
from ..base.findings import Finding
from .report import Change, Findings, Report

if TYPE_CHECKING:
    from ..git.graph import Commit

_COLOURS = {"break": "31", "silent": "33", "review": "36"}
_INDENT = " " * 8


def cause(commit: Commit) -> str:
    return printable(f"Since {commit.hash[:9]}: {commit.subject}")


def blocks(report: Findings, *, verbose: bool, one_line_reviews: bool = True) -> list[str]:
    is_brief = one_line_reviews and not verbose
    shown = [change for change in report.changes if not is_brief or change.severity != "review"]
    brief = "\n".join(_one_line(change) for change in report.changes if change not in shown)
    whole = ["\n".join(_change(report, change, verbose)) for change in shown]
    return [*whole, brief] if brief else whole


def render(report: Report, *, verbose: bool) -> str:
    brief = not verbose and any(change.severity == "review" for change in report.changes)
    footer = [printable(problem) for problem in report.outcome.incomplete]
    footer.append(
        f"{report.summary} --verbose shows upstream's diffs." if brief else report.summary
    )
    return "\n\n".join(
        [printable(report.heading), *blocks(report, verbose=verbose), "\n".join(footer)]
    )


def _label(change: Change) -> str:
    label = change.severity.ljust(len(_INDENT))
    is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[1;{_COLOURS[change.severity]}m{label}\x1b[0m" if is_coloured else label


def _place(site: Finding) -> str:
    return printable(f"{site.path}:{site.line}")


def _one_line(change: Change) -> str:
    more = f" and {len(change.sites) - 1} more" if len(change.sites) > 1 else ""
    since = f" (since {change.commits[0].hash[:9]})" if change.commits else ""
    return f"{_label(change)}{printable(change.title)}: {_place(change.sites[0])}{more}{since}"


def _change(report: Findings, change: Change, verbose: bool) -> Iterator[str]:
    rules = ", ".join(dict.fromkeys(site.rule for site in change.sites))
    yield f"{_label(change)}{printable(change.title)} [{rules}]"
    yield from (f"{_INDENT}{printable(hint)}." for hint in change.hints)
    yield from (_INDENT + cause(commit) for commit in change.commits)
    if change.adapter:
        yield f"{_INDENT}The adapter `{change.adapter}` covers this."
    # The sites of one file share a line if they have the same details.
    rows: dict[tuple[str, str, str, str], list[int]] = {}
    for site in change.sites:
        rows.setdefault((site.path, site.severity, site.detail, site.quoted), []).append(site.line)
    for (path, severity, detail, quoted), (first, *others) in rows.items():
        lines = "".join(f", {line}" for line in others)
        note = f" ({severity})" if severity != change.severity else ""
        if detail:
            note += f"  {detail}."
        yield printable(f"{_INDENT}  {path}:{first}{lines}{note}")
        if quoted:
            yield printable(f"{_INDENT}    > {quoted}")
    if verbose and (diff := report.diff(change.sites[0])):
        yield textwrap.indent(diff, _INDENT + "  | ")
