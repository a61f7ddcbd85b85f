"""What a clone of vLLM, a registry and a package index say about a pin's value."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from ...._errors import CompatError
from ...._project.config import Config
from ...._project.secrets import redact
from ...ancestry.builds import commit_of_build
from ...ancestry.containment import Change, Containment
from ...ancestry.images import Image, is_upstream
from ...base.progress import progress
from ...git.repository import Repository
from ...report.report import counted
from ...sources.refs import Refs
from .declared import Value
from .image_value import ImageValue
from .sites import Site

if TYPE_CHECKING:
    from .registry import Registry


class Upstream:
    def __init__(
        self, config: Config, repo: Path | None, registry: str | None, timeout: float
    ) -> None:
        """`registry` stands in for each one that an image or a pin names."""
        self._config, self._registry, self._timeout = config, registry, timeout
        self._repository = Repository(repo) if repo else None
        self.has_clone = repo is not None
        self.change = functools.cache(lambda text: Change(self.repository, text))

    @property
    def repository(self) -> Repository:
        if self._repository is None:
            raise CompatError("Name a clone of vLLM with --repo, to see what a build contains.")
        return self._repository

    def close(self) -> None:
        if self._repository:
            self._repository.close()

    def commit_of(self, value: Value) -> str:
        if value.build is None:
            raise CompatError(f"{redact(value.text)} names no commit or release.")
        return commit_of_build(self.repository, value.build)

    def date_of(self, commit: str) -> str:
        options = ("-1", "--no-commit-header", "--format=%cs")
        return self.repository.git("rev-list", *options, commit)

    def registry(self, image: Image, url: str | None) -> Registry:
        # Imported late, since this import takes longer than the rest of the command.
        from .registry import Registry

        return Registry(image, self._registry or url, self._timeout)

    def check_image(self, value: ImageValue, url: str | None, site: Site) -> str | None:
        """The digest that it is published with, if it is."""
        image = value.image
        with progress(f"Looking up {value.text}", None):
            registry = self.registry(image, url)
            digest = registry.digest_of(image.tag or str(image.digest))
            # A tag such as `latest` moves on, so it is enough that the pinned digest still exists.
            if image.digest not in (None, digest) and not (digest and value.is_fixed):
                digest = None if registry.digest_of(str(image.digest)) is None else image.digest
        if digest is None:
            advice = ""
            if is_upstream(image.name) and value.commit and "nightly" in value.tag.family:
                advice = " Upstream deletes all but the last 14 nightlies of a family."
            site.fail("not-published", f"{value.text} is not published, or has expired.{advice}")
        elif image.digest not in (None, digest):
            site.fail("digest", f"The tag of {value.text} is published with the digest {digest}.")
        return digest

    def check_release(self, release: str, index_url: str | None, site: Site) -> None:
        refs, version = Refs(self._config, None, index_url), Version(release)
        if version.is_prerelease or version.local:
            # Pre-releases and local versions are not listed, so download it as the lane would.
            refs.open(release, self._config.root)
            return
        if version not in refs.published_releases():
            site.fail("not-published", f"The package index has no vLLM {release}.")

    def check_change(self, value: Value, text: str, site: Site) -> None:
        with progress(f"Looking for {text}", None):
            commit, change = self.commit_of(value), self.change(text)
            found = change.state_in(commit)
        if not found.has_it:
            rule = "reverted" if found.state == "reverted" else "lacks-change"
            site.fail(rule, f"{value.text} {self.lack(change, found, commit)}.")

    def lack(self, change: Change, found: Containment, commit: str) -> str:
        if found.state == "reverted":
            return f"has {change.label} reverted, by {str(found.commit)[:9]}"
        short = self.commits_short([change], commit)
        return f"lacks {change.label}: it is {counted(short, 'commit')} short"

    def commits_short(self, changes: Sequence[Change], commit: str) -> int:
        wanted = (change.commit for change in changes)
        return int(self.repository.git("rev-list", "--count", *wanted, f"^{commit}"))
