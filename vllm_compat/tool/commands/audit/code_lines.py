"""A file's lines without its comments, and as tokens that formatting does not change."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ....outline.skeleton import strings_and_comments

# A line with fewer characters than this turns up anywhere by chance.
DISTINCTIVE = 16
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".hip", ".inl", ".rs")
_NO_COMMENTS = (".md", ".rst", ".json")
_C_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(//.*|/\*[\s\S]*?\*/)')
_HASH_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))#(?!!).*")
_TOKEN = re.compile(r"""\w+|[=!<>]=|[^\s,()"'\\]""")
_IMPORTS = re.compile(r"(?m)^[ \t]*(?:from [\w.]+ import (?:\([^)]*\)|.*)|import \w.*)")
# An import that is only there for its effect is kept, since losing it raises no error.
_IMPORT_FOR_EFFECT = re.compile(r"(?m)^[ \t]*(import [\w.]+) +# noqa(?::.*F401|(?!:))")
_INCLUDES = re.compile(r"(?m)^[ \t]*#[ \t]*include\b.*")
_EVERYWHERE = {*keyword.kwlist, "self"} - {"True", "False", "None", "not"}


class Line(NamedTuple):
    text: str
    tokens: list[str]

    @property
    def squeezed(self) -> str:
        return "".join(self.tokens)


class Code:
    def __init__(self, path: str, source: bytes) -> None:
        self._lines = _without_comments(path, source).split("\n")
        self.length = len(self._lines) - 1 if source.endswith(b"\n") else len(self._lines)

    def lines(self, numbers: Iterable[int]) -> list[Line]:
        """Lines without code are left out."""
        texts = (self._lines[n - 1] for n in numbers if 0 < n <= self.length)
        return [Line(text.strip(), found) for text in texts if (found := tokens(text))]

    @cached_property
    def whole(self) -> str:
        return "".join(tokens("\n".join(self._lines)))


def squeezed(lines: Iterable[Line]) -> str:
    return "".join(line.squeezed for line in lines)


def tokens_of(lines: Iterable[Line]) -> list[str]:
    return [token for line in lines for token in line.tokens]


def only_headers(lines: Iterable[Line]) -> bool:
    """Whether each line only opens a block. Such lines are too common to identify code."""
    return all(line.text.endswith((":", "{")) for line in lines)


def words(found: set[str]) -> set[str]:
    """The tokens that tell one piece of code from another."""
    return {token for token in found - _EVERYWHERE if token[0].isalnum() or token[0] == "_"}


def plain(word: str) -> str:
    return word.strip("_").lower()


def _without_comments(path: str, source: bytes) -> str:
    """Docstrings and imports go too, since other rules report an import that is missing."""
    text = source.decode("utf-8-sig", errors="replace")
    if path.endswith(_C_SUFFIXES):
        text = _C_COMMENT.sub(lambda match: _blank(match[0]) if match[1] else match[0], text)
        text = _INCLUDES.sub("", text)
    elif path.endswith((".py", ".pyi")):
        pieces, position = list[str](), 0
        for start, end in strings_and_comments(text, 0, len(text)):
            stands_alone = not text[text.rfind("\n", 0, start) + 1 : start].strip(" \tr")
            if text[start] == "#" or (text.startswith(('"""', "'''"), start) and stands_alone):
                pieces += text[position:start], _blank(text[start:end])
                position = end
        for_effect = set(_IMPORT_FOR_EFFECT.findall(text))
        text = _IMPORTS.sub(
            lambda match: match[0] if match[0].strip() in for_effect else _blank(match[0]),
            "".join([*pieces, text[position:]]),
        )
    elif not path.endswith(_NO_COMMENTS):
        text = _HASH_COMMENT.sub("", text)
    return text


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def code_tokens(path: str, lines: Iterable[str]) -> list[str]:
    """For lines without their context, so only comments that fill a line are left out."""
    mark = "//" if path.endswith(_C_SUFFIXES) else () if path.endswith(_NO_COMMENTS) else "#"
    return tokens("\n".join(line for line in lines if not line.lstrip().startswith(mark)))


def _blank(text: str) -> str:
    return "\n" * text.count("\n")
