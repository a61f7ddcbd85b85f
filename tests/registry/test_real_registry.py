"""`pin` against a registry that we did not write."""

import base64
import ssl
import time
from urllib.parse import parse_qs, urlsplit

import bcrypt
import jwt
import pytest
import requests
import trustme

from tests.pinned import found, project
from tests.registry.conftest import serving
from tests.registry_server import REPOSITORY, Server, basic, log_in, page_of


@pytest.fixture
def find(cli, history):
    def run(host, *options):
        options = ("--contains=#101", "--repo", history.path, "--format=json", *options)
        return cli("pin", "find", f"{host}/{REPOSITORY}", *options)

    return run


def test_find_set_and_verify(cli, find, real, history, tmp_path):
    old = f"{real.image}:nightly-{history.before}"
    pin = {"image": old, "files": ["Dockerfile"], "contains": ["#101"]}
    project(tmp_path, {"Dockerfile": f"FROM {old}\n"}, rocm=pin)
    options = "--repo", history.path, "--format=json"
    assert found(cli("pin", "verify", *options)) == [("pyproject.toml", 3, "lacks-change")]

    unpublished = cli("pin", "set", "rocm", f"nightly-{history.fix}", *options)
    first = find(real.host).json["first"]["image"]

    assert found(unpublished) == [("pyproject.toml", 3, "not-published")]
    assert first == f"{real.image}:nightly-{history.after}"
    assert cli("pin", "set", "rocm", first, *options).status == 0
    assert (tmp_path / "Dockerfile").read_text() == f"FROM {first}\n"
    assert cli("pin", "verify", *options).status == 0


def test_a_digest_is_followed_and_a_deleted_tag_has_expired(cli, real, history, tmp_path):
    old = f"{real.image}:v0.27.0@{real.push('v0.27.0')}"
    project(tmp_path, {"a": old}, rocm={"image": old, "files": ["a"]})
    digest = real.push("v0.28.0")

    cli("pin", "set", "rocm", "v0.28.0")
    assert (tmp_path / "a").read_text() == f"{real.image}:v0.28.0@{digest}"
    assert cli("pin", "verify").status == 0

    real.delete(digest)
    assert found(cli("pin", "verify", "--format=json")) == [("pyproject.toml", 3, "not-published")]


def test_its_tags_in_pages(find, real, history):
    """Version 2.8 ignores `n` and lists every tag at once, so a proxy cuts its list into pages."""

    def paged(request):
        url = urlsplit(request.path)
        tags = requests.get(f"http://{real.host}{url.path}", timeout=30).json()["tags"]
        return page_of(tags, url, 50)

    with Server(paged) as proxy:
        assert find(proxy.host).json["first"]["commit"] == history.after
    assert len(proxy.requests) == 6


def test_an_unknown_repository(cli, real, history):
    result = cli("pin", "find", f"{real.host}/none", "--contains=#101", "--repo", history.path)

    assert result.status == 2
    assert "has no repository none" in result.err


def test_a_password_over_tls(find, real, storage, history, tmp_path, monkeypatch):
    authority, pem = trustme.CA(), str(tmp_path / "server.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "users").write_bytes(b"me:" + bcrypt.hashpw(b"hunter2", bcrypt.gensalt(4)))
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "users")}}

    with serving(storage, tmp_path, {"certificate": pem, "key": pem}, auth=auth) as host:
        untrusted = find(host, f"--registry=https://{host}")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        anonymous = find(host, f"--registry=https://{host}")
        log_in(tmp_path / ".docker", host, "me", "hunter2")
        known = find(host, f"--registry=https://{host}")

    assert "certificate verify failed" in untrusted.err
    assert "docker login" in anonymous.err
    assert known.json["first"]["commit"] == history.after


@pytest.mark.parametrize("is_private", [False, True])
def test_a_token_for_the_scope_that_it_asks_for(find, real, storage, history, tmp_path, is_private):
    authority = trustme.CA()
    signer = authority.issue_cert("tokens.invalid")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate = ssl.PEM_cert_to_DER_cert(signer.cert_chain_pems[0].bytes().decode())

    def issue(request):
        query, now = parse_qs(urlsplit(request.path).query), int(time.time())
        kind, name, actions = query["scope"][0].split(":")
        is_known = request.headers.get("Authorization") == f"Basic {basic('me', 'hunter2')}"
        access = [{"type": kind, "name": name, "actions": actions.split(",")}]
        claims = {"iss": "test", "aud": query["service"][0], "nbf": now - 60, "exp": now + 300}
        claims["access"] = access if is_known or not is_private else []
        header = {"x5c": [base64.b64encode(certificate).decode()]}
        return (
            200,
            {},
            {"token": jwt.encode(claims, signer.private_key_pem.bytes(), "ES256", header)},
        )

    with Server(issue) as issuer:
        token = {"realm": issuer.url, "service": "test", "issuer": "test"}
        auth = {"token": token | {"rootcertbundle": str(tmp_path / "ca.pem")}}
        with serving(storage, tmp_path, auth=auth) as host:
            anonymous = find(host)
            log_in(tmp_path / ".docker", host, "me", "hunter2")
            known = find(host)

    assert anonymous.status == 2 * is_private
    assert known.json["first"]["commit"] == history.after
