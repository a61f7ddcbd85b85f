"""`vllm-compat check` beside ty's two runs: `python -m benchmarks.check --help`."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from .timing import seconds, seconds_and_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="the plugin's package; it is copied")
    parser.add_argument("old", type=Path, help="a folder that holds vllm/")
    parser.add_argument("new", type=Path, help="another")
    parser.add_argument("environment", type=Path, help="vLLM's dependencies, which ty needs")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    environment = args.environment.absolute()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        plugin = Path(shutil.copytree(args.plugin, root / "project" / args.plugin.name))
        for side in ("old", "new"):
            shutil.copytree(getattr(args, side) / "vllm", root / side / "vllm")
        os.chdir(plugin.parent)
        os.environ["VLLM_COMPAT_CACHE"] = str(root / "cache")
        _compare(plugin, root, environment, args.runs)


def _compare(plugin: Path, root: Path, environment: Path, runs: int) -> None:
    ours = ["vllm-compat", "check", plugin.name, "--from=../old", "--to=../new"]
    ty = ["ty", "check", plugin.name, f"--python={environment}", "--output-format=concise"]
    theirs = [[*ty, f"--extra-search-path=../{side}"] for side in ("old", "new")]
    # Each round edits another of the files that import vLLM, from small to large.
    users = sorted(
        (path for path in plugin.rglob("*.py") if b"from vllm." in path.read_bytes()),
        key=lambda path: (path.stat().st_size, path),
    )
    rounds = []
    for index in range(runs):
        shutil.rmtree(root / "cache", ignore_errors=True)
        peer, cold = sum(map(seconds, theirs)), seconds(ours)
        with users[(len(users) - 1) * (index + 1) // runs].open("a", encoding="utf-8") as file:
            file.write("\n\ndef added_by_the_benchmark(value):\n    return value\n")
        rounds.append((peer, cold, seconds(ours)))
    peer, cold, rerun = map(statistics.median, zip(*rounds, strict=True))
    slowest = max(times[2] for times in rounds)
    shutil.rmtree(root / "cache")
    own_peak, *peaks = (seconds_and_megabytes(command)[1] for command in (ours, *theirs))
    print(f"{plugin.name}, {len(list(plugin.rglob('*.py')))} files")
    print(f"  ty, twice    {peer:6.2f} s  {max(peaks):4.0f} MB")
    print(f"  empty cache  {cold:6.2f} s  {own_peak:4.0f} MB  {peer / cold:.2f}x")
    print(f"  one edit     {rerun:6.2f} s  {peer / rerun:.1f}x; the slowest took {slowest:.2f} s")


if __name__ == "__main__":
    main()
