"""Names the commits behind the findings of `check`."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.findings import Finding, Site
from ..git.graph import Commit
from ..git.repository import Repository
from ..sources.history import History
from ..sources.plugin_files import PluginFile
from .search import Causes


def commits_behind(
    findings: Sequence[Finding],
    files: Sequence[PluginFile],
    repository: Repository,
    old: str,
    new: str,
) -> dict[Site, list[Commit]]:
    """The search starts at the merge base, since `old` may be on a release branch."""
    start = repository.merge_base(old, new)
    if start is None or start == new or not findings:
        return {}
    history = History(repository, start, new)
    commits: dict[Site, list[Commit]] = {}
    for caused in sorted(Causes(history, files).of(findings), key=lambda each: each.state):
        commits.setdefault(caused.finding.site, []).append(history.mainline[caused.state - 1])
    return commits
