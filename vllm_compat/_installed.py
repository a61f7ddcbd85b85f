"""Finds the vLLM that `import vllm` would load, without loading it."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING

from ._errors import CompatError, VersionError

if TYPE_CHECKING:
    from ._build import Build

_OVERRIDE = "VLLM_VERSION"


def package_dir() -> str:
    """The directory of the `vllm` package."""
    if "vllm" in sys.modules:
        spec = getattr(sys.modules["vllm"], "__spec__", None)
        if spec is None:
            raise CompatError(
                f"Expected vLLM in sys.modules['vllm'], found {sys.modules['vllm']!r}. "
                "Guards read vLLM's files, so a mock cannot stand in for it."
            )
    else:
        # What importlib.util.find_spec does, less the milliseconds that importing it takes.
        specs = (finder.find_spec("vllm", None) for finder in sys.meta_path)
        spec = next(filter(None, specs), None)
    if spec is None:
        raise CompatError(f"vLLM is not installed for {sys.executable}. Install it there.")
    if spec.origin is None or spec.submodule_search_locations is None:
        found = spec.origin or ", ".join(spec.submodule_search_locations or ())
        raise CompatError(
            f"Expected the vLLM package, but `import vllm` finds {found}, which is not one "
            "and shadows any install. Run from another directory, or rename it."
        )
    return os.path.dirname(os.path.abspath(spec.origin))


def find_build() -> Build:
    """The installed build, as named by itself or else by `VLLM_VERSION`."""
    path = package_dir()
    override = os.environ.get(_OVERRIDE, "").strip()
    try:
        build = read_build(path)
    except VersionError:
        if not override:
            raise
        return _build(override, _OVERRIDE, path=path)
    if not override:
        return build
    if build.release is None:
        return _build(override, f"{_OVERRIDE}; it calls itself {build.version}", build.commit, path)
    if not _agrees(build.release, override):
        import warnings

        warnings.warn(
            f"{_OVERRIDE}={override} contradicts the installed vLLM {build}, and is ignored. "
            "Unset it.",
            stacklevel=4,
        )
    return build


def _build(version: str, source: str, commit: str | None = None, path: str | None = None) -> Build:
    # Imported late: `packaging` costs more than the rest of `import vllm_compat`.
    from ._build import Build

    return Build(version, source, commit, path)


def _agrees(release: str, override: str) -> bool:
    try:
        return _build(override, _OVERRIDE).is_release(release)
    except VersionError:
        return False


def read_build(path: str) -> Build:
    """The build in the package directory `path`, whatever `VLLM_VERSION` says."""
    version_file = os.path.join(path, "_version.py")
    if os.path.isfile(version_file):
        with open(version_file, "rb") as file:
            if build := build_in_version_file(file.read(), version_file, path):
                return build

    from ._distribution import owner_of

    if owner := owner_of(path):
        return _build(owner.version, f"the metadata of distribution {owner.name}", path=path)
    raise VersionError(
        f"Found no version for the `vllm` package in {path}: it has no _version.py, and no "
        "distribution installed it. If this folder shadows your install, run from another "
        f"directory. Otherwise install it with pip, or set {_OVERRIDE} to its release."
    )


def build_in_version_file(content: bytes, source: str, path: str | None = None) -> Build | None:
    assigned = _assigned_strings(content.decode("utf-8-sig", "replace"))
    if "__version__" not in assigned:
        return None
    commit = assigned.get("__commit_id__", "").removeprefix("g") or None
    return _build(assigned["__version__"], source, commit, path)


def _assigned_strings(source: str) -> dict[str, str]:
    """Names that `source` sets to a string, as in `__version__ = version = '0.28.0'`."""
    return {
        target.partition(":")[0].strip(): value
        for targets, value in re.findall(r"""(?m)^(\w[^'"#\n]*)=\s*['"](.*?)['"]""", source)
        for target in targets.split("=")
    }
