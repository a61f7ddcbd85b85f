"""Edits to a Python file that leave every other byte as it was."""

from __future__ import annotations

import ast
import bisect
import io
import re
import tokenize
from collections.abc import Iterator
from functools import cached_property

from ...outline.skeleton import SourceError, decode, parse, strings_and_comments

_LINE_END = re.compile(r"\r\n?|\n")
_INDENT = re.compile(r"[ \t\f]*")
_Node = ast.stmt | ast.expr | ast.alias | ast.ExceptHandler


class Text:
    """Positions count the characters of the file as it was saved. Lines count from 1."""

    def __init__(self, source: bytes, path: str) -> None:
        self.tree = parse(decode(source, path), path)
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
        in_strings: set[int] = set()
        for start, end in strings_and_comments(
            self.text, self._starts[first - 1], self._starts[last]
        ):
            if self.text[start] != "#":
                in_strings.update(range(self.line_at(start) + 1, self.line_at(end - 1) + 1))
        for line in range(first, last + 1):
            if line not in in_strings and self.line(line).startswith(inner):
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

    def deleted_text(self) -> str:
        return " ".join(self.text[start:end] for start, end, _ in self._edits)

    def is_deleted(self, position: int) -> bool:
        return any(start <= position < end for start, end, _ in self._edits)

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
            # As for `return"a"if x else y`, less its middle.
            would_fuse = (joined[-1][-1:] + piece[0]).isidentifier() and joined[-1]
            joined.append(" " + piece if would_fuse else piece)
        return "".join(joined).encode(self._encoding)
