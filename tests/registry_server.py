"""A registry on loopback that pages, asks for tokens, and fails on request."""

import base64
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

REPOSITORY = "vllm/vllm-openai-rocm"


def digest(tag):
    return "sha256:" + hashlib.sha256(tag.encode()).hexdigest()


def basic(user, password):
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def log_in(folder, host, user, password):
    """As `docker login` does."""
    folder.mkdir(exist_ok=True)
    auths = {host: {"auth": basic(user, password)}}
    (folder / "config.json").write_text(json.dumps({"auths": auths}))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No other host, no proxy, and none of the logins of whoever runs the tests."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"The test tried to reach {host}.")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / ".docker"))


class Server(ThreadingHTTPServer):
    """Answers each request with the status, headers and body that `answer` gives."""

    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests = []
        if answer:
            self.answer = answer
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def page_of(tags, url, size):
    """Paging as the distribution specification has it."""
    last = parse_qs(url.query).get("last", [""])[0]
    rest = sorted(tag for tag in tags if tag > last)
    link = f'<{url.path}?n={size}&last={rest[size - 1]}>; rel="next"' if rest[size:] else None
    return 200, {"Link": link} if link else {}, {"tags": rest[:size] or None}


class Registry(Server):
    def __init__(self):
        super().__init__()
        self.image = f"{self.host}/{REPOSITORY}"
        self.tags = []
        self.page_size = 3
        # Answers that come before any other, one for each request.
        self.troubles = []
        # How many requests a token is good for. None means that no token is needed.
        self.token_life = None
        self.login = None
        self._tokens = {}

    def answer(self, request):
        url, given = urlsplit(request.path), request.headers.get("Authorization", "")
        if self.troubles:
            return self.troubles.pop(0)
        if url.path == "/token":
            if self.login and given != f"Basic {basic(*self.login)}":
                return 401, {}, {}
            token = f"secret-token-{len(self._tokens)}"
            self._tokens[f"Bearer {token}"] = self.token_life
            return 200, {}, {"access_token": token}
        if self.token_life:
            if not self._tokens.get(given):
                challenge = f'Bearer realm="{self.url}/token",service="test"'
                return 401, {"WWW-Authenticate": challenge}, {}
            self._tokens[given] -= 1
        if url.path == f"/v2/{REPOSITORY}/tags/list":
            return page_of(self.tags, url, self.page_size)
        reference = url.path.removeprefix(f"/v2/{REPOSITORY}/manifests/")
        for tag in self.tags:
            if reference in (tag, digest(tag)):
                return 200, {"Docker-Content-Digest": digest(tag)}, {}
        return 404, {}, {}


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        status, headers, body = self.server.answer(self)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass
