"""Cuts a history into steps, at the commits that matter to a plugin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...base.findings import SEVERITIES, Finding
from ...causes.copied_lines import RULE
from ...causes.search import Caused
from ...git.graph import Commit
from ...sources.history import History


class Undone(NamedTuple):
    finding: Finding
    commit: Commit
    by: Commit


class Step(NamedTuple):
    commits: list[Commit]
    # The step's last commit causes all of these. The most direct one comes first.
    findings: list[Finding]
    undone: list[Undone]
    # The state of the history after it.
    state: int


def directness(finding: Finding) -> tuple[int, bool]:
    """What breaks comes first, then a line that the plugin has too, then the rest."""
    return SEVERITIES.index(finding.severity), finding.rule != RULE


def cut(history: History, causes: Sequence[Caused]) -> list[Step]:
    by_state: dict[int, list[Caused]] = {}
    for caused in sorted(causes, key=lambda c: (directness(c.finding), c.finding.site)):
        by_state.setdefault(caused.state, []).append(caused)
    steps: list[Step] = []
    start = 0
    for state, commit in enumerate(history.mainline, 1):
        # A merge comes with the commits that it brings in.
        end = history.commits.index(commit, start) + 1
        here = by_state.get(state, [])
        findings = [caused.finding for caused in here if caused.undone_in is None]
        undone = [
            Undone(caused.finding, commit, history.mainline[caused.undone_in - 1])
            for caused in here
            if caused.undone_in
        ]
        step, start = Step(history.commits[start:end], findings, undone, state), end
        if steps and not (findings or steps[-1].findings):
            last = steps.pop()
            step = Step(last.commits + step.commits, [], last.undone + undone, state)
        steps.append(step)
    return steps
