"""The edits that move a pin, and the reasons not to make them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from ...._errors import CompatError
from ...._project.secrets import redact
from ...base.files import Edit
from ...base.findings import Outcome
from .declared import FileRule, Pin, Value
from .documents import Document
from .image_value import ImageValue
from .lane_value import LaneValue
from .places import Place, Survey
from .scopes import is_yaml, repeaters, scopes, select


class Move(NamedTuple):
    place: Place
    text: str


def successor(pin: Pin, text: str) -> Value:
    text = text.strip()
    if not text or not text.isprintable():
        raise CompatError(f"Expected a value on one line, found {redact(text)!r}.")
    if pin.pin_file(text):
        raise CompatError(f"{text} is a file. Give the value that it holds.")
    return pin.value.successor(text)


def rules_for(pin: Pin, entries: Sequence[str]) -> list[FileRule]:
    """Rules for those entries, in each of the pin's YAML files that has them."""
    rules = {
        scope.document: rule
        for rule in pin.files
        for scope in scopes(pin, rule, None)
        if rule.entries or is_yaml(scope.document)
    }
    if not rules:
        raise CompatError(f"--entry needs a YAML file among the files of {pin.name}.")
    root = pin.project.config.root
    return [
        FileRule(os.path.relpath(document.path, root), (entry,), rules[document].pattern)
        for entry in entries
        for document in dict.fromkeys(found[0] for found in select(list(rules), entry))
    ]


def plan(
    survey: Survey, new: Value, digest: str | None, outcome: Outcome, *, everywhere: bool
) -> list[Move]:
    """The moves of the copies. A failure in `outcome` means that none may be made."""
    survey.report_gaps(outcome, lookalikes_will_do=True)
    moves = []
    for place in survey.copies:
        site = survey.site(outcome, place)
        if place.is_locked:
            if not new.agrees(place.text):
                advice = "Update both, or run the tool that wrote them."
                site.note("left", f"{place.text} stands with a hash, so it stays. {advice}")
            continue
        try:
            text = _moved(survey.pin.value, place, new, digest)
        except CompatError as error:
            site.fail("cannot-move", f"{place.text} cannot move: {error}.")
            continue
        if text == place.text:
            continue
        if not (place.is_certain or everywhere):
            site.note("left", f"{place.text} is not the old value, and stays. --all moves it too.")
        elif place.rival:
            advice = "Tell them apart with entries or a pattern."
            site.fail("shared", f"{place.text} is also a copy of {place.rival}. {advice}")
        elif alias := _outside_alias(survey, place):
            advice = "Choose that entry too, or write the value out there."
            site.fail("shared", f"An alias repeats {place.text} on line {alias}. {advice}")
        else:
            moves.append(Move(place, text))
    survey.report_lookalikes(outcome)
    return moves


def declaration_move(survey: Survey, new: Value) -> list[Move]:
    place = survey.declaration
    if not survey.pin.is_declared_as(new.text, place.document.replaced([(place.span, new.text)])):
        raise CompatError(f"{redact(new.text)} needs other quotes in {place.document.name}.")
    return [] if new.text == place.text else [Move(place, new.text)]


def edits(moves: Sequence[Move]) -> dict[Document, Edit]:
    by_document: dict[Document, list[Move]] = {}
    for move in sorted(moves, key=lambda move: move.place.span):
        earlier = by_document.setdefault(move.place.document, [])
        if earlier and move.place.span[0] < earlier[-1].place.span[1]:
            # For example, a pattern may match the tag inside a copy of the whole image.
            raise CompatError(
                f"Two of the pin's files overlap at {move.place.text} in "
                f"{move.place.document.name}. Keep one of them."
            )
        earlier.append(move)
    return {
        document: Edit(
            document.path,
            document.source,
            document.encode(document.replaced((move.place.span, move.text) for move in its)),
        )
        for document, its in by_document.items()
    }


def _moved(old: Value, place: Place, new: Value, digest: str | None) -> str:
    if isinstance(old, ImageValue) and isinstance(new, ImageValue):
        return old.moved(place.text, new, digest)
    assert isinstance(old, LaneValue)
    assert isinstance(new, LaneValue)
    (start, end), text = place.span, place.document.text
    return old.moved(place.text, text[max(start - 100, 0) : start], text[end : end + 100], new)


def _outside_alias(survey: Survey, place: Place) -> int | None:
    """The line of an alias through which an entry that was not chosen would move too."""
    if place.entry is None:
        return None
    for alias in sorted(repeaters(place.document, place.span[0])):
        if not any(s.document is place.document and s.holds(alias) for s in survey.scopes):
            return place.document.line_of(alias)
    return None
