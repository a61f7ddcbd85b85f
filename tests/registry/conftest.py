"""Debian's docker-registry, started on loopback."""

import contextlib
import hashlib
import json
import re
import shutil
import subprocess
import time

import pytest
import requests

from tests.pinned import history
from tests.registry_server import REPOSITORY, loopback_only
from tests.tool.conftest import cli

__all__ = ["cli", "history", "loopback_only"]
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"


@contextlib.contextmanager
def serving(storage, folder, tls=None, **settings):
    """The host and port of a registry on that storage."""
    program = shutil.which("docker-registry")
    if not program:
        pytest.fail("These tests need docker-registry: apt-get install docker-registry.")
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(storage)}, "delete": {"enabled": True}},
        "http": {"addr": "127.0.0.1:0"} | ({"tls": tls} if tls else {}),
    }
    (folder / "config.yml").write_text(json.dumps(config | settings))
    log = folder / "log"
    with log.open("wb") as output:
        command = [program, "serve", folder / "config.yml"]
        process = subprocess.Popen(command, stdout=output, stderr=output, env={})
    try:
        deadline = time.monotonic() + 30
        while not (address := re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield address[1]
    finally:
        process.terminate()
        process.wait()


class Publisher:
    def __init__(self, host):
        self.host, self.image = host, f"{host}/{REPOSITORY}"
        self._url = f"http://{host}/v2/{REPOSITORY}"
        self._session = requests.Session()
        self._session.trust_env = False
        upload = self._call("POST", f"{self._url}/blobs/uploads/").headers["Location"]
        self._config = described("application/vnd.oci.image.config.v1+json", b"{}")
        self._call("PUT", upload, params={"digest": self._config["digest"]}, data=b"{}")

    def push(self, tag, kind=MANIFEST):
        """The digest of a new image without layers."""
        content = {"config": self._config, "layers": []}
        if kind == INDEX:
            content = {"manifests": [self._put(f"{tag}-x86_64", MANIFEST, content)]}
        return self._put(tag, kind, content)["digest"]

    def delete(self, digest):
        self._call("DELETE", f"{self._url}/manifests/{digest}")

    def _put(self, tag, kind, content):
        header = {"schemaVersion": 2, "mediaType": kind, "annotations": {"tag": tag}}
        body = json.dumps(header | content).encode()
        self._call("PUT", f"{self._url}/manifests/{tag}", data=body, headers={"Content-Type": kind})
        return described(kind, body)

    def _call(self, method, url, **options):
        response = self._session.request(method, url, timeout=30, **options)
        assert response.ok, response.text
        return response


def described(kind, content):
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return {"mediaType": kind, "digest": digest, "size": len(content)}


@pytest.fixture(scope="module")
def storage(tmp_path_factory):
    return tmp_path_factory.mktemp("storage")


@pytest.fixture(scope="module")
def real(storage, tmp_path_factory, history):
    """The nightlies sort after 250 other tags."""
    with serving(storage, tmp_path_factory.mktemp("registry")) as host:
        publisher = Publisher(host)
        for number in range(250):
            publisher.push(f"cu135-nightly-a{number:039}")
        publisher.push(f"base-nightly-{history.fix}")
        publisher.push(f"nightly-rocm101-{history.fix}")
        publisher.push(f"nightly-{history.before}", DOCKER_MANIFEST)
        publisher.push(f"nightly-{history.after}", INDEX)
        publisher.push(f"nightly-{history.head}")
        yield publisher
