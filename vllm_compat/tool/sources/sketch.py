"""A quarter of the bytes of many files, which is enough to rule most of them out of a search."""

from __future__ import annotations

import bisect
import string
from collections.abc import Callable, Iterable, Iterator

import stringzilla

# The rarer characters of names. A search is bound by memory's speed, so it gains as much.
_KEPT = f"{string.ascii_uppercase}bcdfghjklmpquvwxyz_.(".encode()
_DROPPED = bytes(range(256)).translate(None, _KEPT)


class Sketch:
    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._text = bytearray()
        self._paths: list[str] = []
        self._ends: list[int] = []
        for path, content in files:
            self._text += _thinned(content)
            self._paths.append(path)
            self._ends.append(len(self._text))

    def containing(self, word: str, read: Callable[[str], bytes]) -> Iterator[str]:
        needle = word.encode()
        candidates = self._candidates(kept) if (kept := _thinned(needle)) else self._paths
        return (path for path in candidates if stringzilla.contains(read(path), needle))

    def _candidates(self, kept: bytes) -> Iterator[str]:
        position = 0
        # A third of the time of `bytes.find`.
        while (found := stringzilla.find(self._text, kept, position)) >= 0:
            index = bisect.bisect(self._ends, found)
            position = self._ends[index]
            yield self._paths[index]


def _thinned(text: bytes) -> bytes:
    return text.translate(None, _DROPPED)
