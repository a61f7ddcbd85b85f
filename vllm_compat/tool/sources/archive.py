"""vLLM from a wheel or sdist. Its Python files are packed into one file in the cache.

No member is ever written under its own name, so an archive cannot write outside the cache.
"""

from __future__ import annotations

import hashlib
import json
import os
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..._build import Build
from ..._errors import CompatError
from ..._project.cache import cache_dir, sealed, unsealed, write_atomically
from ..._project.config import refuse_if_huge
from ..base.progress import progress
from .snapshot import Snapshot, build_named, is_listed

# vLLM 0.36 has about 45 MiB of Python, and under 10,000 files in all.
_MAX_PYTHON_BYTES = 1 << 30
_MAX_UNPACKED_BYTES = 16 << 30
_MAX_MEMBERS = 500_000
_MAX_PADDING_BYTES = 1 << 20
# zipfile raises NotImplementedError for a compression that it lacks.
_DAMAGED = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
)


class _DamagedArchive(CompatError):
    pass


class PackedSnapshot(Snapshot):
    """The pack is one sealed line of JSON, and then the files. The line has each file's place
    and checksum, so that only what is read has to be verified."""

    def __init__(self, label: str, pack: Path, get_archive: Callable[[], Path]) -> None:
        self._pack = pack
        self._get_archive = get_archive
        header = self._open() or self._rebuild()
        self._version: str = header["version"]
        super().__init__(label, header["sha256"], self._spans)

    def _open(self) -> dict[str, Any] | None:
        """Its header, or None where it is missing or damaged."""
        try:
            file = self._pack.open("rb")
        except OSError:
            return None
        weakref.finalize(self, file.close)
        line = unsealed(file.readline(), self._pack.name)
        if line is None:
            return None
        header: dict[str, Any] = json.loads(line)
        self._descriptor, self._start = file.fileno(), file.tell()
        self._spans: dict[str, list[int]] = header["files"]
        # Searches read the same files again and again.
        self._verified: set[str] = set()
        is_whole = self._start + header["size"] == os.fstat(self._descriptor).st_size
        return header if is_whole else None

    def _rebuild(self) -> dict[str, Any]:
        archive = self._get_archive()
        try:
            line, data = _pack(archive)
        except _DamagedArchive:
            if not archive.is_relative_to(cache_dir() / "downloads"):
                raise
            archive.unlink(missing_ok=True)
            line, data = _pack(self._get_archive())
        write_atomically(self._pack, sealed(line, self._pack.name) + data)
        header = self._open()
        if header is None:
            raise CompatError(f"{self._pack} is damaged as soon as it is written. Check its disk.")
        return header

    def read(self, path: str) -> bytes:
        content = self._read_if_whole(path)
        if content is None and self._rebuild()["sha256"] == self.identity:
            content = self._read_if_whole(path)
        if content is None:
            raise CompatError(f"{self.label} has changed while it was being read. Run again.")
        return content

    def _read_if_whole(self, path: str) -> bytes | None:
        offset, size, checksum = self._spans[path]
        content = os.pread(self._descriptor, size, self._start + offset)
        if path not in self._verified and zlib.crc32(content) != checksum:
            return None
        self._verified.add(path)
        return content

    def fallback_build(self) -> Build | None:
        return build_named(self._version, self.label)


def open_archive(label: str, path: Path) -> Snapshot:
    stat = path.stat()
    key = repr((str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return open_packed(label, hashlib.sha256(key.encode()).hexdigest(), lambda: path)


def open_packed(label: str, key: str, get_archive: Callable[[], Path]) -> Snapshot:
    """The cached pack called `key`, made from the archive if it is missing or damaged."""
    return PackedSnapshot(label, cache_dir() / "packs" / key, get_archive)


def _pack(archive: Path) -> tuple[bytes, bytearray]:
    """Its header's line, and the files."""
    spans, data = {}, bytearray()
    try:
        with progress(f"Reading {archive.name}"):
            for path, content in (_from_wheel if archive.suffix == ".whl" else _from_sdist)(
                archive
            ):
                spans[path] = len(data), len(content), zlib.crc32(content)
                data += content
    except _DAMAGED as error:
        raise _DamagedArchive(f"Cannot read {archive}: {error}.") from error
    header = {
        "files": spans,
        "size": len(data),
        "sha256": hashlib.sha256(json.dumps(spans).encode() + data).hexdigest(),
        "version": archive.name.removesuffix(".tar.gz").partition("-")[2].partition("-")[0],
    }
    return json.dumps(header).encode() + b"\n", data


class _Tally:
    """Holds an archive to the limits, by the sizes that it declares."""

    def __init__(self, archive: Path) -> None:
        self._archive = archive
        self._members = self._bytes = self._python_bytes = 0

    def add(self, name: str, size: int) -> None:
        self._members += 1
        self._bytes += size
        if _is_source(name):
            refuse_if_huge(size, f"{name} in {self._archive}")
            self._python_bytes += size
        if self._python_bytes > _MAX_PYTHON_BYTES:
            raise CompatError(f"{self._archive} is over the limit of 1 GiB of Python source.")
        if self._members > _MAX_MEMBERS or self._bytes > _MAX_UNPACKED_BYTES:
            raise CompatError(f"{self._archive} unpacks to over 16 GiB or 500,000 files.")


def _from_wheel(path: Path) -> Iterator[tuple[str, bytes]]:
    tally = _Tally(path)
    with zipfile.ZipFile(path) as wheel:
        for member in wheel.infolist():
            tally.add(member.filename, member.file_size)
        for member in wheel.infolist():
            if _is_source(member.filename):
                yield member.filename, wheel.read(member)
            elif is_listed(member.filename):
                yield member.filename, b""


def _from_sdist(path: Path) -> Iterator[tuple[str, bytes]]:
    tally = _Tally(path)
    with tarfile.open(path) as sdist:
        for member in sdist:
            name = member.name.removeprefix("./").partition("/")[2]
            tally.add(name, member.size)
            if member.isfile() and _is_source(name):
                content = sdist.extractfile(member)
                assert content, "a regular file has content"
                yield name, content.read()
        # Its checksum is at the very end, and tarfile stops short of that.
        assert sdist.fileobj
        sdist.fileobj.read(_MAX_PADDING_BYTES)


def _is_source(name: str) -> bool:
    return is_listed(name) and name.endswith(".py") and ".." not in name.split("/")
