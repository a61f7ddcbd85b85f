"""The Python files of several trees, read with one call of git and searched in its output."""

from __future__ import annotations

from collections.abc import Iterable

from ..._project.config import refuse_if_huge
from ..base.pieces import pieces_with
from .repository import Repository, object_size
from .trees import Listing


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
            size = object_size(self._all[position:start])
            position = start
            if size is not None:
                self._spans[name] = start, start + size
                position += size + 1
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
    return {path: v.blob for path, v in files.items() if path.endswith(".py") and v.is_file}
