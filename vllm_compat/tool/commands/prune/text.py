"""Edits to a Python file that leave every other byte as it was."""

from __future__ import annotations

import ast
import bisect
import io
import re
import tokenize
from collections.abc import Iterator
from functools import cached_property

from ....outline.skeleton import SourceError

_LINE_END = re.compile(r"\r\n?|\n")
_INDENT = re.compile(r"[ \t\f]*")
_Node = ast.stmt | ast.expr | ast.alias | ast.ExceptHandler


class Text:
    """Positions count the characters of the file as it was saved. Lines count from 1."""

    def __init__(self, source: bytes, path: str, tree: ast.Module) -> None:
        self.tree = tree
        self._path = path
        self._encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
        self.text = source.decode(self._encoding)
        if self.text.encode(self._encoding) != source:
            raise SourceError(f"Cannot rewrite {path}: {self._encoding} would change its bytes.")
        self._starts = [0, *(match.end() for match in _LINE_END.finditer(self.text))]
        self._starts += [len(self.text)] * 2
        self._edits: list[tuple[int, int, str]] = []
        self._cuts: list[tuple[int, int, str]] = []
        self._dedents: list[tuple[int, int, range]] = []

    def start(self, node: _Node) -> int:
        return self._position(node.lineno, node.col_offset)

    def end(self, node: _Node) -> int:
        return self._position(node.end_lineno or 0, node.end_col_offset or 0)

    def _position(self, line: int, utf8_column: int) -> int:
        start = self._starts[line - 1]
        before = self.text[start : start + utf8_column].encode()[:utf8_column]
        return start + len(before.decode())

    def line_start(self, line: int) -> int:
        return self._starts[line - 1]

    def line_at(self, position: int) -> int:
        return bisect.bisect(self._starts, position)

    def line(self, line: int) -> str:
        return self.text[self._starts[line - 1] : self._starts[line]]

    def indent(self, line: int) -> str:
        match = _INDENT.match(self.line(line))
        assert match
        return match[0]

    @cached_property
    def newline(self) -> str:
        match = _LINE_END.search(self.text)
        return match[0] if match else "\n"

    @cached_property
    def _tokens(self) -> list[tokenize.TokenInfo]:
        try:
            return list(tokenize.generate_tokens(io.StringIO(self.text, newline=None).readline))
        except (tokenize.TokenError, SyntaxError) as error:
            raise SourceError(f"Cannot split {self._path} into tokens: {error}.") from error

    @cached_property
    def comments(self) -> dict[int, str]:
        return {t.start[0]: t.string for t in self._tokens if t.type == tokenize.COMMENT}

    @cached_property
    def _lines_in_strings(self) -> set[int]:
        """The lines that start inside a string. From Python 3.12, an f-string has many tokens."""
        lines: set[int] = set()
        starts = []
        for token in self._tokens:
            kind = tokenize.tok_name[token.type]
            if kind in {"STRING", "FSTRING_START", "TSTRING_START"}:
                starts.append(token.start[0])
            if kind in {"STRING", "FSTRING_END", "TSTRING_END"}:
                lines.update(range(starts.pop() + 1, token.end[0] + 1))
        return lines

    def first_line(self, node: ast.stmt) -> int:
        decorators = getattr(node, "decorator_list", None)
        line = decorators[0].lineno if decorators else node.lineno
        while decorators and not self.line(line).lstrip().startswith("@"):
            line -= 1
        return int(line)

    def last_line(self, node: ast.stmt, header: int) -> int:
        """With the comments after it that are indented further than line `header`."""
        last = line = node.end_lineno or node.lineno
        while text := self.line(line := line + 1):
            if text.lstrip().startswith("#") and len(self.indent(line)) > len(self.indent(header)):
                last = line
            elif text.strip():
                break
        return last

    def is_alone(self, node: ast.stmt) -> bool:
        """Whether no other code shares its lines."""
        before = self.text[self.line_start(node.lineno) : self.start(node)]
        after = self.text[self.end(node) : self._starts[node.end_lineno or 0]]
        return not before.strip() and after.strip()[:1] in {"", "#"}

    def tokens_between(self, start: int, end: int) -> Iterator[re.Match[str]]:
        """The words and signs of a stretch that holds no string."""
        found = re.compile(r"#[^\r\n]*|\w+|[^\s\\]").finditer(self.text, start, end)
        return (match for match in found if not match[0].startswith("#"))

    def replace(self, start: int, end: int, text: str = "") -> None:
        self._edits.append((start, end, text))

    def delete_lines(self, first: int, last: int) -> None:
        self.replace(self._starts[first - 1], self._starts[last])

    def dedent(self, first: int, last: int, inner: str, outer: str) -> None:
        """Move lines from one indentation to another. Those inside a string stay."""
        self._dedents.append((first, last, range(len(outer), len(inner))))
        for line in range(first, last + 1):
            if line not in self._lines_in_strings and self.line(line).startswith(inner):
                start = self._starts[line - 1]
                self._cuts.append((start + len(outer), start + len(inner), ""))

    def dedented(self, line: int) -> str:
        """The indentation that a line ends up with."""
        return "".join(
            char
            for column, char in enumerate(self.indent(line))
            if not any(
                first <= line <= last and column in cut for first, last, cut in self._dedents
            )
        )

    def result(self) -> bytes:
        pieces, position = [], 0
        for start, end, text in sorted(
            self._edits + self._cuts, key=lambda e: (e[0], e[1] > e[0], -e[1])
        ):
            if start >= position:
                pieces += [self.text[position:start], text]
            position = max(position, end)
        joined = [""]
        for piece in filter(None, [*pieces, self.text[position:]]):
            # Cutting the middle out of `return"a"if x else y` must not give `returny`.
            would_fuse = (joined[-1][-1:] + piece[0]).isidentifier() and joined[-1]
            joined.append(" " + piece if would_fuse else piece)
        return "".join(joined).encode(self._encoding)
