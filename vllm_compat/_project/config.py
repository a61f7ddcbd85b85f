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
from .secrets import redact

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# Far above what any vLLM or plugin has: vLLM's largest file is under 1 MB.
MAX_FILE_BYTES = 16 << 20
_TABLE = ("tool", "vllm-compat")
_MENTION = re.compile(rb"(?i)vllm.?compat")
_Expectations = dict[str, tuple[type | tuple[type, ...], str]]
_EXPECTED: _Expectations = {
    "lanes": (dict, "a table of lane names and pins"),
    "pins": (dict, "a table with one table for each pin"),
    "check": (dict, "a table"),
    "audit": (dict, "a table"),
    "repository": (str, "a git URL"),
    "python": (str, 'a version in quotes, such as "3.12"'),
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
_EXPECTED_IN_PIN: _Expectations = {
    "image": (str, "an image with its tag"),
    "registry": (str, "a URL"),
    "files": (list, "a list of paths, and of tables with a path"),
    "contains": (list, 'a list of commits and pull requests such as "#18807"'),
    "changelog": (str, "a path"),
}
_EXPECTED_IN_FILE: _Expectations = {
    "path": (str, "a path"),
    "entries": (list, "a list of YAML keys"),
    "pattern": (str, "a text with {} where the value stands"),
}


@dataclass(frozen=True)
class Config:
    root: Path
    lanes: Mapping[str, str] = field(default_factory=dict)
    pins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    check: Mapping[str, Any] = field(default_factory=dict)
    audit: Mapping[str, Any] = field(default_factory=dict)
    repository: str = "https://github.com/vllm-project/vllm.git"
    # None leaves the choice to each lane.
    python: str | None = None
    torch: str | None = None
    # True means each pin's own date; False means no limit.
    dependencies_as_of: datetime.date | bool = True
    # The file that was read, and the keys that lead to these settings in it.
    path: Path | None = field(default=None, compare=False)
    table: tuple[str, ...] = field(default=_TABLE, compare=False)

    def pin_text(self, lane: str) -> str:
        """The lane's pin, or what overrides it for this run."""
        return os.environ.get(override_variable(lane), "").strip() or self.lanes[lane]


def override_variable(lane: str) -> str:
    return "VLLM_COMPAT_PIN_" + re.sub(r"\W", "_", lane).upper()


def refuse_if_huge(size: int, what: object) -> None:
    if size > MAX_FILE_BYTES:
        raise CompatError(f"{what} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")


def read_text(path: Path) -> str:
    try:
        refuse_if_huge(path.stat().st_size, path)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CompatError(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from error
    except OSError as error:
        raise CompatError(f"Cannot read {path}: {error.strerror}.") from error


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise CompatError(f"{origin} is not valid TOML: {error}.") from error
    except RecursionError:
        raise CompatError(f"{origin} nests too deeply.") from None


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def load_config(path: Path) -> Config:
    """A file that is no pyproject.toml may hold the settings at its top level."""
    table = read_toml(path)
    _refuse_a_misspelt_table(table, path)
    keys = _TABLE if "tool" in table or path.name == "pyproject.toml" else ()
    for key in keys:
        table = table.get(key, {})
        if not isinstance(table, dict):
            raise CompatError(f"{path} expects {key} to be a table, found {table!r}.")

    def where(*inner: str) -> str:
        return f"{path}: [{'.'.join(keys + inner)}]" if keys + inner else str(path)

    _validate(table, _EXPECTED, where())
    _validate_versions(table, where())
    _validate(table.get("check", {}), _EXPECTED_IN_CHECK, where("check"))
    _validate(table.get("audit", {}), _EXPECTED_IN_AUDIT, where("audit"))
    lanes = table.get("lanes", {})
    for lane, pin in lanes.items():
        _validate_name(lane, f"{where()} lane")
        if not isinstance(pin, str):
            problem = f"{where()} expects lane {lane}'s pin in quotes, found {redact(repr(pin))}."
            if isinstance(pin, dict):
                problem += f" Its other settings go in [{'.'.join((*keys, 'pins', lane))}]."
            raise CompatError(problem)
    for name, pin in table.get("pins", {}).items():
        _validate_name(name, f"{where()} pin")
        _validate_pin(name, pin, lanes, where("pins", name))
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    return Config(path.resolve().parent, **settings, path=path.resolve(), table=keys)


def find_config(*starts: Path) -> Config:
    """The nearest pyproject.toml with our table, looking upwards from each start in turn."""
    for start in starts:
        for folder in (start.absolute(), *start.absolute().parents):
            path = folder / "pyproject.toml"
            if os.path.isfile(path) and _MENTION.search(path.read_bytes().replace(b"\0", b"")):
                config = load_config(path)
                if config != Config(config.root):
                    return config
    return Config(Path.cwd())


def _refuse_a_misspelt_table(document: Mapping[str, Any], path: Path) -> None:
    """A misspelt table would be ignored, and `prune` would then edit files that it excludes."""
    tables = {"": document} | {f"{k}.": document[k] for k in ("tool", "tools") if k in document}
    for prefix, table in tables.items():
        for key in table if isinstance(table, dict) else ():
            if _MENTION.fullmatch(key.encode()) and prefix + key != ".".join(_TABLE):
                raise CompatError(f"{path} has [{prefix}{key}]. Did you mean [tool.vllm-compat]?")


def _validate(table: Mapping[str, Any], expectations: _Expectations, where: str) -> None:
    for key, value in table.items():
        if key not in expectations:
            raise CompatError(f"{where} has no setting {key!r}.{did_you_mean(key, expectations)}")
        kind, expected = expectations[key]
        items = value if isinstance(value, list) else ()
        item_kind = (str, dict) if key == "files" else str
        if not isinstance(value, kind) or not all(isinstance(item, item_kind) for item in items):
            found = redact(repr(value))
            raise CompatError(f"{where} expects {key} to be {expected}, found {found}.")
        if any(isinstance(text, str) and "\0" in text for text in (value, *items)):
            raise CompatError(f"{where} has a null character in {key}.")


def _validate_versions(table: Mapping[str, Any], where: str) -> None:
    for key, form in (("python", r"3\.\d+(\.\d+)?"), ("torch", r"\d[\w.+*]*")):
        if key in table and not re.fullmatch(form, table[key]):
            found = redact(repr(table[key]))
            raise CompatError(f"{where} expects {key} to be {_EXPECTED[key][1]}, found {found}.")


def _validate_name(name: str, where: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CompatError(f"{where} {name!r}: use letters, digits, '.', '_' and '-'.")


def _validate_pin(name: str, pin: object, lanes: Mapping[str, str], where: str) -> None:
    if not isinstance(pin, dict):
        raise CompatError(f'{where} must be a table, as in {name} = {{ image = "NAME:TAG" }}.')
    _validate(pin, _EXPECTED_IN_PIN, where)
    if name in lanes and pin.keys() & {"image", "registry"}:
        raise CompatError(f"{where} is a lane, so it has no image or registry. Rename one of them.")
    if name not in lanes and "image" not in pin:
        raise CompatError(f"{where} needs an image, or a lane's name.{did_you_mean(name, lanes)}")
    for file in pin.get("files", ()):
        file = file if isinstance(file, dict) else {"path": file}
        _validate(file, _EXPECTED_IN_FILE, f"{where} files")
        if not file.get("path") or file.get("entries") == []:
            raise CompatError(f"{where} files: {file!r} has no path, or no entries in its list.")
        if "pattern" in file and (file["pattern"].count("{}") != 1 or file["pattern"] == "{}"):
            raise CompatError(
                f"{where} expects a pattern with one {{}} for the value, as in "
                f'"VLLM_TAG={{}}", found {redact(file["pattern"])!r}.'
            )
