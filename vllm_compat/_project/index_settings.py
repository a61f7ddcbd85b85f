"""Where the user gets packages from, and how: by uv's settings, or else by pip's."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from .pip_settings import pip_settings
from .uv_settings import uv_settings


# No repr, since the URLs hold logins.
@dataclasses.dataclass(frozen=True, repr=False)
class IndexSettings:
    # None means the public index, and "" means that one of `find_links` takes its place.
    index_url: str | None = None
    extra_index_urls: Sequence[str] = ()
    find_links: Sequence[str] = ()
    no_index: bool = False
    # Every configured URL. Its login serves for any request to its server.
    logins: Sequence[str] = ()
    keyring_provider: str = "auto"
    # Hosts whose certificates are not checked.
    trusted_hosts: Sequence[str] = ()
    # Files and folders of certificates to trust, beside the system's.
    authorities: Sequence[str] = ()
    # Whether the user has told uv which store of certificates to trust.
    has_uv_store: bool = False
    client_cert: str | None = None
    # As requests takes them. Where there are none, the usual variables count.
    proxies: Mapping[str, str] = dataclasses.field(default_factory=dict)
    timeout: float = 60
    retries: int = 5
    # The fields that pip's settings have a part in. uv does not know of those.
    from_pip: frozenset[str] = frozenset()

    def with_only(self, index_url: str) -> IndexSettings:
        return dataclasses.replace(
            self, index_url=index_url, extra_index_urls=(), find_links=(), no_index=False
        )


def index_settings(project: Path) -> IndexSettings:
    pip, uv = pip_settings(), uv_settings(project)
    settings, from_pip = pip | uv, pip.keys() - uv.keys()
    # A server that either tool trusts is trusted.
    for name in pip.keys() & uv.keys() & {"trusted_hosts", "authorities"}:
        settings[name] = list(dict.fromkeys(uv[name] + pip[name]))
        from_pip.add(name)
    logins = [
        url
        for tool in (uv, pip)
        for url in (
            tool.get("index_url", ""),
            *tool.get("extra_index_urls", ()),
            *tool.get("find_links", ()),
        )
    ]
    return IndexSettings(**settings, logins=logins, from_pip=frozenset(from_pip))


def uv_environment(settings: IndexSettings) -> dict[str, str]:
    """pip's part of the settings as uv's variables, since uv does not read pip's."""
    files = [path for path in settings.authorities if not os.path.isdir(path)]
    folders = [path for path in settings.authorities if os.path.isdir(path)]
    translations: dict[str, dict[str, str | None]] = {
        "index_url": {"UV_DEFAULT_INDEX": settings.index_url},
        "extra_index_urls": {
            "UV_INDEX": " ".join(settings.extra_index_urls),
            # pip takes the best match from any index; uv stops at the first that has the name.
            "UV_INDEX_STRATEGY": os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match"),
        },
        "find_links": {"UV_FIND_LINKS": ",".join(settings.find_links)},
        "keyring_provider": {
            "UV_KEYRING_PROVIDER": None if settings.keyring_provider == "disabled" else "subprocess"
        },
        "trusted_hosts": {"UV_INSECURE_HOST": " ".join(settings.trusted_hosts)},
        "authorities": {
            "SSL_CERT_FILE": files[0] if files else None,
            "SSL_CERT_DIR": os.pathsep.join(folders),
        },
        "client_cert": {"SSL_CLIENT_CERT": settings.client_cert},
        "proxies": {
            "HTTP_PROXY": settings.proxies.get("http"),
            "HTTPS_PROXY": settings.proxies.get("https"),
        },
        "timeout": {"UV_HTTP_TIMEOUT": str(math.ceil(settings.timeout))},
        "retries": {"UV_HTTP_RETRIES": str(settings.retries)},
    }
    environment = {
        variable: value
        for name in settings.from_pip & translations.keys()
        for variable, value in translations[name].items()
        if value
    }
    if "proxies" in settings.from_pip:
        # pip's own proxy has no exceptions, and an empty one turns every proxy off.
        environment["NO_PROXY"] = "" if settings.proxies["https"] else "*"
    if not settings.has_uv_store:
        # pip trusts both of these.
        environment["UV_TLS_CA_STORE"] = "system,bundled"
    return environment
