"""The noxfiles of docs/lanes.md, run by real nox and uv."""

import pytest

from tests.index_server import sdist, wheel
from tests.pages import blocks
from tests.trees import write

from .test_sessions import SUITE, project, source

__all__ = ["project"]

PLAIN, FOR_A_DEVICE = blocks("docs/lanes.md")
(PINS,) = blocks("docs/lanes.md", "toml")
BACKEND = """
    import os, shutil

    def build_editable(folder, config_settings=None, metadata_directory=None):
        assert {built_for_a_cpu}, "no compiler for the device"
        return os.path.basename(shutil.copy("my_plugin-1-py3-none-any.whl", folder))
"""


def make_plugin(root, settings, noxfile, *, device_packages=()):
    """A project that `pip install -e .` takes. With `device_packages`, its build needs them too."""
    condition = "os.environ['COMPILE_CUSTOM_KERNELS'] == '0'" if device_packages else "True"
    build = f"""
[build-system]
requires = {list(device_packages)}
build-backend = "plugin_backend"
backend-path = ["."]
"""
    built = wheel("my_plugin", "1", {"my_plugin.pth": str(root)}, device_packages)
    files = {
        "pyproject.toml": settings + build,
        "noxfile.py": noxfile,
        "plugin_backend.py": BACKEND.format(built_for_a_cpu=condition),
        "my_plugin-1-py3-none-any.whl": built,
        "tests/ut/test_it.py": SUITE,
    }
    write(root, files)


def test_the_plain_noxfile(project, index):
    index.publish("vllm-0.36.0.tar.gz", sdist("0.36.0", source("0.36.0", "newest")))
    make_plugin(project.root, PINS, PLAIN)

    assert project.seen()[0] == "newest"
    assert project.output.count("1 passed") == 2


def test_a_project_that_needs_a_device(project, index):
    vllm = source("0.36.0", "newest") | {"requirements/common.txt": "helper\nfastapi>=2\n"}
    index.publish("vllm-0.36.0.tar.gz", sdist("0.36.0", vllm))
    index.publish("fastapi-2-py3-none-any.whl", wheel("fastapi", "2"), "2026-01-01T00:00:00Z")
    needs = ["torch_npu==2.10.0", "triton-ascend", "fastapi<2"]

    make_plugin(project.root, PINS, PLAIN, device_packages=needs)
    assert project.nox("-s", "main") != 0

    make_plugin(project.root, PINS, FOR_A_DEVICE, device_packages=needs)
    assert project.seen("-s", "main")[0] == "newest"
    assert list(project.root.glob(".nox/vllm-main/lib/*/site-packages/fastapi-2.dist-info"))


def test_a_checkout_of_vllm_compat_is_still_built_in_isolation(project, index, tmp_path):
    builder = wheel("builder", "1", {"builder.py": ""})
    index.publish("builder-1-py3-none-any.whl", builder, "2026-01-01T00:00:00Z")
    site = tmp_path / "site"
    checkout = {
        "pyproject.toml": """
            project = { name = "vllm-compat", version = "1" }
            build-system = { requires = ["builder"], build-backend = "own", backend-path = ["."] }
        """,
        "own.py": BACKEND.format(built_for_a_cpu="__import__('builder')").replace(
            "my_plugin", "vllm_compat"
        ),
        "vllm_compat-1-py3-none-any.whl": wheel("vllm_compat", "1", {"own.pth": str(site)}),
    }
    write(site, checkout)
    make_plugin(project.root, PINS, FOR_A_DEVICE)

    assert project.seen("-s", "release")[0] == "older"
    assert list(project.root.glob(".nox/vllm-release/lib/*/site-packages/own.pth"))


@pytest.mark.parametrize("without", ["torch-npu", ["torch-npu==2.10"]])
def test_without_takes_a_list_of_names(project, without):
    write(project.root, {"noxfile.py": PLAIN.replace('"tests/ut"', f"without={without!r}")})

    assert project.nox("--list") != 0
    assert "Expected a list of package names" in project.output
