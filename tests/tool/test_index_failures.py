"""Each command that asks a package index, when the index fails it."""

import socket

import pytest

from tests.index_server import Index, sdist
from tests.trees import run, write
from tests.workspace import NEW, OLD, lay_out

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
    monkeypatch.setenv("PIP_TIMEOUT", "0.05")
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


def test_a_malformed_pip_conf_is_named_and_not_quoted(complaint, index, tmp_path, monkeypatch):
    write(tmp_path, {"pip.conf": "[global]\nhttps//host.invalid/hunter2/simple\n"})
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))

    assert f"line 2 of {tmp_path}/pip.conf" in complaint(index.url)


def test_a_page_in_place_of_an_sdist_does_not_stay_cached(cli, index):
    whole = index.files["vllm-0.29.0.tar.gz"]
    index.files["vllm-0.29.0.tar.gz"] = b"<html>Please log in.</html>"
    index.listed["vllm"][-1]["hashes"] = {}
    assert cli(*CHECK).status == 2

    index.files["vllm-0.29.0.tar.gz"] = whole

    assert cli(*CHECK).status == 1


def test_an_extra_index_that_fails_is_named_in_a_warning(index, tmp_path):
    with Index() as extra:
        extra.status = 502
        hidden = f"http://user:hunter2@{extra.address}/hunter3/simple"
        done = run("-m", "vllm_compat", *CHECK, cwd=tmp_path, PIP_EXTRA_INDEX_URL=hidden)

    warning = f"The index at http://{extra.address} answers 502. Going on without it.\n"
    assert (done.returncode, done.stderr) == (1, warning)


def test_index_url_replaces_the_indexes_and_keeps_their_logins(cli, index, monkeypatch):
    index.password = "hunter2"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("://", "://user:hunter2@"))
    with Index() as extra:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.url)

        assert (cli(*CHECK, "--index-url", index.url).status, extra.requests) == (1, [])


def test_asking_pip_runs_none_of_the_users_files(cli, tmp_path):
    write(tmp_path, dict.fromkeys(["json.py", "pip/__init__.py"], "raise SystemExit(3)"))

    assert cli(*CHECK).status == 1
