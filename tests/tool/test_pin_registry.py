"""The registry client, against servers that page, refuse, stall and mislead."""

import json
import os
import socket
import time

import oras.defaults
import pytest
import requests

from tests.pinned import OLD, A, contents, project
from tests.registry_server import REPOSITORY, Server, basic, log_in, loopback_only, registry
from tests.trees import write
from vllm_compat import CompatError
from vllm_compat.tool.ancestry.images import parse_image
from vllm_compat.tool.commands.pin import transport
from vllm_compat.tool.commands.pin.registry import Registry

__all__ = ["loopback_only", "registry"]
TAGS = [f"v0.{minor}.0" for minor in range(10, 30)]


def tags_of(server, timeout=5):
    return Registry(parse_image(f"{server.host}/{REPOSITORY}"), None, timeout).tags(lambda n: None)


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def test_a_token_is_reused_and_renewed_between_pages(registry):
    registry.tags, registry.token_life = TAGS, 4

    assert tags_of(registry) == TAGS
    asked = [path for _, path, _ in registry.requests if path.startswith("/token")]
    assert asked == ["/token?service=test&scope=repository%3Avllm%2Fvllm-openai-rocm%3Apull"] * 2


def test_an_empty_page_with_a_relative_link_is_not_the_end(registry):
    registry.tags, registry.troubles = (
        TAGS,
        [(200, {"Link": '<?last=a>; rel="next"'}, {"tags": []})],
    )

    assert tags_of(registry) == TAGS


def test_a_login_goes_to_the_token_service_and_never_to_output(cli, registry, tmp_path):
    registry.tags, registry.token_life, registry.login = [f"nightly-{A}"], 9, ("me", "hunter2")
    project(tmp_path, rocm={"image": OLD, "registry": registry.url})

    log_in(tmp_path / ".docker", "another.invalid", "me", "hunter2")
    stranger = cli("pin", "verify")
    assert {given for _, _, given in registry.requests} == {None}
    log_in(tmp_path / ".docker", registry.host, "me", "hunter1")
    wrong = cli("pin", "verify")
    log_in(tmp_path / ".docker", registry.host, "me", "hunter2")
    was = contents(tmp_path)
    right = cli("pin", "verify")

    assert (stranger.status, wrong.status, right.status) == (2, 2, 0)
    assert "docker login" in wrong.err
    for secret in ("hunter", basic("me", "hunter1"), basic("me", "hunter2"), "secret-token"):
        assert secret not in repr([stranger, wrong, right])
    assert all(p.startswith("/token") for _, p, given in registry.requests if "Basic" in str(given))
    assert contents(tmp_path) == was
    assert not (tmp_path / ".cache").exists()


def test_a_credential_helper_is_asked_and_netrc_is_not(registry, tmp_path, monkeypatch):
    registry.tags, registry.token_life, registry.login = TAGS, 99, ("me", "hunter2")
    helper = """#!/bin/sh\necho '{"Username": "me", "Secret": "hunter2"}'\n"""
    config = json.dumps({"credHelpers": {registry.host: "test"}})
    netrc = "default login other password other"
    write(
        tmp_path, {"docker-credential-test": helper, ".docker/config.json": config, "netrc": netrc}
    )
    (tmp_path / "docker-credential-test").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    assert tags_of(registry) == TAGS


@pytest.mark.parametrize("status", [200, 307])
def test_another_server_gets_no_token_and_no_login(registry, tmp_path, status):
    def challenge(request):
        return 401, {"WWW-Authenticate": f'Bearer realm="{other.url}/token"'}, {}

    def lead_away(request):
        if not request.headers.get("Authorization"):
            return 401, {"WWW-Authenticate": 'Basic realm="test"'}, {}
        return status, {"Location": other.url, "Link": f"<{other.url}>; rel=next"}, {"tags": ["a"]}

    with Server(challenge) as other, Server(lead_away) as first:
        log_in(tmp_path / ".docker", first.host, "me", "hunter2")
        with pytest.raises(CompatError, match=r"another host|refuses access"):
            tags_of(first)

    assert other.requests == [("GET", "/", None)] * (status == 307)


def test_a_login_needs_tls_beyond_loopback(registry, tmp_path, monkeypatch):
    registry.token_life = 1
    log_in(tmp_path / ".docker", registry.host, "me", "hunter2")
    monkeypatch.setattr(transport, "is_loopback", lambda url: False)

    with pytest.raises(CompatError, match="without TLS"):
        tags_of(registry)
    assert {given for _, _, given in registry.requests} == {None}


def test_a_rate_limit_is_waited_out(registry, waits):
    registry.tags, registry.troubles = TAGS, [(429, {"Retry-After": 7}, {})] * 2

    assert tags_of(registry) == TAGS
    assert waits == [7, 7]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((429, {"Retry-After": 21600}, {}), "asks to wait 21600 s"),
        ((429, {"Retry-After": "Fri, 31 Dec 2100 00:00:00 GMT"}, {}), "asks to wait"),
        ((429, {"Retry-After": "soon"}, {}), "Cannot reach"),
        ((429, {}, {}), "limits the rate of requests"),
        ((503, {}, {}), "answered 503 4 times"),
        ((401, {}, {}), r"refuses access .*\(401\)"),
        ((401, {"WWW-Authenticate": 'Bearer service="x"'}, {}), "gives none"),
        ((403, {}, {}), r"\(403\)"),
        ((404, {}, {}), "has no repository"),
        ((400, {}, {}), "answers 400"),
        ((200, {}, b"<html>"), "is no registry"),
        ((200, {}, {"tags": ["a\n::error::b"]}), "is no registry"),
        ((200, {}, {"tags": "abc"}), "is no registry"),
        ((200, {"Link": "<list>; rel=next"}, {"tags": ["a"]}), "in a circle"),
        ((200, {"Link": "<http://[>; rel=next"}, {"tags": ["a"]}), "invalid"),
        ((302, {"Location": "http://["}, {}), "Cannot reach"),
        ((302, {"Location": "/"}, {}), "TooManyRedirects"),
    ],
)
def test_a_failure_names_its_cause(waits, answer, message):
    with Server(lambda request: answer) as server, pytest.raises(CompatError, match=message):
        tags_of(server)
    assert sum(waits) < 5


@pytest.mark.parametrize("is_listening", [True, False])
def test_a_silent_or_dead_registry_is_not_an_expired_tag(cli, tmp_path, is_listening):
    project(tmp_path, rocm={"image": OLD})
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if is_listening:
            listener.listen()
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        result = cli("pin", "verify", "--registry", host, "--timeout=0.2", "--format=json")

    assert (result.status, result.json["findings"]) == (2, [])
    assert ("silent for 0.2 s" if is_listening else "Connection refused") in result.err


def test_a_password_in_the_registrys_url_is_refused_unseen(cli, tmp_path, registry):
    project(tmp_path, rocm={"image": OLD})

    result = cli("pin", "verify", "--registry", f"http://me:hunter2@{registry.host}")

    assert (result.status, registry.requests) == (2, [])
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize("prefix", ["", f"{oras.defaults.registry.index_name}/"])
def test_the_default_registry_is_the_librarys(monkeypatch, prefix):
    asked, missing = [], requests.Response()
    missing.status_code = 404
    monkeypatch.setattr(
        Registry, "do_request", lambda _, url, *a, **k: asked.append(url) or missing
    )

    assert Registry(parse_image(f"{prefix}python"), None, 1).digest_of("3") is None
    host = oras.defaults.registry.default_v2_registry["host"]
    assert asked == [f"https://{host}/v2/library/python/manifests/3"]
