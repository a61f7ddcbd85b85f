"""A text file that can be edited in places and written back with every other byte as it was."""

from __future__ import annotations

import bisect
import codecs
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ...._errors import CompatError
from ...._project.config import refuse_if_huge

Span = tuple[int, int]

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}
# A quote inside a word is an apostrophe.
_STRING = r"""(?<!\w)[bfru]?(?:"(?:\\.|[^"\\\r\n]){0,2000}"|'[^'\r\n]{0,2000}')"""
_HASH_COMMENT = rf"""{_STRING}|(?<![^\s"'\],])(#[^\r\n]*)"""
_COMMENTS = {
    **dict.fromkeys((".md", ".mdx", ".html", ".xml"), r"(<!--[\s\S]*?(?:-->|\Z))"),
    **dict.fromkeys(
        (".json", ".jsonc", ".json5", ".js", ".ts", ".go", ".rs", ".groovy", "jenkinsfile"),
        rf"{_STRING}|(?<!\S)(//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z))",
    ),
    **dict.fromkeys((".hcl", ".tf"), rf"{_STRING}|(?<!\S)((?:#|//)[^\r\n]*)"),
    ".rst": r"(?m)^(\.\. (?![^\r\n]*::)[^\r\n]*)",
}


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = Path(os.path.relpath(path)).as_posix()
        if not os.path.isfile(path):
            raise CompatError(f"Expected a file at {self.name}, found none.")
        try:
            refuse_if_huge(path.stat().st_size, self.name)
            self.source = path.read_bytes()
        except OSError as error:
            raise CompatError(f"Cannot read {self.name}: {error.strerror}.") from error
        self._bom = next(bom for bom in _ENCODINGS if self.source.startswith(bom))
        self._encoding = _ENCODINGS[self._bom]
        # Bytes of another encoding pass through as surrogates.
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        try:
            self.text = self.source[len(self._bom) :].decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise CompatError(f"{self.name} is not UTF-16 ({error.reason}).") from error

    @property
    def is_binary(self) -> bool:
        return "\0" in self.text

    def line_of(self, offset: int) -> int:
        return bisect.bisect_right(self._line_starts, offset)

    def is_comment(self, offset: int) -> bool:
        following = bisect.bisect_right(self._comments, offset, key=lambda span: span[0])
        return following > 0 and offset < self._comments[following - 1][1]

    def replaced(self, replacements: Iterable[tuple[Span, str]]) -> str:
        pieces, position = [], 0
        for (start, end), text in sorted(replacements):
            pieces += [self.text[position:start], text]
            position = end
        return "".join([*pieces, self.text[position:]])

    def encode(self, text: str) -> bytes:
        return self._bom + text.encode(self._encoding, self._errors)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    @cached_property
    def _comments(self) -> list[Span]:
        syntax = _COMMENTS.get((self.path.suffix or self.path.name).lower(), _HASH_COMMENT)
        return [match.span(1) for match in re.finditer(syntax, self.text) if match[1]]
