"""What an upgrade breaks in a plugin: the engine, behind the cache of earlier results."""

from __future__ import annotations

from ..base import collector
from ..base.findings import Finding, Outcome, worst_first
from ..base.progress import progress
from ..sources.plugin_files import PluginFile, PluginFiles
from ..sources.snapshot import Snapshot
from .results import FileResult, Results
from .suppression import not_suppressed


def check(
    old: Snapshot | None, new: Snapshot, plugin: PluginFiles, *, is_backward: bool = False
) -> Outcome:
    collector.pause()
    results = Results(old, new, plugin.files, is_backward=is_backward)
    wanted = [file for file in plugin.files if file.is_checked]
    if stale := [file for file in wanted if file.path not in results.valid]:
        results.add(_check_afresh(old, new, plugin, stale, results))

    found: list[Finding] = []
    incomplete = list(plugin.unreadable.values())
    for file in wanted:
        result = results.valid[file.path]
        if result.problem:
            incomplete.append(result.problem)
        found += not_suppressed(result.findings, file)
    findings = worst_first(sorted(found, key=lambda finding: finding.is_inherited))
    news = [finding for finding in findings if not finding.is_inherited]
    return Outcome(news, list(dict.fromkeys(incomplete)), len(findings) - len(news))


def _check_afresh(
    old: Snapshot | None,
    new: Snapshot,
    plugin: PluginFiles,
    stale: list[PluginFile],
    results: Results,
) -> list[FileResult]:
    # Imported here, so that a run with all results in the cache starts faster.
    from .. import rules
    from ..analysis.core.plugin import Plugin
    from ..analysis.lost_names import names_left
    from ..base import workers
    from ..sources.comparable import require_whole

    own = Plugin(plugin.files)

    def compare() -> dict[str, list[str]]:
        known = results.names_left
        # Going backward, a lost name is one that vLLM added. It says nothing about the plugin.
        if known is not None or old is None or results.is_backward:
            return known or {}
        # This reads a whole folder, so it runs only once for each pair of vLLMs.
        require_whole(old, new)
        return names_left(old, new)

    def prepare() -> None:
        """Runs before the workers are forked, so that they share what it loads."""
        new.prepare_to_search()
        own.prepare_to_search()
        rules.load(rules.rule_names())

    with progress("Reading vLLM"):
        has_workers = workers.count_for({file.path: len(file.source) for file in stale}) > 1
        if has_workers and old:
            results.names_left, old.sketches = workers.while_running(
                prepare, lambda: (compare(), old.prepare_to_search())
            )
        else:
            results.names_left = compare()
            if has_workers:
                prepare()
    from .run_rules import Engine

    with progress("Checking"):
        engine = Engine(old, new, own, results.names_left, {}, is_backward=results.is_backward)
        return list(engine.check_all([file.path for file in stale]))
