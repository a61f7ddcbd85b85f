"""Placeholders in the changelog's entries about a pin."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from ...base.findings import Outcome
from . import tokens
from .documents import Document, Span
from .evidence import pins_vllm
from .image_value import ImageValue
from .places import Survey
from .scopes import is_yaml, outline
from .sites import Site
from .slots import slot_at
from .tokens import END, PLACEHOLDER, START


def check_changelog(survey: Survey, outcome: Outcome) -> None:
    pin = survey.pin
    if pin.changelog is None:
        return
    document = pin.project.document(pin.changelog)
    entries = _yaml_entries(document) if is_yaml(document) else _text_entries(document.text)
    keys = "|".join(map(re.escape, _keys(survey, document)))
    # `unfinished` matches an entry such as "vLLM to TBD", which has no value yet.
    about = f"{pin.value.unfinished}|{START}(?:{keys or '(?!)'}){END}"
    own = [
        span if is_yaml(document) else _with_its_section(document.text, span)
        for span in entries
        if _names_the_value(survey, document, span) or tokens.matches(about, document.text, span)
    ]
    # Only capitals count, since "pending" is also an ordinary word.
    for match in tokens.matches(rf"\b{PLACEHOLDER}\b", document.text, (0, len(document.text))):
        if is_yaml(document) and document.is_comment(match.start()):
            continue
        site = Site(outcome, pin.name, document, match.start())
        if any(start <= match.start() < end for start, end in own):
            site.fail("placeholder", f"Its changelog entry holds the placeholder {match[0]}.")
        else:
            site.note("left", f"{match[0]} stands in an entry that does not name the pin.")
    if not own:
        message = f"No entry names {pin.value.text}, so none was checked."
        Site(outcome, pin.name, document, 0).note("not-checked", message)


def _keys(survey: Survey, changelog: Document) -> set[str]:
    """The YAML keys by which a changelog entry may refer to the pin."""
    keys = {scope.entry for scope in survey.scopes if scope.entry}
    # Only a YAML changelog lists keys. In prose, `jobs` and `services` are words.
    for place in survey.copies if is_yaml(changelog) else ():
        if place.entry is None and is_yaml(place.document):
            entries = outline(place.document).at_depth(0)
            keys.update(key for key, node in entries if node.start <= place.span[0] < node.end)
    return keys


def _names_the_value(survey: Survey, document: Document, span: Span) -> bool:
    value, text = survey.pin.value, document.text
    copies = (text[slice(*mention.span)] for mention in value.mentions(text, span))
    if any(value.agrees(copy) or value.holds_placeholder(copy) for copy in copies):
        return True
    if isinstance(value, ImageValue) and value.text in text[slice(*span)]:
        return True
    # In prose the value means the pin, unless it is the version of something else.
    traces = tokens.matches(value.trace, text, span)
    slots = (slot_at(text, trace.span()) for trace in traces)
    return any(
        slot is None or slot.kind == "key" or pins_vllm(slot._replace(is_cited=False), text)
        for slot in slots
    )


def _yaml_entries(document: Document) -> Iterator[Span]:
    for node in outline(document).roots:
        # As in `changes:` above a list.
        if node.is_mapping and len(node.children) == 2 and not node.children[1].is_mapping:
            yield from (item.span for item in node.children[1].children or [node])
        elif node.is_mapping:
            pairs = zip(node.children[::2], node.children[1::2], strict=True)
            yield from ((key.start, value.end) for key, value in pairs)
        else:
            yield from (item.span for item in node.children or [node])


def _text_entries(text: str) -> Iterator[Span]:
    """Each paragraph, and each item with all that is indented below it."""
    starts = re.finditer(r"(?m)^(?:[-*+|] |\d+\. |#+ )|(?<=\n\n)\S|(?<=\n\r\n)\S", text)
    yield from itertools.pairwise([0, *(match.start() for match in starts), len(text)])


def _with_its_section(text: str, span: Span) -> Span:
    """All that stands under a heading is about what the heading names."""
    heading = re.compile("#+(?= )").match(text, span[0])
    if not heading:
        return span
    following = re.compile(f"(?m)^#{{1,{len(heading[0])}}} ").search(text, span[1])
    return span[0], following.start() if following else len(text)
