"""The plugin commands on one file, on a plugin and on ten of it: `python -m benchmarks.scale`."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from .inputs import extract_package
from .timing import process_seconds, seconds_and_megabytes

_PARSE_ALL = (
    "import ast, gc, pathlib; gc.disable()\n"
    "for path in pathlib.Path('plugin').rglob('*.py'): ast.parse(path.read_bytes())"
)


def lay_out(plugin: Path, copies: int) -> int:
    """Each copy is a package with a name of its own. No copies stands for one file."""
    shutil.rmtree("plugin", ignore_errors=True)
    shutil.rmtree("cache", ignore_errors=True)
    files = sorted(plugin.rglob("*.py"), key=lambda path: (path.stat().st_size, path))
    if not copies:
        users = [path for path in files if b"from vllm." in path.read_bytes()]
        files = [users[len(users) // 2]]
    for index in range(copies or 1):
        name = f"{plugin.name}{index}"
        for file in files:
            copy = Path("plugin", name, file.relative_to(plugin))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes().replace(plugin.name.encode(), name.encode()))
    return len(files) * (copies or 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="the plugin's package; it is copied")
    parser.add_argument("repo", type=Path, help="a clone of vLLM")
    parser.add_argument("old", help="a commit")
    parser.add_argument("new", help="a later one")
    parser.add_argument("oldest", help="the release to prune to")
    args = parser.parse_args()
    plugin, repo = args.plugin.absolute(), args.repo.absolute()
    span = ["plugin", f"--repo={repo}", f"--from={args.old}", f"--to={args.new}"]
    commands = {
        "check": ["vllm-compat", "check", "plugin", "--from=old", "--to=new"],
        "check --repo": ["vllm-compat", "check", *span],
        "steps": ["vllm-compat", "steps", *span],
        "prune": ["vllm-compat", "prune", "plugin", f"--oldest={args.oldest}"],
        "parse all": [sys.executable, "-c", _PARSE_ALL],
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["VLLM_COMPAT_CACHE"] = "cache"
        for side, commit in (("old", args.old), ("new", args.new)):
            extract_package(repo, commit, Path(side))
        for copies in (0, 1, 10):
            for name, command in commands.items():
                count = lay_out(plugin, copies)
                seconds, megabytes = seconds_and_megabytes(command)
                print(f"{name:13}{count:5} files {seconds:7.2f} s {megabytes:5.0f} MB", flush=True)

    names = ("", "check", "steps", "prune", "audit", "batches", "contains", "pin", "info")
    helps = [["vllm-compat", *name.split(), "--help"] for name in names]
    bare, *times = process_seconds([[sys.executable, "-c", "pass"], *helps], 21)
    for name, seconds in zip(names, times, strict=True):
        print(f"{name:9}--help {seconds / bare:.1f}x a bare interpreter")


if __name__ == "__main__":
    main()
