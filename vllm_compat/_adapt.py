"""Calls written for the newest signature, on whichever one is installed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ._errors import CompatError

if TYPE_CHECKING:
    from inspect import Parameter

_Result = TypeVar("_Result")


def adapt(
    target: Callable[..., _Result],
    *,
    renamed: Mapping[str, str] | None = None,
    neutral: Mapping[str, object] | None = None,
) -> Callable[..., _Result]:
    """Let `target` be called with the newest release's keywords.

    Args:
        target: a function or class of the installed vLLM.
        renamed: new keyword to old keyword.
        neutral: for each keyword that older releases lack, the value that means what they
            did. That value is dropped where the keyword is missing, and any other raises.

    Returns:
        `target` itself, where it takes every new keyword.
    """
    renamed, neutral = renamed or {}, neutral or {}
    label = getattr(target, "__qualname__", repr(target))
    keywords, positional, is_open = _parameters(target, label)
    renames = {new: old for new, old in renamed.items() if new not in keywords and old in keywords}
    missing = [name for name in (*renamed, *neutral) if name not in keywords | renames.keys()]
    for name in missing:
        if is_open:
            raise CompatError(
                f"Cannot tell whether {label} takes {name!r}: it has no such parameter, but "
                "accepts any keyword. Adapt the function that it passes them on to."
            )
        if name not in neutral:
            raise CompatError(
                f"Expected {label} to take {name!r} or {renamed[name]!r}, found "
                f"({', '.join(sorted(keywords))}). Declare the name that this vLLM uses."
            )
    if not renames and not missing:
        return target
    dropped = tuple((name, neutral[name]) for name in dict.fromkeys(missing))
    pairs = tuple(renames.items())

    @functools.wraps(target, updated=())
    def adapted(*args: Any, **kwargs: Any) -> _Result:
        for name, expected in dropped:
            if name in kwargs:
                value = kwargs.pop(name)
                if value is not expected and not _is_same(value, expected):
                    raise CompatError(
                        f"The installed vLLM's {label} has no {name!r}, so it can only be "
                        f"{expected!r}, found {value!r}. Upgrade vLLM to use that value."
                    )
        for new, old in pairs:
            if new in kwargs:
                if old in kwargs:
                    raise CompatError(f"{label} got both {new!r} and {old!r}. Pass {new!r} only.")
                kwargs[old] = kwargs.pop(new)
        if dropped and len(args) > positional:
            raise CompatError(
                f"The installed vLLM's {label} takes {positional} positional arguments, found "
                f"{len(args)}. Pass {dropped[0][0]!r} by keyword."
            )
        return target(*args, **kwargs)

    return adapted


def _is_same(value: object, neutral: object) -> bool:
    # `is True`: a tensor compares element by element, and is never a neutral value.
    return isinstance(value, bool) == isinstance(neutral, bool) and (value == neutral) is True


def _parameters(target: Callable[..., object], label: str) -> tuple[set[str], float, bool]:
    """Its keywords, how many positions it has, and whether it takes other keywords too."""
    import inspect

    def of(function: Callable[..., object]) -> list[Parameter]:
        try:
            return list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError) as error:
            raise CompatError(f"Expected a function or class, found {label}: {error}") from error

    if inspect.isclass(target):
        # Not signature(cls): that sees the catch-all __new__ of vLLM's pluggable layers.
        # An __init__ with **kwargs hands them to the next one.
        inits = [vars(base)["__init__"] for base in target.__mro__[:-1] if "__init__" in vars(base)]
        own = getattr(target, "__signature__", None) or not inits
        chain = [of(target)] if own else [of(init)[1:] for init in inits]
    else:
        chain = [of(target)]
    kinds = inspect.Parameter
    keywords: set[str] = set()
    for parameters in chain:
        keywords |= {
            p.name
            for p in parameters
            if p.kind in (kinds.POSITIONAL_OR_KEYWORD, kinds.KEYWORD_ONLY)
        }
        is_open = any(p.kind is kinds.VAR_KEYWORD for p in parameters)
        if not is_open:
            break
    if any(p.kind is kinds.VAR_POSITIONAL for p in chain[0]):
        return keywords, float("inf"), is_open
    return keywords, sum(p.kind <= kinds.POSITIONAL_OR_KEYWORD for p in chain[0]), is_open
