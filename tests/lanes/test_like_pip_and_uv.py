"""Each set-up that works for real pip or real uv works for our downloads, and in a lane's uv."""

import contextlib
import os
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from uv import find_uv_bin

from tests.index_server import Index, Tunnel, wheel
from tests.trees import write
from vllm_compat import CompatError
from vllm_compat._project.index import fetch_release
from vllm_compat._project.index_settings import index_settings, uv_environment
from vllm_compat.testing.installer import Uv

NAME = "vllm-0.28.0-py3-none-any.whl"
CONTENT = wheel("vllm", "0.28.0", {"vllm/__init__.py": ""})
KEYRING = """
    from keyring.backends.null import Keyring

    class Mine(Keyring):
        def get_password(self, service, username):
            return "hunter/2" if username == "user" else None
"""
SET_UPS = {}


class World:
    """Servers on loopback, and the settings of a user who has only those."""

    def __init__(self, empty, folder, monkeypatch, servers):
        self.empty, self.folder, self.servers = empty, folder, servers
        self.monkeypatch = monkeypatch
        self.authority = trustme.CA()
        self.pem = (
            write(folder, {"certs/ours.crt": self.authority.cert_pem.bytes()}) / "certs/ours.crt"
        )
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
            monkeypatch.delenv(name, raising=False)

    def index(self, *, tls=False, wants_certificate=False, **behaviour):
        context = None
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.authority.issue_cert("127.0.0.1").configure_cert(context)
            if wants_certificate:
                self.authority.configure_trust(context)
                context.verify_mode = ssl.CERT_REQUIRED
        index = self.servers.enter_context(Index(context))
        index.publish(NAME, CONTENT)
        vars(index).update(behaviour)
        return index

    def closed_port(self):
        reserved = self.servers.enter_context(socket.socket())
        reserved.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{reserved.getsockname()[1]}"

    def client_certificate(self):
        both = self.authority.issue_cert("client").private_key_and_cert_chain_pem.bytes()
        return write(self.folder, {"client.pem": both}) / "client.pem"

    def set(self, **variables):
        for name, value in variables.items():
            self.monkeypatch.setenv(name, str(value))

    def uv_file(self, text, name="uv.toml"):
        """It names the default index too, so that nothing ever asks the public one."""
        self.monkeypatch.delenv("UV_NO_CONFIG")
        self.set(XDG_CONFIG_HOME=self.folder / "home", UV_NO_SYSTEM_CONFIG=1)
        user = f'[[index]]\nurl = "{self.empty.url}"\ndefault = true'
        write(self.folder, {name: text, "home/uv/uv.toml": user})

    def keyring(self):
        write(self.folder, {"backend/mine.py": KEYRING})
        self.set(PYTHONPATH=self.folder / "backend", PYTHON_KEYRING_BACKEND="mine.Mine")
        self.set(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def world(index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as servers:
        yield World(index, tmp_path, monkeypatch, servers)


def set_up(function):
    SET_UPS[function.__name__] = function
    return function


@set_up
def pip_extra_index_that_answers_403(world):
    world.set(PIP_INDEX_URL=world.index().url, PIP_EXTRA_INDEX_URL=world.index(status=403).url)


@set_up
def pip_extra_places_that_are_down_or_missing(world):
    world.set(PIP_INDEX_URL=world.index().url, PIP_FIND_LINKS="missing")
    world.set(PIP_EXTRA_INDEX_URL=f"http://{world.closed_port()} {world.index(status=500).url}")


@set_up
def pip_index_that_answers_503_once(world):
    index = world.index()
    world.before_each_try = lambda: index.hiccups.append(503)
    world.set(PIP_INDEX_URL=index.url)
    world.monkeypatch.delenv("PIP_RETRIES")


@set_up
def pip_conf_with_sections_and_old_names(world):
    text = f"""
        [global]
        index-url = {world.empty.url}
        quiet = 1
        [install]
        pypi_url = {world.index().url}
    """
    world.set(PIP_CONFIG_FILE=write(world.folder, {"pip.conf": text}) / "pip.conf")
    world.monkeypatch.delenv("PIP_INDEX_URL")


@set_up
def pip_trusted_host(world):
    index = world.index(tls=True)
    world.set(PIP_INDEX_URL=index.url, PIP_TRUSTED_HOST=f"other.invalid {index.address}")


@set_up
def pip_certificates_of_both_sides(world):
    world.set(PIP_INDEX_URL=world.index(tls=True, wants_certificate=True).url)
    world.set(PIP_CERT=world.pem, PIP_CLIENT_CERT=world.client_certificate())


@set_up
def pip_bundle_of_requests(world):
    world.set(PIP_INDEX_URL=world.index(tls=True).url, REQUESTS_CA_BUNDLE=world.pem)


@set_up
def pip_proxy_for_http(world):
    world.set(PIP_INDEX_URL=f"http://{world.closed_port()}/simple")
    world.set(PIP_PROXY=f"http://{world.index().address}")


@set_up
def pip_proxy_for_https_despite_no_proxy(world):
    tunnel = world.servers.enter_context(Tunnel(world.index(tls=True)))
    world.set(PIP_INDEX_URL=f"https://{world.closed_port()}/simple", PIP_CERT=world.pem)
    world.set(PIP_PROXY=f"http://{tunnel.address}", no_proxy="127.0.0.1")


@set_up
def pip_login_in_the_url_wins_over_netrc(world):
    write(world.folder, {"netrc": "machine 127.0.0.1 login user password stale"})
    world.set(PIP_INDEX_URL=f"http://user:hunter%2F2@{world.index(password='hunter/2').address}/s")


@set_up
def pip_login_in_netrc(world):
    write(world.folder, {"netrc": "machine 127.0.0.1 login user password hunter2"})
    world.set(PIP_INDEX_URL=world.index(password="hunter2").url)


@set_up
def pip_login_in_a_keyring(world):
    world.keyring()
    world.set(PIP_INDEX_URL=f"http://user@{world.index(password='hunter/2').address}/simple")
    world.set(PIP_KEYRING_PROVIDER="import")


@set_up
def pip_links_in_a_web_servers_listing(world):
    world.set(PIP_FIND_LINKS=f"http://{world.index().address}/links/", PIP_NO_INDEX="yes")


@set_up
def pip_links_in_the_home_folder(world):
    write(world.folder, {f"home/wheels/{NAME}": CONTENT})
    world.set(HOME=world.folder / "home", PIP_FIND_LINKS="~/wheels")


@set_up
def uv_index_with_extra_index_url(world):
    world.set(UV_DEFAULT_INDEX=world.empty.url, UV_INDEX=world.empty.url + "/another")
    world.set(UV_EXTRA_INDEX_URL=world.index().url)


@set_up
def uv_insecure_host(world):
    index = world.index(tls=True)
    world.uv_file(f'allow-insecure-host = ["https://127.0.0.1"]\nextra-index-url = ["{index.url}"]')


@set_up
def uv_folder_of_certificates(world):
    write(world.folder, {"certs/README": "no certificate"})
    world.set(UV_DEFAULT_INDEX=world.index(tls=True).url, SSL_CERT_DIR=world.pem.parent)


@set_up
def uv_certificates_of_both_sides(world):
    world.set(UV_DEFAULT_INDEX=world.index(tls=True, wants_certificate=True).url)
    world.set(SSL_CERT_FILE=world.pem, SSL_CLIENT_CERT=world.client_certificate())


@set_up
def uv_login_of_a_named_index(world):
    world.uv_file(f'[[index]]\nname = "my-corp.2"\nurl = "{world.index(password="hunt@r/é").url}"')
    world.set(UV_INDEX_MY_CORP_2_USERNAME="user", UV_INDEX_MY_CORP_2_PASSWORD="hunt@r/é")


@set_up
def uv_login_of_an_index_named_in_a_variable(world):
    world.set(UV_DEFAULT_INDEX=f"corp={world.index(password='hunter2').url}")
    world.set(UV_INDEX_CORP_USERNAME="user", UV_INDEX_CORP_PASSWORD="hunter2")


@set_up
def uv_login_that_it_has_stored(world):
    url = world.index(password="hunter2").url
    world.set(UV_DEFAULT_INDEX=url)
    login = [find_uv_bin(), "auth", "login", url, "--username=user", "--password=hunter2"]
    subprocess.run(login, check=True)


@set_up
def uv_flat_index_in_a_folder(world):
    write(world.folder, {f"wheels/{NAME}": CONTENT})
    world.uv_file('[[index]]\nurl = "./wheels"\nformat = "flat"')


@set_up
def uv_flat_index_on_a_server(world):
    url = f"http://{world.index().address}/links/"
    world.uv_file(f'[[tool.uv.index]]\nurl = "{url}"\nformat = "flat"', "pyproject.toml")


@set_up
def uv_proxy(world):
    proxy, url = world.index().address, f"http://{world.closed_port()}/simple"
    world.uv_file(f'http-proxy = "http://{proxy}"\n[pip]\nextra-index-url = ["{url}"]')


@set_up
def uv_exception_from_its_proxy(world):
    proxy = f'http-proxy = "http://{world.closed_port()}"\nno-proxy = ["127.0.0.1"]'
    world.uv_file(f'{proxy}\nextra-index-url = ["{world.index().url}"]')


def lanes_uv(folder):
    session = SimpleNamespace(env={}, log=print, warn=print)
    return Uv(session, index_settings(folder))


@pytest.mark.parametrize("name", SET_UPS)
def test_what_works_for_the_tool_works_for_us(world, tmp_path, name, capfd):
    world.before_each_try = lambda: None
    SET_UPS[name](world)
    tools = {
        "pip": [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--no-input"],
        "uv": [find_uv_bin(), "pip", "install", "--no-cache", f"--python={sys.executable}"],
    }
    world.set(PIP_DISABLE_PIP_VERSION_CHECK=1)
    world.before_each_try()
    subprocess.run([*tools[name.partition("_")[0]], "--target=theirs", "vllm==0.28.0"], check=True)
    capfd.readouterr()

    world.before_each_try()
    assert fetch_release("0.28.0", index_settings(tmp_path)).path.read_bytes() == CONTENT
    world.before_each_try()
    lanes_uv(tmp_path).install(Path(sys.executable), "--target=lane", "vllm==0.28.0")

    assert (tmp_path / "lane/vllm/__init__.py").exists()
    assert "hunt" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("trusted", ["", "other.invalid", "127.0.0.1:1"])
def test_an_unknown_certificate_is_refused(world, tmp_path, trusted):
    world.set(PIP_INDEX_URL=world.index(tls=True).url, PIP_TRUSTED_HOST=trusted)

    with pytest.raises(CompatError, match="certificate verify failed"):
        fetch_release("0.28.0", index_settings(tmp_path))


def test_the_systems_bundle_counts_wherever_openssl_looks(world, tmp_path, monkeypatch):
    monkeypatch.setattr("vllm_compat._project.index_client._SYSTEM_BUNDLES", [world.pem])
    world.set(PIP_INDEX_URL=world.index(tls=True).url)

    assert fetch_release("0.28.0", index_settings(tmp_path)).path.name == NAME


def test_trust_in_a_host_does_not_follow_a_redirect(world, tmp_path):
    storage = world.index(tls=True)
    index = world.index(tls=True, moved={NAME: f"https://{storage.address}/{NAME}"})
    world.set(PIP_INDEX_URL=index.url, PIP_TRUSTED_HOST=index.address)

    with pytest.raises(CompatError, match="certificate verify failed"):
        fetch_release("0.28.0", index_settings(tmp_path))


def test_a_proxy_that_refuses_is_named_as_the_cause(world, tmp_path):
    tunnel = world.servers.enter_context(Tunnel(world.empty))
    tunnel.status = 407
    world.set(PIP_INDEX_URL=f"https://{world.closed_port()}/hunter2")
    world.set(PIP_PROXY=f"http://user:hunter2@{tunnel.address}")

    with pytest.raises(CompatError, match="proxy answers 407") as failure:
        fetch_release("0.28.0", index_settings(tmp_path))

    assert "hunter" not in str(failure.value)


@pytest.mark.parametrize("variable", ["PIP_CERT", "PIP_CLIENT_CERT"])
def test_a_missing_certificate_is_named(world, tmp_path, variable):
    world.set(PIP_INDEX_URL=world.index(tls=True).url, **{variable: tmp_path / "gone.pem"})

    with pytest.raises(CompatError, match=r"gone\.pem"):
        fetch_release("0.28.0", index_settings(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pip_conf_that_pip_cannot_decode(world, tmp_path, encoding):
    text = "[global]\nindex-url = https://host.invalid/hunter2\n".encode(encoding)
    world.set(PIP_CONFIG_FILE=write(tmp_path, {"pip.conf": text}) / "pip.conf")

    with pytest.raises(CompatError, match="UTF-8 without a byte order mark"):
        index_settings(tmp_path)


def test_a_failure_of_a_lanes_uv_shows_no_token(world, tmp_path, capfd):
    address = world.index(status=500).address
    world.set(PIP_INDEX_URL=f"http://user:hunter2@{address}/hunter3/simple")

    with pytest.raises(CompatError, match=address) as failure:
        lanes_uv(tmp_path).install(Path(sys.executable), "a", f"--index=http://{address}/hunter4")

    assert "hunter" not in str(failure.value) + "".join(capfd.readouterr())


def test_an_explicit_index_serves_only_if_it_is_vllms_source(world, tmp_path):
    table = f'[[tool.uv.index]]\nname = "own"\nurl = "{world.index().url}"\nexplicit = true\n'
    world.uv_file(table, "pyproject.toml")
    with pytest.raises(CompatError, match="has no vLLM"):
        fetch_release("0.28.0", index_settings(tmp_path))

    write(tmp_path, {"pyproject.toml": table + '[tool.uv.sources]\nvllm = { index = "own" }'})

    assert fetch_release("0.28.0", index_settings(tmp_path)).path.name == NAME


def test_pips_settings_reach_uv_unless_it_has_its_own(world, tmp_path):
    world.set(PIP_FIND_LINKS="/a /b")
    passed = uv_environment(index_settings(tmp_path))
    assert (passed["UV_DEFAULT_INDEX"], passed["UV_FIND_LINKS"]) == (world.empty.url, "/a,/b")

    world.uv_file('tls-ca-store = ["bundled"]\nindex-url = "https://uv.invalid/simple"')

    assert index_settings(tmp_path).index_url == "https://uv.invalid/simple"
    assert uv_environment(index_settings(tmp_path)).keys() == {"UV_FIND_LINKS", "UV_HTTP_RETRIES"}
