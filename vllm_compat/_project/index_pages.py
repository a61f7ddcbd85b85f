"""Lists the vLLM files that the user's indexes and folders offer."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pypi_simple
from packaging.version import Version
from pypi_simple import DistributionPackage, Link, ProjectPage, RepositoryPage

from .index_client import IndexClient, IndexFailure, server
from .index_settings import IndexSettings
from .lane_pin import ARCHIVE_SUFFIXES

_JSON = "application/vnd.pypi.simple.v1+json"


class Offer(NamedTuple):
    version: Version
    file: DistributionPackage
    client: IndexClient


class Listing:
    """Asks each place in turn. As with pip, one that fails does not stop the others."""

    def __init__(self, settings: IndexSettings) -> None:
        self._settings = settings
        self.failures: list[IndexFailure] = []
        self.default_index_failed = False

    def __iter__(self) -> Iterator[Offer]:
        settings = self._settings
        default = settings.index_url
        if default is None:
            default = pypi_simple.PYPI_SIMPLE_ENDPOINT
        places = [(url, False) for url in settings.find_links]
        if not settings.no_index:
            places += [(url, True) for url in (*settings.extra_index_urls, default) if url]
        for url, is_index in dict.fromkeys(places):
            try:
                yield from offers_of(IndexClient(url, settings), is_index=is_index)
            except IndexFailure as failure:
                self.failures.append(failure)
                self.default_index_failed |= url == default

    def explanation(self) -> str:
        return " ".join(dict.fromkeys(map(str, self.failures)))

    def warn_of_failures(self) -> None:
        for failure in self.failures:
            # That is how an index on S3, such as PyTorch's, says that it lacks a package.
            if failure.status != 403:
                logging.getLogger(__name__).warning("%s Going on without it.", failure)


def offers_of(client: IndexClient, *, is_index: bool) -> list[Offer]:
    offers = []
    for file in _files(client, is_index):
        # A folder of links is full of other projects.
        if (file.project or "").lower() == "vllm" and file.filename.endswith(ARCHIVE_SUFFIXES):
            try:
                offers.append(Offer(Version(file.version or ""), file, client))
            except ValueError:
                continue
    return offers


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location).expanduser().absolute()


def _files(client: IndexClient, is_index: bool) -> list[DistributionPackage]:
    if path := local_path(client.url):
        return _local_files(path / "vllm" if is_index else path)
    where, parts = server(client.url), urlsplit(client.url)
    if parts.path.endswith(ARCHIVE_SUFFIXES):
        return [_linked(client.url)]
    if is_index:
        parts = parts._replace(path=parts.path.rstrip("/") + "/vllm/")
    try:
        with client.get(parts.geturl(), {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}) as response:
            content = response.content
    except IndexFailure as failure:
        if failure.status == 404:
            return []
        raise
    try:
        if response.headers.get("Content-Type", "").lower().startswith(_JSON):
            return ProjectPage.from_json_data(response.json(), response.url).packages
        return _links_in(content, response.url)
    except (ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
        raise IndexFailure(
            f"{where} answers with no package index page ({type(error).__name__})."
        ) from None


def _local_files(path: Path) -> list[DistributionPackage]:
    if path.name.endswith(ARCHIVE_SUFFIXES) and path.is_file():
        return [_linked(path.as_uri())]
    page = path if path.is_file() else path / "index.html"
    listed = _links_in(page.read_bytes(), page.as_uri()) if page.is_file() else []
    return listed + [_linked(file.as_uri()) for file in sorted(path.glob("vllm-*"))]


def _links_in(html: bytes, url: str) -> list[DistributionPackage]:
    links = RepositoryPage.from_html(html, url).links
    return [_linked(link.url, link.attrs) for link in links]


def _linked(url: str, attributes: dict[str, str | list[str]] | None = None) -> DistributionPackage:
    # pip and uv go by the URL. A server's listing of a folder shortens the text of its links.
    name = unquote(urlsplit(url).path).rpartition("/")[2]
    return DistributionPackage.from_link(Link(name, url, attributes or {}), "vllm")
