"""The one place that steers Python's garbage collector."""

from __future__ import annotations

import atexit
import gc


def pause() -> None:
    """Syntax trees and histories stay in use, so searching them for garbage only takes time."""
    gc.disable()
    # Python collects once more as it exits, unless the objects are frozen.
    atexit.register(gc.freeze)


def collect_recent() -> None:
    """Free the garbage among the objects that were made since the last collection."""
    gc.collect(0)


def collect_all() -> None:
    gc.collect()
