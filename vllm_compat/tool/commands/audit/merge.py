"""A merge as four trees: the base, the fork, upstream and the result."""

from __future__ import annotations

import os
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

from ...._errors import CompatError
from ...git.blobs import Blobs, python_files
from ...git.diffs import Diff
from ...git.scratch import Listing, ScratchRepository, TrialMerge

_SUBMODULE = "160000"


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
        self.missing: dict[str, list[tuple[str, str] | None]] = {}
        self._added: dict[tuple[str, str], list[str]] = {}
        # Most of the time goes into waiting for git, so each call starts as early as it can.
        with ThreadPoolExecutor(8) as pool:
            bases = pool.submit(_bases, repository, fork, upstream)
            listings = list(pool.map(self._listing, (fork, upstream, merged)))
            self.fork_files, self.upstream_files, self.merged_files = listings
            names = (blob for listing in listings for blob in python_files(listing).values())
            blobs = pool.submit(Blobs, repository, names)
            diffs = [pool.submit(Diff, repository, parent, merged) for parent in (fork, upstream)]
            self.bases = bases.result()
            repository.require_trees(*self.bases)
            self.trees = Trees(self._base(), fork, upstream, merged)
            diffs.append(pool.submit(Diff, repository, self.trees.base, fork))
            if any(isinstance(diff.exception(), CompatError) for diff in diffs):
                diffs = self._without_what_is_missing(diffs, pool)
            self.from_fork, self.from_upstream, self.fork_changes = (d.result() for d in diffs)
            self.blobs = blobs.result()

    def _base(self) -> str:
        """Where there are several, git merges against a merge of them."""
        base, *others = self.bases
        for other in others:
            base = self.repository.write_commit(
                self.repository.merge(base, other).tree, base, other
            )
        return base

    def _listing(self, tree: str) -> Listing:
        entries = os.fsdecode(self.repository.git_bytes("ls-tree", "-r", "-z", tree)).split("\0")
        pairs = (entry.split("\t", 1) for entry in entries if entry)
        return {path: (info[:6], info.rpartition(" ")[2]) for info, path in pairs}

    def _without_what_is_missing(
        self, diffs: list[Future[Diff]], pool: ThreadPoolExecutor
    ) -> list[Future[Diff]]:
        """The three diffs, between trees that lack the files whose content the clone lacks."""
        base = self._listing(self.trees.base)
        listings = [base, self.fork_files, self.upstream_files, self.merged_files]
        blobs = {blob for files in listings for mode, blob in files.values() if mode != _SUBMODULE}
        answers = self.repository.git("cat-file", "--batch-check", stdin="\n".join(blobs) + "\n")
        absent = {line.split()[0] for line in answers.split("\n") if line.endswith(" missing")}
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
        """What git makes of the parents."""
        repository, (base, fork, upstream, _) = self.repository, self.trees
        if len(self.bases) > 1:
            return repository.merge(fork, upstream)
        # Without their history, in which git would look for the base all over again.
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
        """The files that are neither the fork's nor upstream's, but a merge of them or new."""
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


def _bases(repository: ScratchRepository, fork: str, upstream: str) -> list[str]:
    # Where upstream's commits branch off in one place, this spares a walk through all history.
    listed = repository.git("rev-list", "--boundary", f"{fork}..{upstream}").split()
    if len(bases := [line[1:] for line in listed if line[0] == "-"]) == 1:
        return bases
    bases = repository.git("merge-base", "--all", fork, upstream, succeeds=(0, 1)).split()
    if not bases:
        advice = " Run `git fetch --unshallow` there." * repository.is_shallow
        raise CompatError(f"The merge's parents share no history in {repository.path}.{advice}")
    return bases


def _work_tree(repository: ScratchRepository) -> str:
    """What `git commit --all` would commit, written through a copy of the index."""
    env = repository.env
    assert env
    # With its time, by which git tells whether a file may have changed since it was staged.
    index = shutil.copy2(repository.git_path("index"), repository.folder / "index")
    repository.env = {**env, "GIT_INDEX_FILE": str(index)}
    try:
        repository.git("-c", "core.splitIndex=false", "add", "--update")
        return repository.git("write-tree")
    finally:
        repository.env = env
