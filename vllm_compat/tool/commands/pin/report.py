"""The reports of `pin`, in each format."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ...._project.secrets import redact
from ...base.escapes import diff_name, printable
from ...report.github import (
    annotation,
    following,
    one_of_each_first,
    problem_annotations,
    unplaced_annotation,
)
from ...report.markdown import code, code_block
from ...report.views import Views
from .findings import Finding, Outcome

if TYPE_CHECKING:
    from ...base.files import Edit
    from .documents import Document

_CONTEXT_LINES = 3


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
        findings = [finding._asdict() for finding in self.outcome.findings]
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
            message = printable(f.message) + following(others, "place")
            yield annotation(level, f"{f.symbol}: {f.rule}", f.path, f.line, message)
        yield from filter(None, [self.summary])


def _line(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}: {finding.symbol}: {finding.message} [{finding.rule}]"


def _item(finding: Finding) -> str:
    return f"- **{finding.severity}**: {code(_line(finding))}"


def unified_diff(edits: Mapping[Document, Edit]) -> bytes:
    """A pin's move adds and removes no line, so this needs no search and is exact."""
    pieces = []
    for document, edit in edits.items():
        old_name, new_name = (diff_name(side, document.name) for side in "ab")
        pieces.append(b"--- %s\n+++ %s\n" % (old_name, new_name))
        was, now = (io.BytesIO(content).readlines() for content in (edit.was, edit.content))
        pairs = list(itertools.zip_longest(was, now, fillvalue=b""))
        near = {
            number
            for changed, (old, new) in enumerate(pairs)
            if old != new
            for number in range(changed - _CONTEXT_LINES, changed + _CONTEXT_LINES + 1)
        }
        for is_shown, run in itertools.groupby(range(len(pairs)), near.__contains__):
            if is_shown:
                numbers = list(run)
                pieces.append(b"@@ -%d,%d +%d,%d @@\n" % ((numbers[0] + 1, len(numbers)) * 2))
                pieces += (line for number in numbers for line in _diff_lines(*pairs[number]))
    return b"".join(pieces)


def _diff_lines(old: bytes, new: bytes) -> Iterator[bytes]:
    for line in [b" " + old] if old == new else [b"-" + old, b"+" + new]:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
