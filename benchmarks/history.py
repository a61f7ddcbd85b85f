"""`steps` and `prune` beside their baselines: `python -m benchmarks.history --help`."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from .inputs import extract_package
from .timing import seconds

_PARSE_ALL = (
    "import ast, gc, pathlib; gc.disable()\n"
    "for path in pathlib.Path('plugin').rglob('*.py'): ast.parse(path.read_bytes())"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="the plugin's package; it is copied")
    parser.add_argument("repo", type=Path, help="a clone of vLLM")
    parser.add_argument("old", help="a commit")
    parser.add_argument("new", help="a later one")
    parser.add_argument("oldest", help="the release to prune to")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    source, repo = args.plugin.absolute(), args.repo.absolute()
    span = ["plugin", f"--repo={repo}", f"--from={args.old}", f"--to={args.new}"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["VLLM_COMPAT_CACHE"] = "cache"
        for side, commit in (("old", args.old), ("new", args.new)):
            extract_package(repo, commit, Path(side))
        commands: dict[str, list[str]] = {
            "check": ["vllm-compat", "check", "plugin", "--from=old", "--to=new"],
            "check --repo": ["vllm-compat", "check", *span],
            "steps": ["vllm-compat", "steps", *span],
            "parse all": [sys.executable, "-c", _PARSE_ALL],
            "prune": ["vllm-compat", "prune", "plugin", f"--oldest={args.oldest}"],
        }

        def afresh(command: list[str]) -> float:
            for stale in ("cache", "plugin"):
                shutil.rmtree(stale, ignore_errors=True)
            shutil.copytree(source, Path("plugin", source.name))
            return seconds(command)

        rounds = [list(map(afresh, commands.values())) for _ in range(args.runs)]
        for name, times in zip(commands, zip(*rounds, strict=True), strict=True):
            print(f"{name:14}{statistics.median(times):6.2f} s")


if __name__ == "__main__":
    main()
