"""The clone that a command reads, and the commits that a user's words stand for in it."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from ..._errors import CompatError
from ...testing import pins
from ...testing.config import Config
from ..history.builds import commit_of_build, lacking
from ..sources.refs import Refs


def add_clone(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--repo", type=Path, metavar="DIR", help=purpose)


class Clone:
    def __init__(self, config: Config, path: Path | None) -> None:
        self._config = config
        self._refs = Refs(config, path or Path.cwd(), None)
        assert self._refs.repository
        self.repository = self._refs.repository

    def commit_of(self, ref: str) -> str:
        if ref in self._config.lanes:
            if found := self._refs.commit_of(ref):
                return found
            pin = pins.parse_pin(self._config.pin_text(ref), self._config)
            raise lacking(self.repository, f"the pin of lane {ref}, {pin}")
        is_on_disk = os.path.isdir(os.path.join(ref, "vllm")) or (
            ref.endswith(pins.ARCHIVE_SUFFIXES) and os.path.isfile(ref)
        )
        if ref == "installed" or (is_on_disk and not self.repository.commit(ref)):
            build = self._refs.open(ref, Path.cwd()).build
            if build is None:
                raise CompatError(f"{ref!r} has no version, so its commit is not known.")
            ref = build.commit or build.version
        return commit_of_build(self.repository, ref)
