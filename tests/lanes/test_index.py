"""Downloads of a release, and their cache."""

import gzip
import hashlib
import random
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from packaging.version import Version

from tests.index_server import Index, sdist, wheel
from tests.trees import write
from vllm_compat import CompatError
from vllm_compat._project.index import fetch_release, published_releases
from vllm_compat._project.index_settings import IndexSettings

SDIST = "vllm-0.28.0.tar.gz"
FILES = {"vllm/__init__.py": "", "vllm/noise.py": random.Random(0).randbytes(100_000).hex()}
CONTENT = sdist("0.28.0", FILES)
WHEEL = wheel("vllm", "0.28.0", FILES)


@pytest.fixture
def fetch(index):
    index.publish("vllm-0.28.0-cp38-abi3-manylinux_2_28_x86_64.whl", WHEEL)
    index.publish(SDIST, CONTENT)

    def fetch(version="0.28.0", **settings):
        return fetch_release(
            version, IndexSettings(**{"index_url": index.url, "retries": 0} | settings)
        )

    return fetch


def test_the_sdist_is_downloaded_once_and_then_needs_no_index(index, fetch):
    with ThreadPoolExecutor(4) as pool:
        downloads = set(pool.map(fetch, ["0.28.0"] * 4))
    index.status = 503

    assert downloads == {fetch()}
    assert fetch().path.read_bytes() == CONTENT
    assert fetch().uploaded.date().isoformat() == "2026-08-26"
    assert index.requests == ["/simple/vllm/", f"/files/{SDIST}"]


def test_any_damage_in_the_cache_is_repaired(fetch):
    chance, first = random.Random(1), fetch()
    record = first.path.with_name("download.json")
    first.path.unlink()
    assert fetch() == first

    for file in [first.path] * 10 + [record] * 60:
        content = bytearray(file.read_bytes())
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        file.write_bytes(content)

        assert (fetch(), first.path.read_bytes()) == (first, CONTENT)


def test_a_wheel_serves_where_there_is_no_sdist(index, fetch):
    index.publish("vllm-0.29.0+rocm-py3-none-any.whl", WHEEL, uploaded=None)

    assert (fetch("0.29.0").path.read_bytes(), fetch("0.29.0").uploaded) == (WHEEL, None)


def test_an_unknown_release_lists_the_nearest(index, fetch):
    for minor in (9, 10, 26, 27, 30):
        index.publish(f"vllm-0.{minor}.0.tar.gz", b"")

    with pytest.raises(CompatError, match=r"nearest are 0.26.0, 0.27.0, 0.28.0, 0.30.0\.$"):
        fetch("0.28.5")


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("sha256", lambda data: hashlib.sha256(data).hexdigest().upper()),
        ("SHA512", lambda data: hashlib.sha512(data).hexdigest()),
        ("md5", lambda data: hashlib.md5(data).hexdigest()),
        ("blake2b", lambda data: hashlib.blake2b(data).hexdigest()),
        ("blake2b", lambda data: hashlib.blake2b(data, digest_size=32).hexdigest()),
        ("blake2b_256", lambda data: hashlib.blake2b(data, digest_size=32).hexdigest()),
    ],
)
def test_each_kind_of_hash_is_checked(index, fetch, name, digest):
    index.listed["vllm"][-1]["hashes"] = {name: digest(b"other")}
    with pytest.raises(CompatError, match="failed its hash check"):
        fetch()

    index.listed["vllm"][-1]["hashes"] = {name: digest(CONTENT), "unheard-of": "00"}

    assert fetch().path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("vllm-0.29.0.tar.gz", b"<html>Please log in.</html>"),
        ("vllm-0.29.0.tar.gz", b""),
        ("vllm-0.29.0.tar.gz", CONTENT[:-4]),
        ("vllm-0.29.0.tar.gz", CONTENT[:-8] + bytes(8)),
        ("vllm-0.29.0.tar.gz", sdist("0.29.0", {"other/a.py": ""})),
        ("vllm-0.29.0-py3-none-any.whl", b"<html>Please log in.</html>"),
        ("vllm-0.29.0-py3-none-any.whl", WHEEL[:5000] + b"?" + WHEEL[5001:]),
    ],
    ids=["page", "empty", "cut", "checksum", "another project", "page as wheel", "flipped wheel"],
)
def test_what_is_no_whole_vllm_is_never_kept_even_with_its_hash(
    index, fetch, tmp_path, name, content
):
    index.publish(name, content)

    with pytest.raises(CompatError, match="What the index sent"):
        fetch("0.29.0")

    assert {path.name for path in (tmp_path / "cache/downloads/0.29.0").iterdir()} <= {"lock"}


