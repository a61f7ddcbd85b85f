"""Runs uv for a nox session, with the user's index settings."""

from __future__ import annotations

import dataclasses
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import nox
from uv import find_uv_bin

from .._errors import CompatError
from .._project.index_client import IndexClient, IndexFailure
from .._project.index_pages import local_path, offers_of
from .._project.index_settings import IndexSettings, uv_environment
from .._project.secrets import only_servers

Variables = Mapping[str, str | None]


class Uv:
    def __init__(self, session: nox.Session, settings: IndexSettings) -> None:
        self._session = session
        self._variables = {
            **os.environ,
            **session.env,
            **uv_environment(_without_what_pip_would_skip(session, settings)),
            # A URL that is split over two lines could not be found and hidden.
            "UV_NO_WRAP": "1",
        }
        # uv has no variable for this setting.
        self._index_options = ["--no-index"] if settings.no_index else []

    def install(self, python: Path, *args: str, env: Variables | None = None) -> None:
        command = ["pip", "install", "--quiet", f"--python={python}", *self._index_options, *args]
        self._session.log(only_servers(shlex.join(["uv", *command])))
        self.output(*command, env=env)

    def output(self, *args: str, env: Variables | None = None) -> str:
        variables = {**self._variables, **(env or {})}
        # Not session.run: `nox --install-only` would skip that, and leave a stamp on nothing.
        done = subprocess.run(
            [find_uv_bin(), *args],
            env={name: value for name, value in variables.items() if value is not None},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            # uv hides passwords, but not a token in a URL's path.
            raise CompatError(f"uv failed:\n{only_servers(done.stderr.strip())}")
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
                # Another Python would not mend a failure of the network or of a setting.
                if "No solution found" not in str(error):
                    raise
                return str(error)
        return None


def _without_what_pip_would_skip(session: nox.Session, settings: IndexSettings) -> IndexSettings:
    """pip goes on without an extra place that is down or missing, where uv would stop."""

    def answers(url: str, *, is_index: bool) -> bool:
        if path := local_path(url):
            return path.exists()
        try:
            offers_of(IndexClient(url, settings), is_index=is_index)
        except IndexFailure as failure:
            # An index may refuse vLLM and still have torch.
            if is_index and failure.status in (401, 403):
                return True
            session.warn(f"{failure} Going on without it.")
            return False
        return True

    extras, links = settings.extra_index_urls, settings.find_links
    if "extra_index_urls" in settings.from_pip and not settings.no_index:
        extras = [url for url in extras if answers(url, is_index=True)]
    if "find_links" in settings.from_pip:
        links = [url for url in links if answers(url, is_index=False)]
    return dataclasses.replace(settings, extra_index_urls=extras, find_links=links)
