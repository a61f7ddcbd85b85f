"""The audit of a merge, in each format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..findings import Outcome
from . import markdown, text
from .escapes import printable
from .github import finding_annotation, unplaced_annotation
from .json import entry
from .report import Findings, counted
from .views import Views, table_row

if TYPE_CHECKING:
    from ..history.audit.overview import Overview

_MAX_LISTED = 12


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
        inherited = sum(finding.is_inherited for finding in self.outcome.findings)
        return (
            "Incomplete: some files could not be checked. " * bool(self.outcome.incomplete)
            + f"{self._findings.tally}."
            + f" {inherited} inherited from the fork." * bool(inherited)
        )

    def _facts(self, quote: Callable[[str], str]) -> Iterator[tuple[str, str, Sequence[str]]]:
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
            shown = list(map(quote, items if self.verbose else items[:_MAX_LISTED]))
            shown += [f"and {len(items) - len(shown)} more"] * (len(items) > len(shown))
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
        yield from (f"## vllm-compat: {self._heading}", "", "| | |", "|---|---|")
        for label, statement, items in self._facts(markdown.code):
            yield table_row((label, "<br>".join([statement, *items])))
        command = f"vllm-compat audit {self.overview.merge or ''}".strip()
        yield f"\n{self._summary} To repeat this, run {markdown.code(command)}."
        yield from (f"\n{block}" for block in markdown.blocks(self._findings, verbose=self.verbose))

    def github(self) -> Iterator[str]:
        yield from (unplaced_annotation("error", "vllm-compat", p) for p in self.outcome.incomplete)
        yield from (finding_annotation(finding, "") for finding in self.outcome.findings)
        yield self._summary

    def document(self) -> dict[str, object]:
        findings = [
            entry(self._findings, finding, verbose=False) | {"inherited": finding.is_inherited}
            for finding in self.outcome.findings
        ]
        overview = self.overview._asdict()
        return overview | {"findings": findings, "incomplete": self.outcome.incomplete}
