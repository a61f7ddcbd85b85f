"""Many files in one temporary file, to be searched again and again without holding them."""

from __future__ import annotations

import bisect
import itertools
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import stringzilla

# Small enough to stay in the processor's cache between being read and being searched.
_CHUNK_BYTES = 512 << 10


class Corpus:
    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        # Below the buffer, which on a full disk would fail once more.
        weakref.finalize(self, self._file.raw.close)
        self._paths: list[str] = []
        self._starts = [0]
        self._chunk_starts = [0]
        try:
            self._fill(files)
        except OSError as error:
            # The file has no name, so say which disk is full.
            error.filename = tempfile.gettempdir()
            raise

    def _fill(self, files: Iterable[tuple[str, bytes]]) -> None:
        for path, content in files:
            if self._starts[-1] - self._chunk_starts[-1] > _CHUNK_BYTES:
                self._chunk_starts.append(self._starts[-1])
            self._paths.append(path)
            self._starts.append(self._starts[-1] + self._file.write(content.translate(None, b" ")))
        self._chunk_starts.append(self._starts[-1])
        self._file.flush()

    def containing(self, word: str) -> Iterator[str]:
        """Spaces are a third of the source and are left out, so `a b` passes for `ab`."""
        needle = word.encode().replace(b" ", b"")
        for start, end in itertools.pairwise(self._chunk_starts):
            chunk, position = os.pread(self._file.fileno(), end - start, start), 0
            # A third of the time of `bytes.find`, and a run searches all of vLLM very often.
            while (found := stringzilla.find(chunk, needle, position)) >= 0:
                following = bisect.bisect(self._starts, start + found)
                position = self._starts[following] - start
                if found + len(needle) <= position:
                    yield self._paths[following - 1]
