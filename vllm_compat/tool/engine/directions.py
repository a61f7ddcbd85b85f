"""A plugin must run on both of its lanes, so the way back is checked too."""

from __future__ import annotations

from ..base.findings import Finding, Outcome, worst_first
from ..sources.plugin_files import PluginFiles
from ..sources.snapshot import Snapshot
from .check import check

# These find code that has no effect, which is what code for the other lane should have.
_OF_IDLE_CODE = {"dead-env", "dead-override", "dead-patch", "dead-probe", "dead-write"}


def check_both_ways(old: Snapshot, new: Snapshot, plugin: PluginFiles) -> Outcome:
    forward, backward = check(old, new, plugin), check(new, old, plugin, is_backward=True)
    told = {(finding.path, finding.line, finding.rule) for finding in forward.findings}

    def is_news(finding: Finding) -> bool:
        if finding.severity == "break":
            return True
        if finding.rule in _OF_IDLE_CODE:
            # The hint names what the old vLLM has in its place, and the plugin does not serve.
            return bool(finding.hint)
        if finding.severity == "silent":
            return True
        # A body that differs does so either way, and so do most other things to review.
        is_told = (finding.path, finding.line, finding.rule) in told
        return not (is_told or finding.rule == "copied-body")

    turned = [_turned(finding, old) for finding in backward.findings if is_news(finding)]
    return forward._replace(
        findings=worst_first([*forward.findings, *turned]),
        incomplete=list(dict.fromkeys([*forward.incomplete, *backward.incomplete])),
    )


def _turned(finding: Finding, old: Snapshot) -> Finding:
    """Upstream's diff keeps its own direction."""
    return finding._replace(
        change=f"Going back to {old.label}: {finding.change}",
        bodies=finding.bodies and (finding.bodies[1], finding.bodies[0]),
        is_backward=True,
    )
