"""Downloads a vLLM release from the user's package index."""

from __future__ import annotations

import datetime
import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pypi_simple
import requests
from filelock import FileLock
from packaging.version import InvalidVersion, Version
from pypi_simple import DistributionPackage, ProgressTracker, ProjectPage, PyPISimple
from pypi_simple.util import DigestChecker

from .._errors import CompatError
from .cache import cache_dir
from .index_settings import IndexSettings
from .secrets import redact

_TIMEOUT_SECONDS = 60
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
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (record.is_file() and _recorded(record).path.is_file()):
                _download(version, settings, record, progress)
            return _recorded(record)
    except OSError as error:
        raise CompatError(redact(f"Cannot get vLLM {version}: {error}")) from None


def _recorded(record: Path) -> Download:
    name, uploaded = json.loads(record.read_bytes())
    return Download(record.parent / name, uploaded and datetime.datetime.fromisoformat(uploaded))


def _download(
    version: str, settings: IndexSettings, record: Path, progress: Progress | None
) -> None:
    partial = record.with_name("partial")
    with requests.Session() as session:
        session.verify = settings.cert or True
        package = _find(version, settings, session)
        try:
            if path := _local_path(package.url):
                _copy(path, package, partial)
            else:
                PyPISimple(session=session).download_package(
                    package, partial, bool(package.digests), False, progress, _TIMEOUT_SECONDS
                )
        except (pypi_simple.DigestMismatchError, pypi_simple.NoDigestsError) as error:
            raise CompatError(
                redact(f"{package.filename} failed its hash check: {error}")
            ) from None
    # Both files appear whole or not at all, and the record comes last.
    name = Path(package.filename).name
    partial.replace(record.with_name(name))
    uploaded = package.upload_time and package.upload_time.isoformat()
    partial.write_text(json.dumps([name, uploaded]), encoding="utf-8")
    partial.replace(record)


def _copy(path: Path, package: DistributionPackage, target: Path) -> None:
    if package.digests:
        checker = DigestChecker(package.digests, package.url)
        checker.update(path.read_bytes())
        checker.finalize()
    shutil.copyfile(path, target)


def published_releases(settings: IndexSettings) -> list[Version]:
    with requests.Session() as session:
        session.verify = settings.cert or True
        numbers = {_number(p) for p in _packages(settings, session) if not p.is_yanked}
    return sorted({Version(n.public) for n in numbers if n and not n.is_prerelease})


def _find(version: str, settings: IndexSettings, session: requests.Session) -> DistributionPackage:
    wanted = Version(version)
    published: set[Version] = set()
    wheels = []
    for package in _packages(settings, session):
        number = _number(package)
        if number is None or package.package_type not in {"sdist", "wheel"}:
            continue
        published.add(number)
        if number == wanted or (wanted.local is None and Version(number.public) == wanted):
            if package.package_type == "sdist":
                return package
            wheels.append(package)
    if wheels:
        return wheels[0]
    ordered = sorted(published)
    nearest = [v for v in ordered if v < wanted][-3:] + [v for v in ordered if v > wanted][:3]
    hint = f"The nearest are {', '.join(map(str, nearest))}." if nearest else "It has none at all."
    raise CompatError(f"The package index has no vLLM {version}. {hint}")


def _number(package: DistributionPackage) -> Version | None:
    """None for a file that is no vLLM release, which a find-links folder is full of."""
    if (package.project or "").lower() != "vllm":
        return None
    try:
        return Version(package.version or "")
    except InvalidVersion:
        return None


def _packages(settings: IndexSettings, session: requests.Session) -> Iterator[DistributionPackage]:
    indexes = [*settings.extra_index_urls, settings.index_url or pypi_simple.PYPI_SIMPLE_ENDPOINT]
    pages = [*settings.find_links]
    if not settings.no_index:
        pages += [index.rstrip("/") + "/vllm/" for index in indexes]
    for page in pages:
        yield from _list(page, session)


def _list(page: str, session: requests.Session) -> list[DistributionPackage]:
    if path := _local_path(page):
        listing = path if path.is_file() else path / "index.html"
        if listing.is_file():
            return ProjectPage.from_html("vllm", listing.read_bytes(), listing.as_uri()).packages
        links = (pypi_simple.Link(file.name, file.as_uri(), {}) for file in path.glob("vllm-*"))
        return [DistributionPackage.from_link(link, "vllm") for link in links]
    accept = {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}
    response = session.get(page, headers=accept, timeout=_TIMEOUT_SECONDS)
    if response.status_code == 404:
        return []
    response.raise_for_status()
    try:
        return ProjectPage.from_response(response, "vllm").packages
    except (ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
        raise CompatError(redact(f"{page} is not a package index page: {error}")) from None


def _local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location).expanduser().absolute()
