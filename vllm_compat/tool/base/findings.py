"""A finding is plain data. Text, Markdown, annotations and JSON are views of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["break", "silent", "review"]
SEVERITIES: tuple[Severity, ...] = ("break", "silent", "review")
# A file of vLLM's, with a first and a last line.
Span = tuple[str, int, int]
# What tells one finding from another: its path, line, rule and symbol.
Site = tuple[str, int, str, str]


class Finding(NamedTuple):
    rule: str
    severity: Severity
    path: str
    line: int
    symbol: str
    # What vLLM changed. The sites of one change share this text.
    change: str
    # What is particular to this site.
    detail: str = ""
    # The new name or place.
    hint: str = ""
    # The function that changed, before and after.
    bodies: tuple[Span, Span] | None = None
    # The first line of the statement. A suppression comment may stand there too.
    statement_line: int = 0
    # The old vLLM has this fault too, or the fork had it before a merge.
    is_inherited: bool = False
    # The user's own text that it is about, which a report must not take for markup.
    quoted: str = ""
    # What vLLM has now, where the same symbol can change again. A baseline's entry is tied to it.
    upstream: str = ""
    # It is a fault on the vLLM that the plugin comes from, and not on the one that it moves to.
    is_backward: bool = False

    @property
    def site(self) -> Site:
        return self.path, self.line, self.rule, self.symbol

    @property
    def message(self) -> str:
        sentences = " ".join(f"{part}." for part in (self.change, self.detail, self.hint) if part)
        return f"{sentences} > {self.quoted}" if self.quoted else sentences


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Keeps one finding for each site and direction."""
    first: dict[tuple[Site, bool], Finding] = {}
    for finding in findings:
        first.setdefault((finding.site, finding.is_backward), finding)
    return sorted(
        first.values(), key=lambda f: (SEVERITIES.index(f.severity), f.path, f.line, f.symbol)
    )


class Outcome(NamedTuple):
    findings: list[Finding]
    # Why something could not be examined.
    incomplete: list[str]
    # How many faults are left out because the old vLLM has them too.
    old_faults: int = 0

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "review"]

    @property
    def exit_status(self) -> int:
        if self.incomplete:
            return 2
        return 1 if self.failures else 0
