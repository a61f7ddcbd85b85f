"""A walk along vLLM's commits, in each format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...base.escapes import printable
from ...base.findings import Finding, Outcome
from ...git.graph import Commit
from ...report import text
from ...report.comment import WHERE_TO_GET_IT
from ...report.github import finding_annotations, problem_annotations
from ...report.json import entry
from ...report.markdown import code, problems
from ...report.report import Report, counted
from ...report.views import Views, at_most, table_row
from ...sources.history import History
from .plan import Step, Undone

_MAX_IN_A_CELL = 6


@dataclass
class StepsReport(Views):
    history: History
    steps: list[Step]
    # The commit of each lane but `main`, or None if the clone lacks it.
    lanes: Mapping[str, str | None]
    incomplete: list[str]
    verbose: bool

    @property
    def summary(self) -> str:
        busy = [step for step in self.steps if step.findings]
        broken = sum(1 for step in busy if step.findings[0].severity != "review")
        commits, steps = (
            counted(len(self.history.commits), "commit"),
            counted(len(self.steps), "step"),
        )
        counts = f"{commits} in {steps}: {broken} to adapt to, and {len(busy) - broken} to read."
        return f"Incomplete. {counts}" if self.incomplete else counts

    def _report(self, step: Step) -> Report:
        old, new = (self.history.state(state) for state in (step.state - 1, step.state))
        return Report(Outcome(step.findings, []), old, new, 0)

    def _lanes_with(self, step: Step) -> list[str]:
        """The lanes that have the step's cause. One that is not in the clone gets a `?`."""
        if not step.findings:
            return []
        others = (
            lane if pinned else f"{lane}?"
            for lane, pinned in self.lanes.items()
            if not pinned or self.history.repository.is_ancestor(step.commits[-1].hash, pinned)
        )
        return ["main", *others]

    def text(self) -> Iterator[str]:
        for number, step in enumerate(self.steps, 1):
            count = counted(len(step.commits), "commit")
            what = (
                printable(step.commits[-1].subject) if step.findings else f"{count}, nothing to do"
            )
            yield f"Step {number}  {_range(step)}  {what}"
            if step.findings:
                yield from text.blocks(self._report(step), verbose=self.verbose)
            yield from (printable(f"undone  {_undone(each)}") for each in step.undone)
            yield ""
        yield self.summary

    def markdown(self) -> Iterator[str]:
        yield from (self.summary, "", *(f"{block}\n" for block in problems(self.incomplete)))
        yield "| Step | Range | Commits | Plugin files and symbols | Upstream cause | Lanes |"
        yield "|---|---|---|---|---|---|"
        is_cut = False
        for number, step in enumerate(self.steps, 1):
            last = step.commits[-1]
            sites = list(dict.fromkeys(map(_site, step.findings)))
            sites += [f"Undone: {code(_undone(each))}" for each in step.undone]
            shown = sites if self.verbose else at_most(_MAX_IN_A_CELL, sites)
            is_cut = is_cut or shown != sites
            cause = [_link(last), code(last.subject)] if step.findings else []
            cells = (
                str(number),
                code(_range(step)),
                str(len(step.commits)),
                "<br>".join(shown) or "Nothing to do",
                " ".join(filter(None, cause)),
                ", ".join(map(code, self._lanes_with(step))),
            )
            yield table_row(cells)
        if is_cut:
            yield f"\nA step shows at most {_MAX_IN_A_CELL} sites. {WHERE_TO_GET_IT}"

    def github(self) -> Iterator[str]:
        findings = [finding for step in self.steps for finding in step.findings]
        causes = {finding: step.commits[-1] for step in self.steps for finding in step.findings}
        whole = Report(Outcome(findings, []), None, self.history.start, 0)
        yield from problem_annotations(self.incomplete)
        yield from finding_annotations(whole, lambda finding: f" {text.cause(causes[finding])}")
        yield self.summary

    def document(self) -> dict[str, object]:
        return {"steps": list(map(self._entry, self.steps)), "incomplete": self.incomplete}

    def _entry(self, step: Step) -> dict[str, object]:
        def entries(findings: Sequence[Finding], commit: Commit) -> list[dict[str, object]]:
            report = self._report(step)
            report.causes = {finding.site: [commit] for finding in findings}
            return [entry(report, finding, verbose=self.verbose) for finding in findings]

        last = step.commits[-1]
        return {
            "commits": [commit.hash for commit in step.commits],
            "findings": entries(step.findings, last) if step.findings else [],
            "undone": [
                entries([each.finding._replace(bodies=None)], each.commit)[0]
                | {"undone_by": each.by.hash}
                for each in step.undone
            ],
            "lanes": self._lanes_with(step),
        }


def _range(step: Step) -> str:
    first, last = step.commits[0].hash[:9], step.commits[-1].hash[:9]
    return last if first == last else f"{first}^..{last}"


def _site(finding: Finding) -> str:
    symbol = ".".join(finding.symbol.split(".")[-2:])
    return f"**{finding.severity}** {code(finding.path)} {code(symbol)}"


def _link(commit: Commit) -> str:
    """GitHub turns this form into a link."""
    return f"vllm-project/vllm#{commit.pull_request}" if commit.pull_request else ""


def _undone(each: Undone) -> str:
    finding = each.finding
    return (
        f"{finding.change} in {each.commit.hash[:9]}, but {each.by.hash[:9]} undoes that: "
        f"{finding.path}:{finding.line}"
    )
