"""Where downloads are kept. Anything in it can be deleted at any time."""

from __future__ import annotations

import os
import tempfile
import zlib
from pathlib import Path

import platformdirs

from .._errors import CompatError

_SEAL_BYTES = 8


def cache_dir() -> Path:
    moved = os.environ.get("VLLM_COMPAT_CACHE")
    return (
        Path(moved).expanduser().absolute()
        if moved
        else platformdirs.user_cache_path("vllm-compat")
    )


def sealed(content: bytes, name: str) -> bytes:
    """Puts a checksum in front. It covers the name too, so a renamed entry counts as damaged."""
    return _seal(content, name) + content


def unsealed(stored: bytes, name: str) -> bytes | None:
    """None where it is damaged."""
    content = stored[_SEAL_BYTES:]
    return content if stored[:_SEAL_BYTES] == _seal(content, name) else None


def _seal(content: bytes, name: str) -> bytes:
    return b"%0*x" % (_SEAL_BYTES, zlib.crc32(content, zlib.crc32(name.encode())))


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
        is_cached = path.is_relative_to(cache_dir())
        advice = " Set VLLM_COMPAT_CACHE to move the cache." if is_cached else ""
        raise CompatError(f"Cannot write {path}: {error.strerror}.{advice}") from error
