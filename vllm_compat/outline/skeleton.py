"""Parses a module without its function bodies, and a body when it is asked for.

Bodies are most of vLLM's source and few are ever needed. Finding their ends with regular
expressions takes a small part of the time that parsing them would.
"""

from __future__ import annotations

import ast
import functools
import re
import warnings
from importlib.util import decode_source

from .._errors import CompatError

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
_WORD = re.compile(rf"\w*(?:{_STRING})|#[^\n]*|(\w+|[^\s\w,()])", re.S)
_UNTIL_DEF = _lines(rf"(?![ \t]*{_DEF})")
_HEADER_PLAIN = r"""[^"'#()\[\]{}:\n]*"""
_HEADER = re.compile(
    rf"\n([ \t]*){_DEF}{_HEADER_PLAIN}(?:(?:{BRACKETS.pattern}|{_STRING}){_HEADER_PLAIN})*"
    r":(?P<opens_block>[ \t]*(?:#[^\n]*)?(?=\n))?",
    re.S,
)


@functools.cache
def _body(indent: str) -> re.Pattern[str]:
    return _lines(rf"(?={indent}[ \t]|[ \t]*[#\n])")


class SourceError(CompatError):
    """A file is not Python that this interpreter can parse."""


class Skeleton:
    """A module's syntax tree, in which most functions have `pass` for a body."""

    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.path = path
        stripped, self._functions = _strip_bodies(self.text)
        try:
            self.node = parse(stripped, path)
        except SourceError:
            # A body whose bracketed lines are outdented was cut short. The parser decides.
            self.node, self._functions = parse(self.text, path), {}

    def source_of(self, function: FunctionNode) -> str:
        """The function's text from its `def` line on."""
        if function.lineno in self._functions:
            return self._functions[function.lineno]
        return "\n".join(self.lines[function.lineno - 1 : function.end_lineno])

    def complete(self, function: FunctionNode) -> FunctionNode:
        """The function with its body, at its true lines and columns."""
        text = self._functions.get(function.lineno)
        if text is None:
            return function
        if function.col_offset:
            text = "if 1:" + "\n" * (function.lineno - 1) + text
        else:
            text = "\n" * (function.lineno - 1) + text
        node = parse(text, self.path).body[0]
        whole = node.body[0] if isinstance(node, ast.If) else node
        assert isinstance(whole, FunctionNode)
        whole.decorator_list = function.decorator_list
        return whole

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


def code_words(text: str) -> list[str]:
    """Names, numbers and operators in order; no comment, string or mere formatting."""
    return list(filter(None, _WORD.findall(text)))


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
        raise SourceError(f"Cannot parse {path}:{error.lineno or 1}: {error.msg}.") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise SourceError(f"Cannot parse {path}: {error or 'it nests too deeply'}.") from error


def _strip_bodies(text: str) -> tuple[str, dict[int, str]]:
    """The text less its bodies, with lines where they were, and each cut function by line.

    Text that the patterns do not fit comes back whole.
    """
    if "\f" in text:  # A form feed resets indentation.
        return text, {}
    text = "\n" + text
    kept: list[str] = []
    functions: dict[int, str] = {}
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
        functions[line] = text[position + 1 : end]
        line += header[0].count("\n") - 1 + body_lines
        kept += (text[copied : header.end()], "\n", header[1], " pass", "\n" * (body_lines - 1))
        position = copied = end
    kept.append(text[copied:])
    return "".join(kept)[1:], functions


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    assert match, "the pattern matches the empty string"
    return match.end()
