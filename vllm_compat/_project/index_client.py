"""Sends requests to a package index, with the user's logins, certificates and proxies."""

from __future__ import annotations

import contextlib
import functools
import ssl
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
import truststore
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import should_bypass_proxies

from .._errors import CompatError
from .index_settings import IndexSettings
from .logins import login_in, stored_by_uv, stored_in_keyring
from .secrets import root_cause

# Servers hide a private package behind any of these.
_MAY_WANT_A_LOGIN = (401, 403, 404)
_WORTH_RETRYING = (408, 429, *range(500, 600))
# Debian's and Red Hat's. uv reads them, but the OpenSSL of a Python from conda looks elsewhere.
_SYSTEM_BUNDLES = (
    Path("/etc/ssl/certs/ca-certificates.crt"),
    Path("/etc/pki/tls/certs/ca-bundle.crt"),
)


class IndexFailure(CompatError):
    """Its text names the server, and no other part of the URL."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class IndexClient:
    """For one index or page of links, and for the files that it lists."""

    def __init__(self, url: str, settings: IndexSettings) -> None:
        self.url = url
        self.settings = settings

    @contextlib.contextmanager
    def get(self, url: str, headers: Mapping[str, str]) -> Iterator[requests.Response]:
        """The successful response. A failure, also while its body is read, is an IndexFailure."""
        where, timeout = server(url), self.settings.timeout
        if self.settings.client_cert and not Path(self.settings.client_cert).is_file():
            raise CompatError(f"The client certificate {self.settings.client_cert} is missing.")
        try:
            with requests.Session() as session:
                for scheme in ("http://", "https://"):
                    session.mount(scheme, self._adapter)
                response = session.get(
                    url,
                    headers=headers,
                    stream=True,
                    timeout=timeout,
                    cert=self.settings.client_cert,
                    proxies=dict(self.settings.proxies),
                )
                with response:
                    if not response.ok:
                        raise _refusal(where, response.status_code)
                    yield response
        except requests.exceptions.ProxyError as error:
            cause = root_cause(error, timeout)
            raise IndexFailure(f"The proxy does not lead to {where}: {cause}.") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            cause = root_cause(error, timeout)
            raise IndexFailure(f"Cannot read from the index at {where}: {cause}.") from None

    @functools.cached_property
    def _adapter(self) -> HTTPAdapter:
        return _Adapter(self.url, self.settings)


def server(url: str) -> str:
    """All that a message may show of a URL, since its path or query can hold a token too."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"https": 443}.get(parts.scheme, 80)
    except ValueError:
        raise IndexFailure(
            "The index's address has an invalid host or port. In a password, write /, ? and # "
            "as %2F, %3F and %23."
        ) from None
    return f"{parts.scheme}://{parts.hostname}:{port}"


def _refusal(where: str, status: int) -> IndexFailure:
    message = f"The index at {where} answers {status}."
    if status in (401, 403):
        message += " Check the login in the index's URL, or in ~/.netrc."
    return IndexFailure(message, status)


class _Adapter(HTTPAdapter):
    """Chooses the login and the certificate check again at each redirect to another server."""

    def __init__(self, index_url: str, settings: IndexSettings) -> None:
        retry = urllib3.Retry(
            total=settings.retries,
            # Each of these may take the whole timeout.
            connect=2,
            read=2,
            # A bad certificate stays bad.
            other=0,
            status_forcelist=_WORTH_RETRYING,
            backoff_factor=0.25,
            retry_after_max=60,
            raise_on_status=False,
        )
        super().__init__(max_retries=retry)
        self._index_url = index_url
        self._settings = settings
        self._stored_login: str | None = None

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:  # type: ignore[override]
        url = request.url or ""
        options["verify"] = not any(_names(host, url) for host in self._settings.trusted_hosts)
        no_proxy = self._settings.proxies.get("no_proxy")
        if no_proxy and should_bypass_proxies(url, no_proxy):
            options["proxies"] = {}
        is_the_index = _is_same_server(self._index_url, url)
        login = (is_the_index and self._stored_login) or self._login_in_a_url(url)
        response = self._send(request, login, options)
        if is_the_index and response.status_code in _MAY_WANT_A_LOGIN and not self._stored_login:
            self._stored_login = self._look_up_login(response.status_code)
            if self._stored_login:
                response.close()
                return self._send(request, self._stored_login, options)
        return response

    def _send(
        self, request: requests.PreparedRequest, login: str | None, options: dict[str, Any]
    ) -> requests.Response:
        # Without a login of ours, the request keeps the one that requests took from .netrc.
        if login:
            request = request.copy()
            request.headers["Authorization"] = login
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            return super().send(request, **options)

    def _login_in_a_url(self, url: str) -> str | None:
        urls = (url, self._index_url, *self._settings.logins)
        logins = (login_in(known) for known in urls if _is_same_server(known, url))
        return next(filter(None, logins), None)

    def _look_up_login(self, status: int) -> str | None:
        parts = urlsplit(self._index_url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        user = unquote(parts.username or "")
        if parts.password:
            return None
        if login := stored_by_uv(bare):
            return login
        # A keyring may open a dialog, so it is not asked about every package that is missing.
        if self._settings.keyring_provider != "disabled" and (status == 401 or user):
            return stored_in_keyring(bare, user)
        return None

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify and host["scheme"] == "https":
            return host, {**pool, "ssl_context": self._trust}
        return host, pool

    @functools.cached_property
    def _trust(self) -> ssl.SSLContext:
        """The system's authorities and the user's. requests adds certifi's."""
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for path in {
            *filter(Path.is_file, _SYSTEM_BUNDLES),
            *map(Path, self._settings.authorities),
        }:
            if path.is_dir():
                # uv takes any certificate there, and OpenSSL only those named by their hash.
                for file in path.iterdir():
                    with contextlib.suppress(OSError):
                        context.load_verify_locations(file)
                continue
            try:
                context.load_verify_locations(path)
            except OSError as error:
                raise CompatError(f"Cannot read certificates from {path}: {error}.") from None
        return context


def _is_same_server(known: str, url: str) -> bool:
    """An upgrade from http to https counts as the same."""
    try:
        return not requests.sessions.SessionRedirectMixin().should_strip_auth(known, url)
    except ValueError:
        # `known` is malformed, which is reported if it is ever asked.
        return False


def _names(trusted_host: str, url: str) -> bool:
    """Whether `host`, `host:port`, `scheme://host` or `*` names the URL's server."""
    scheme, _, address = trusted_host.lower().rstrip("/").rpartition("://")
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    addresses = ("*", host, f"{host}:{parts.port or 443}")
    return scheme in ("", parts.scheme) and address in addresses
