"""The nox sessions that run a suite in each lane."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import nox

from .._errors import CompatError
from .._project.config import Config, did_you_mean, load_config, override_variable
from .._project.lane_pin import parse_pin
from .._releases import SUPPORTED
from .environment import Environment
from .settings import ANY_DEVICE, CPU_ONLY

_ASCEND_DRIVER = Path("/dev/davinci_manager")


@dataclass(frozen=True)
class Lanes:
    """A project's suite, and how to run it on any pin."""

    config: Config
    tests: Sequence[str]
    install: Sequence[str]
    env: Mapping[str, str]
    without: Sequence[str] = ()

    def prepare(
        self, session: nox.Session, name: str, pin: str, *torch_backends: str
    ) -> Environment:
        """Build or reuse the environment called `name`, and add the project to it."""
        path = Path(session.cache_dir).resolve().parent / f"vllm-{name}"
        try:
            environment = Environment(session, self.config, path, torch_backends)
            environment.ensure(parse_pin(pin, self.config))
            environment.add_project(self.install, self.env, self.without)
        except CompatError as error:
            session.error(str(error))
        return environment

    def run(
        self, session: nox.Session, environment: Environment, *args: str, device: str = "cpu"
    ) -> None:
        """Run Python with `args` in a prepared environment."""
        env = {
            **ANY_DEVICE,
            **(CPU_ONLY if device == "cpu" else {}),
            "PATH": f"{environment.bin}{os.pathsep}{os.environ['PATH']}",
            "VIRTUAL_ENV": str(environment.path),
            # A value baked into an image would rename a build of main.
            "VLLM_VERSION": None,
            **self.env,
        }
        session.run(str(environment.python), *args, env=env, external=True)

    def test(self, session: nox.Session, environment: Environment, device: str = "cpu") -> None:
        self.run(
            session,
            environment,
            *("-m", "pytest", "-p", "vllm_compat.testing.plugin"),
            *(f"--vllm-lane={environment.stamp_path}", f"--vllm-device={device}"),
            # This is only a default. Paths after `--` replace it.
            *("-o", "testpaths=" + " ".join(map(repr, self.tests)), *session.posargs),
            device=device,
        )


def lane_sessions(
    tests: str | Sequence[str] = "tests/ut",
    *,
    install: Sequence[str] = ("-e", "."),
    env: Mapping[str, str] | None = None,
    without: Sequence[str] = (),
    sweep: Sequence[str] = SUPPORTED,
) -> Lanes:
    """Declare a session for each lane in `pyproject.toml`, and the opt-in `sweep` and `npu`.

    Args:
        tests: the suite's paths.
        install: arguments for `uv pip install` that add the project and its test tools.
        env: variables for installing the project and for running the suite.
        without: packages that the project requires and that a lane must not install for it.
        sweep: the releases that `sweep` runs.
    """
    # nox shows every library's log, and this one holds URLs that may be signed.
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    try:
        # nox runs a noxfile from its own directory.
        config = load_config(Path("pyproject.toml"))
        _check_lanes(config)
        _check_names(without)
    except CompatError as error:
        raise SystemExit(f"vllm-compat: {error}") from error
    lanes = Lanes(config, [tests] if isinstance(tests, str) else tests, install, env or {}, without)
    for name in config.lanes:
        _declare_lane(lanes, name)

    @nox.session(name="sweep", python=False, default=False)
    @nox.parametrize("release", [nox.param(release, id=release) for release in sweep])
    def run_sweep(session: nox.Session, release: str) -> None:
        """Run the suite on one supported release."""
        name = next((lane for lane in config.lanes if config.pin_text(lane) == release), release)
        lanes.test(session, lanes.prepare(session, name, release))

    @nox.session(name="npu", python=False, default=False)
    @nox.parametrize("lane", [nox.param(lane, id=lane) for lane in config.lanes])
    def run_on_npu(session: nox.Session, lane: str) -> None:
        """Run the suite with real torch_npu, on an Ascend host."""
        if reason := _why_no_npu():
            session.error(f"This is not an Ascend host: {reason}.")
        environment = lanes.prepare(session, f"{lane}-npu", config.pin_text(lane), "torch_npu")
        lanes.test(session, environment, device="npu")

    return lanes


def _declare_lane(lanes: Lanes, name: str) -> None:
    def run_lane(session: nox.Session) -> None:
        lanes.test(session, lanes.prepare(session, name, lanes.config.pin_text(name)))

    run_lane.__doc__ = f"Run the suite on the vLLM pinned as {name}."
    nox.session(name=name, python=False, tags=["lane"])(run_lane)


def _check_lanes(config: Config) -> None:
    if not config.lanes:
        raise CompatError(
            f"{config.root / 'pyproject.toml'} declares no lanes. Add [tool.vllm-compat.lanes] "
            'with a line such as release = "0.28.0".'
        )
    if taken := {"sweep", "npu"} & config.lanes.keys():
        raise CompatError(f"A lane cannot be called {taken.pop()!r}: that session exists already.")
    known = [override_variable(lane) for lane in config.lanes]
    for variable, value in os.environ.items():
        if value and variable.startswith(override_variable("")) and variable not in known:
            raise CompatError(f"{variable} names no lane.{did_you_mean(variable, known)}")


def _check_names(without: Sequence[str]) -> None:
    if isinstance(without, str) or not all(re.fullmatch(r"\w[\w.-]*", name) for name in without):
        raise CompatError(
            f'Expected a list of package names, such as without=["torch-npu"], found {without!r}.'
        )


def _why_no_npu() -> str | None:
    if not _ASCEND_DRIVER.exists():
        return f"the NPU driver's {_ASCEND_DRIVER} is missing"
    if not os.environ.get("ASCEND_HOME_PATH"):
        return "ASCEND_HOME_PATH is unset, so torch_npu cannot find CANN (source its set_env.sh)"
    return None
