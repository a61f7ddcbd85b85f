import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.trees import write
from vllm_compat import CompatError
from vllm_compat.testing.index import fetch_release
from vllm_compat.testing.index_settings import IndexSettings, index_settings, uv_environment

SDIST = "vllm-0.28.0.tar.gz"
CONTENT = os.urandom(200_000)


@pytest.fixture
def fetch(index, tmp_path):
    index.publish("vllm-0.28.0-cp38-abi3-manylinux_2_28_x86_64.whl", b"a wheel")
    index.publish(SDIST, CONTENT)
    return lambda version="0.28.0": fetch_release(version, index_settings(tmp_path))


def test_the_sdist_is_downloaded_once_and_then_needs_no_index(index, fetch):
    with ThreadPoolExecutor(4) as pool:
        downloads = set(pool.map(fetch, ["0.28.0"] * 4))
    index.status = 503

    assert downloads == {fetch()}
    assert (fetch().path.read_bytes(), fetch().uploaded.date().isoformat()) == (
        CONTENT,
        "2026-08-26",
    )
    assert index.requests == ["/simple/vllm/", f"/files/{SDIST}"]


def test_a_deleted_file_is_fetched_again(fetch):
    fetch().path.unlink()

    assert fetch().path.read_bytes() == CONTENT


def test_a_wheel_serves_where_there_is_no_sdist(index, fetch):
    index.publish("vllm-0.29.0+rocm-py3-none-any.whl", b"only a wheel", uploaded=None)

    assert (fetch("0.29.0").path.read_bytes(), fetch("0.29.0").uploaded) == (b"only a wheel", None)


def test_an_unknown_release_lists_the_nearest(index, fetch):
    for minor in (9, 10, 26, 27, 30):
        index.publish(f"vllm-0.{minor}.0.tar.gz", b"")

    with pytest.raises(CompatError, match=r"nearest are 0.26.0, 0.27.0, 0.28.0, 0.30.0\.$"):
        fetch("0.28.5")


def test_a_tampered_or_broken_download_is_never_kept(index, fetch):
    index.files[SDIST] = b"something else"
    with pytest.raises(CompatError, match="failed its hash check"):
        fetch()
    index.files[SDIST], index.cut_short = CONTENT, True
    with pytest.raises(CompatError, match=r"vllm-0\.28\.0|vLLM 0\.28\.0"):
        fetch()
    index.cut_short = False

    assert fetch().path.read_bytes() == CONTENT


def test_credentials_are_used_and_never_shown_or_stored(index, fetch, monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("://", "://user:hunter2@"))
    index.password = "other"
    with pytest.raises(CompatError, match="401") as failure:
        fetch()
    index.password = "hunter2"

    assert fetch().path.read_bytes() == CONTENT
    assert "hunter2" not in str(failure.value)
    stored = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in stored)


def test_a_folder_of_files_needs_no_index(index, tmp_path):
    links = write(
        tmp_path / "links", {SDIST: b"local", "vllm-ascend-1.0.tar.gz": b"", "vllm-notes": b""}
    )

    download = fetch_release("0.28.0", IndexSettings(find_links=(str(links),), no_index=True))

    assert (download.path.read_bytes(), index.requests) == (b"local", [])


@pytest.mark.usefixtures("index")
def test_pips_settings_are_passed_on_unless_uv_has_its_own(tmp_path, monkeypatch):
    files = {
        "pip.conf": """
            [global]
            index-url = https://mirror.invalid/simple
            find_links =
                /a
                /b
            [install]
            extra-index-url = https://extra.invalid/simple
        """,
        "uv.toml": '[[index]]\nurl = "https://uv.invalid/simple"\ndefault = true',
    }
    write(tmp_path, files)
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))

    passed = uv_environment(tmp_path)
    assert (
        passed["UV_DEFAULT_INDEX"]
        == index_settings(tmp_path).index_url
        == "https://mirror.invalid/simple"
    )
    assert (passed["UV_FIND_LINKS"], passed["UV_INDEX"]) == (
        "/a,/b",
        "https://extra.invalid/simple",
    )

    monkeypatch.setenv("PIP_FIND_LINKS", "/c")
    monkeypatch.delenv("UV_NO_CONFIG")
    assert uv_environment(tmp_path)["UV_FIND_LINKS"] == "/c"
    assert "UV_DEFAULT_INDEX" not in uv_environment(tmp_path)
    assert index_settings(tmp_path).index_url == "https://uv.invalid/simple"

    monkeypatch.setenv("UV_DEFAULT_INDEX", "named=https://variable.invalid/simple")
    assert index_settings(tmp_path).index_url == "https://variable.invalid/simple"
