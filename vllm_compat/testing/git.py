"""Runs git."""

from __future__ import annotations

import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

from .._errors import CompatError
from .secrets import redact


def git(
    *args: str,
    cwd: Path | None = None,
    stdin: str | None = None,
    env: Mapping[str, str] | None = None,
    succeeds: Container[int] = (0,),
) -> str:
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except FileNotFoundError as error:
        raise CompatError(f"Cannot run git: {error}.") from error
    if done.returncode not in succeeds:
        raise CompatError(redact(f"`git {' '.join(args)}` failed: {done.stderr.strip()}"))
    return done.stdout.strip()
