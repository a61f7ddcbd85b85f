"""Small stand-ins for a vLLM source tree, and processes that see them."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
    return root


def vllm_files(version="0.28.0", commit=None):
    return {
        "vllm/__init__.py": "raise SystemExit('vllm was imported')\n",
        "vllm/_version.py": f"""
            __version__: str
            __version__ = version = {version!r}
            __commit_id__ = commit_id = {commit!r}
        """,
    }


def run(*args, path=(), cwd=None, **env):
    """Python with `args`, where only `path` can provide a vLLM."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name == "VLLM_COMPAT_CACHE" or not name.startswith(("VLLM_", "PYTEST_"))
    }
    pythonpath = os.pathsep.join(map(str, [*path, ROOT]))
    return subprocess.run(
        [sys.executable, *map(str, args)],
        env={**inherited, "PYTHONPATH": pythonpath, **env},
        cwd=cwd,
        capture_output=True,
        text=True,
    )


def git(repository, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *map(str, args)]
    return subprocess.check_output(command, cwd=repository, text=True).strip()


def commit(repository, files=None, message="change"):
    """Commit `files` and all else in `repository`, which is made if need be."""
    write(repository, files or {})
    if not (repository / ".git").exists():
        git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--allow-empty", "-m", message)
    return git(repository, "rev-parse", "HEAD")
