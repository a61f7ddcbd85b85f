"""vLLM in a checkout or in site-packages."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..._build import Build
from ..._distribution import owner_of
from ..._errors import CompatError
from ..._project.config import refuse_if_huge
from ..git.repository import Repository
from .commit_snapshot import build_at
from .snapshot import Snapshot, build_named, is_listed


class DirectorySnapshot(Snapshot):
    def __init__(self, label: str, root: Path) -> None:
        self._root = root
        self._stats = dict(_listing(os.path.realpath(root / "vllm"), "vllm", ()))
        described = repr((os.path.realpath(root), sorted(self._stats.items())))
        super().__init__(label, hashlib.sha256(described.encode()).hexdigest(), self._stats)

    def read(self, path: str) -> bytes:
        refuse_if_huge(self._stats[path][0], path)
        try:
            with open(f"{self._root}/{path}", "rb", buffering=0) as file:
                return file.readall()
        except OSError as error:
            raise CompatError(f"Cannot read {error.filename}: {error.strerror}.") from error

    def fallback_build(self) -> Build | None:
        if (self._root / ".git").exists():
            return build_at(Repository(self._root), "HEAD")
        owner = owner_of(str(self._root / "vllm"))
        return build_named(owner.version, self.label) if owner else None


def _listing(
    real: str, prefix: str, above: tuple[str, ...]
) -> Iterator[tuple[str, tuple[int, int, int]]]:
    """A folder is listed under each of its names, but a link that leads back up is not taken."""
    if not os.path.isdir(real):
        return
    above = (*above, real)
    with os.scandir(real) as entries:
        for entry in entries:
            path, target = f"{prefix}/{entry.name}", entry.path
            if entry.is_symlink():
                target = os.path.realpath(target)
                leads_up = any(Path(folder).is_relative_to(target) for folder in above)
                if leads_up or not os.path.exists(target):
                    continue
            if entry.is_dir():
                if entry.name != "__pycache__":
                    yield from _listing(target, path, above)
            elif is_listed(path) and entry.is_file():
                stat = entry.stat()
                yield path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
