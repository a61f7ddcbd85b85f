"""Cuts from two versions of a module what they share, so that much less has to be parsed."""

from __future__ import annotations

import re

from ....outline import Module
from ....outline.skeleton import SourceError

_TOP_LEVEL = re.compile(rb"\n\n(?=@|def |async def |class )")
_METHOD = re.compile(rb"\n\n(?=    (?:@|def |async def ))")
_DEFINED = re.compile(rb"(?:def|class) (\w+)")
_FUNCTION = re.compile(rb"def (\w+)")
# A module with one of these is not cut, since they refer to names from all over it.
_EXPORTS = (b"\ndef __getattr__(", b"__all__")

# An owner and a stretch of source. The owner of a method is its class's name. It is None for a
# whole top-level block, and _HEAD for the part of a block before its first method.
_Piece = tuple[bytes | None, bytes]
_HEAD = b""


def what_differs(before: Module, after: Module) -> tuple[Module, Module]:
    """Modules that cannot be cut are returned whole."""
    modules = before, after
    if any(sign in module.source for module in modules for sign in _EXPORTS):
        return modules
    blocks = _unshared(_blocks(before), _blocks(after))
    old, new = _unshared(*([p for _, block in each for p in _pieces(block)] for each in blocks))
    cut = _joined(before, old), _joined(after, new)
    try:
        _ = cut[0].skeleton, cut[1].skeleton
    except SourceError:
        # A cut has fallen within a string, or has left a class empty.
        return modules
    return cut


def _blocks(module: Module) -> list[_Piece]:
    return [(None, block) for block in _TOP_LEVEL.split(module.source)]


def _pieces(block: bytes) -> list[_Piece]:
    head, *methods = _METHOD.split(block)
    return [(_HEAD, head), *((_name(head), method) for method in methods)]


def _unshared(old: list[_Piece], new: list[_Piece]) -> tuple[list[_Piece], list[_Piece]]:
    """An unchanged piece stays if a changed one has its name, since the later one counts."""
    differing = set(old) ^ set(new)
    names = {(owner, _name(text)) for owner, text in differing}
    names |= {(owner, name) for owner, text in differing for name in _FUNCTION.findall(text)}

    def stays(piece: _Piece) -> bool:
        return piece[0] == _HEAD or piece in differing or (piece[0], _name(piece[1])) in names

    return list(filter(stays, old)), list(filter(stays, new))


def _name(text: bytes) -> bytes | None:
    found = _DEFINED.search(text)
    return found[1] if found else None


def _joined(module: Module, pieces: list[_Piece]) -> Module:
    return Module(module.name, module.path, b"".join(text + b"\n" for _, text in pieces))
