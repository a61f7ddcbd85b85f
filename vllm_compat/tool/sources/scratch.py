"""A repository in which git may merge, while the user's own gains no object."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..._errors import CompatError
from .repository import Repository

_OLDEST_GIT = (2, 38)


class TrialMerge(NamedTuple):
    # With conflict markers in the files that conflict.
    tree: str
    conflicts: list[str]


class ScratchRepository(Repository):
    """It reads the repository's objects, and writes new ones to a temporary folder."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        version = self.git("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise CompatError(f"A trial merge needs git 2.38 or later, found {version}.")
        self._temporary = tempfile.TemporaryDirectory(prefix="vllm-compat-")
        self.folder = Path(self._temporary.name)
        alternates = self.folder / "objects" / "info" / "alternates"
        alternates.parent.mkdir(parents=True)
        alternates.write_bytes(os.fsencode(self.git_path("objects")) + b"\n")
        self.env = {**os.environ, "GIT_OBJECT_DIRECTORY": str(self.folder / "objects")}

    def merge(self, ours: str, theirs: str) -> TrialMerge:
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        # Status 1 is for conflicts, but also for some failures, which print no tree.
        output = self.git("merge-tree", *options, ours, theirs, succeeds=(0, 1))
        tree, *paths = output.split("\0")
        if not tree:
            raise CompatError(f"Git could not merge {theirs[:9]} into {ours[:9]} in {self.path}.")
        return TrialMerge(tree, list(filter(None, paths)))
