"""Builds a lane's virtual environment, or reuses it while its pin stands."""

from __future__ import annotations

import datetime
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import nox
from packaging.version import Version
from uv import find_uv_bin

from .._errors import CompatError
from .._installed import read_build
from .config import Config
from .distributions import Installable, identity, obtain, settle
from .index_settings import index_settings, pip_settings, uv_environment
from .own_copy import own_requirement
from .pins import Checkout, Pin, Release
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
    def __init__(self, session: nox.Session, config: Config, path: Path) -> None:
        self._session = session
        self._config = config
        self.path = path
        self.bin = path / "bin"
        self.python = self.bin / "python"
        self.stamp_path = path / "lane.json"
        # vLLM's requirements and the lane's torch.
        self._base = path / "base-requirements.txt"

    def ensure(self, pin: Pin) -> None:
        pin = settle(pin)
        frozen = self._config.dependencies_as_of is not False
        inputs = (identity(pin), self._config.torch, frozen, sys.version, str(self.path))
        fingerprint = hashlib.sha256(repr(inputs).encode()).hexdigest()
        if self.stamp_path.is_file() and Stamp.read(self.stamp_path).fingerprint == fingerprint:
            self._session.log(f"Reusing the environment of vLLM {pin}")
            return
        self._session.log(f"Building an environment for vLLM {pin}")
        # The stamp goes first and is written last, so a half-built environment is never reused.
        self.stamp_path.unlink(missing_ok=True)
        self._uv("venv", "--quiet", "--clear", "--no-project", "-p", sys.executable, str(self.path))
        vllm = obtain(pin, self.path, index_settings(self._config.root))
        date = vllm.date.isoformat() if frozen and vllm.date else None
        if frozen and not date:
            self._session.warn(f"No date is known for {pin}: taking its newest dependencies.")
        self._base.write_text(
            "\n".join([f"torch=={self._config.torch}", *vllm.requirements]), encoding="utf-8"
        )
        self._install("-r", str(self._base), as_of=date)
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
        own = own_requirement(self.path)
        overrides = self.path / "overrides.txt"
        if "--no-build-isolation" in install:
            # The lane lacks the build backend that a checkout of vllm-compat needs.
            overrides.write_text(own, encoding="utf-8")
            self._install("-r", str(overrides), as_of=as_of)
            own, without = "", [*without, "vllm-compat"]
        overrides.write_text(f"torch=={self._config.torch}\n{own}\n", encoding="utf-8")
        excludes = self.path / "excludes.txt"
        excludes.write_text("\n".join(["vllm", *without]), encoding="utf-8")
        self._install(
            *("-r", str(self._base), "-r", str(overrides), "pytest", *install),
            # uv splits these two options' values at spaces, unless they are URLs.
            *("--overrides", overrides.as_uri(), "--excludes", excludes.as_uri()),
            as_of=as_of,
            env=env,
        )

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
        if (self.path / "vllm-source").is_dir():
            shutil.rmtree(self.path / "vllm-source")

    def _package_dir(self) -> str:
        code = (
            "import importlib.util as u; print(u.find_spec('vllm').submodule_search_locations[0])"
        )
        return subprocess.check_output([self.python, "-I", "-c", code], text=True).strip()

    def _install(
        self, *args: str, as_of: str | None = None, env: Mapping[str, str | None] | None = None
    ) -> None:
        # Without bytecode, every run would compile torch and vLLM anew.
        options = ["--quiet", "--compile-bytecode", "-p", str(self.python)]
        if as_of:
            # torch is pinned exactly, and may come from an index that has no dates.
            options += [f"--exclude-newer={as_of}", "--exclude-newer-package=torch=false"]
        if pip_settings().no_index:
            options.append("--no-index")
        self._uv("pip", "install", *options, *args, env=env)

    def _uv(self, *args: str, env: Mapping[str, str | None] | None = None) -> None:
        run_uv(self._session, self._config.root, *args, env=env)


def run_uv(
    session: nox.Session, project: Path, *args: str, env: Mapping[str, str | None] | None = None
) -> None:
    # Not session.run: `nox --install-only` would skip that, and leave a stamp on nothing.
    nox.command.run(
        [find_uv_bin(), *args],
        env={**os.environ, **session.env, **uv_environment(project), **(env or {})},
        external=True,
    )
