"""The Python files of several trees, read in one go and searched where they lie."""

from __future__ import annotations

from collections.abc import Iterable

from ..base.limits import refuse_if_huge
from ..base.pieces import pieces_with
from .repository import Repository
from .scratch import Listing


class Blobs:
    def __init__(self, repository: Repository, names: Iterable[str]) -> None:
        self._repository = repository
        self._names = list(dict.fromkeys(names))
        asked = "".join(f"{name}\n" for name in self._names)
        self._all = repository.git_bytes("cat-file", "--batch", "--buffer", stdin=asked)
        self._spans: dict[str, tuple[int, int]] = {}
        self._ends: list[int] = []
        position = 0
        for name in self._names:
            start = self._all.index(b"\n", position) + 1
            size = self._all[position:start].split()[-1]
            if size.isdigit():
                self._spans[name] = start, start + int(size)
            position = start + (int(size) + 1 if size.isdigit() else 0)
            self._ends.append(position)
        self._found: dict[str, list[str]] = {}

    def read(self, name: str) -> bytes:
        if name not in self._spans:
            return self._repository.blob(name)
        start, end = self._spans[name]
        refuse_if_huge(end - start, f"The object {name}")
        return self._all[start:end]

    def lacks(self, name: str) -> bool:
        return name not in self._spans

    def containing(self, word: str) -> list[str]:
        if word not in self._found:
            indices = pieces_with(word.encode(), self._all, self._ends)
            self._found[word] = [self._names[index] for index in indices]
        return self._found[word]


def python_files(files: Listing) -> dict[str, str]:
    return {p: blob for p, (mode, blob) in files.items() if p.endswith(".py") and mode[:3] == "100"}
