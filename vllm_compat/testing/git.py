"""Runs git."""

from __future__ import annotations

import os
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
    output = git_bytes(*args, cwd=cwd, stdin=stdin, env=env, succeeds=succeeds)
    return output.decode(errors="replace").strip()


def git_bytes(
    *args: str,
    cwd: Path | None = None,
    stdin: str | None = None,
    env: Mapping[str, str] | None = None,
    succeeds: Container[int] = (0,),
) -> bytes:
    given = None if stdin is None else os.fsencode(stdin)
    # Git would otherwise write each line of a long listing on its own.
    env = {**(env or os.environ), "GIT_FLUSH": "0"}
    try:
        done = subprocess.run(["git", *args], cwd=cwd, env=env, input=given, capture_output=True)
    except FileNotFoundError as error:
        raise CompatError(f"Cannot run git: {error}.") from error
    if done.returncode not in succeeds:
        reason = done.stderr.decode(errors="replace").strip()
        raise CompatError(redact(f"`git {' '.join(args)}` failed: {reason}"))
    return done.stdout
