"""Each command that asks a package index, when the index fails it."""

import socket

import pytest

from tests.index_server import sdist
from tests.trees import write
from tests.workspace import NEW, OLD, lay_out
from vllm_compat.testing import index as client

GUARDED = "x = vllm_has('vllm.v1.a.gone')\n"
CHECK, PRUNE = ("check", "--to", "0.29.0"), ("prune", "plugin/b.py", "--oldest", "0.28.0")


@pytest.fixture(autouse=True)
def project(tmp_path, cli, index):
    write(lay_out(tmp_path), {"plugin/b.py": GUARDED})
    index.publish("vllm-0.28.0.tar.gz", sdist("0.28.0", OLD))
    index.publish("vllm-0.29.0.tar.gz", sdist("0.29.0", NEW))


@pytest.fixture(params=[CHECK, PRUNE, ("pin", "set", "release", "0.29.0")], ids=lambda a: a[0])
def complaint(request, cli, tmp_path):
    def ask(url):
        status, out, err = cli(*request.param, "--index-url", url)
        assert (status, err.count("\n"), "hunter" in out + err) == (2, 1, False), err
        assert (tmp_path / "plugin/b.py").read_text() == GUARDED
        assert (tmp_path / "plugin/a.txt").read_text() == "vllm==0.28.0\n"
        return err

    return ask


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("http://user:hunter2@{}/simple", 401, "answers 401. Check the login"),
        ("http://{}/hunter2/simple", 403, "answers 403"),
        ("http://{}/simple?token=hunter2", 503, "answers 503"),
        ("http://user:hunter/2@{}/simple", 200, "%2F"),
    ],
)
def test_a_refusal_shows_no_secret(complaint, index, url, status, cause):
    index.status = status

    assert cause in complaint(url.format(f"127.0.0.1:{index.server_port}"))


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "silent for 0.05 s")])
def test_an_index_that_is_down_or_slow(complaint, monkeypatch, listens, cause):
    monkeypatch.setattr(client, "_TIMEOUT_SECONDS", 0.05)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()

        assert cause in complaint(f"http://user:hunter2@127.0.0.1:{server.getsockname()[1]}")


def test_an_index_without_vllm_settles_no_guard(cli, index, tmp_path):
    cli("check", "--to", "0.28.0")
    index.listed.clear()

    status, _, err = cli(*PRUNE)

    assert (status, (tmp_path / "plugin/b.py").read_text()) == (2, GUARDED)
    assert "has no vLLM" in err


@pytest.mark.parametrize(("host", "status"), [("127.0.0.1", 1), ("localhost", 2)])
def test_a_login_follows_absolute_links_only_on_its_own_host(cli, index, tmp_path, host, status):
    index.password = "hunter2"
    for entry in index.listed["vllm"]:
        entry["url"] = f"http://{host}:{index.server_port}/files/{entry['filename']}"

    result = cli(*CHECK, "--index-url", index.url.replace("://", "://user:hunter2@"))

    assert (result.status, "401" in result.err) == (status, status == 2)
    stored = [path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in stored)


def test_a_damaged_record_of_a_download_is_made_again(cli, tmp_path):
    write(tmp_path, {"cache/downloads/0.29.0/download.json": "["})

    assert cli(*CHECK).status == 1


def test_settings_that_uv_would_refuse(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_CONFIG_FILE", str(write(tmp_path, {"uv.toml": "[[index]]"}) / "uv.toml"))

    status, _, err = cli(*CHECK)

    assert (status, "uv.toml has index settings" in err) == (2, True)
