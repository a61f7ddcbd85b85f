"""The audit of a merge, in each format."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ...base.escapes import printable
from ...base.findings import Outcome
from ...report import markdown, text
from ...report.comment import size
from ...report.github import finding_annotations, problem_annotations
from ...report.json import entry
from ...report.report import Findings, counted
from ...report.views import Views, at_most, table_row

if TYPE_CHECKING:
    from .overview import Overview

_MAX_LISTED = 12
# The limit with --verbose, which leaves room for the findings in a GitHub comment.
_MAX_IN_A_CELL = 50


@dataclass
class AuditReport(Views):
    overview: Overview
    outcome: Outcome
    verbose: bool

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self.outcome)

    @property
    def _heading(self) -> str:
        merge = self.overview.merge
        return f"Merge {merge[:12]}" if merge else "The merge in progress"

    @property
    def _summary(self) -> str:
        inherited = sum(1 for finding in self.outcome.findings if finding.is_inherited)
        text = f"{self._findings.tally}."
        if inherited:
            text += f" {inherited} inherited from the fork."
        if self.outcome.incomplete:
            text = f"Incomplete: some files could not be checked. {text}"
        return text

    def _facts(
        self, quote: Callable[[str], str], most: int = sys.maxsize
    ) -> Iterator[tuple[str, str, Sequence[str]]]:
        """Each has a label, a statement, and the files or commits that it is about."""
        overview = self.overview
        span = quote(f"{overview.base[:12]}..{overview.upstream[:12]}")
        yield "Upstream", f"{span}, {counted(overview.commits, 'commit')}", ()
        yield "Fork", quote(overview.fork[:12]), ()
        size = f"{counted(overview.files, 'file')}, +{overview.insertions} -{overview.deletions}"
        yield "Changes", size, ()
        always = {
            "Conflicts": overview.conflicts,
            "Hand edits": overview.hand_edits,
            "Renames": [f"{old} -> {new}" for old, new in overview.renames],
            "Rebuild": overview.rebuild,
        }
        sometimes = {
            "Inner merges": [commit[:12] for commit in overview.inner_merges],
            "Not in clone": overview.unread,
        }
        for label, items in (always | {k: v for k, v in sometimes.items() if v}).items():
            shown = at_most(most if self.verbose else _MAX_LISTED, list(map(quote, items)))
            statement = {
                "Rebuild": f"needed, for {counted(len(items), 'file')}" if items else "not needed",
                "Inner merges": f"{len(items)}; audit each for what it lost",
            }
            yield label, statement.get(label, str(len(items) or "none")), shown

    def text(self) -> Iterator[str]:
        yield self._heading
        for label, statement, items in self._facts(printable):
            yield f"  {label:14}{statement}"
            yield from (f"  {'':16}{item}" for item in items)
        for block in text.blocks(self._findings, verbose=self.verbose, one_line_reviews=False):
            yield f"\n{block}"
        yield f"\n{self._summary}"

    def markdown(self) -> Iterator[str]:
        head = [f"## vllm-compat: {self._heading}", "", "| | |", "|---|---|"]
        for label, statement, items in self._facts(markdown.code, _MAX_IN_A_CELL):
            head.append(table_row((label, "<br>".join([statement, *items]))))
        command = f"vllm-compat audit {self.overview.merge or ''}".strip()
        head.append(f"\n{self._summary} To repeat this, run {markdown.code(command)}.")
        yield from head
        yield from (f"\n{block}" for block in markdown.blocks(self._findings, sum(map(size, head))))

    def github(self) -> Iterator[str]:
        yield from problem_annotations(self.outcome.incomplete)
        yield from finding_annotations(self._findings, lambda _: "", is_from_root=True)
        yield self._summary

    def document(self) -> dict[str, object]:
        findings = [
            entry(self._findings, finding, verbose=False) | {"inherited": finding.is_inherited}
            for finding in self.outcome.findings
        ]
        overview = self.overview._asdict()
        return overview | {"findings": findings, "incomplete": self.outcome.incomplete}
