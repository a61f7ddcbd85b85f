"""Chooses the Python of a lane."""

from __future__ import annotations

import json
import platform
import sys
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from .._errors import CompatError
from .installer import Uv


class Python(NamedTuple):
    version: Version
    # None where it is not installed, so that uv must download it.
    path: str | None

    @property
    def minor(self) -> str:
        return f"{self.version.major}.{self.version.minor}"


def choose_python(uv: Uv, demands: Mapping[str, str], packages: list[str]) -> Python:
    """The first Python that meets each of `demands` and has builds of `packages`.

    `demands` maps the name of whoever restricts the version to a `requires-python` text.
    """
    accepted = SpecifierSet()
    for who, text in demands.items():
        try:
            accepted &= SpecifierSet(text)
        except InvalidSpecifier:
            raise CompatError(f"{who} asks for Python {text!r}, which is no version.") from None
    refusals: dict[str, str] = {}
    for python in _candidates(uv):
        if python.minor in refusals or not accepted.contains(python.version.base_version):
            continue
        refusal = uv.why_unavailable(packages, python.minor)
        if refusal is None:
            return python
        refusals[python.minor] = refusal
    asked = ", and ".join(f"{who} needs Python {text}" for who, text in demands.items() if text)
    if not refusals:
        raise CompatError(
            f"No Python suits this lane: {asked}. Change the pin, or `python` in "
            "[tool.vllm-compat]."
        )
    raise CompatError(
        f"Found no build of {' and '.join(packages)} for Python {', '.join(refusals)}. Add an "
        "index that has one, or set `torch` or `python` in [tool.vllm-compat]. "
        + next(iter(refusals.values()))
    )


def _candidates(uv: Uv) -> Iterator[Python]:
    """The running Python, then the installed ones, then those that uv offers. Newest first."""
    yield Python(Version(platform.python_version().rstrip("+")), sys.executable)
    # Listing downloads nothing. Those that uv may not download are named in the advice.
    listing = uv.output(
        *("python", "list", "--quiet", "--all-versions", "--output-format=json"),
        env={"UV_PYTHON_DOWNLOADS": "automatic"},
    )
    known = [
        Python(Version(entry["version"]), entry["path"])
        for entry in json.loads(listing)
        if (entry["implementation"], entry["variant"]) == ("cpython", "default")
    ]
    usable = [python for python in known if python.path or not python.version.is_prerelease]
    yield from sorted(usable, key=lambda p: (p.path is not None, p.version), reverse=True)
