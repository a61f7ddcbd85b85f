"""A quarter of the bytes of many files, which is enough to rule most of them out of a search."""

from __future__ import annotations

import string
from collections.abc import Callable, Iterable, Iterator

import stringzilla

from ..base.pieces import pieces_with

# The rarer characters of names. A search is bound by memory's speed, so it gains as much.
_KEPT = f"{string.ascii_uppercase}bcdfghjklmpquvwxyz_.(".encode()
_DROPPED = bytes(range(256)).translate(None, _KEPT)
# It takes as long to make as this many searches that read every file.
_SEARCHES_WORTH_IT = 4


class Sketch:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(paths)
        self._text = bytearray()
        self._ends: list[int] = []
        self._searches = 0

    def fill(self, read: Callable[[str], bytes]) -> None:
        for path in self._paths[len(self._ends) :]:
            self._text += _thinned(read(path))
            self._ends.append(len(self._text))

    def containing(self, word: str, read: Callable[[str], bytes]) -> Iterator[str]:
        self._searches += 1
        if self._searches > _SEARCHES_WORTH_IT:
            self.fill(read)
        needle = word.encode()
        kept = _thinned(needle) if len(self._ends) == len(self._paths) else b""
        indices = pieces_with(kept, self._text, self._ends) if kept else range(len(self._paths))
        candidates = (self._paths[index] for index in indices)
        return (path for path in candidates if stringzilla.contains(read(path), needle))


def _thinned(text: bytes) -> bytes:
    return text.translate(None, _DROPPED)
