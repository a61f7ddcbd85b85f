"""Turns what the user calls a vLLM into its files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..._errors import CompatError
from ..._installed import find_build, package_dir
from ..._project import lane_pin as pins
from ..._project.config import Config, did_you_mean
from ..._project.secrets import redact
from ..base.progress import download_progress, progress
from ..git.repository import Repository
from .archive import open_archive, open_packed
from .commit_snapshot import CommitSnapshot
from .directory import DirectorySnapshot
from .snapshot import Snapshot

if TYPE_CHECKING:
    from packaging.version import Version

    from ..._project.index_settings import IndexSettings


class Refs:
    def __init__(self, config: Config, repo: Path | None, index_url: str | None) -> None:
        self._config = config
        self._index_url = index_url
        self.repository = Repository(repo) if repo else None

    def open(self, ref: str, start: Path) -> Snapshot:
        """A relative path begins at `start`."""
        path = os.path.join(start, ref)
        if ref in self._config.lanes:
            pin = pins.parse_pin(self._config.pin_text(ref), self._config)
            return self._open_pin(f"{ref} ({pin})", pin)
        if ref == "installed":
            snapshot = DirectorySnapshot("the installed vLLM", Path(package_dir()).parent)
            snapshot.build = find_build()
            return snapshot
        if os.path.isdir(os.path.join(path, "vllm")):
            return DirectorySnapshot(ref, Path(path))
        if os.path.isfile(path) and ref.endswith(pins.ARCHIVE_SUFFIXES):
            return open_archive(ref, Path(path))
        if self.repository and (commit := self.repository.commit(ref)):
            return CommitSnapshot(ref, self.repository, commit)
        if version := pins.release_number(ref):
            return self.open_release(version)
        if os.path.isdir(path):
            raise CompatError(f"Expected {ref} to hold a vllm/ folder. Name the folder above it.")
        revisions = (
            f"revision of {self.repository.path}" if self.repository else "revision of --repo"
        )
        raise CompatError(
            f"{redact(ref)!r} is no release, lane, folder, wheel, sdist or {revisions}."
            + did_you_mean(ref, [*self._config.lanes, "installed"])
        )

    def commit_of(self, ref: str) -> str | None:
        """The clone's commit for a revision, a release or a lane."""
        if self.repository is None:
            return None
        if ref in self._config.lanes:
            pin = pins.parse_pin(self._config.pin_text(ref), self._config)
            ref = pin.revision if isinstance(pin, pins.Revision) else str(pin)
        version = pins.release_number(ref)
        return self.repository.commit(ref) or (version and self.repository.commit(f"v{version}"))

    def _open_pin(self, label: str, pin: pins.Pin) -> Snapshot:
        if isinstance(pin, pins.Release):
            return self.open_release(pin.version, label)
        if isinstance(pin, pins.Checkout):
            return DirectorySnapshot(label, pin.path)
        if isinstance(pin, pins.Archive):
            return open_archive(label, pin.path)
        if self.repository and (commit := self.repository.commit(pin.revision)):
            return CommitSnapshot(label, self.repository, commit)
        where = f"{self.repository.path} lacks" if self.repository else "Only a clone has"
        raise CompatError(
            f"{where} the commit of {label}. Fetch it from {redact(pin.url)} into a clone, and "
            "name that with --repo."
        )

    def open_release(self, version: str, label: str | None = None) -> Snapshot:
        with progress(f"Getting vLLM {version}"):
            key = f"release-{version}"
            return open_packed(label or version, key, lambda: self._download(version))

    def published_releases(self) -> list[Version]:
        from ..._project.index import published_releases

        with progress("Listing vLLM's releases"):
            return published_releases(self._settings())

    def _download(self, version: str) -> Path:
        # Imported late, since this import takes longer than a whole cached run.
        from ..._project.index import fetch_release

        return fetch_release(version, self._settings(), download_progress(f"vLLM {version}")).path

    def _settings(self) -> IndexSettings:
        from ..._project.index_settings import index_settings

        settings = index_settings(self._config.root)
        return settings.with_only(self._index_url) if self._index_url else settings
