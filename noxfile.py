# /// script
# dependencies = [
#     "filelock>=4.1",
#     "nox>=2026.12.24",
#     "pip>=23.1",
#     "platformdirs>=4.12.4",
#     "pypi-simple>=1.8",
#     "pytest>=9.2",
#     "requests>=2.34.2",
#     "tomli>=2.5; python_version < '3.11'",
#     "truststore>=0.10.5",
#     "urllib3>=2.8.1",
#     "uv>=0.14.1",
# ]
# ///
"""`nox` runs every check, and `nox -s main release` the two lanes."""

import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent))

from vllm_compat import CompatError
from vllm_compat._project.index_settings import index_settings
from vllm_compat.testing import lane_sessions
from vllm_compat.testing.installer import Uv

# vLLM, its torch and torch_npu have no build for the newest Python yet.
PYTHON = Path(__file__).with_name(".python-version").read_text(encoding="utf-8").strip()
OLDEST_PYTHON, NEWEST_PYTHON = "3.10", "3.15"

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"

lanes = lane_sessions(install=["-e", "examples", "--group", "lanes"])


def install(session: nox.Session, *args: str) -> None:
    as_of = f"--exclude-newer={lanes.config.dependencies_as_of}"
    try:
        uv = Uv(session, index_settings(lanes.config.root))
        uv.install(Path(session.bin, "python"), as_of, *args)
    except CompatError as error:
        session.error(str(error))


def run_tests(session: nox.Session, *paths: str) -> None:
    session.run("pytest", *session.posargs or ["--numprocesses=auto", *paths])


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    """ruff on everything, and strict mypy on the source, also as the newest Python reads it."""
    install(session, "-e", ".[cli,testing]", "--group", "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")
    session.run("mypy")
    session.run("mypy", f"--python-version={NEWEST_PYTHON}")


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """The tests that need no installed vLLM."""
    install(session, "-e", ".[cli,testing]", "--group", "tests")
    # Only its source is read, so it needs neither torch nor CANN.
    install(session, "--no-deps", "torch-npu==2.14.0")
    run_tests(session, "tests/runtime", "tests/lanes", "tests/tool")


@nox.session(python=NEWEST_PYTHON)
def newest(session: nox.Session) -> None:
    """The runtime and the command line on the newest Python. stringzilla needs a C compiler."""
    install(session, "-e", ".[cli,testing]", "--group", "tests")
    run_tests(session, "tests/runtime", "tests/tool", "tests/lanes/test_python_and_torch.py")


@nox.session(python=OLDEST_PYTHON)
def oldest(session: nox.Session) -> None:
    """The runtime, and each command once, on the oldest Python that a supported vLLM accepts."""
    install(session, "-e", ".[cli,testing]", "--group", "tests")
    run_tests(session, "tests/runtime", "tests/tool/test_every_command.py")


@nox.session(python=PYTHON)
def wheel(session: nox.Session) -> None:
    """Every command from a built wheel, outside the checkout. `-- -k ""` adds pip and git URLs."""
    install(session, "-e", ".[cli,testing]")
    session.run("pytest", "tests/install", *session.posargs or ["-k", "wheel and uv"])


@nox.session(python=PYTHON)
def routes(session: nox.Session) -> None:
    """A plugin's lanes on real vLLM, pinned to a git commit made from an sdist."""
    install(session, "-e", ".[testing]")
    session.run("pytest", "tests/routes", *session.posargs)


@nox.session(python=PYTHON)
def reported(session: nox.Session) -> None:
    """`check` on publicly reported breaks, against the releases that caused them."""
    install(session, "-e", ".[cli,testing]")
    session.run("pytest", "tests/releases", *session.posargs)


@nox.session(python=PYTHON, default=False)
def registry(session: nox.Session) -> None:
    """`pin` against a real registry on loopback. It needs Debian's docker-registry."""
    install(session, "-e", ".[cli,testing]", "--group", "registry")
    session.run("pytest", "tests/registry", *session.posargs)


@nox.session(python=PYTHON, default=False)
def benchmark_tool(session: nox.Session) -> None:
    """Run a module of benchmarks/: `nox -s benchmark_tool -- check --help`."""
    install(session, "--compile-bytecode", "--reinstall", ".[cli]", "psutil", "ty")
    name, *args = session.posargs or ["check", "--help"]
    session.run("python", "-m", f"benchmarks.{name}", *args)


@nox.session(python=False, default=False)
@nox.parametrize("lane", [nox.param(lane, id=lane) for lane in lanes.config.lanes])
def benchmark(session: nox.Session, lane: str) -> None:
    """What the guards and adapters cost, beside their baselines."""
    environment = lanes.prepare(session, lane, lanes.config.pin_text(lane))
    lanes.run(session, environment, "-m", "benchmarks.runtime")
