"""A plugin must run on both of its lanes, so the way back is checked too."""

from __future__ import annotations

from ..base.findings import Finding, Outcome, worst_first
from ..sources.plugin_files import PluginFiles
from ..sources.snapshot import Snapshot
from .check import check

# These rules find code that has no effect. That is normal for code written for the other lane.
_OF_IDLE_CODE = {"dead-env", "dead-override", "dead-patch", "dead-probe", "dead-write"}


def check_both_ways(old: Snapshot, new: Snapshot, plugin: PluginFiles) -> Outcome:
    forward, backward = check(old, new, plugin), check(new, old, plugin, is_backward=True)
    told = {(finding.path, finding.line, finding.rule) for finding in forward.findings}

    def is_news(finding: Finding) -> bool:
        if finding.severity == "break":
            return True
        if finding.rule in _OF_IDLE_CODE:
            # With a hint, the old vLLM has another name for it, and the plugin misses that name.
            return bool(finding.hint)
        if finding.severity == "silent":
            return True
        # A changed body, like most findings to review, would be reported in both directions.
        is_told = (finding.path, finding.line, finding.rule) in told
        return not (is_told or finding.rule == "copied-body")

    turned = [_turned(finding, old) for finding in backward.findings if is_news(finding)]
    return forward._replace(
        findings=worst_first([*forward.findings, *turned]),
        incomplete=list(dict.fromkeys([*forward.incomplete, *backward.incomplete])),
    )


def _turned(finding: Finding, old: Snapshot) -> Finding:
    """The diff of vLLM's bodies still goes from the old vLLM to the new one."""
    return finding._replace(
        change=f"Going back to {old.label}: {finding.change}",
        bodies=finding.bodies and (finding.bodies[1], finding.bodies[0]),
        is_backward=True,
    )
