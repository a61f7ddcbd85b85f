import os

import pytest

from .index_server import Index


@pytest.fixture(autouse=True)
def own_cache(request, tmp_path_factory, monkeypatch):
    """A made-up release in the real cache would pass for the real one, in the lanes too."""
    needs_real_releases = request.path.parent.name in {"releases", "routes"}
    if not needs_real_releases:
        monkeypatch.setenv("VLLM_COMPAT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty index on loopback, as the only one that is configured, and an empty cache."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with Index() as server:
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_RETRIES", "0")
        monkeypatch.setenv("UV_CREDENTIALS_DIR", str(tmp_path / "uv-logins"))
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
        monkeypatch.setenv("UV_NO_CONFIG", "1")
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        monkeypatch.setenv("VLLM_COMPAT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv-cache"))
        yield server
        server.shutdown()
