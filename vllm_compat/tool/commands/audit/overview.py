"""What a reviewer needs to know of a merge before any finding."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence
from typing import NamedTuple

from ...git.trees import RAW, raw_changes
from .merge import Merge

REBUILD = (
    "csrc/",
    "CMakeLists.txt",
    "*.cmake",
    "cmake/",
    "requirements*",
    ".pre-commit-config.yaml",
)


class Overview(NamedTuple):
    # None while the merge is in progress.
    merge: str | None
    fork: str
    upstream: str
    base: str
    commits: int
    # Merges among those commits. Each may have lost something of its own.
    inner_merges: list[str]
    files: int
    insertions: int
    deletions: int
    conflicts: list[str]
    # Files that merged cleanly, and then were changed by hand.
    hand_edits: list[str]
    renames: list[tuple[str, str]]
    rebuild: list[str]
    # Changed files whose content the clone lacks.
    unread: list[str]


def overview(merge: Merge, rebuild: Sequence[str]) -> Overview:
    repository, (fork, upstream, commit) = merge.repository, merge.commits
    trial = merge.trial
    edited = repository.git_bytes("diff-tree", *RAW, trial.tree, merge.trees.merged)
    conflicts = sorted({*trial.conflicts, *trial.misplaced})
    files = merge.from_fork.files
    stat = repository.git(
        "diff-tree", "-r", "-M", "--numstat", merge.trees.fork, merge.trees.merged
    )
    counts = re.findall(r"(?m)^(\d+)\t(\d+)\t", stat)
    paths = sorted({*merge.missing, *merge.from_fork.paths})
    return Overview(
        commit,
        fork,
        upstream,
        merge.bases[0],
        len(merge.upstream_commits),
        [each for each, parents in merge.upstream_commits.items() if len(parents) > 1],
        len(files) + len(merge.missing),
        sum(int(added) for added, _ in counts),
        sum(int(removed) for _, removed in counts),
        conflicts,
        [edit.new_path for edit in raw_changes(edited) if edit.new_path not in conflicts],
        [(f.old_path, f.new_path) for f in files if f.old_path and f.new_path and f[0] != f[1]],
        [path for path in paths if any(_matches(path, pattern) for pattern in rebuild)],
        list(merge.missing),
    )


def _matches(path: str, pattern: str) -> bool:
    """As in .gitignore: a folder counts for all below it, and a bare name counts at any depth."""
    pattern, parts = pattern.rstrip("/"), path.split("/")
    names = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)] if "/" in pattern else parts
    return any(fnmatch.fnmatchcase(name, pattern.lstrip("/")) for name in names)
