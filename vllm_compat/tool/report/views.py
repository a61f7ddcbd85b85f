"""What the reports have in common."""

from __future__ import annotations

import abc
import json
from collections.abc import Iterable, Iterator, Sequence

from .github import with_overflow_note


class Views(abc.ABC):
    """One report, in each of the four formats."""

    def render(self, form: str) -> str:
        if form == "json":
            return json.dumps(self.document(), indent=2)
        if form == "github":
            return "\n".join(with_overflow_note(self.github()))
        return "\n".join(self.markdown() if form == "markdown" else self.text())

    @abc.abstractmethod
    def text(self) -> Iterator[str]: ...

    @abc.abstractmethod
    def markdown(self) -> Iterator[str]: ...

    @abc.abstractmethod
    def github(self) -> Iterator[str]: ...

    @abc.abstractmethod
    def document(self) -> dict[str, object]: ...


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def at_most(count: int, items: Sequence[str]) -> list[str]:
    if len(items) <= count:
        return list(items)
    return [*items[:count], f"and {len(items) - count} more"]
