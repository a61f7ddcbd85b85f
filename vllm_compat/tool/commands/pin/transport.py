"""The HTTP session under the registry client: time-outs, rate limits, and where logins may go."""

from __future__ import annotations

import re
from http.cookiejar import DefaultCookiePolicy
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

from ...._errors import CompatError
from ...._project.secrets import root_cause

_MAX_WAIT_SECONDS = 60
_RETRIES = 3
_BUSY = {429: "limits the rate of requests", **dict.fromkeys((500, 502, 503, 504), "is failing")}


def origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"https": 443}.get(parts.scheme, 80)
    except ValueError:
        raise CompatError("The registry's address has an invalid host or port.") from None


def is_loopback(url: str) -> bool:
    return re.fullmatch(r"localhost|127(\.\d+){3}|::1", origin(url)[1] or "") is not None


class _BoundedRetry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        seconds = super().get_retry_after(response)
        if seconds and seconds > _MAX_WAIT_SECONDS:
            raise CompatError(
                f"The registry answers {response.status}, and asks to wait {seconds:.0f} s. Run "
                "again then, or run `docker login` for a higher limit."
            )
        return seconds


class Session(requests.Session):
    """Its errors name a host and a cause, and never a URL's query, a header or a body."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self._timeout = timeout
        # Without this, requests would put a login from ~/.netrc in place of the token.
        self.auth = lambda request: request
        # Some registries take a client that returns cookies for a browser.
        self.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        retry = _BoundedRetry(
            _RETRIES,
            connect=0,
            read=0,
            other=0,
            status_forcelist=_BUSY,
            backoff_factor=0.25,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retry))

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        # Unlike the original, this takes no login from ~/.netrc for the host of a redirect.
        if origin(prepared_request.url) != origin(response.request.url):
            prepared_request.headers.pop("Authorization", None)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url = str(request.url)
        scheme, name, port = origin(url)
        host = f"{scheme}://{name}:{port}"
        if "Authorization" in request.headers and scheme != "https" and not is_loopback(url):
            raise CompatError(f"{host} asks for a login or a token without TLS, and gets none.")
        options["timeout"] = self._timeout
        try:
            response = super().send(request, **options)
        # A malformed redirect gets past requests as a ValueError.
        except (OSError, ValueError) as error:
            cause = root_cause(error, self._timeout)
            advice = ", which --timeout changes" if "silent" in cause else ""
            raise CompatError(f"Cannot reach {host}: {cause}{advice}.") from None
        if trouble := _BUSY.get(response.status_code):
            raise CompatError(
                f"{host} {trouble}: it answered {response.status_code} {_RETRIES + 1} times. "
                "Run again later."
            )
        return response
