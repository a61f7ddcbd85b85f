"""Lanes: one test suite on several real installs of vLLM. Needs the `testing` extra."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .schedulers.comparison import SchedulersDiffer, compare_schedulers
    from .sessions import lane_sessions

__all__ = ["SchedulersDiffer", "compare_schedulers", "lane_sessions"]

# Imported late: a lane has no nox, and the environment that runs nox has no vLLM.
_HOMES = {
    "SchedulersDiffer": ".schedulers.comparison",
    "compare_schedulers": ".schedulers.comparison",
    "lane_sessions": ".sessions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
