"""Where downloads are kept. Anything in it can be deleted at any time."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import platformdirs

from .._errors import CompatError


def cache_dir() -> Path:
    moved = os.environ.get("VLLM_COMPAT_CACHE")
    return (
        Path(moved).expanduser().absolute()
        if moved
        else platformdirs.user_cache_path("vllm-compat")
    )


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Readers, and a run that is interrupted, see the old file or the new one and never a part."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
            partial = Path(folder, path.name)
            partial.write_bytes(content)
            if mode is not None:
                partial.chmod(mode)
            partial.replace(path)
    except OSError as error:
        advice = " Set VLLM_COMPAT_CACHE to move the cache." * path.is_relative_to(cache_dir())
        raise CompatError(f"Cannot write {path}: {error.strerror}.{advice}") from error
