"""What a process frees between batches of files."""

from __future__ import annotations

import sys

from .side import Side

# About 130 MB. Below that, what would be parsed again is kept.
_MAX_OBJECTS = 1_400_000


def free_memory(*sides: Side) -> None:
    for side in sides:
        side.shed()
    # An allocator that keeps no count gives 0.
    if not 0 < sys.getallocatedblocks() < _MAX_OBJECTS:
        for side in sides:
            side.forget_bodies()
        sides[0].plugin.forget_outlines()
