"""The pins that a configuration declares, and where each value is written."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...._errors import CompatError
from ...._project.config import Config, did_you_mean, parse_toml
from ...._project.lane_pin import ARCHIVE_SUFFIXES, MAX_PIN_FILE_BYTES, release_number
from .documents import Document, Span
from .image_value import ImageValue
from .lane_value import LaneValue

Value = ImageValue | LaneValue


class FileRule(NamedTuple):
    path: str
    entries: tuple[str, ...] = ()
    pattern: str | None = None


class Declaration(NamedTuple):
    document: Document
    span: Span

    @property
    def text(self) -> str:
        return self.document.text[slice(*self.span)]


class Project:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.pins = {name: Pin(name, self) for name in (*config.lanes, *config.pins)}
        self._read = functools.cache(Document)

    def document(self, path: Path) -> Document:
        """Returns the same document for a file, by whichever link it is reached."""
        return self._read(Path(os.path.realpath(str(path).replace("\0", "?"))))

    def named(self, *names: str) -> list[Pin]:
        """Without names, all of them."""
        if not self.pins:
            raise CompatError(
                "Found no pins. Declare them under lanes or pins in [tool.vllm-compat] of "
                "pyproject.toml, or in a file that --config names."
            )
        for name in names:
            if name not in self.pins:
                advice = did_you_mean(name, self.pins) or f" There are {', '.join(self.pins)}."
                raise CompatError(f"There is no pin {name!r}.{advice}")
        return [self.pins[name] for name in dict.fromkeys(names or self.pins)]


class Pin:
    """A lane's variable in the environment is ignored: this is about what the files say."""

    def __init__(self, name: str, project: Project) -> None:
        self.name, self.project = name, project
        self._config = config = project.config
        settings = config.pins.get(name, {})
        self.is_lane = name in config.lanes
        self.contains: list[str] = settings.get("contains", [])
        self.registry: str | None = settings.get("registry")
        self.changelog = config.root / settings["changelog"] if "changelog" in settings else None
        self.files = [
            FileRule(file)
            if isinstance(file, str)
            else FileRule(file["path"], tuple(file.get("entries", ())), file.get("pattern"))
            for file in settings.get("files", ())
        ]
        self._setting: str = config.lanes[name] if self.is_lane else settings["image"]
        self._keys = (
            *config.table,
            *(("lanes", name) if self.is_lane else ("pins", name, "image")),
        )

    @cached_property
    def value(self) -> Value:
        text = self.declaration.text
        return LaneValue(text, self._config) if self.is_lane else ImageValue(text)

    @cached_property
    def declaration(self) -> Declaration:
        path = self.pin_file(self._setting.strip())
        return self._in_pin_file(self.project.document(path)) if path else self._in_configuration()

    def pin_file(self, text: str) -> Path | None:
        if not self.is_lane or release_number(text) or text.endswith(ARCHIVE_SUFFIXES):
            return None
        path = self._config.root / os.path.expanduser(text.replace("\0", "?"))
        return path if os.path.isfile(path) else None

    def is_declared_as(self, value: str, text: str) -> bool:
        """Whether the declaring file, if it read `text`, would give this pin that value."""
        if self.declaration.document.path != self._config.path:
            return not value.startswith("#")
        return self._setting_in(text) == value

    def _in_pin_file(self, document: Document) -> Declaration:
        if len(document.source) > MAX_PIN_FILE_BYTES:
            raise CompatError(f"Expected a one-line pin file, but {document.name} is over 64 KiB.")
        lines = list(re.finditer(r"(?<![^\r\n])[ \t]*([^#\s](?:[^\r\n]*\S)?)", document.text))
        if len(lines) != 1:
            raise CompatError(
                f"Expected one line holding a pin in {document.name}, found {len(lines)}."
            )
        return Declaration(document, lines[0].span(1))

    def _in_configuration(self) -> Declaration:
        """Finds the right string by changing each candidate, and seeing if the setting changes."""
        assert self._config.path
        document, value = self.project.document(self._config.path), self._setting.strip()
        for match in re.finditer(rf"""["']\s*({re.escape(value)})(?=\s*["'])""", document.text):
            if self._setting_in(document.replaced([(match.span(1), f"{value}_")])) == f"{value}_":
                return Declaration(document, match.span(1))
        raise CompatError(f"{document.name} writes {self.name} with escapes. Write it plainly.")

    def _setting_in(self, text: str) -> str | None:
        try:
            found: Any = parse_toml(text, self._config.path)
        except CompatError:
            return None
        for key in self._keys:
            found = found.get(key) if isinstance(found, Mapping) else None
        return found.strip() if isinstance(found, str) else None
