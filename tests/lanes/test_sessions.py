"""A plugin's noxfile, run by real nox and uv against a loopback index of tiny packages."""

import json
import shutil
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement

from tests.index_server import sdist, wheel
from tests.trees import ROOT, commit, git, run, vllm_files, write

NOXFILE = """
    from vllm_compat.testing import lane_sessions

    lane_sessions("tests", install=["plugin"], sweep=["0.28.0", "0.29.0"])
"""
SUITE = """
    import json, os, pathlib
    from importlib.metadata import version
    import vllm

    def test_it():
        seen = [vllm.BUILD, version("helper"), version("torch"), os.environ["VLLM_NO_USAGE_STATS"]]
        pathlib.Path("seen.json").write_text(json.dumps(seen))
"""
# Builds as vLLM's does, in the lane's own environment, and only for no device.
BACKEND = """
    import os, pathlib, shutil, subprocess, zipfile

    def build_wheel(folder, config_settings=None, metadata_directory=None, editable=False):
        assert os.environ["VLLM_TARGET_DEVICE"] == "empty"
        assert subprocess.run(["rustc", "-V"]).returncode
        version = pathlib.Path("VERSION").read_text() + "+empty"
        name = f"vllm-{version}-py3-none-any.whl"
        with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
            if editable:
                wheel.writestr("vllm.pth", os.getcwd())
            else:
                for file in pathlib.Path("vllm").glob("*.py"):
                    wheel.write(file)
            info = f"vllm-{version}.dist-info/"
            metadata = f"Metadata-Version: 2.1\\nName: vllm\\nVersion: {version}\\n"
            wheel.writestr(info + "METADATA", metadata)
            wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr(info + "RECORD", "")
        return name

    def build_editable(folder, config_settings=None, metadata_directory=None):
        return build_wheel(folder, editable=True)
"""


def source(version, build, torch="torch == 2.13.0", python=">=3.10"):
    return vllm_files(version) | {
        "vllm/__init__.py": f"BUILD = {build!r}",
        "requirements/common.txt": "helper  # a comment\n",
        "backend.py": BACKEND,
        "VERSION": version,
        "pyproject.toml": f"""
            [project]
            name = "vllm"
            dynamic = ["version"]
            requires-python = "{python}"

            [build-system]
            requires = ["cmake", "{torch}"]
            build-backend = "backend"
            backend-path = ["."]
        """,
    }


def publish_installed(index, name, done):
    """Offer a package that this environment has, and those that it needs."""
    installed = distribution(name)
    done.add(name)
    files = {
        str(f): f.read_text() for f in installed.files if f.suffix == ".py" and ".." not in f.parts
    }
    needs = [Requirement(line) for line in installed.requires or ()]
    needs = [r.name for r in needs if not r.marker or r.marker.evaluate({"extra": ""})]
    content = wheel(name, installed.version, files, needs)
    index.publish(
        f"{name.replace('-', '_')}-{installed.version}-py3-none-any.whl",
        content,
        "2026-01-01T00:00:00Z",
    )
    for need in set(needs) - done:
        publish_installed(index, need, done)


