"""What a process frees between batches of files."""

from __future__ import annotations

import sys

from .plugin import Plugin
from .side import Side

# About 140 MB. Below that, what would be parsed again is kept.
_MAX_OBJECTS = 1_400_000
# The source of a large plugin takes a part of that room.
_MAX_OBJECTS_BESIDE_A_LARGE_PLUGIN = 1_150_000
_LARGE_PLUGIN_BYTES = 12_000_000
# Fewer cannot be what fills it.
_OUTLINED_CHARACTERS_WORTH_FREEING = 11_000_000


def free_memory(*sides: Side) -> bool:
    """Whether that is enough. If not, the outlines of vLLM have to go too."""
    plugin = sides[0].plugin
    for side in sides:
        side.shed()
    if _is_short(plugin):
        for side in sides:
            side.forget_bodies()
        plugin.forget_outlines()
    outlined = (side.outlined_characters() for side in sides)
    return not _is_short(plugin) or sum(outlined) < _OUTLINED_CHARACTERS_WORTH_FREEING


def _is_short(plugin: Plugin) -> bool:
    is_large = plugin.size > _LARGE_PLUGIN_BYTES
    limit = _MAX_OBJECTS_BESIDE_A_LARGE_PLUGIN if is_large else _MAX_OBJECTS
    # An allocator that keeps no count gives 0.
    return not 0 < sys.getallocatedblocks() < limit
