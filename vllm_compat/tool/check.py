"""What an upgrade breaks in a plugin: the engine, behind the cache of earlier results."""

from __future__ import annotations

from .findings import SEVERITIES, Finding, Outcome
from .report.progress import progress
from .results import Results
from .sources.plugin_files import PluginFiles
from .sources.snapshot import Snapshot
from .suppression import not_suppressed


def check(old: Snapshot | None, new: Snapshot, plugin: PluginFiles) -> Outcome:
    results = Results(old, new, plugin.files)
    wanted = [file for file in plugin.files if file.is_checked]
    stale = [file.path for file in wanted if file.path not in results.valid]
    if stale:
        # Late: a run that has all its answers need not import the engine.
        from .analysis.lost_names import names_left
        from .engine import Engine

        if old and results.names_left is None:
            results.names_left = names_left(old, new)
        checked = Engine(old, new, plugin.files, results.names_left or {}).check_all(stale)
        fresh = [next(checked)]
        # Only now, once the workers are forked, may the bar start its thread.
        with progress("Checking", len(stale) - 1) as advance:
            for result in checked:
                fresh.append(result)
                advance(1)
        results.add(fresh)

    findings: dict[object, Finding] = {}
    incomplete = list(plugin.unreadable.values())
    for file in wanted:
        result = results.valid[file.path]
        incomplete += [result.problem] * bool(result.problem)
        for finding in not_suppressed(result.findings, file):
            findings.setdefault((finding.path, finding.line, finding.rule, finding.symbol), finding)
    ordered = sorted(
        findings.values(), key=lambda f: (SEVERITIES.index(f.severity), f.path, f.line, f.symbol)
    )
    return Outcome(ordered, list(dict.fromkeys(incomplete)))
