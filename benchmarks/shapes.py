"""Picks every adapter's shape on each commit in a range of vLLM's history.

Usage: python -m benchmarks.shapes CLONE FIRST..LAST
"""

from __future__ import annotations

import argparse
import collections
import functools
import subprocess
from collections.abc import Iterator

from vllm_compat import CompatError
from vllm_compat.adapters._catalog import all_contracts
from vllm_compat.adapters._contract import Contract
from vllm_compat.outline import Module, Opaque, Tree


class Checkout:
    """The files of one commit, which `move_to` turns into those of another."""

    def __init__(self, clone: str) -> None:
        self._clone = clone
        self._commit = self.git("hash-object", "-t", "tree", "/dev/null").decode().strip()
        self._blobs: dict[str, str] = {}
        self._content = functools.lru_cache(maxsize=500)(lambda b: self.git("cat-file", "blob", b))

    def git(self, *args: str) -> bytes:
        return subprocess.check_output(["git", "-C", self._clone, *args])

    def move_to(self, commit: str) -> set[str]:
        """Gives the modules that differ."""
        listing = self.git("diff-tree", "-r", self._commit, commit, "--", "vllm/*.py").decode()
        self._commit, changed = commit, set()
        for line in listing.splitlines():
            fields, path = line.split("\t")
            *_, blob, status = fields.split()
            self._blobs[path] = blob
            if status == "D":
                del self._blobs[path]
            changed.add(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))
        return changed

    def entries(self, directory: str) -> set[str]:
        start = f"{directory}/"
        return {p[len(start) :].partition("/")[0] for p in self._blobs if p.startswith(start)}

    def read(self, path: str) -> bytes:
        return self._content(self._blobs[path])


class Answer(Tree):
    """One contract's shape or problem, and each module that was asked for on the way."""

    def __init__(self, checkout: Checkout, contract: Contract) -> None:
        super().__init__(checkout)
        self.asked: set[str] = set()
        self.problem = None
        try:
            contract.pick(self)
        except CompatError as error:
            self.problem = str(error)

    def module(self, name: str) -> Module | Opaque | None:
        self.asked.add(name)
        return super().module(name)


def problems(checkout: Checkout, commits: list[str]) -> Iterator[tuple[str, str, str]]:
    answers: dict[Contract, Answer] = {}
    contracts = all_contracts()
    for commit in commits:
        changed = checkout.move_to(commit)
        for contract in contracts:
            if contract not in answers or changed & answers[contract].asked:
                answers[contract] = Answer(checkout, contract)
            if problem := answers[contract].problem:
                yield commit, contract.name, problem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("range")
    args = parser.parse_args()
    checkout = Checkout(args.clone)
    commits = checkout.git("rev-list", "--first-parent", "--reverse", args.range).decode().split()
    found = collections.defaultdict(list)
    for commit, contract, problem in problems(checkout, commits):
        found[contract].append((commits.index(commit), problem))
    for contract, failures in found.items():
        failing = {index for index, _ in failures}
        print(f"\n{contract}: {len(failing)} commits")
        for index, problem in failures:
            if index - 1 not in failing:
                print(f"From {commits[index][:10]}: {problem}")
            if index + 1 not in failing:
                print(f"Up to {commits[index][:10]}.")
    bad = {index for failures in found.values() for index, _ in failures}
    print(f"\n{len(commits) - len(bad)} of {len(commits)} commits have all their shapes.")


if __name__ == "__main__":
    main()
