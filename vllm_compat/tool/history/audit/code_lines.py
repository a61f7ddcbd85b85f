"""A file's lines without its comments, and as tokens that formatting does not change."""

from __future__ import annotations

import re

from ....outline.skeleton import strings_and_comments

_C_SUFFIXES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".hip", ".inl", ".rs")
_C_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(//.*|/\*[\s\S]*?\*/)')
_HASH_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))#(?!!).*")
_TOKEN = re.compile(r"""\w+|[=!<>]=|[^\s,()"'\\]""")
_IMPORTS = re.compile(r"(?m)^[ \t]*from [\w.]+ import \([^)]*\)")


def code_lines(path: str, source: bytes) -> list[str]:
    """Docstrings and imports go too. A name that lacks its import is a finding of its own."""
    text = source.decode("utf-8-sig", errors="replace")
    if path.endswith(_C_SUFFIXES):
        text = _C_COMMENT.sub(lambda match: _blank(match[0]) if match[1] else match[0], text)
    elif path.endswith((".py", ".pyi")):
        pieces, position = list[str](), 0
        for start, end in strings_and_comments(text, 0, len(text)):
            stands_alone = not text[text.rfind("\n", 0, start) + 1 : start].strip(" \tr")
            if text[start] == "#" or (text.startswith(('"""', "'''"), start) and stands_alone):
                pieces += text[position:start], _blank(text[start:end])
                position = end
        text = _IMPORTS.sub(lambda match: _blank(match[0]), "".join([*pieces, text[position:]]))
    elif not path.endswith((".md", ".rst", ".json")):
        text = _HASH_COMMENT.sub("", text)
    return text.split("\n")


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def _blank(text: str) -> str:
    return "\n" * text.count("\n")
