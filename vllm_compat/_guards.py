"""The guards. Each works out an answer once, then reads it from a dict."""

from __future__ import annotations

import _thread
import functools
import os
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, TypeVar

from ._errors import CompatError
from ._installed import find_build, package_dir

if TYPE_CHECKING:
    from ._build import Build
    from .outline import Tree

_Guard = TypeVar("_Guard", bound=Callable[..., object])
_Answer = TypeVar("_Answer")

# Not functools.cache: torch.compile warns about it, and then traces the function behind it.
_is_release: dict[str, bool] = {}
_is_one_of: dict[str, dict[tuple[str, ...], bool]] = {}
_is_at_least: dict[str, bool] = {}
_has_name: dict[str, bool] = {}
_has_param: dict[tuple[str, str], bool] = {}
_builds: list[Build] = []

# A half-read module lacks names, so only one thread at a time may read the source.
_reading = _thread.RLock()
if hasattr(os, "register_at_fork"):
    # A child must not start with the lock held by a thread that it does not have.
    os.register_at_fork(
        before=_reading.acquire, after_in_parent=_reading.release, after_in_child=_reading.release
    )


def _constant(guard: _Guard) -> _Guard:
    """`torch.compiler.assume_constant_result`, without importing torch."""
    vars(guard)["_dynamo_marked_constant"] = True
    return guard


def installed_vllm() -> Build:
    """The build of vLLM that `import vllm` would load."""
    _load_build()
    return _builds[0]


@_constant
def _load_build() -> bool:
    """Separate from `installed_vllm`, since torch.compile takes only plain values as constants."""
    if not _builds:
        _builds.append(find_build())
    return True


@functools.cache
def installed_source() -> Tree:
    from .outline import Directory, Tree

    path = package_dir()
    if not os.path.isfile(os.path.join(path, "__init__.py")):
        raise CompatError(
            f"Expected vLLM's .py files in {path}, found no __init__.py there. Guards and adapters "
            "read the source, so install vLLM as ordinary files, and not as bytecode or a zip."
        )
    return Tree(Directory(path))


def ask_source(question: Callable[[Tree], _Answer]) -> _Answer:
    """Ask about the installed vLLM's source, from any thread."""
    with _reading:
        return question(installed_source())


@_constant
def vllm_version_is(target_vllm_version: str, *others: str) -> bool:
    """Whether the installed vLLM is one of these releases. `"0.28.*"` matches any patch."""
    try:
        return (
            _is_one_of[target_vllm_version][others] if others else _is_release[target_vllm_version]
        )
    except (KeyError, TypeError):
        pass
    # No short cut: a malformed version must raise whatever is installed.
    answers = list(map(installed_vllm().is_release, (target_vllm_version, *others)))
    _is_release[target_vllm_version] = answers[0]
    return _is_one_of.setdefault(target_vllm_version, {}).setdefault(others, any(answers))


@_constant
def vllm_version_at_least(version: str) -> bool:
    """Whether the installed vLLM is this release or later. Raises where it cannot tell."""
    try:
        return _is_at_least[version]
    except (KeyError, TypeError):
        pass
    answer = installed_vllm().is_at_least(version)
    return _is_at_least.setdefault(version, answer)


@_constant
def vllm_has(name: str, param: str | None = None) -> bool:
    """Whether vLLM's source defines the dotted `name`, with a parameter `param` if given."""
    try:
        return _has_name[name] if param is None else _has_param[name, param]
    except (KeyError, TypeError):
        pass
    if not isinstance(name, str) or not isinstance(param, str | None):
        raise CompatError(
            f"Expected a dotted name and a parameter name, found {name!r}, {param!r}."
        )
    # Not a lambda: its closure would slow down each repeated call.
    answer: bool = ask_source(methodcaller("has", name, param))
    if param is None:
        return _has_name.setdefault(name, answer)
    return _has_param.setdefault((name, param), answer)
