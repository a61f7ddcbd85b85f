"""Runs uv for a nox session, with the user's index settings."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import nox
from uv import find_uv_bin

from .._errors import CompatError
from .index_settings import pip_settings, uv_environment

Variables = Mapping[str, str | None]


class Uv:
    def __init__(self, session: nox.Session, project: Path) -> None:
        self._variables = {**os.environ, **session.env, **uv_environment(project)}
        # uv has no variable for this setting.
        self._index_options = ["--no-index"] if pip_settings().no_index else []

    def install(self, python: Path, *args: str, env: Variables | None = None) -> None:
        command = ["pip", "install", "--quiet", f"--python={python}", *self._index_options, *args]
        # Not session.run: `nox --install-only` would skip that, and leave a stamp on nothing.
        nox.command.run(
            [find_uv_bin(), *command], env={**self._variables, **(env or {})}, external=True
        )

    def output(self, *args: str, env: Variables | None = None) -> str:
        variables = {**self._variables, **(env or {})}
        done = subprocess.run(
            [find_uv_bin(), *args],
            env={name: value for name, value in variables.items() if value is not None},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise CompatError(done.stderr.strip())
        return done.stdout

    def why_unavailable(self, packages: list[str], python_version: str) -> str | None:
        """uv's reason why that version of Python cannot have `packages`, if it cannot."""
        with tempfile.TemporaryDirectory() as nothing_installed:
            try:
                self.output(
                    *("pip", "install", "--quiet", "--dry-run", "--no-deps", *self._index_options),
                    *(f"--python={sys.executable}", f"--python-version={python_version}"),
                    *(f"--target={nothing_installed}", *packages),
                )
            except CompatError as error:
                return str(error)
        return None
