"""Where downloads are kept. Anything in it can be deleted at any time."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    moved = os.environ.get("VLLM_COMPAT_CACHE")
    return (
        Path(moved).expanduser().absolute()
        if moved
        else platformdirs.user_cache_path("vllm-compat")
    )
