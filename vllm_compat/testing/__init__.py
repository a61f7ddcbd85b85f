"""Lanes: one test suite on several real installs of vLLM. Needs the `testing` extra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .sessions import lane_sessions

__all__ = ["lane_sessions"]


def __getattr__(name: str) -> Any:
    # Late, because pytest imports this package inside lanes, which have no nox.
    if name == "lane_sessions":
        from .sessions import lane_sessions

        return lane_sessions
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
