"""The pytest plugin, on a stand-in tree."""

import pytest

from tests.trees import run, vllm_files, write
from vllm_compat.testing.stamp import Stamp

PASSING = "def test_it(): pass"


@pytest.fixture
def run_suite(tmp_path):
    site = write(tmp_path / "site", vllm_files() | {"vllm/__init__.py": "def f(a): ..."})
    Stamp("0.28.0", "", str(site / "vllm"), "0.28.0", None).write(tmp_path / "lane.json")

    def run_suite(source, *, lane=True, first=()):
        project = write(tmp_path / "project", {"test_it.py": source, "pytest.ini": ""})
        args = ["-p", "vllm_compat.testing.plugin", "-v", *(["--vllm-lane=../lane.json"] * lane)]
        done = run(
            "-m",
            "pytest",
            *args,
            path=[*first, site],
            cwd=project,
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        )
        return done.returncode, done.stdout + done.stderr

    return run_suite


def test_the_header_names_the_build(run_suite, tmp_path):
    status, output = run_suite(PASSING)

    assert status == 0
    assert f"vllm: 0.28.0, in {tmp_path / 'site/vllm'}" in output


def test_the_marker_deselects(run_suite):
    selected = [
        "version='0.28.*'",
        "version=['0.27.1', '0.28.0']",
        "at_least='0.28.0', below='0.29.0'",
        "has='vllm.f', param='a'",
        "lacks='vllm.f', param='b'",
        "has='vllm.f', lacks='vllm.g'",
    ]
    deselected = [
        "version='0.27.1'",
        "at_least='0.29.0'",
        "below='0.28.0'",
        "has='vllm.g'",
        "lacks='vllm.f'",
    ]
    source = "import pytest\n" + "".join(
        f"@pytest.mark.vllm({arguments})\ndef test_{n}(): assert {arguments in selected}\n"
        for n, arguments in enumerate(selected + deselected)
    )

    status, output = run_suite(source)

    assert status == 0
    assert "6 passed, 5 deselected" in output


@pytest.mark.parametrize(
    "arguments", ["", "'0.28.0'", "atleast='0.28'", "param='a'", "below='soon'"]
)
def test_a_malformed_marker_stops_the_run(run_suite, arguments):
    status, output = run_suite(f"import pytest\n@pytest.mark.vllm({arguments})\n{PASSING}")

    assert status == pytest.ExitCode.USAGE_ERROR
    assert "test_it.py::test_it: @pytest.mark.vllm" in output


@pytest.mark.parametrize("mark", ["skip", "vllm(has='vllm.g')"])
def test_a_lane_that_runs_no_test_fails(run_suite, mark):
    status, output = run_suite(f"import pytest\n@pytest.mark.{mark}\n{PASSING}")

    assert status != 0
    assert "ran no test" in output


def test_outside_a_lane_skipping_is_the_suites_own_business(run_suite):
    assert run_suite(f"import pytest\n@pytest.mark.skip\n{PASSING}", lane=False)[0] == 0


def test_a_lane_fails_on_a_shadowing_vllm_of_the_same_version(run_suite, tmp_path):
    status, output = run_suite(PASSING, first=[write(tmp_path / "other", vllm_files())])

    assert status != 0
    assert f"`import vllm` loads {tmp_path / 'other/vllm'}" in output


def test_a_lane_fails_when_its_install_was_replaced(run_suite, tmp_path):
    write(tmp_path / "site", vllm_files("0.30.0"))

    status, output = run_suite(PASSING)

    assert status != 0
    assert "now holds 0.30.0" in output


def test_a_lane_fails_when_a_test_imports_another_vllm(run_suite, tmp_path):
    other = write(tmp_path / "other", {"vllm/__init__.py": ""})

    status, output = run_suite(
        f"def test_it():\n import sys; sys.path.insert(0, {str(other)!r}); import vllm"
    )

    assert status != 0
    assert "`import vllm` loads" in output
