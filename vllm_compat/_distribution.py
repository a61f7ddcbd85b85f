"""Finds the distribution that installed a `vllm` package. It is not always named vllm."""

from __future__ import annotations

import json
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit


def owner_of(package_dir: str) -> Distribution | None:
    root = Path(package_dir).parent.resolve()
    for distribution in distributions(path=[str(root)]):
        if _provides_vllm(distribution):
            return distribution
    for distribution in distributions():
        if _editable_root(distribution) == root:
            return distribution
    return None


def _provides_vllm(distribution: Distribution) -> bool:
    return (
        distribution.name.lower() == "vllm"
        or "vllm" in (distribution.read_text("top_level.txt") or "").split()
        or any(
            line.startswith("vllm/__init__.py,")
            for line in (distribution.read_text("RECORD") or "").splitlines()
        )
    )


def _editable_root(distribution: Distribution) -> Path | None:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        return None
    return Path(unquote(urlsplit(origin["url"]).path)).resolve()
