"""The record of what a lane's environment holds, which the lane's pytest run is held to."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import NamedTuple

from .._installed import read_build


class Stamp(NamedTuple):
    pin: str
    # Changes when the environment must be built again.
    fingerprint: str
    package_dir: str
    # None for a checkout, which is installed in place and may be rebuilt by its owner.
    version: str | None
    dependencies_as_of: str | None

    @classmethod
    def read(cls, path: Path) -> Stamp:
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(self._asdict(), indent=2), encoding="utf-8")
        partial.replace(path)

    def mismatch(self, package_dir: str) -> str | None:
        """Why the vLLM in `package_dir` is not the pinned one, if it is not."""
        expected = f"This lane pins vLLM {self.pin}, installed in {self.package_dir}"
        if os.path.realpath(package_dir) != os.path.realpath(self.package_dir):
            return f"{expected}, but `import vllm` loads {package_dir}."
        if self.version is not None and (found := read_build(package_dir).version) != self.version:
            return f"{expected}, but that now holds {found}. Delete the lane's environment."
        return None
