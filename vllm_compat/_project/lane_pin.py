"""What a lane's pin can be."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from .._errors import CompatError
from .config import Config, read_text
from .secrets import redact

_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}")
ARCHIVE_SUFFIXES = (".whl", ".tar.gz")
MAX_PIN_FILE_BYTES = 64 * 1024


@dataclass(frozen=True)
class Release:
    version: str

    def __str__(self) -> str:
        return self.version


@dataclass(frozen=True)
class Revision:
    """A commit, tag or branch of a git repository."""

    url: str
    revision: str

    @property
    def is_commit(self) -> bool:
        return _COMMIT.fullmatch(self.revision) is not None

    def __str__(self) -> str:
        return f"git+{redact(self.url)}@{self.revision}"


@dataclass(frozen=True)
class Checkout:
    path: Path

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Archive:
    """A wheel or an sdist."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)


Pin = Release | Revision | Checkout | Archive


def parse_pin(text: str, config: Config) -> Pin:
    """Relative paths start at the project's root, also inside a pin file."""
    text = text.strip()
    if pin := _direct_pin(text, config):
        return pin
    path = _path(text, config)
    if not os.path.isfile(path):
        raise _not_a_pin(text)
    if path.stat().st_size > MAX_PIN_FILE_BYTES:
        raise CompatError(f"Expected a one-line pin file, but {path} is over 64 KiB.")
    stripped = (line.strip() for line in read_text(path).splitlines())
    lines = [line for line in stripped if line and not line.startswith("#")]
    if len(lines) != 1:
        raise CompatError(f"Expected one line holding a pin in {path}, found {len(lines)}.")
    if pin := _direct_pin(lines[0], config):
        return pin
    raise _not_a_pin(lines[0], f" in {path}")


def _direct_pin(text: str, config: Config) -> Pin | None:
    if _COMMIT.fullmatch(text):
        return Revision(config.repository, text.lower())
    if text.startswith("git+") or "://" in text:
        return _revision(text)
    if version := release_number(text):
        return Release(version)
    path = _path(text, config)
    if text and os.path.isdir(path):
        if not (path / "vllm" / "__init__.py").is_file():
            raise CompatError(f"Expected a vLLM checkout in {path}, found no vllm/__init__.py.")
        return Checkout(path)
    return Archive(path) if text.endswith(ARCHIVE_SUFFIXES) and os.path.isfile(path) else None


def _path(text: str, config: Config) -> Path:
    # os.path, because pathlib raises for a name that is too long or a user that is unknown.
    return Path(os.path.abspath(config.root / os.path.expanduser(text.replace("\0", "?"))))


def release_number(text: str) -> str | None:
    """`0.28.0` for `v0.28.0`; None for what is no version."""
    try:
        return str(Version(text)) if "." in text else None
    except ValueError:
        return None


def _revision(text: str) -> Revision:
    # The revision follows the first "@" of the path. One before that belongs to a user name.
    match = re.fullmatch(r"(?:git\+)?(\w+://[^/]*/[^@]*)@(\w[\w./+-]*)", text)
    if not match:
        raise CompatError(
            f"Expected a git URL with a commit, as in git+https://host/vllm.git@1a2b3c4, "
            f"found {redact(text)!r}."
        )
    return Revision(match[1], match[2])


def _not_a_pin(text: str, where: str = "") -> CompatError:
    return CompatError(
        f"{redact(text)!r}{where} is not a pin. Expected a release (0.28.0), a commit, a git URL "
        "with a commit, or the path of an existing checkout, wheel, sdist or one-line file."
    )
