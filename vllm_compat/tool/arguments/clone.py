"""The clone that a command reads, and the commits that a user's words stand for in it."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..._errors import CompatError
from ..._project import lane_pin as pins
from ..._project.config import Config
from ..ancestry.builds import commit_of_build, lacking
from ..git.repository import Repository

if TYPE_CHECKING:
    from ..sources.refs import Refs


class Clone:
    def __init__(self, config: Config, path: Path | None) -> None:
        self._config = config
        self.repository = Repository(path)

    @cached_property
    def refs(self) -> Refs:
        # Imported late: it takes a tenth of a run, and most runs name no lane and no folder.
        from ..sources.refs import Refs

        return Refs(self._config, self.repository.path, None)

    def commit_of(self, ref: str) -> str:
        if ref in self._config.lanes:
            if found := self.refs.commit_of(ref):
                return found
            pin = pins.parse_pin(self._config.pin_text(ref), self._config)
            branch = (
                f" (the branch is heads/{ref})" if self.repository.commit(f"heads/{ref}") else ""
            )
            raise lacking(self.repository, f"{pin}, the pin of lane {ref}{branch}")
        is_on_disk = os.path.isdir(os.path.join(ref, "vllm")) or (
            ref.endswith(pins.ARCHIVE_SUFFIXES) and os.path.isfile(ref)
        )
        if ref == "installed" or (is_on_disk and not self.repository.commit(ref)):
            build = self.refs.open(ref, Path.cwd()).build
            if build is None:
                raise CompatError(f"{ref!r} has no version, so its commit is not known.")
            ref = build.commit or build.version
        return commit_of_build(self.repository, ref)
