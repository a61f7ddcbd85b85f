"""Gives a lane the very vllm-compat that its noxfile runs on, wherever that came from."""

from __future__ import annotations

import zipfile
from importlib.metadata import distribution
from pathlib import Path

from .._project.config import read_toml

_PACKAGE = Path(__file__).resolve().parent.parent


def own_requirement(scratch: Path) -> str:
    project = _PACKAGE.parent / "pyproject.toml"
    if project.is_file() and read_toml(project).get("project", {}).get("name") == "vllm-compat":
        return f"-e {project.parent.as_uri()}"
    return f"vllm-compat @ {_repack(scratch).as_uri()}"


def _repack(folder: Path) -> Path:
    installed = distribution("vllm-compat")
    stem = f"vllm_compat-{installed.version}"
    wheel = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        for file in (*_PACKAGE.rglob("*.py"), _PACKAGE / "py.typed"):
            archive.write(file, file.relative_to(_PACKAGE.parent))
        for name in ("METADATA", "WHEEL", "entry_points.txt"):
            archive.writestr(f"{stem}.dist-info/{name}", installed.read_text(name) or "")
        listed = [*archive.namelist(), f"{stem}.dist-info/RECORD"]
        archive.writestr(listed[-1], "".join(f"{name},,\n" for name in listed))
    return wheel