@pytest.fixture
def project(index, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    publish_installed(index, "pytest", set())
    old = "2026-01-01T00:00:00Z"
    index.publish("torch-2.13.0-py3-none-any.whl", wheel("torch", "2.13.0"), uploaded=None)
    index.publish("helper-1-py3-none-any.whl", wheel("helper", "1"), old)
    index.publish("helper-2-py3-none-any.whl", wheel("helper", "2"), "2026-09-01T00:00:00Z")
    needs = ["vllm==0.11.0", "torch==2.8.0", "vllm-compat"]
    index.publish("plugin-1-py3-none-any.whl", wheel("plugin", "1", requires=needs), old)
    index.publish("vllm-0.28.0.tar.gz", sdist("0.28.0", source("0.28.0", "older")))
    index.publish(
        "vllm-0.29.0.tar.gz", sdist("0.29.0", source("0.29.0", "newer")), "2026-09-09T00:00:00Z"
    )

    # An installed vllm-compat, as a plugin's team has, and not this checkout.
    site = tmp_path / "site"
    shutil.copytree(ROOT / "vllm_compat", site / "vllm_compat")
    files = {
        "noxfile.py": NOXFILE,
        "tests/test_it.py": SUITE,
        "pins/main.commit": "v0.29.0\n",
        "pyproject.toml": '[tool.vllm-compat.lanes]\nrelease = "0.28.0"\nmain = "pins/main.commit"',
    }
    return Project(write(tmp_path / "my plugin", files), site, tmp_path / "cache")


class Project:
    def __init__(self, root, site, cache):
        self.root, self._site, self._cache = root, site, cache

    def nox(self, *args, **env):
        done = run(
            "-m",
            "nox",
            *args,
            path=[self._site],
            cwd=self.root,
            VLLM_COMPAT_CACHE=str(self._cache),
            **env,
        )
        self.output = done.stdout + done.stderr
        return done.returncode

    def seen(self, *args, **env):
        assert self.nox(*args, **env) == 0, self.output
        return json.loads((self.root / "seen.json").read_text())


def test_each_lane_gets_its_pin_and_dependencies_as_of_that_pin(project):
    assert project.seen("-s", "release") == ["older", "1", "2.13.0", "1"]
    assert project.seen("-s", "main")[:2] == ["newer", "2"]


def test_the_environment_stands_until_its_pin_changes(project):
    project.seen("-s", "main")
    witness = project.root / ".nox/vllm-main/witness"
    witness.touch()

    project.seen("-s", "main")
    assert witness.exists()

    write(project.root, {"pins/main.commit": "0.28.0"})
    assert project.seen("-s", "main")[:2] == ["older", "1"]
    assert not witness.exists()


def test_a_git_commit_even_one_on_no_branch(project, tmp_path):
    upstream = tmp_path / "upstream"
    first = commit(upstream, source("0.1.dev1", "first"))
    proposed = commit(upstream, source("0.1.dev2", "proposed"))
    git(upstream, "update-ref", "refs/pull/1/head", proposed)
    git(upstream, "reset", "--quiet", "--hard", first)
    commit(upstream, source("0.1.dev2", "tip"))

    for revision, build in ((first[:9], "first"), (proposed, "proposed"), ("main", "tip")):
        pin = f"git+{upstream.as_uri()}@{revision}"
        assert project.seen("-s", "main", VLLM_COMPAT_PIN_MAIN=pin)[0] == build


def test_a_commit_of_a_mirror_that_lacks_a_file_under_docs(project, tmp_path):
    mirror = tmp_path / "mirror"
    pinned = commit(mirror, source("0.1.dev1", "mirrored") | {"docs/large.png": "a picture"})
    git(mirror, "config", "uploadpack.allowFilter", "true")
    git(mirror, "config", "uploadpack.allowAnySHA1InWant", "true")
    blob = git(mirror, "rev-parse", "HEAD:docs/large.png")
    (mirror / ".git/objects" / blob[:2] / blob[2:]).unlink()

    pin = f"git+{mirror.as_uri()}@{pinned}"

    assert project.seen("-s", "main", VLLM_COMPAT_PIN_MAIN=pin)[0] == "mirrored"


def test_a_checkout_is_used_in_place(project, tmp_path):
    checkout = write(tmp_path / "checkout", source("0.1.dev1", "before"))
    assert project.seen("-s", "main", VLLM_COMPAT_PIN_MAIN=str(checkout))[0] == "before"

    write(checkout, {"vllm/__init__.py": "BUILD = 'after an edit'"})

    assert project.seen("-s", "main", VLLM_COMPAT_PIN_MAIN=str(checkout))[0] == "after an edit"
    assert "Reusing" in project.output


def test_a_wheel_is_installed_without_its_devices_packages(project):
    needs = ["helper", "numba==0.65", "torch==2.13.0", "flashinfer-python", 'av; extra == "audio"']
    content = wheel("vllm", "0.30.0", source("0.30.0", "wheel"), needs)
    write(project.root, {"vllm-0.30.0-py3-none-any.whl": content})

    assert (
        project.seen("-s", "main", VLLM_COMPAT_PIN_MAIN="vllm-0.30.0-py3-none-any.whl")[0]
        == "wheel"
    )


def test_sweep_runs_each_release_and_shares_a_lanes_environment(project):
    assert project.seen("-s", "sweep")[0] == "newer"
    assert project.output.count("1 passed") == 2
    assert {path.name for path in (project.root / ".nox").glob("vllm-*")} == {
        "vllm-release",
        "vllm-0.29.0",
    }


def test_a_lane_fails_on_another_vllm_and_on_no_test(project):
    assert project.nox("-s", "release", "--", "-k", "nothing") != 0
    assert "ran no test" in project.output

    write(
        project.root,
        source("0.28.0", "shadow")
        | {"pyproject.toml": (project.root / "pyproject.toml").read_text()},
    )
    assert project.nox("-s", "release") != 0
    assert "`import vllm` loads" in project.output


def test_an_index_that_serves_another_version_is_caught(project, index):
    index.publish(
        "vllm-0.31.0.tar.gz", sdist("0.31.0", source("0.30.0", "misnamed") | {"VERSION": "0.31.0"})
    )

    assert project.nox("-s", "main", VLLM_COMPAT_PIN_MAIN="0.31.0") != 0
    assert "but it installed 0.30.0" in project.output


@pytest.mark.parametrize(
    ("args", "env", "message"),
    [
        (["-s", "npu"], {"ASCEND_HOME_PATH": ""}, "This is not an Ascend host"),
        (["-s", "main"], {"VLLM_COMPAT_PIN_MAIN": "nightly-TBD"}, "'nightly-TBD' is not a pin"),
        (["-s", "main"], {"VLLM_COMPAT_PIN_MIAN": "0.28.0"}, "Did you mean 'VLLM_COMPAT_PIN_MAIN'"),
    ],
)
def test_what_cannot_run_says_why(project, args, env, message):
    assert project.nox(*args, **env) != 0
    assert message in project.output
    assert "Traceback" not in project.output


def test_only_the_lanes_run_by_default(project):
    assert project.nox("--list", "--json") == 0
    listed = json.JSONDecoder().raw_decode(project.output)[0]

    assert [session["session"] for session in listed] == ["release", "main"]
