"""Where the user gets packages from, by uv's settings or else by pip's."""

from __future__ import annotations

import configparser
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from .._errors import CompatError
from .config import read_text, read_toml
from .secrets import redact


@dataclass(frozen=True)
class IndexSettings:
    # None means the default index.
    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    cert: str | None = None


def index_settings(project: Path) -> IndexSettings:
    uv, pip = uv_settings(project), pip_settings()
    return IndexSettings(
        uv.index_url or pip.index_url,
        uv.extra_index_urls or pip.extra_index_urls,
        uv.find_links or pip.find_links,
        uv.no_index or pip.no_index,
        uv.cert or pip.cert,
    )


def uv_environment(project: Path) -> dict[str, str]:
    """pip's settings as uv's variables, where uv has none of its own: uv does not read them."""
    uv, pip = uv_settings(project), pip_settings()
    environment = {}
    if pip.index_url and not uv.index_url:
        environment["UV_DEFAULT_INDEX"] = pip.index_url
    if pip.extra_index_urls and not uv.extra_index_urls:
        environment["UV_INDEX"] = " ".join(pip.extra_index_urls)
        # pip takes the best match from any index; uv would stop at the first that has the name.
        environment["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")
    if pip.find_links and not uv.find_links:
        environment["UV_FIND_LINKS"] = ",".join(pip.find_links)
    if pip.cert and not uv.cert:
        environment["SSL_CERT_FILE"] = pip.cert
    return environment


def pip_settings() -> IndexSettings:
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        if path.is_file():
            try:
                parser.read_string(read_text(path), str(path))
            except configparser.Error as error:
                raise CompatError(redact(f"Cannot read pip's settings: {error}")) from None
    values = {
        key.replace("_", "-").removeprefix("--"): value
        for section in ("global", "install")
        if parser.has_section(section)
        for key, value in parser.items(section)
    }

    def setting(name: str) -> str:
        return os.environ.get("PIP_" + name.upper().replace("-", "_")) or values.get(name, "")

    return IndexSettings(
        setting("index-url") or None,
        tuple(setting("extra-index-url").split()),
        tuple(setting("find-links").split()),
        setting("no-index").lower() in {"1", "true", "yes", "on", "y", "t"},
        setting("cert") or None,
    )


def _pip_files() -> Iterator[Path]:
    """In pip's order: a later file wins."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    for directory in platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep):
        yield Path(directory, "pip.conf")
    yield Path("/etc/pip.conf")
    if not (named and os.path.exists(named)):
        yield Path.home() / ".pip" / "pip.conf"
        yield platformdirs.user_config_path("pip") / "pip.conf"
    yield Path(sys.prefix, "pip.conf")
    if named:
        yield Path(named)


def uv_settings(project: Path) -> IndexSettings:
    def variable(*names: str) -> str:
        return next(filter(None, map(os.environ.get, names)), "")

    def url(index: str) -> str:
        name, equals, rest = index.partition("=")
        return rest if equals and "/" not in name else index

    default = url(variable("UV_DEFAULT_INDEX", "UV_INDEX_URL"))
    extra = [url(index) for index in variable("UV_INDEX", "UV_EXTRA_INDEX_URL").split()]
    find_links = [link for link in variable("UV_FIND_LINKS").split(",") if link]
    no_index = False
    for path, table in _uv_tables(project):
        try:
            for options in (table.get("pip", {}), table):
                for index in options.get("index", ()):
                    if index.get("default"):
                        default = default or index["url"]
                    elif not index.get("explicit"):
                        extra.append(index["url"])
                default = default or options.get("index-url", "")
                extra += options.get("extra-index-url", ())
                find_links += [
                    link if "://" in link else str(path.parent / link)
                    for link in options.get("find-links", ())
                ]
                no_index = no_index or options.get("no-index", False)
        except (AttributeError, KeyError, TypeError) as error:
            raise CompatError(f"{path} has index settings that uv refuses: {error!r}.") from None
    return IndexSettings(
        default or None,
        tuple(extra),
        tuple(find_links),
        no_index,
        variable("SSL_CERT_FILE") or None,
    )


def _uv_tables(project: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """In uv's order: an earlier table wins."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        yield Path(named), read_toml(Path(named))
        return
    if os.environ.get("UV_NO_CONFIG", "").lower() in {"1", "true", "yes", "on"}:
        return
    for directory in (project, *project.parents):
        if (path := directory / "uv.toml").is_file():
            yield path, read_toml(path)
            break
        if (path := directory / "pyproject.toml").is_file():
            tools = read_toml(path).get("tool", {})
            if "uv" in tools:
                yield path, tools["uv"]
                break
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv", "uv.toml")
    for path in (user, Path("/etc/xdg/uv/uv.toml"), Path("/etc/uv/uv.toml")):
        if path.is_file():
            yield path, read_toml(path)