def test_a_download_that_breaks_off_is_tried_again(index, fetch):
    index.cut_short = 3
    with pytest.raises(CompatError, match="Cannot read from the index"):
        fetch(retries=1)

    assert fetch(retries=1).path.read_bytes() == CONTENT


def test_an_sdist_that_the_server_calls_compressed_in_transit(index, fetch):
    index.labels_gzip = True

    assert fetch().path.read_bytes() == CONTENT


def test_a_login_does_not_follow_a_redirect_to_another_server(index, fetch):
    index.password = "hunter2"
    with Index() as storage:
        storage.publish(SDIST, CONTENT)
        index.moved[SDIST] = f"http://{storage.address}/{SDIST}?signature=1"

        download = fetch(index_url=index.url.replace("://", "://user:hunter2@"))

    assert (download.path.read_bytes(), storage.logins) == (CONTENT, [None])


def test_a_folder_of_files_needs_no_index(index, fetch, tmp_path):
    files = {SDIST: CONTENT, "vllm-ascend-1.0.tar.gz": b"", "vllm-notes": b""}

    download = fetch(find_links=[str(write(tmp_path / "links", files))], no_index=True)

    assert (download.path.read_bytes(), index.requests) == (CONTENT, [])


def test_a_list_of_releases_needs_the_main_index_and_a_download_does_not(index, fetch):
    with Index() as down:
        down.status = 503
        extra_is_down = IndexSettings(index.url, [down.url], retries=0)
        assert published_releases(extra_is_down) == [Version("0.28.0")]

        with pytest.raises(CompatError, match="answers 503"):
            published_releases(IndexSettings(down.url, [index.url], retries=0))
        with pytest.raises(CompatError, match=r"has no vLLM 0\.30\.0.*answers 503"):
            fetch("0.30.0", extra_index_urls=[down.url])

        assert fetch(index_url=down.url, extra_index_urls=[index.url]).path.name == SDIST


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_busy_index_is_asked_five_more_times(index, fetch, monkeypatch, status):
    monkeypatch.setattr("urllib3.Retry.get_backoff_time", lambda _: 0)
    index.status = status

    with pytest.raises(CompatError, match=f"answers {status}"):
        fetch(retries=IndexSettings.retries)

    assert len(index.requests) == 6


def test_a_silent_index_is_asked_two_more_times(fetch, monkeypatch):
    monkeypatch.setattr("urllib3.Retry.get_backoff_time", lambda _: 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(CompatError, match="silent"):
            fetch(index_url=url, retries=IndexSettings.retries, timeout=0.1)

        for _ in range(3):
            silent.accept()[0].close()
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.parametrize(("status", "warnings"), [(403, 0), (404, 0), (401, 1), (500, 1)])
def test_an_extra_index_gets_a_warning_unless_it_only_lacks_vllm(fetch, caplog, status, warnings):
    with Index() as extra:
        extra.status = status
        fetch(extra_index_urls=[extra.url])

    assert len(caplog.records) == warnings


def test_a_huge_archive_is_not_read_to_its_end(index, fetch):
    huge = tarfile.TarInfo("vllm-0.29.0/vllm/huge.bin")
    huge.size = 2 << 30
    index.publish("vllm-0.29.0.tar.gz", gzip.compress(huge.tobuf()))

    assert fetch("0.29.0").path.name == "vllm-0.29.0.tar.gz"
