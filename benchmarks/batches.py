"""`batches` beside a trial merge of every commit: `python -m benchmarks.batches --help`."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import time
from pathlib import Path

from vllm_compat.tool.git.scratch import ScratchRepository


def first_conflicts(repository: ScratchRepository, fork: str, commits: list[str]) -> dict[str, str]:
    """Each path, with the first commit whose merge conflicts there."""
    first: dict[str, str] = {}
    for commit in commits:
        trial = repository.merge(fork, commit)
        for path in (*trial.conflicts, *trial.misplaced):
            first.setdefault(re.sub(r"~[0-9a-f]{40}$", "", path), commit)
    return first


def planned_conflicts(
    repository: ScratchRepository, fork: str, commits: list[str]
) -> dict[str, str]:
    """The same from the plan. A conflict that a revert in its batch takes away counts too."""
    command = ["vllm-compat", "batches", commits[-1], f"--fork={fork}", f"--repo={repository.path}"]
    done = subprocess.run([*command, "--format=json"], stdout=subprocess.PIPE, check=False)
    if done.returncode not in {0, 1}:
        raise SystemExit(f"{command} exited with {done.returncode}")
    batches = json.loads(done.stdout)["batches"]
    entries = [entry for batch in batches for entry in (*batch["causes"], *batch["avoided"])]
    entries.sort(key=lambda entry: commits.index(entry["commit"]), reverse=True)
    return {entry["path"]: entry["commit"] for entry in entries}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a clone with the fork and upstream")
    parser.add_argument("fork", help="the fork's tip")
    parser.add_argument("upstream", help="a commit of upstream that is far enough ahead")
    parser.add_argument("--commits", type=int, default=700, help="how many to take")
    args = parser.parse_args()
    repository = ScratchRepository(args.repo)
    fork, upstream = repository.commit(args.fork), repository.commit(args.upstream)
    if not fork or not upstream:
        raise SystemExit(f"{args.repo} lacks {args.upstream if fork else args.fork}")
    ahead = repository.git("rev-list", "--first-parent", "--reverse", f"{fork}..{upstream}")
    commits = ahead.split()[: args.commits]

    answers, walls, cpus = [], [], []
    for find in (planned_conflicts, first_conflicts):
        start, used = time.perf_counter(), sum(os.times()[:4])
        answers.append(find(repository, fork, commits))
        walls.append(time.perf_counter() - start)
        cpus.append(sum(os.times()[:4]) - used)

    print(f"{len(commits)} commits, {len(answers[1])} paths conflict")
    print(f"  every commit {walls[1]:6.1f} s, {cpus[1]:6.1f} s of CPU")
    print(f"  batches      {walls[0]:6.1f} s, {cpus[0]:6.1f} s of CPU")
    print(f"  faster by    {walls[1] / walls[0]:6.1f} x, {cpus[1] / cpus[0]:6.1f} x")
    if differing := answers[0].items() ^ answers[1].items():
        raise SystemExit(f"The first conflicts differ: {sorted(differing)}")
    print("The first conflicts are the same.")


if __name__ == "__main__":
    main()
