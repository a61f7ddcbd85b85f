"""What the reports have in common."""

from __future__ import annotations

import abc
import json
from collections.abc import Iterable, Iterator


class Views(abc.ABC):
    """One report, in each of the four formats."""

    def render(self, form: str) -> str:
        if form == "json":
            return json.dumps(self.document(), indent=2)
        views = {"text": self.text, "markdown": self.markdown, "github": self.github}
        return "\n".join(views[form]())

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
