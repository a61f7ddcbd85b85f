"""A quarter of the bytes of many files, which is enough to rule most of them out of a search."""

from __future__ import annotations

import string
from collections.abc import Callable, Iterable, Iterator

from ..base.pieces import pieces_with

# The rarer characters of names. A search of a quarter of the bytes takes a quarter of the time.
_KEPT = f"{string.ascii_uppercase}bcdfghjklmpquvwxyz_.(".encode()
_DROPPED = bytes(range(256)).translate(None, _KEPT)
# Making a sketch takes as long as this many searches that read every file.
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

    def candidates(self, word: str, read: Callable[[str], bytes]) -> Iterator[str]:
        """The files that may have `word`. Only reading one says whether it does."""
        self._searches += 1
        if self._searches > _SEARCHES_WORTH_IT:
            self.fill(read)
        kept = _thinned(word.encode()) if len(self._ends) == len(self._paths) else b""
        indices = pieces_with(kept, self._text, self._ends) if kept else range(len(self._paths))
        return (self._paths[index] for index in indices)


def _thinned(text: bytes) -> bytes:
    return text.translate(None, _DROPPED)
