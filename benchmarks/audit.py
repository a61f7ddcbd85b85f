"""`audit` beside `python -m compileall` on the package: `python -m benchmarks.audit --help`."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from vllm_compat.tool.git.repository import Repository

from .inputs import extract_package
from .timing import process_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a clone of the fork")
    parser.add_argument("merges", nargs="+", help="merges of upstream")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    repository, shares = Repository(args.repo), []
    for merge in args.merges:
        with tempfile.TemporaryDirectory() as folder:
            extract_package(args.repo, merge, Path(folder))
            ours = ["vllm-compat", "audit", merge, f"--repo={args.repo}"]
            peer = [sys.executable, "-m", "compileall", "-qq", "-f", f"{folder}/vllm"]
            audit, compileall = process_seconds([ours, peer], args.runs, succeeds=(0, 1))
        commits = repository.git("rev-list", "--count", f"{merge}^1..{merge}^2")
        shares.append(audit / compileall)
        times = f"audit {audit:5.2f} s, compileall {compileall:5.2f} s"
        print(f"{merge[:9]} {commits:>4} commits: {times}, {shares[-1]:.2f}x")
    print(f"median {statistics.median(shares):.2f}x")


if __name__ == "__main__":
    main()
