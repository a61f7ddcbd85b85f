"""Asks a registry about one repository's tags, through the OCI distribution API."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import oras.auth.utils
import oras.defaults
import oras.provider
import requests

from ...._errors import CompatError
from ...._project.config import read_text
from ...ancestry.images import DIGEST, TAG, Image
from .transport import Session, is_loopback, origin

_MAX_TAGS = 1_000_000
_MAX_PAGES = 20_000
_DEFAULT = oras.defaults.registry


class Registry(oras.provider.Registry):
    """oras pages, fetches tokens and asks credential helpers.

    Its `do_request` is replaced: that has no time-out, sleeps for two minutes on a dead server,
    keeps an expired token, cannot answer a Basic challenge, and sends the token to any host that
    a Link header names.
    """

    def __init__(self, image: Image, url: str | None, timeout: float) -> None:
        """`url` stands in for the registry that the image names."""
        self._repository = image.repository
        is_default = image.registry in (None, _DEFAULT.index_name, _DEFAULT.index_hostname)
        if is_default and "/" not in image.repository:
            self._repository = f"library/{image.repository}"
        if url is None and is_default:
            url = "{scheme}://{host}".format(**_DEFAULT.default_v2_registry)
            self._login_names = [_DEFAULT.index_server, _DEFAULT.index_name]
        else:
            url = _base_url(url or str(image.registry))
            self._login_names = [urlsplit(url).netloc, url]
        super().__init__(insecure=url.startswith("http:"))
        self.session = self.auth.session = Session(timeout)
        self._url = url
        self._authorization: dict[str, str] = {}

    def tags(self, advance: Callable[[int], None]) -> list[str]:
        tags: list[str] = []
        visited: set[str] = set()

        def read_page(response: requests.Response) -> bool:
            page = self._tags_in(response)
            tags.extend(page)
            advance(len(page))
            if response.url in visited:
                raise CompatError(f"The pages of tags at {self._url} lead in a circle.")
            visited.add(response.url)
            if len(tags) > _MAX_TAGS or len(visited) > _MAX_PAGES:
                raise CompatError(
                    f"{self._url} lists over {_MAX_TAGS:,} tags or {_MAX_PAGES:,} pages of them."
                )
            if following := response.links.get("next"):
                origin(following["url"])  # This raises if the address is invalid.
                # A link is relative to its page, and oras would take it from the host's root.
                response.headers["Link"] = f"<{urljoin(response.url, following['url'])}>; rel=next"
            return True

        self._do_paginated_request(f"{self._url}/v2/{self._repository}/tags/list", read_page)
        return list(dict.fromkeys(tags))

    def digest_of(self, reference: str) -> str | None:
        """None for a tag or digest that is not published, and "" if the registry gives none."""
        accept = {"Accept": ", ".join(oras.defaults.default_manifest_accepted_media_types)}
        # HEAD, because registries count a GET as a pull.
        url = f"{self._url}/v2/{self._repository}/manifests/{reference}"
        response = self.do_request(url, "HEAD", headers=accept)
        if response.status_code == 404:
            return None
        self._check_200_response(response)
        if "html" in response.headers.get("Content-Type", ""):
            raise CompatError(f"{self._url} is no registry: it answers with a web page.")
        digest = response.headers.get("Docker-Content-Digest", "")
        return digest if re.fullmatch(DIGEST, digest) else ""

    def do_request(self, url: str, method: str, headers: dict[str, str]) -> requests.Response:
        if origin(url) != origin(self._url):
            raise CompatError(f"{self._url} links to another host for its next page of tags.")
        response = self.session.request(method, url, headers=headers | self._authorization)
        # A host that we were redirected to may not choose where the login is sent.
        if response.status_code == 401 and origin(response.url) == origin(self._url):
            self._authorization = self._answer(response.headers.get("WWW-Authenticate", ""))
            response = self.session.request(method, url, headers=headers | self._authorization)
        return response

    def _answer(self, challenge: str) -> dict[str, str]:
        login = self._login()
        if not re.search(r"(?i)\bbearer\s", challenge):
            is_asked_for = challenge.lower().startswith("basic")
            return {"Authorization": f"Basic {login}"} if login and is_asked_for else {}
        fields = oras.auth.utils.parse_auth_header(challenge)
        fields.scope = fields.scope or f"repository:{self._repository}:pull"
        try:
            token = self.auth.request_token(fields)
        except (AttributeError, ValueError):
            raise CompatError(f"{self._url} asks for a token, but gives none.") from None
        if token and not re.fullmatch(r"[!-~]+", str(token)):
            raise CompatError(f"{self._url} gives a token that does not fit in a header.")
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _login(self) -> str | None:
        """What `docker login` stored for this registry, and for no other."""
        path = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
        if not os.path.isfile(path):
            return None
        try:
            self.auth._auth_config = json.loads(read_text(path))
            if not any(map(self.auth._load_auth, self._login_names)):
                return None
            login: str = self.auth._basic_auth
            if re.fullmatch(r"[A-Za-z0-9+/=]+", login):
                return login
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CompatError(
                f"Cannot read the logins of {path}: {type(error).__name__}."
            ) from None
        raise CompatError(f"The login for {self._url} in {path} is not base64. Log in again.")

    def _check_200_response(self, response: requests.Response) -> None:
        status = response.status_code
        if status in (401, 403):
            raise CompatError(
                f"{self._url} refuses access to {self._repository} ({status}). Check the name, "
                "and run `docker login` if it is private."
            )
        if status == 404:
            raise CompatError(f"{self._url} has no repository {self._repository} (404).")
        if status != 200:
            raise CompatError(f"{self._url} answers {status} for {self._repository}.")

    def _tags_in(self, response: requests.Response) -> list[str]:
        try:
            # A repository whose tags were all deleted has null.
            tags = response.json()["tags"] or []
            if isinstance(tags, list) and all(re.fullmatch(TAG, tag) for tag in tags):
                return tags
        except (KeyError, TypeError, ValueError) as error:
            raise self._no_tag_list() from error
        raise self._no_tag_list()

    def _no_tag_list(self) -> CompatError:
        return CompatError(f"{self._url} is no registry: its answer is not a list of tags.")


def _base_url(text: str) -> str:
    """As with Docker, a registry on loopback needs no TLS."""
    match = re.fullmatch(r"(?:(https?)://)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?)/?", text)
    if not match:
        # The message does not quote the URL, since it may hold a password.
        raise CompatError(
            "Expected a registry as https://HOST or https://HOST:PORT, with no path. A login "
            "comes from `docker login`."
        )
    scheme, host = match.groups()
    return f"{scheme or ('http' if is_loopback(f'//{host}') else 'https')}://{host}"
