"""`contains` beside one `git log --oneline`: `python -m benchmarks.contains --help`."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
from pathlib import Path

from .timing import seconds

# From upstream's history, model-labelled: a change, a build, and the state there.
_CASES = (
    ("#18807", "v0.9.0", "absent"),
    ("#18807", "v0.9.0.1", "cherry-picked"),
    ("#18807", "v0.9.1", "ancestor"),
    ("#17574", "v0.8.5.post1", "cherry-picked"),
    ("#45204", "0.23.0+g0fc695fc6", "cherry-picked"),
    # Reverted by title, with a title cut short, with another pull request, and by number alone.
    ("#37205", "HEAD", "reverted"),
    ("#48641", "HEAD", "reverted"),
    ("#38730", "HEAD", "reverted"),
    ("#7509", "HEAD", "reverted"),
    # Reverted, landed again, and reverted again.
    ("#26368", "HEAD", "reverted"),
    # Landed again: by a revert of its revert, reworked, and under its own title.
    ("#28875", "HEAD", "ancestor"),
    ("#23465", "HEAD", "ancestor"),
    ("#3648", "v0.4.2", "absent"),
    ("#3648", "HEAD", "ancestor"),
    # Less than half of it was reverted.
    ("#29558", "HEAD", "ancestor"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a clone of vLLM with its tags, on its main branch")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    log = ["git", "-C", str(args.repo), "log", "--oneline"]
    ratios, wrong = [], 0
    for change, ref, expected in _CASES:
        command = ["vllm-compat", "contains", change, ref, f"--repo={args.repo}", "--format=json"]
        rounds = [(seconds(log), seconds(command)) for _ in range(args.runs)]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        state = json.loads(output)["results"][0]["state"]
        ratios.append(ours / theirs)
        wrong += state != expected
        mark = f"  expected {expected}" if state != expected else ""
        print(f"{change:8}{ref:19}{state:15}{ours:5.2f} s {ours / theirs:4.1f}x{mark}")
    print(f"{statistics.median(ratios):.1f}x git log in the median, and at most {max(ratios):.1f}x")
    if wrong:
        raise SystemExit(f"{wrong} of {len(_CASES)} answers are wrong.")


if __name__ == "__main__":
    main()
