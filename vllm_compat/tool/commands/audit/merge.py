"""A merge as four trees: the base, the fork, upstream and the result."""

from __future__ import annotations

import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

from ...._errors import CompatError
from ...git.blobs import Blobs, python_files
from ...git.diffs import Diff
from ...git.scratch import ScratchRepository, TrialMerge
from ...git.trees import SUBMODULE, Version, files_in


class Commits(NamedTuple):
    fork: str
    upstream: str
    # None while the merge is in progress.
    merge: str | None


class Trees(NamedTuple):
    base: str
    fork: str
    upstream: str
    merged: str


class Merge:
    def __init__(self, repository: ScratchRepository, revision: str | None) -> None:
        self.repository = repository
        self.commits = _commits(repository, revision)
        fork, upstream, merge = self.commits
        merged = merge or _work_tree(repository)
        # Changed files whose content the clone lacks, with their entry in each of the four trees.
        self.missing: dict[str, list[Version | None]] = {}
        self._added: dict[tuple[str, str], list[str]] = {}
        # Most of the time goes into waiting for git, so each call starts as early as it can.
        with ThreadPoolExecutor(8) as pool:
            brought = pool.submit(_brought_in, repository, fork, upstream)
            listings = list(pool.map(partial(files_in, repository), (fork, upstream, merged)))
            self.fork_files, self.upstream_files, self.merged_files = listings
            names = (blob for listing in listings for blob in python_files(listing).values())
            blobs = pool.submit(Blobs, repository, names)
            diffs = [pool.submit(Diff, repository, parent, merged) for parent in (fork, upstream)]
            self.bases, self.upstream_commits = brought.result()
            repository.require_trees(*self.bases)
            self.trees = Trees(self._base(), fork, upstream, merged)
            diffs.append(pool.submit(Diff, repository, self.trees.base, fork))
            if any(isinstance(diff.exception(), CompatError) for diff in diffs):
                diffs = self._without_what_is_missing(diffs, pool)
            self.from_fork, self.from_upstream, self.fork_changes = (d.result() for d in diffs)
            self.blobs = blobs.result()

    def _base(self) -> str:
        """If there are several merge bases, git uses a merge of them as the base."""
        base, *others = self.bases
        for other in others:
            base = self.repository.write_commit(
                self.repository.merge(base, other).tree, base, other
            )
        return base

    def _without_what_is_missing(
        self, diffs: list[Future[Diff]], pool: ThreadPoolExecutor
    ) -> list[Future[Diff]]:
        """The three diffs, between trees that lack the files whose content the clone lacks."""
        base = files_in(self.repository, self.trees.base)
        listings = [base, self.fork_files, self.upstream_files, self.merged_files]
        blobs = {blob for files in listings for mode, blob in files.values() if mode != SUBMODULE}
        absent = self.repository.missing(blobs)
        paths = {path for files in listings for path, (_, blob) in files.items() if blob in absent}
        entries = {path: [files.get(path) for files in listings] for path in sorted(paths)}
        self.missing = {path: each for path, each in entries.items() if each[1] != each[3]}
        kept = [{p: entry for p, entry in files.items() if p not in paths} for files in listings]
        _, self.fork_files, self.upstream_files, self.merged_files = kept
        first, *others = self.repository.write_trees(kept)
        root = self.repository.write_commit(first)
        self.trees = Trees(root, *(self.repository.write_commit(tree, root) for tree in others))
        _, fork, upstream, merged = self.trees
        pairs = (fork, merged), (upstream, merged), (root, fork)
        holds = [not d.exception() and paths.isdisjoint(d.result().paths) for d in diffs]
        return [
            diff if still_holds else pool.submit(Diff, self.repository, *pair)
            for diff, still_holds, pair in zip(diffs, holds, pairs, strict=True)
        ]

    @cached_property
    def trial(self) -> TrialMerge:
        """The result of git's own merge of the parents."""
        repository, (base, fork, upstream, _) = self.repository, self.trees
        if len(self.bases) > 1:
            return repository.merge(fork, upstream)
        # These new commits have no history, so git does not search for the base again.
        trees = repository.git("rev-parse", *(f"{c}^{{tree}}" for c in (base, fork, upstream)))
        first, *parents = trees.split()
        root = repository.write_commit(first)
        return repository.merge(*(repository.write_commit(tree, root) for tree in parents))

    def lines_added(self, commits: str, path: str) -> list[str]:
        """What a range's own commits, and not its merges, add to a file."""
        if (commits, path) not in self._added:
            git, literally = self.repository.git, f":(literal){path}"
            listed = git("rev-list", "--no-merges", "--full-history", commits, "--", literally)
            options = ("--stdin", "-p", "-U0", "--root", "--", literally)
            lines = git("diff-tree", *options, stdin=f"{listed}\n").split("\n")
            self._added[commits, path] = [line[1:].strip() for line in lines if line[:1] == "+"]
        return self._added[commits, path]

    @cached_property
    def of_both(self) -> list[str]:
        """The merged files that differ from both the fork's version and upstream's."""
        return [
            path
            for path, entry in self.merged_files.items()
            if path in self.from_fork.by_new_path and entry != self.upstream_files.get(path)
        ]


def _commits(repository: ScratchRepository, revision: str | None) -> Commits:
    marker = repository.git_path("MERGE_HEAD")
    if revision is None and marker.exists():
        merge, parents = None, [repository.git("rev-parse", "HEAD"), *marker.read_text().split()]
    else:
        merge = repository.commit(revision or "HEAD")
        if merge is None:
            raise CompatError(f"{repository.path} has no commit {revision or 'HEAD'!r}.")
        parents = repository.git("rev-parse", f"{merge}^@").split()
    if len(parents) > 2:
        raise CompatError(f"This merge has {len(parents)} parents. Merge one upstream at a time.")
    if len(parents) < 2:
        what = f"{revision} is" if revision else "No merge is in progress, and HEAD is"
        advice = "Name a merge commit."
        if repository.is_shallow:
            advice += " This clone is shallow: `git fetch --unshallow` brings a merge's parents."
        raise CompatError(f"{what} no merge. {advice}")
    return Commits(parents[0], parents[1], merge)


def _brought_in(
    repository: ScratchRepository, fork: str, upstream: str
) -> tuple[list[str], dict[str, list[str]]]:
    """The merge bases, and the parents of each commit that the fork lacks, oldest first."""
    options = ("--reverse", "--parents", "--boundary")
    listed = repository.git("rev-list", *options, f"{fork}..{upstream}").splitlines()
    parents = {commit: its for commit, *its in map(str.split, listed)}
    # Git marks with "-" the fork's commits that upstream's new commits start from.
    bases = [commit[1:] for commit in parents if commit.startswith("-")]
    # If there is only one, it is the merge base, and git need not walk through all history.
    if len(bases) != 1:
        bases = repository.merge_bases(fork, upstream)
    if not bases:
        advice = " Run `git fetch --unshallow` there." if repository.is_shallow else ""
        raise CompatError(f"The merge's parents share no history in {repository.path}.{advice}")
    return bases, {c: its for c, its in parents.items() if not c.startswith("-")}


def _work_tree(repository: ScratchRepository) -> str:
    """What `git commit --all` would commit, written through a copy of the index."""
    env = repository.env
    assert env
    # The copy keeps the index's time, which git uses to find files changed since staging.
    index = shutil.copy2(repository.git_path("index"), repository.folder / "index")
    repository.env = {**env, "GIT_INDEX_FILE": str(index)}
    try:
        repository.git("-c", "core.splitIndex=false", "add", "--update")
        return repository.git("write-tree")
    finally:
        repository.env = env
