"""The reports of `pin`, in each format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from ...._project.secrets import redact
from ...base.escapes import printable
from ...base.findings import Finding, Outcome
from ...report.github import (
    annotation,
    following,
    one_of_each_first,
    problem_annotations,
    unplaced_annotation,
)
from ...report.markdown import code, code_block
from ...report.views import Views


@dataclass
class PinReport(Views):
    outcome: Outcome
    # The keys of the JSON form, beside `findings` and `incomplete`.
    fields: dict[str, Any] = field(default_factory=dict)
    # Headings with their rows. These may hold users' text, and `summary` may not.
    sections: list[tuple[str, list[str]]] = field(default_factory=list)
    summary: str = ""
    diff: bytes = b""
    # For a failure that belongs to no line of a file.
    has_failed: bool = False

    @property
    def shown_diff(self) -> bytes:
        return redact(self.diff.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def render(self, form: str) -> str:
        return redact(super().render(form))

    def document(self) -> dict[str, object]:
        findings = list(map(_entry, self.outcome.findings))
        document = self.fields | {"findings": findings, "incomplete": self.outcome.incomplete}
        return document | ({"diff": self.shown_diff.decode(errors="replace")} if self.diff else {})

    def _rows(self) -> Iterator[tuple[str, list[str]]]:
        return ((printable(head), list(map(printable, rows))) for head, rows in self.sections)

    def text(self) -> Iterator[str]:
        for heading, rows in self._rows():
            yield from (heading, *(f"  {row}" for row in rows))
        for finding in self.outcome.findings:
            yield f"{finding.severity:8}{printable(_line(finding))}"
        yield from filter(None, [self.summary])

    def markdown(self) -> Iterator[str]:
        diff = self.shown_diff.decode(errors="replace")
        yield "## vllm-compat pin"
        yield from ("", self.summary) if self.summary else ()
        # What fails comes first, since a long report is cut at its end.
        urgent = [f"- **not examined**: {code(problem)}" for problem in self.outcome.incomplete]
        urgent += map(_item, self.outcome.failures)
        blocks = [urgent]
        for heading, rows in self.sections:
            blocks += [[code(heading)], [f"- {code(row)}" for row in rows]]
        blocks.append([_item(f) for f in self.outcome.findings if f.severity == "review"])
        if diff:
            blocks.append([code_block(diff.rstrip("\n"), "diff")])
        for block in filter(None, blocks):
            yield from ("", *block)

    def github(self) -> Iterator[str]:
        yield from problem_annotations(self.outcome.incomplete)
        for heading, rows in self._rows():
            yield unplaced_annotation("notice", "vllm-compat", "\n".join([heading, *rows]))
        for f, others in one_of_each_first(self.outcome.findings, attrgetter("symbol", "rule")):
            level = "error" if f.severity == "break" else "notice"
            message = printable(f.change) + following(others, "place")
            yield annotation(level, f"{f.symbol}: {f.rule}", f.path, f.line, message)
        yield from filter(None, [self.summary])


def _entry(finding: Finding) -> dict[str, object]:
    keys = ("rule", "severity", "path", "line", "symbol")
    return {key: getattr(finding, key) for key in keys} | {"message": finding.change}


def _line(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}: {finding.symbol}: {finding.change} [{finding.rule}]"


def _item(finding: Finding) -> str:
    return f"- **{finding.severity}**: {code(_line(finding))}"
