"""Lays out what a benchmark reads."""

from __future__ import annotations

import subprocess
from pathlib import Path

from vllm_compat._project.git import git_bytes


def extract_package(repo: Path, commit: str, folder: Path) -> None:
    """The Python files of `vllm/` at that commit."""
    folder.mkdir(exist_ok=True)
    archive = git_bytes("archive", commit, "--", "vllm/*.py", cwd=repo)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
