"""Which Python and which torch a lane gets."""

import json
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.index_server import sdist, wheel
from tests.trees import write
from vllm_compat import CompatError
from vllm_compat._project.config import load_config

from .test_sessions import project, source

__all__ = ["project"]

RUNNING = "{}.{}".format(*sys.version_info)
LATE = "2026-12-01T00:00:00Z"
SUITE = """
    import json, pathlib, sys
    from importlib.metadata import distributions

    def test_it():
        seen = {found.name: found.version for found in distributions()}
        seen["python"] = "{}.{}".format(*sys.version_info)
        pathlib.Path("seen.json").write_text(json.dumps(seen))
"""


@pytest.fixture
def lane(project, index):
    """Sets up the lane `main`, on a vLLM with these demands."""

    def set_up(settings="", own_python="", **demands):
        index.publish("vllm-0.30.0.tar.gz", sdist("0.30.0", source("0.30.0", "any", **demands)))
        pyproject = f"""
            project = {{ name = "mine", version = "1", requires-python = "{own_python}" }}
            [tool.vllm-compat]
            {settings}
            lanes = {{ main = "0.30.0" }}
        """
        write(project.root, {"pyproject.toml": pyproject, "tests/test_it.py": SUITE})
        return project

    return set_up


@pytest.fixture(scope="module")
def other():
    """The newest installed Python but the running one."""
    command = [find_uv_bin(), "python", "list", "-q", "--only-installed", "--output-format=json"]
    listed = json.loads(subprocess.check_output(command, cwd="/"))
    minors = {entry["version_parts"]["minor"] for entry in listed} - {sys.version_info.minor}
    if max(minors, default=0) < 11:
        pytest.skip("needs a second Python")
    return f"3.{max(minors)}"


def test_a_lane_takes_the_torch_that_its_vllm_pins(lane, index):
    index.publish("torch-2.14.0-py3-none-any.whl", wheel("torch", "2.14.0"))

    seen = lane(torch="torch == 2.14.0").seen("-s", "main")

    assert (seen["torch"], seen["python"]) == ("2.14.0", RUNNING)


def test_a_wheel_pins_torch_for_this_machine_and_not_for_one_device(lane, index):
    index.publish("torch-2.14.0-py3-none-any.whl", wheel("torch", "2.14.0"))
    needs = ["helper", 'torch==2.9.0; platform_machine == "vax"', "torch==2.14.0+rocm7"]
    name = "vllm-0.31.0-py3-none-any.whl"
    project = lane()
    write(project.root, {name: wheel("vllm", "0.31.0", source("0.31.0", "wheel"), needs)})

    assert project.seen("-s", "main", VLLM_COMPAT_PIN_MAIN=name)["torch"] == "2.14.0"


def test_a_vllm_that_pins_no_torch_gets_a_tested_one_and_a_warning(lane):
    project = lane(torch="ninja")

    assert project.seen("-s", "main")["torch"] == "2.13.0"
    assert "pins no torch" in project.output


def test_a_plugin_may_set_a_torch_that_came_out_after_the_pin(lane, index):
    index.publish("kernels-2-py3-none-any.whl", wheel("kernels", "2"), LATE)
    newer = wheel("torch", "2.15.0", requires=["kernels==2"])
    index.publish("torch-2.15.0-py3-none-any.whl", newer, LATE)

    seen = lane('torch = "2.15.0"').seen("-s", "main")

    assert (seen["torch"], seen["helper"]) == ("2.15.0", "1")


@pytest.mark.parametrize("who", ["vllm", "torch", "project", "setting"])
def test_a_lane_leaves_the_python_that_runs_nox(lane, index, other, who):
    tag = "cp" + other.replace(".", "")
    index.publish(f"torch-2.14.0-{tag}-none-any.whl", wheel("torch", "2.14.0"))
    demands = {
        "vllm": {"python": f">=3.10,!={RUNNING}.*"},
        "torch": {"torch": "torch==2.14.0"},
        "project": {"own_python": f"=={other}.*"},
        "setting": {"settings": f'python = "{other}"'},
    }

    assert lane(**demands[who]).seen("-s", "main")["python"] == other


@pytest.mark.parametrize(
    ("demands", "message"),
    [
        # An old patch that uv offers, and that a machine is unlikely to have.
        ({"python": "==3.10.2"}, "Install it and put `python3.10` on PATH"),
        (
            {"python": ">=3.11", "settings": 'python = "3.10"'},
            "vLLM 0.30.0 needs Python >=3.11, and [tool.vllm-compat] needs Python ==3.10.*",
        ),
        ({"torch": "torch==9.9", "python": f"=={RUNNING}.*"}, f"torch==9.9 for Python {RUNNING}."),
        ({"own_python": "new"}, "your project asks for Python 'new'"),
    ],
)
def test_where_none_can_be_had_the_message_says_what_to_do(lane, demands, message):
    project = lane(**demands)

    assert project.nox("-s", "main") != 0
    assert message in project.output
    assert "Traceback" not in project.output


def test_an_environment_whose_python_is_gone_is_built_again(lane, tmp_path):
    project = lane()
    project.seen("-s", "main")
    link = project.root / ".nox/vllm-main/bin/python"
    link.unlink()
    link.symlink_to(tmp_path / "removed")

    assert project.seen("-s", "main")["python"] == RUNNING


def test_npu_gets_the_final_torch_npu_of_its_torch_whatever_the_date(lane, index):
    for version, date in (
        ("2.13.0rc1", "2026-08-12T00:00:00Z"),
        ("2.13.0", LATE),
        ("2.14.0", LATE),
    ):
        index.publish(f"torch_npu-{version}-py3-none-any.whl", wheel("torch_npu", version), date)
    index.publish("npu_plugin-1-py3-none-any.whl", wheel("npu_plugin", "1", (), ["torch-npu==2.1"]))
    noxfile = """
        from vllm_compat.testing import lane_sessions, sessions

        sessions._why_no_npu = lambda: None
        lane_sessions("tests", install=["npu-plugin"], without=["torch-npu"])
    """
    project = lane("dependencies-as-of = 2026-09-01")
    write(project.root, {"noxfile.py": noxfile})

    assert project.seen("-s", "npu")["torch_npu"] == "2.13.0"
    assert "torch_npu" not in project.seen("-s", "main")


@pytest.mark.parametrize("line", ["python = 3.10", 'python = "latest"', 'torch = ">=2"'])
def test_a_setting_that_is_no_version_is_refused(tmp_path, line):
    write(tmp_path, {"pyproject.toml": f"[tool.vllm-compat]\n{line}"})

    with pytest.raises(CompatError, match="to be a version"):
        load_config(tmp_path / "pyproject.toml")
