"""Remembers answers, for as long as the code that they are about stays loaded."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, TypeVar, cast

# Answers, by the function that gave them and its arguments.
Memos = dict[tuple[object, ...], object]


class HasMemos(Protocol):
    def memos_about(self, subject: object) -> Memos: ...


_Owner = TypeVar("_Owner", bound=HasMemos)
_Args = ParamSpec("_Args")
_Answer = TypeVar("_Answer")
_Question = Callable[Concatenate[_Owner, _Args], _Answer]
_MISSING = object()


def memoized(
    compute: _Question[_Owner, _Args, _Answer], *, meanwhile: object = _MISSING
) -> _Question[_Owner, _Args, _Answer]:
    """For a function of a side, a subject and any other hashable arguments.

    An answer about a module or definition of the plugin is kept until the file is checked.
    Any other is kept with the vLLM, so it must not depend on the plugin.
    """

    @functools.wraps(compute)
    def ask(owner: _Owner, /, *args: _Args.args, **options: _Args.kwargs) -> _Answer:
        memos = owner.memos_about(args[0])
        key = (compute, *args, *options.items())
        answer = memos.get(key, _MISSING)
        if answer is _MISSING:
            if meanwhile is not _MISSING:
                memos[key] = meanwhile
            answer = memos[key] = compute(owner, *args, **options)
        return cast(_Answer, answer)

    return ask


def memoized_in_cycles(
    meanwhile: object,
) -> Callable[[_Question[_Owner, _Args, _Answer]], _Question[_Owner, _Args, _Answer]]:
    """For a question that can lead back to itself. The inner call then gets `meanwhile`."""
    return lambda compute: memoized(compute, meanwhile=meanwhile)
