"""What every format shows: findings grouped by the upstream change behind them, worst first."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...outline import Module
from ...outline.skeleton import decode
from ..base.findings import SEVERITIES, Finding, Outcome, Severity, Site, Span
from ..sources.snapshot import Snapshot
from .adapter_hints import adapter_for

if TYPE_CHECKING:
    from ..git.graph import Commit


class Change(NamedTuple):
    severity: Severity
    title: str
    hints: list[str]
    adapter: str | None
    sites: list[Finding]
    commits: list[Commit]


@dataclass
class Findings:
    outcome: Outcome
    # The commits behind each finding, oldest first. They are known only with a clone.
    causes: Mapping[Site, Sequence[Commit]] = field(default_factory=dict, kw_only=True)

    @cached_property
    def changes(self) -> list[Change]:
        groups: dict[tuple[str, bool], list[Finding]] = {}
        for finding in self.outcome.findings:
            groups.setdefault((finding.change, finding.severity == "review"), []).append(finding)
        changes = [
            Change(
                sites[0].severity,
                sites[0].change,
                list(dict.fromkeys(site.hint for site in sites if site.hint)),
                next(filter(None, map(self.adapter, sites)), None),
                sites,
                list(dict.fromkeys(c for site in sites for c in self.causes.get(site.site, ()))),
            )
            for sites in groups.values()
        ]
        return sorted(changes, key=lambda c: (SEVERITIES.index(c.severity), -len(c.sites), c.title))

    @property
    def tally(self) -> str:
        counts = Counter(finding.severity for finding in self.outcome.findings)
        listed = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES)
        return listed if counts else "No findings"

    def adapter(self, finding: Finding) -> str | None:
        return None

    def diff(self, finding: Finding) -> str | None:
        return None


@dataclass
class Report(Findings):
    """A plugin's findings between two vLLMs."""

    old: Snapshot | None
    new: Snapshot
    files_checked: int
    # How many findings the baseline holds back.
    accepted: int = 0
    is_both_ways: bool = False
    _modules: dict[str, Module] = field(default_factory=dict, init=False)

    def adapter(self, finding: Finding) -> str | None:
        return adapter_for(finding, self._modules)

    @property
    def heading(self) -> str:
        if self.old is None:
            return f"vLLM {self.new.label}"
        heading = f"vLLM {self.old.label} to {self.new.label}"
        return f"{heading}, and back" if self.is_both_ways else heading

    @property
    def summary(self) -> str:
        text = self.tally
        if self.changes:
            text += f", from {counted(len(self.changes), 'change')}"
        text += f" in {counted(self.files_checked, 'file')}."
        if self.accepted:
            text += f" The baseline holds {self.accepted} more."
        if count := self.outcome.old_faults:
            text += f" Left out as old: {counted(count, 'fault')} that both vLLMs have."
        if self.outcome.incomplete:
            unchecked = counted(len(self.outcome.incomplete), "file")
            text = f"Incomplete: {unchecked} could not be checked. {text}"
        return text

    def diff(self, finding: Finding) -> str | None:
        """What vLLM changed in the function that the finding is about."""
        if not (finding.bodies and self.old):
            return None
        before, after = finding.bodies
        old, new = _lines(self.old, before), _lines(self.new, after)
        old_name, new_name = (f"{path}:{first}" for path, first, _ in finding.bodies)
        return "\n".join(difflib.unified_diff(old, new, old_name, new_name, n=2, lineterm=""))


def _lines(snapshot: Snapshot, span: Span) -> list[str]:
    path, first, last = span
    lines = decode(snapshot.read(path), path).split("\n")[first - 1 : last]
    return "\n".join(lines).rstrip().split("\n")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
