"""Reads uv's index settings. uv has no command that prints them for a program."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from .._errors import CompatError
from .config import read_toml

_Table = dict[str, Any]
_STORE_KEYS = ("tls-ca-store", "system-certs", "native-tls")


def uv_settings(project: Path) -> dict[str, Any]:
    """The fields of `IndexSettings` that the user has set for uv."""
    settings: dict[str, Any] = {}
    for origin, folder, table in _tables(project):
        try:
            for options in (table.get("pip", {}), table):
                for name, value in _settings_in(options, folder):
                    # As in uv, lists add up, and otherwise the first value wins.
                    if isinstance(value, list):
                        settings[name] = settings.get(name, []) + value
                    elif value is not None:
                        settings.setdefault(name, value)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise CompatError(f"{origin} has index settings that uv refuses.") from None
    proxies = {key: settings.pop(key) for key in ("http", "https", "no_proxy") if key in settings}
    if proxies:
        settings["proxies"] = proxies
    return {name: value for name, value in settings.items() if value != []}


def _settings_in(options: _Table, folder: Path) -> Iterator[tuple[str, Any]]:
    def located(url: str) -> str:
        return url if "://" in url else str(folder / url)

    sources = options.get("sources", {}).get("vllm", [])
    chosen = [entry.get("index") for entry in (sources if isinstance(sources, list) else [sources])]
    for index in options.get("index", ()):
        url = _with_login(located(index["url"]), index.get("name"))
        is_wanted = not index.get("explicit") or index.get("name") in filter(None, chosen)
        if index.get("format") == "flat":
            yield "find_links", [url] if is_wanted else []
            yield "index_url", "" if index.get("default") else None
        elif index.get("default"):
            yield "index_url", url
        elif is_wanted:
            yield "extra_index_urls", [url]
    yield "index_url", located(options["index-url"]) if options.get("index-url") else None
    yield "extra_index_urls", [located(url) for url in options.get("extra-index-url", ())]
    yield "find_links", [located(url) for url in options.get("find-links", ())]
    yield "trusted_hosts", [str(host) for host in options.get("allow-insecure-host", ())]
    yield "authorities", options.get("authorities")
    for name in ("no-index", "keyring-provider", "client-cert", "timeout", "retries"):
        yield name.replace("-", "_"), options.get(name)
    yield "has_uv_store", any(options.get(key) is not None for key in _STORE_KEYS) or None
    yield "http", options.get("http-proxy")
    yield "https", options.get("https-proxy")
    yield "no_proxy", ",".join(options.get("no-proxy", ())) or None


def _with_login(url: str, name: str | None) -> str:
    prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", (name or "").upper())
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if not (name and (user or password) and url.startswith("http")):
        return url
    parts = urlsplit(url)
    user = quote(user, safe="") or parts.username or ""
    password = quote(password, safe="") or parts.password or ""
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=f"{user}:{password}@{host}").geturl()


def _tables(project: Path) -> Iterator[tuple[object, Path, _Table]]:
    """Each origin of settings, the folder where its paths start, and its table. The first wins."""
    yield "The environment", Path.cwd(), _variables()
    for path in _files(project):
        table = read_toml(path)
        yield path, path.parent, table["tool"]["uv"] if path.name == "pyproject.toml" else table


def _variables() -> _Table:
    """uv's variables, in the form of its settings file."""

    def variable(name: str) -> str:
        return os.environ.get(name, "").strip()

    def index(text: str) -> _Table:
        name, equals, url = text.partition("=")
        return {"name": name, "url": url} if equals and "/" not in name else {"url": text}

    def number(name: str) -> int | None:
        if variable(name) and not variable(name).isdecimal():
            raise CompatError(f"Expected a whole number in {name}.")
        return int(variable(name)) if variable(name) else None

    indexes = [index(text) for text in variable("UV_INDEX").split()]
    if default := variable("UV_DEFAULT_INDEX"):
        indexes.append(index(default) | {"default": True})
    authorities = [variable("SSL_CERT_FILE"), *variable("SSL_CERT_DIR").split(os.pathsep)]
    return {
        "index": indexes,
        "index-url": variable("UV_INDEX_URL"),
        "extra-index-url": variable("UV_EXTRA_INDEX_URL").split(),
        "find-links": filter(None, variable("UV_FIND_LINKS").split(",")),
        "allow-insecure-host": variable("UV_INSECURE_HOST").split(),
        "keyring-provider": variable("UV_KEYRING_PROVIDER") or None,
        **{key: variable("UV_" + key.upper().replace("-", "_")) or None for key in _STORE_KEYS},
        # These have no key in a file.
        "authorities": [path for path in authorities if os.path.exists(path)],
        "client-cert": variable("SSL_CLIENT_CERT") or None,
        "timeout": number("UV_HTTP_TIMEOUT"),
        "retries": number("UV_HTTP_RETRIES"),
    }


def _files(project: Path) -> Iterator[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        yield Path(named).absolute()
        return
    if _is_set("UV_NO_CONFIG"):
        return
    for folder in (project, *project.parents):
        own, shared = folder / "uv.toml", folder / "pyproject.toml"
        if own.is_file() or (shared.is_file() and "uv" in read_toml(shared).get("tool", {})):
            yield own if own.is_file() else shared
            break
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv", "uv.toml")
    if user.is_file():
        yield user
    if not _is_set("UV_NO_SYSTEM_CONFIG"):
        folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
        system = (Path(folder, "uv", "uv.toml") for folder in (*folders, "/etc"))
        yield from [path for path in system if path.is_file()][:1]


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in {"1", "true", "yes", "on", "y", "t"}
