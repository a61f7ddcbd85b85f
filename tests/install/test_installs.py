"""vllm-compat as a stranger installs it, and then runs it outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.trees import ROOT, commit, write
from tests.workspace import COMMANDS, arguments, assert_usual, lay_out
from vllm_compat._project.index_settings import index_settings, uv_environment

GUARDS = """
from vllm_compat import vllm_has, vllm_version_at_least, vllm_version_is
from vllm_compat.adapters import offload
print(vllm_version_is("0.28.0"), vllm_version_at_least("0.29.0"), vllm_has("vllm.v1.a.gone"))
"""
NOXFILE = "from vllm_compat.testing import lane_sessions\nlane_sessions('tests')\n"


def succeed(*command):
    subprocess.run(command, env=os.environ | uv_environment(index_settings(ROOT)), check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def url(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    if request.param == "wheel":
        succeed(find_uv_bin(), "build", "-q", f"--python={sys.executable}", "-o", folder, ROOT)
        return next(folder.glob("*.whl")).as_uri()
    # The files as they are now, which the checkout's own history may not have yet.
    shutil.copytree(ROOT / "vllm_compat", folder / "vllm_compat")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    # Older versions of pip refuse a URL without a host.
    return f"git+file://localhost{folder}@{commit(folder)}"


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_each_extra_brings_what_it_needs(url, installer, tmp_path):
    project = write(lay_out(tmp_path / "project"), {"noxfile.py": NOXFILE})
    scripts = tmp_path / "environment" / "bin"
    succeed(sys.executable, "-m", "venv", *["--without-pip"] * (installer == "uv"), scripts.parent)

    def install(extra):
        uv = (find_uv_bin(), "pip", "install", f"--python={scripts / 'python'}")
        command = uv if installer == "uv" else (scripts / "pip", "install")
        succeed(*command, "-q", f"vllm-compat{extra} @ {url}")

    def run(program, *args):
        env = {"PYTHONPATH": str(project / "old"), "VLLM_COMPAT_CACHE": str(tmp_path / "cache")}
        done = subprocess.run(
            [scripts / program, *args], cwd=project, env=os.environ | env, capture_output=True
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    install("")
    assert run("python", "-c", GUARDS) == (0, "True False True\n", "")
    _, out, err = run("vllm-compat", "info")
    assert ("0.28.0" in out, err) == (True, "")
    for command in COMMANDS:
        status, out, err = run("vllm-compat", *arguments(command))
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert "vllm-compat[cli]" in err
        assert run("vllm-compat", command, "--help")[0] == 0

    install("[cli]")
    for command in COMMANDS:
        assert_usual(command, *run("vllm-compat", *arguments(command)))

    install("[testing]")
    status, out, err = run("nox", "--list")
    assert (status, "* release" in out) == (0, True), err
