"""Parses a module with stubs for its functions, and a function when it is asked for.

Functions are most of vLLM's source and few are ever needed. Finding their ends with regular
expressions takes a small part of the time that parsing them would.
"""

from __future__ import annotations

import ast
import functools
import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from typing import NamedTuple

from .._errors import CompatError
from .syntax import statements

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
# For isinstance, which takes several times as long with a union.
FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)

# Every pattern here has the form `plain*(special plain*)*` with alternatives that exclude each
# other, which keeps a failed match from backtracking at length.
_STRING = "|".join(
    rf"{q}{q}{q}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*{q}{q}{q}"
    rf"|{q}(?!{q}{q})[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}"
    for q in "\"'"
)
_DEF = r"(?:async[ \t]+)?def[ \t]"


def _lines(continues: str) -> re.Pattern[str]:
    """Code up to the first line that does not start with `continues`."""
    plain = r"""[^"'#\n\\]*"""
    return re.compile(rf"{plain}(?:(?:\n{continues}|{_STRING}|#[^\n]*|\\\n){plain})*", re.S)


def _brackets(depth: int) -> str:
    plain = r"""[^"'#()\[\]{}]*"""
    nested = f"|{_brackets(depth - 1)}" if depth else ""
    return rf"[(\[{{]{plain}(?:(?:{_STRING}|#[^\n]*\n{nested}){plain})*[)\]}}]"


BRACKETS = re.compile(_brackets(4), re.S)
_WORD = re.compile(rf"\w+|#[^\n]*|{_STRING}|[=!<>]=|[^\s,()]", re.S)
_LITERAL = re.compile(rf"#[^\r\n]*|{_STRING}".replace(r"\\.", r"\\(?:\r\n|.)"), re.S)
_UNTIL_DEF = _lines(rf"(?![ \t]*{_DEF})")
_HEADER_PLAIN = r"""[^"'#()\[\]{}:\n]*"""
_HEADER = re.compile(
    rf"\n([ \t]*){_DEF}{_HEADER_PLAIN}"
    rf"(?P<rest>(?:(?:{BRACKETS.pattern}|{_STRING}){_HEADER_PLAIN})*)"
    r":(?P<opens_block>[ \t]*(?:#[^\n]*)?(?=\n))?",
    re.S,
)


@functools.cache
def _body(indent: str) -> re.Pattern[str]:
    return _lines(rf"(?={indent}[ \t]|[ \t]*[#\n])")


class SourceError(CompatError):
    """A file is not Python that this interpreter can parse."""


class Span(NamedTuple):
    """Where a function stands in the text."""

    start: int
    colon: int
    end: int


class Skeleton:
    """A module's syntax tree, in which most functions are only a name and decorators."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.path = path
        stripped, self._functions = _strip_bodies(self.text)
        try:
            self.node = parse(stripped, path)
        except SourceError:
            # A body whose bracketed lines are outdented was cut short. So parse the whole text.
            self.node, self._functions = parse(self.text, path), {}

    def span(self, stub: FunctionNode) -> Span:
        if stub.lineno in self._functions:
            return self._functions[stub.lineno]
        starts, first = self._line_starts, stub.body[0]
        start, body_line = starts[stub.lineno - 1], starts[first.lineno - 1]
        before = self.text[body_line : body_line + first.col_offset].encode()[: first.col_offset]
        header = (self.text[start:body_line] + before.decode()).rstrip()
        return Span(start, start + len(header) - 1, starts[stub.end_lineno or first.lineno] - 1)

    def complete(self, stub: FunctionNode, *, with_body: bool = True) -> FunctionNode:
        """The whole function, with the line and column numbers that it has in the file."""
        cut = self._functions.get(stub.lineno)
        if cut is None:
            return stub
        text = (
            self.text[cut.start : cut.end] if with_body else f"{self.text[cut.start : cut.colon]}:0"
        )
        # An indented function is only valid inside a block.
        opening = "if 1:" if stub.col_offset else ""
        node = parse(opening + "\n" * (stub.lineno - 1) + text, self.path).body[0]
        whole = node.body[0] if isinstance(node, ast.If) else node
        assert isinstance(whole, FUNCTION_NODES)
        whole.decorator_list = stub.decorator_list
        return whole

    def complete_all(self) -> dict[int, FunctionNode]:
        """Each function that was left out, by its line. One parse is quicker than one for each."""
        if not self._functions:
            return {}
        found, blocks = {}, [parse(self.text, self.path).body]
        for block in blocks:
            for node in statements(block, in_functions=False):
                if isinstance(node, ast.ClassDef):
                    blocks.append(node.body)
                elif isinstance(node, FUNCTION_NODES) and node.lineno in self._functions:
                    found[node.lineno] = node
        return found

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        lengths = (len(line) + 1 for line in self.text.split("\n"))
        return list(itertools.accumulate(lengths, initial=0))


def code_words(text: str) -> list[str]:
    """Tokens in order, without comments, docstrings, and the commas and brackets of formatting."""
    return [word for word in _WORD.findall(text) if not word.startswith(("#", '"""'))]


def strings_and_comments(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    return (match.span() for match in _LITERAL.finditer(text, start, end))


def decode(source: bytes, path: str) -> str:
    """As Python reads it: by its BOM or coding line, with any line ends."""
    try:
        return decode_source(source)
    except (SyntaxError, UnicodeDecodeError, LookupError) as error:
        raise SourceError(f"Cannot decode {path}: {error}.") from error


def parse(text: str, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            # An invalid escape in someone else's file is not ours to report.
            warnings.simplefilter("ignore")
            return ast.parse(text, path)
    except SyntaxError as error:
        # The syntax may be newer than this Python.
        place, python = f"{path}:{error.lineno or 1}", "Python {}.{}".format(*sys.version_info)
        raise SourceError(f"Cannot parse {place} with {python}: {error.msg}.") from error
    except ValueError as error:
        raise SourceError(f"Cannot parse {path}: {error}.") from error
    except (RecursionError, MemoryError) as error:
        raise SourceError(f"Cannot parse {path}: it nests too deeply.") from error


def _strip_bodies(text: str) -> tuple[str, dict[int, Span]]:
    """The text with a stub for each function, and each function's span by its line.

    Line numbers stay the same. Text that the patterns do not fit comes back unchanged.
    """
    if "\f" in text:  # A form feed resets indentation.
        return text, {}
    text = "\n" + text
    kept: list[str] = []
    functions: dict[int, Span] = {}
    position = copied = line = 0
    while (position := _end_of(_UNTIL_DEF, text, position)) < len(text):
        header = _HEADER.match(text, position)
        if not header:
            return text[1:], {}
        if header["opens_block"] is None:
            position = header.end()
            continue
        end = _end_of(_body(header[1]), text, header.end())
        body_lines = text.count("\n", header.end(), end)
        if not body_lines or (end < len(text) and text[end] != "\n"):
            return text[1:], {}
        line += text.count("\n", copied, position + 1)
        name_end, colon = header.span("rest")
        functions[line] = Span(position, colon - 1, end - 1)
        cut_lines = text.count("\n", name_end, header.end()) + body_lines
        line += text.count("\n", position + 1, name_end) + cut_lines
        kept += (text[copied:name_end], "():0", "\n" * cut_lines)
        position = copied = end
    kept.append(text[copied:])
    return "".join(kept)[1:], functions


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    assert match, "the pattern matches the empty string"
    return match.end()
