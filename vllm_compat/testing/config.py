"""Reads `[tool.vllm-compat]`."""

from __future__ import annotations

import datetime
import difflib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import CompatError
from .._releases import TESTED_TORCH

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_Expectations = dict[str, tuple[type | tuple[type, ...], str]]
_EXPECTED: _Expectations = {
    "lanes": (dict, "a table of lane names and pins"),
    "check": (dict, "a table"),
    "audit": (dict, "a table"),
    "repository": (str, "a git URL"),
    "torch": (str, 'a version such as "2.13.0"'),
    "dependencies-as-of": ((datetime.date, bool), "a date such as 2027-01-01, or false"),
}
_EXPECTED_IN_CHECK: _Expectations = {
    "paths": (list, "a list of paths"),
    "exclude": (list, "a list of patterns"),
    "from": (str, "a vLLM in quotes"),
    "to": (str, "a vLLM in quotes"),
    "repo": (str, "a path"),
    "baseline": (str, "a path"),
}
_EXPECTED_IN_AUDIT: _Expectations = {
    "markers": (list, "a list of texts"),
    "rebuild": (list, "a list of patterns"),
}


@dataclass(frozen=True)
class Config:
    root: Path
    lanes: Mapping[str, str] = field(default_factory=dict)
    check: Mapping[str, Any] = field(default_factory=dict)
    audit: Mapping[str, Any] = field(default_factory=dict)
    repository: str = "https://github.com/vllm-project/vllm.git"
    torch: str = TESTED_TORCH
    # True means each pin's own date; False means no limit.
    dependencies_as_of: datetime.date | bool = True

    def pin_text(self, lane: str) -> str:
        """The lane's pin, or what overrides it for this run."""
        return os.environ.get(override_variable(lane), "").strip() or self.lanes[lane]


def override_variable(lane: str) -> str:
    return "VLLM_COMPAT_PIN_" + re.sub(r"\W", "_", lane).upper()


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CompatError(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from error
    except OSError as error:
        raise CompatError(f"Cannot read {path}: {error.strerror}.") from error


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CompatError(f"{origin} is not valid TOML: {error}.") from error


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def load_config(path: Path) -> Config:
    table = read_toml(path).get("tool", {}).get("vllm-compat", {})
    where = f"{path}: [tool.vllm-compat]"
    _validate(table, _EXPECTED, where)
    _validate(table.get("check", {}), _EXPECTED_IN_CHECK, f"{path}: [tool.vllm-compat.check]")
    _validate(table.get("audit", {}), _EXPECTED_IN_AUDIT, f"{path}: [tool.vllm-compat.audit]")
    for lane, pin in table.get("lanes", {}).items():
        if not re.fullmatch(r"\w[\w.-]*", lane):
            raise CompatError(f"{where} lane {lane!r}: use letters, digits, '.', '_' and '-'.")
        if not isinstance(pin, str):
            raise CompatError(f"{where} expects lane {lane}'s pin in quotes, found {pin!r}.")
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    return Config(path.resolve().parent, **settings)


def find_config(*starts: Path) -> Config:
    """The nearest pyproject.toml with our table, looking upwards from each start in turn."""
    for start in starts:
        for folder in (start.absolute(), *start.absolute().parents):
            path = folder / "pyproject.toml"
            if os.path.isfile(path) and b"vllm-compat" in path.read_bytes().replace(b"\0", b""):
                config = load_config(path)
                if config != Config(config.root):
                    return config
    return Config(Path.cwd())


def _validate(table: Mapping[str, Any], expectations: _Expectations, where: str) -> None:
    for key, value in table.items():
        if key not in expectations:
            raise CompatError(f"{where} has no setting {key!r}.{did_you_mean(key, expectations)}")
        kind, expected = expectations[key]
        items = value if isinstance(value, list) else ()
        if not isinstance(value, kind) or not all(isinstance(item, str) for item in items):
            raise CompatError(f"{where} expects {key} to be {expected}, found {value!r}.")
