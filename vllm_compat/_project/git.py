"""Runs git."""

from __future__ import annotations

import functools
import os
import re
import subprocess
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from .._errors import CompatError
from .secrets import redact

# Git sets these for a hook, and they win over the folder that a command runs in.
_OF_ONE_REPOSITORY = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
}
_FIXED = {
    # Git would otherwise write each line of a long listing on its own.
    "GIT_FLUSH": "0",
    # Editors set these, and they change what our pathspecs mean.
    **{f"GIT_{magic}_PATHSPECS": "0" for magic in ("LITERAL", "GLOB", "NOGLOB", "ICASE")},
}


def environment_in(folder: Path | None) -> dict[str, str]:
    """Git's variables that locate a repository are kept only for the current folder."""
    is_current = folder is not None and os.path.realpath(folder) == os.getcwd()
    return {k: v for k, v in os.environ.items() if is_current or k not in _OF_ONE_REPOSITORY}


def require_git(oldest: tuple[int, int], purpose: str) -> None:
    found = _version(os.environ.get("PATH"))
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < oldest:
        raise CompatError(f"{purpose} needs git {oldest[0]}.{oldest[1]} or later, found {found}.")


@functools.cache
def _version(search_path: str | None) -> str:
    """The version of the git that this search path finds. It is asked only once."""
    return git("version")


def git(*args: str, cwd: Path | None = None) -> str:
    return git_bytes(*args, cwd=cwd).decode(errors="replace").strip()


def git_bytes(
    *args: str,
    cwd: Path | None = None,
    stdin: str | None = None,
    env: Mapping[str, str] | None = None,
    succeeds: Container[int] = (0,),
    options: Sequence[str] = (),
) -> bytes:
    """`options` are git's own, which go before the command."""
    given = None if stdin is None else os.fsencode(stdin)
    command = ["git", "-c", "i18n.logOutputEncoding=UTF-8", *options, *args]
    env = {**(env or environment_in(cwd)), **_FIXED}
    try:
        done = subprocess.run(command, cwd=cwd, env=env, input=given, capture_output=True)
    except FileNotFoundError as error:
        raise CompatError(f"Cannot run git: {error}.") from error
    if done.returncode not in succeeds:
        reason = done.stderr.decode(errors="replace").strip()
        raise CompatError(redact(f"`git {' '.join(args)}` failed: {reason}"))
    return done.stdout
