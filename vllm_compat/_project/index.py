"""Downloads a vLLM release from the user's package index."""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import urllib3
from filelock import FileLock
from packaging.version import Version
from pypi_simple import ProgressTracker
from pypi_simple.progress import null_progress_tracker

from .._errors import CompatError
from .cache import cache_dir, write_atomically
from .index_pages import Listing, Offer, local_path
from .index_settings import IndexSettings
from .integrity import hash_of, verify

Progress = Callable[[int | None], ProgressTracker]


class Download(NamedTuple):
    path: Path
    # None where the index does not publish upload times.
    uploaded: datetime.datetime | None


def fetch_release(
    version: str, settings: IndexSettings, progress: Progress | None = None
) -> Download:
    """The release's sdist, or a wheel where it has none. Needs no network once cached."""
    folder = cache_dir() / "downloads" / version
    record = folder / "download.json"
    try:
        # Before the lock, which a read-only cache would refuse.
        if download := _recorded(record):
            return download
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            return _recorded(record) or _download(_find(version, settings), record, progress)
    except OSError as error:
        place = error.filename or folder
        message = f"Cannot get vLLM {version}. {place}: {error.strerror or error}."
        if str(place).startswith(str(cache_dir())):
            message += " Set VLLM_COMPAT_CACHE to move the cache."
        raise CompatError(message) from None
    except CompatError as error:
        raise CompatError(f"Cannot get vLLM {version}. {error}") from None


def published_releases(settings: IndexSettings) -> list[Version]:
    listing = Listing(settings)
    versions = {offer.version for offer in listing if not offer.file.is_yanked}
    # If an index fails, the others may list only a few releases, and that list would mislead.
    if listing.default_index_failed or (listing.failures and not versions):
        raise CompatError(listing.explanation())
    listing.warn_of_failures()
    return sorted({Version(version.public) for version in versions if not version.is_prerelease})


def _find(version: str, settings: IndexSettings) -> Offer:
    wanted, listing = Version(version), Listing(settings)
    published: set[Version] = set()
    found = None
    for offer in listing:
        published.add(offer.version)
        if wanted in (offer.version, Version(offer.version.public)):
            if offer.file.package_type == "sdist":
                found = offer
                break
            found = found or offer
    if found:
        listing.warn_of_failures()
        return found
    if listing.default_index_failed:
        raise CompatError(listing.explanation())
    ordered = sorted(published)
    nearest = [v for v in ordered if v < wanted][-3:] + [v for v in ordered if v > wanted][:3]
    hint = f"The nearest are {', '.join(map(str, nearest))}." if nearest else "It has none at all."
    message = f"The package index has no vLLM {version}. {hint} {listing.explanation()}"
    raise CompatError(message.rstrip())


def _recorded(record: Path) -> Download | None:
    # The cache is disposable: what is missing or damaged is downloaded again.
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        name, uploaded, seal = json.loads(record.read_bytes())
        path = record.with_name(name)
        if path.is_file() and _seal(path, uploaded) == seal:
            return Download(path, uploaded and datetime.datetime.fromisoformat(uploaded))
    return None


def _seal(path: Path, uploaded: str | None) -> str:
    """A hash of the file together with the facts that the record holds about it."""
    return hash_of(path, hashlib.sha256(repr((path.name, uploaded)).encode()))


def _download(offer: Offer, record: Path, progress: Progress | None) -> Download:
    file = offer.file
    partial, path = record.with_name("partial"), record.with_name(Path(file.filename).name)
    try:
        if source := local_path(file.url):
            shutil.copyfile(source, partial)
        else:
            _receive(offer, partial, progress or null_progress_tracker())
        verify(partial, path.name, file.digests)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    uploaded = file.upload_time.isoformat() if file.upload_time else None
    write_atomically(record, json.dumps([path.name, uploaded, _seal(path, uploaded)]).encode())
    return Download(path, file.upload_time)


def _receive(offer: Offer, target: Path, progress: Progress) -> None:
    """Starts again where the connection breaks in the middle of the file."""
    for retries_left in range(offer.client.settings.retries, -1, -1):
        # Some servers label a .tar.gz as compressed in transit, so nothing may be decoded.
        with offer.client.get(offer.file.url, {"Accept-Encoding": "identity"}) as response:
            try:
                with progress(response.raw.length_remaining) as tracker, target.open("wb") as file:
                    for chunk in response.raw.stream(decode_content=False):
                        file.write(chunk)
                        tracker.update(len(chunk))
                return
            except (urllib3.exceptions.ProtocolError, urllib3.exceptions.SSLError):
                if not retries_left:
                    raise
