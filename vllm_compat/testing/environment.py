"""Builds a lane's virtual environment, or reuses it while its pin stands."""

from __future__ import annotations

import datetime
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import nox
from packaging.utils import canonicalize_name
from packaging.version import Version

from .._errors import CompatError
from .._installed import read_build
from .._project.config import Config, read_toml
from .._project.index_settings import index_settings
from .._project.lane_pin import Checkout, Pin, Release
from .._releases import FALLBACK_TORCH
from .distributions import Installable, identity, obtain, settle
from .installer import Uv, Variables
from .interpreters import choose_python
from .own_copy import own_requirement
from .stamp import Stamp

_BUILD_FOR_NO_DEVICE = {
    "VLLM_TARGET_DEVICE": "empty",
    # These would download binaries, demand a Rust compiler, or misname the build.
    "VLLM_USE_PRECOMPILED": None,
    "VLLM_USE_PRECOMPILED_RUST": None,
    "VLLM_REQUIRE_RUST_FRONTEND": None,
    "VLLM_VERSION_OVERRIDE": None,
    "SETUPTOOLS_SCM_PRETEND_VERSION": None,
}


class Environment:
    def __init__(
        self, session: nox.Session, config: Config, path: Path, torch_backends: Sequence[str] = ()
    ) -> None:
        """`torch_backends` are packages such as torch_npu, whose version must be torch's."""
        self._session = session
        self._config = config
        self._torch_backends = torch_backends
        self._index_settings = index_settings(config.root)
        self._uv = Uv(session, self._index_settings)
        self.path = path
        self.bin = path / "bin"
        self.python = self.bin / "python"
        self.stamp_path = path / "lane.json"
        self._vllm_requirements = path / "vllm-requirements.txt"
        # The lane's torch and its backends.
        self._torch_requirements = path / "torch-requirements.txt"

    def ensure(self, pin: Pin) -> None:
        pin = settle(pin)
        inputs = (
            identity(pin),
            self._python_demands(),
            self._config.torch,
            self._torch_backends,
            self._config.dependencies_as_of is False,
            # A lane prefers the Python that runs nox.
            sys.version_info[:2],
            str(self.path),
        )
        fingerprint = hashlib.sha256(repr(inputs).encode()).hexdigest()
        # The link to the interpreter dangles once that Python is removed.
        is_built = self.stamp_path.is_file() and self.python.exists()
        if is_built and Stamp.read(self.stamp_path).fingerprint == fingerprint:
            self._session.log(f"Reusing the environment of vLLM {pin}")
            return
        self._session.log(f"Building an environment for vLLM {pin}")
        # The stamp goes first and is written last, so a half-built environment is never reused.
        self.stamp_path.unlink(missing_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".source-") as scratch:
            vllm = obtain(pin, Path(scratch), self._index_settings)
            date = self._date_limit(pin, vllm)
            self._create(pin, vllm)
            self._vllm_requirements.write_text("\n".join(vllm.requirements), encoding="utf-8")
            self._install_with_base(as_of=date)
            self._install_vllm(vllm, editable=isinstance(pin, Checkout))
        package_dir = self._package_dir()
        version = None if isinstance(pin, Checkout) else read_build(package_dir).version
        if (
            isinstance(pin, Release)
            and Version(version or "").public != Version(pin.version).public
        ):
            raise CompatError(f"Expected vLLM {pin} in {vllm.path}, but it installed {version}.")
        Stamp(str(pin), fingerprint, package_dir, version, date).write(self.stamp_path)

    def add_project(
        self, install: Sequence[str], env: Mapping[str, str], without: Sequence[str] = ()
    ) -> None:
        """Install the project. Its pins of vLLM, torch and vllm-compat yield to the lane's."""
        chosen = self._config.dependencies_as_of
        as_of = (
            chosen.isoformat()
            if isinstance(chosen, datetime.date)
            else Stamp.read(self.stamp_path).dependencies_as_of
        )
        own_file = self.path / "own-requirement.txt"
        own_file.write_text(own_requirement(self.path), encoding="utf-8")
        if "--no-build-isolation" in install:
            # The lane lacks the build backend that a checkout of vllm-compat needs.
            self._install("-r", str(own_file), as_of=as_of)
            own, without = [], [*without, "vllm-compat"]
        else:
            own = _imposed(own_file)
        excludes = self.path / "excludes.txt"
        left_out = [name for name in without if not self._is_backend(name)]
        excludes.write_text("\n".join(["vllm", *left_out]), encoding="utf-8")
        self._install_with_base(
            *own, "pytest", *install, "--excludes", excludes.as_uri(), as_of=as_of, env=env
        )

    def _is_backend(self, name: str) -> bool:
        return canonicalize_name(name) in map(canonicalize_name, self._torch_backends)

    def _date_limit(self, pin: Pin, vllm: Installable) -> str | None:
        if self._config.dependencies_as_of is False:
            return None
        if vllm.date is None:
            self._session.warn(f"No date is known for {pin}: taking its newest dependencies.")
            return None
        return vllm.date.isoformat()

    def _python_demands(self) -> dict[str, str]:
        project = read_toml(self._config.root / "pyproject.toml").get("project", {})
        demands = {"your project": str(project.get("requires-python", ""))}
        if self._config.python:
            demands["[tool.vllm-compat]"] = f"=={self._config.python}.*"
        return demands

    def _create(self, pin: Pin, vllm: Installable) -> None:
        """Make the environment, on a Python that suits both vLLM and the lane's torch."""
        torch = self._config.torch or vllm.torch
        if torch is None:
            torch = FALLBACK_TORCH
            self._session.warn(f"vLLM {pin} pins no torch: taking {torch}. Set `torch` to choose.")
        series = torch.partition("+")[0].removesuffix(".*")
        packages = [f"torch=={torch}", *(f"{name}=={series}.*" for name in self._torch_backends)]
        demands = {f"vLLM {pin}": vllm.python, **self._python_demands()}
        python = choose_python(self._uv, demands, packages)
        self._session.log(f"Using Python {python.version} and torch {torch}")
        request = python.path or str(python.version)
        try:
            self._uv.output("venv", "--clear", "--no-project", "-p", request, str(self.path))
        except CompatError as error:
            if python.path:
                raise
            raise CompatError(
                f"This lane needs Python {python.minor}, and uv could not download it. Install it "
                f"and put `python{python.minor}` on PATH. {error}"
            ) from None
        self._torch_requirements.write_text("\n".join(packages), encoding="utf-8")
        if torch != vllm.torch:
            # A torch that came out after the pin needs packages that came out after it too.
            self._install(f"torch=={torch}")

    def _install_vllm(self, vllm: Installable, *, editable: bool) -> None:
        # With a Rust compiler at hand, vLLM would spend many minutes on its optional frontend.
        no_rust = self.path / "no-rust"
        no_rust.mkdir()
        (no_rust / "rustc").write_text("#!/bin/sh\nexit 1\n", encoding="utf-8")
        (no_rust / "rustc").chmod(0o755)
        self._install(
            *("--no-deps", "--no-build-isolation", *(["-e"] if editable else []), str(vllm.path)),
            env={**_BUILD_FOR_NO_DEVICE, "PATH": f"{no_rust}{os.pathsep}{os.environ['PATH']}"},
        )

    def _package_dir(self) -> str:
        code = (
            "import importlib.util as u; print(u.find_spec('vllm').submodule_search_locations[0])"
        )
        return subprocess.check_output([self.python, "-I", "-c", code], text=True).strip()

    def _install_with_base(
        self, *args: str, as_of: str | None, env: Variables | None = None
    ) -> None:
        base = ["-r", str(self._vllm_requirements), *_imposed(self._torch_requirements)]
        self._install(*base, *args, as_of=as_of, env=env)

    def _install(self, *args: str, as_of: str | None = None, env: Variables | None = None) -> None:
        # Without bytecode, every run would compile torch and vLLM anew.
        options = ["--compile-bytecode"]
        if as_of:
            options.append(f"--exclude-newer={as_of}")
            # These are pinned. A backend comes out months after its torch, and either may come
            # from an index that has no dates.
            for name in ("torch", *self._torch_backends):
                options.append(f"--exclude-newer-package={name}=false")
        self._uv.install(self.python, *options, *args, env=env)


def _imposed(requirements: Path) -> list[str]:
    """The options that install these requirements, whatever version another package asks for."""
    # uv splits the values of --overrides and --excludes at spaces, unless they are URLs.
    return ["-r", str(requirements), "--overrides", requirements.as_uri()]
