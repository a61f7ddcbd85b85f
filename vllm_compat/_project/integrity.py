"""Checks that a downloaded file is the vLLM that its index promised."""

from __future__ import annotations

import gzip
import hashlib
import tarfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from .._errors import CompatError

_CHUNK_BYTES = 1 << 20
# Checking stops here, and whoever reads the archive holds it to their own limits.
_MAX_CHECKED_BYTES = 1 << 30
_MAX_CHECKED_MEMBERS = 100_000
_KNOWN_HASHES = {name for name in hashlib.algorithms_guaranteed if not name.startswith("shake")}
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)


class _Digest(Protocol):
    def update(self, data: bytes, /) -> None: ...
    def hexdigest(self) -> str: ...


def hash_of(path: Path, digest: _Digest) -> str:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def verify(path: Path, name: str, hashes: Mapping[str, str]) -> None:
    """Some indexes publish no hash, and a mirror may hash an error page, so the form counts too."""
    for algorithm, expected in hashes.items():
        digest = _digest(algorithm.lower(), expected)
        if digest and hash_of(path, digest) != expected.lower():
            raise CompatError(f"{name} failed its hash check.")
    try:
        holds_vllm = _wheel_holds_vllm(path) if name.endswith(".whl") else _sdist_holds_vllm(path)
    except _DAMAGED:
        raise CompatError(
            f"What the index sent as {name} is no whole archive. It may be a login page."
        ) from None
    if not holds_vllm:
        raise CompatError(f"What the index sent as {name} holds no vllm package.")


def _digest(algorithm: str, expected: str) -> _Digest | None:
    """None for an algorithm that is unknown, which pip and uv pass over too."""
    if algorithm.startswith("blake2b"):
        # Indexes use both the 256-bit and the 512-bit form under this name.
        return hashlib.blake2b(digest_size=32 if len(expected) == 64 else 64)
    if algorithm in _KNOWN_HASHES:
        return hashlib.new(algorithm, usedforsecurity=False)
    return None


def _wheel_holds_vllm(path: Path) -> bool:
    with zipfile.ZipFile(path) as wheel:
        is_small = sum(member.file_size for member in wheel.infolist()) <= _MAX_CHECKED_BYTES
        if is_small and wheel.testzip():
            raise zipfile.BadZipFile
        return any(name.startswith("vllm/") for name in wheel.namelist())


def _sdist_holds_vllm(path: Path) -> bool:
    holds_vllm = False
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as sdist:
        for count, member in enumerate(sdist):
            if count > _MAX_CHECKED_MEMBERS or member.offset + member.size > _MAX_CHECKED_BYTES:
                return True
            holds_vllm |= member.name.removeprefix("./").partition("/")[2].startswith("vllm/")
        # The checksum is at the very end, and tarfile stops short of that.
        stream.read(_CHUNK_BYTES)
    return holds_vllm
