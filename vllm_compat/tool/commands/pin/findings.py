"""What a pin command has to say about a place."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...._errors import CompatError
from ...._project.secrets import redact
from .documents import Document


class Finding(NamedTuple):
    """The keys are those of `check`, and `symbol` is the pin's name."""

    rule: str
    severity: Literal["break", "review"]
    path: str
    line: int
    symbol: str
    message: str


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    # What could not be examined, and why.
    incomplete: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "break"]

    @property
    def exit_status(self) -> int:
        return 2 if self.incomplete else int(bool(self.failures))

    def at(self, pin: str, document: Document, offset: int) -> Site:
        return Site(self, pin, document.name, document.line_of(offset))

    @contextlib.contextmanager
    def examining(self, pin: str) -> Iterator[None]:
        """A check that cannot run does not keep the others from running."""
        try:
            yield
        except CompatError as error:
            if (problem := redact(f"{pin}: {error}")) not in self.incomplete:
                self.incomplete.append(problem)


class Site(NamedTuple):
    outcome: Outcome
    pin: str
    path: str
    line: int

    def fail(self, rule: str, message: str) -> None:
        self._add(rule, "break", message)

    def note(self, rule: str, message: str) -> None:
        self._add(rule, "review", message)

    def _add(self, rule: str, severity: Literal["break", "review"], message: str) -> None:
        finding = Finding(rule, severity, self.path, self.line, self.pin, redact(message))
        self.outcome.findings.append(finding)
