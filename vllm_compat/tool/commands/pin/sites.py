"""How the checks of a pin record what they find, and what they could not examine."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from ...._errors import CompatError
from ...._project.secrets import redact
from ...base.findings import Finding, Outcome, Severity
from .documents import Document


@contextlib.contextmanager
def examining(outcome: Outcome, pin: str) -> Iterator[None]:
    """A check that cannot run does not keep the others from running."""
    try:
        yield
    except CompatError as error:
        if (problem := redact(f"{pin}: {error}")) not in outcome.incomplete:
            outcome.incomplete.append(problem)


class Site(NamedTuple):
    """A finding's `symbol` is the pin's name here, and its `change` is the whole message."""

    outcome: Outcome
    pin: str
    document: Document
    offset: int

    def fail(self, rule: str, message: str) -> None:
        self._add(rule, "break", message)

    def note(self, rule: str, message: str) -> None:
        self._add(rule, "review", message)

    def _add(self, rule: str, severity: Severity, message: str) -> None:
        path, line = self.document.name, self.document.line_of(self.offset)
        self.outcome.findings.append(Finding(rule, severity, path, line, self.pin, redact(message)))
