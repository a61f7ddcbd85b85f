"""The pytest plugin. It loads wherever vllm-compat is installed, and is idle until used."""

from __future__ import annotations

import functools
from pathlib import Path

import pytest

from .._errors import CompatError
from .._guards import installed_vllm
from . import marker
from .lane_check import LaneCheck
from .stamp import Stamp


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vllm-compat")
    group.addoption(
        "--vllm-lane",
        metavar="FILE",
        type=Path,
        help="fail unless tests run, on the vLLM that this lane.json records (nox passes it)",
    )
    group.addoption(
        "--vllm-device",
        choices=("cpu", "npu", "cuda"),
        default="cpu",
        help="the device of the graph_device fixture; cpu installs the stand-in for graphs",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", marker.HELP)
    if path := config.getoption("vllm_lane"):
        config.pluginmanager.register(LaneCheck(Stamp.read(path)), "vllm-compat-lane")


def pytest_report_header() -> str:
    try:
        build = installed_vllm()
    except CompatError as error:
        return f"vllm: {error}"
    return f"vllm: {build}, in {build.path}"


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    selected, deselected = list[pytest.Item](), list[pytest.Item]()
    for item in items:
        try:
            verdicts = [marker.applies(*m.args, **m.kwargs) for m in item.iter_markers("vllm")]
        except (CompatError, TypeError) as error:
            raise pytest.UsageError(f"{item.nodeid}: @pytest.mark.vllm: {error}") from error
        (selected if all(verdicts) else deselected).append(item)
    if deselected:
        config.hook.pytest_deselected(items=deselected)
        items[:] = selected


@pytest.fixture
def graph_device(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    """The device for this test's tensors. On "cpu", torch's NPU and CUDA graphs are stand-ins."""
    device: str = request.config.getoption("vllm_device")
    if device == "cpu":
        from .graphs import install

        install(functools.partial(monkeypatch.setattr, raising=False))
    return device
