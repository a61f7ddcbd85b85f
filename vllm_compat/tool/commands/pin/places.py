"""Every place where a pin stands, and whether it agrees there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ...._errors import CompatError
from ...base.findings import Outcome
from . import tokens
from .declared import FileRule, Pin
from .documents import Document, Span
from .scopes import Scope, repeaters, scopes
from .sites import Site
from .tokens import Mention


@dataclass(frozen=True)
class Place:
    document: Document
    span: Span
    state: Literal["declared", "agrees", "differs", "placeholder"]
    entry: str | None = None
    # Whether `set` moves it without --all. A copy that differs may belong to an undeclared pin.
    is_certain: bool = True
    # Another pin that has the same value, and that this copy could equally belong to.
    rival: str | None = None
    is_locked: bool = False

    @property
    def text(self) -> str:
        return self.document.text[slice(*self.span)]


class _Claim(NamedTuple):
    span: Span
    # None for a declaration, which is never a copy.
    pin: str | None
    is_singled_out: bool = False
    agrees: bool = False


class Survey:
    def __init__(self, pin: Pin, rules: Sequence[FileRule] | None = None) -> None:
        """If `rules` are given, they are used instead of the pin's `files`."""
        self.pin = pin
        state: Literal["placeholder", "declared"]
        state = "placeholder" if pin.value.is_placeholder else "declared"
        self.declaration = Place(*pin.declaration, state)
        groups = [
            (rule, entry, list(scopes(pin, rule, entry)))
            for rule in (pin.files if rules is None else rules)
            for entry in rule.entries or (None,)
        ]
        self.scopes = [scope for _, _, group in groups for scope in group]
        self._claims = _other_claims(pin, {scope.document for scope in self.scopes})
        self._of_other_families: list[Place] = []
        copies: dict[tuple[Document, Span], Place] = {}
        self._empty = []
        for rule, entry, group in groups:
            found = [place for scope in group for place in self._places(rule, scope)]
            if group and not found:
                self._empty.append((rule, entry, group))
            for place in found:
                if place.is_certain or (place.document, place.span) not in copies:
                    copies[place.document, place.span] = place
        self.copies = sorted(copies.values(), key=lambda p: (p.document.name, p.span))
        # With a pattern, the user has said which copies count, so lookalikes are not reported.
        self._open_scopes = [s for rule, _, group in groups if not rule.pattern for s in group]

    def site(self, outcome: Outcome, place: Place | None = None) -> Site:
        place = place or self.declaration
        return Site(outcome, self.pin.name, place.document, place.span[0])

    def report_gaps(self, outcome: Outcome, *, lookalikes_will_do: bool = False) -> None:
        """Each file or entry that should repeat the pin, and does not.

        With `lookalikes_will_do`, one that shows the value in some other way is only listed.
        """
        for rule, entry, group in self._empty:
            if any(map(self._has_it_all_the_same, group)):
                continue
            what = f"The entry {entry}" if entry else rule.path
            first = Site(outcome, self.pin.name, group[0].document, group[0].span[0])
            site = first if len(group) == 1 else self.site(outcome)
            report = site.fail
            if rule.pattern:
                advice = f"Nothing there matches {rule.pattern!r}."
            elif lookalike := next(self._lookalikes(group), None):
                site = self.site(outcome, lookalike)
                report = site.note if lookalikes_will_do else site.fail
                advice = "If the value on this line is one, give the file a pattern."
            elif entry:
                advice = "If an alias brings it in, choose the anchor's entry too."
            else:
                advice = "If it has one in a form of its own, give the file a pattern."
            report("no-copy", f"{what} holds no copy of {self.pin.value.text}. {advice}")

    def report_lookalikes(self, outcome: Outcome) -> None:
        """Notes each line that shows the value but is no copy."""
        reasons = {
            **dict.fromkeys(self._lookalikes(self._open_scopes), "is not shown to pin vLLM"),
            **dict.fromkeys(self._of_other_families, "is of another family"),
        }
        copies = {(place.document, place.span) for place in self.copies}
        by_line = {
            (place.document.name, place.document.line_of(place.span[0])): place
            for place in reasons
            if (place.document, place.span) not in copies
        }
        for _, place in sorted(by_line.items()):
            message = f"{place.text} {reasons[place]}, so it stays. A pattern would move it."
            self.site(outcome, place).note("left", message)

    def _lookalikes(self, group: Sequence[Scope]) -> Iterator[Place]:
        taken: dict[tuple[Document, int], list[Span]] = {}
        for place in self.copies:
            line = place.document, place.document.line_of(place.span[0])
            taken.setdefault(line, []).append(place.span)
        for scope in group:
            document = scope.document
            for match in tokens.matches(self.pin.value.trace, document.text, scope.span):
                line = document, document.line_of(match.start())
                spans = [*taken.get(line, ()), *(c.span for c in self._claims.get(line, ()))]
                if not any(start < match.end() and match.start() < end for start, end in spans):
                    yield Place(document, match.span(), "agrees", scope.entry)

    def _has_it_all_the_same(self, scope: Scope) -> bool:
        if scope.document is self.declaration.document and scope.holds(self.declaration.span[0]):
            return True
        offsets = (place.span[0] for place in self.copies if place.document is scope.document)
        aliases = (alias for offset in offsets for alias in repeaters(scope.document, offset))
        return scope.entry is not None and any(map(scope.holds, aliases))

    def _places(self, rule: FileRule, scope: Scope) -> list[Place]:
        found = [
            (replace(place, is_locked=mention.is_locked), mention.is_weak)
            for mention in _mentions(self.pin, rule, scope)
            if (place := self._unclaimed(rule, scope, mention.span))
        ]
        agrees = self.pin.value.agrees
        places = [place for place, is_weak in found if not is_weak]
        weak = [place for place, is_weak in found if is_weak]
        if any(agrees(place.text) for place in places):
            self._of_other_families += weak
        elif scope.is_named or scope.entry:
            places += weak
        # If the pin's value appears here, another value beside it may be there on purpose.
        shows_the_pin = re.compile(self.pin.value.trace).search(scope.document.text, *scope.span)
        is_unanimous = not (shows_the_pin or any(agrees(p.text) for p in places)) and (
            len({self.pin.value.essence(place.text) for place in places}) == 1
        )
        is_stale = bool(rule.pattern) or (scope.is_named and is_unanimous)
        return [replace(place, is_certain=is_stale or agrees(place.text)) for place in places]

    def _unclaimed(self, rule: FileRule, scope: Scope, span: Span) -> Place | None:
        """Of two pins, one with an entry or a pattern wins, and else the one with this value."""
        document, value = scope.document, self.pin.value
        copy, rival = document.text[slice(*span)], None
        strength = bool(scope.entry or rule.pattern), value.agrees(copy)
        for claim in self._claims.get((document, document.line_of(span[0])), ()):
            if claim.span[0] < span[1] and span[0] < claim.span[1]:
                if claim.pin is None or (claim.is_singled_out, claim.agrees) > strength:
                    return None
                if (claim.is_singled_out, claim.agrees) == strength and claim.agrees:
                    rival = claim.pin
        if value.holds_placeholder(copy):
            return Place(document, span, "placeholder", scope.entry, rival=rival)
        return Place(
            document, span, "agrees" if strength[1] else "differs", scope.entry, rival=rival
        )


def _mentions(pin: Pin, rule: FileRule, scope: Scope) -> Iterator[Mention]:
    document = scope.document
    if rule.pattern is None:
        # If the named file or entry holds only the value, that value is a copy.
        alone = re.compile(rf"""[\s"']*({pin.value.shape})[\s"']*""")
        picked = alone.fullmatch(document.text, *scope.span) if scope.is_named else None
        if picked and pin.value.agrees(picked[1]):
            yield Mention(picked.span(1))
            return
        found = pin.value.mentions(document.text, scope.span)
        yield from (mention for mention in found if not document.is_comment(mention.span[0]))
        return
    head, tail = rule.pattern.split("{}")
    start = r"(?<!\w)" if re.match(r"\w", head) else ""
    before, after = start + (re.escape(head) or tokens.START), re.escape(tail) or tokens.END
    pattern = f"{before}({pin.value.shape}){after}"
    for match in tokens.matches(pattern, document.text, scope.span):
        # A pattern matches in a comment only if it includes the start of the comment.
        if not document.is_comment(match.start() - 1):
            yield Mention(match.span(1))


def _other_claims(pin: Pin, documents: set[Document]) -> dict[tuple[Document, int], list[_Claim]]:
    """The declarations and the other pins' copies in those files, by line."""
    by_line: dict[tuple[Document, int], list[_Claim]] = {}
    for other in pin.project.pins.values() if documents else ():
        try:
            claims = [(other.declaration.document, _Claim(other.declaration.span, None))]
            claims += _claims_of(other, documents) if other is not pin else ()
        except CompatError as error:
            raise CompatError(f"Cannot tell it from the pin {other.name}. {error}") from error
        for document, claim in claims:
            by_line.setdefault((document, document.line_of(claim.span[0])), []).append(claim)
    return by_line


def _claims_of(pin: Pin, documents: set[Document]) -> Iterator[tuple[Document, _Claim]]:
    among = {str(document.path) for document in documents}
    for rule in pin.files:
        for entry in rule.entries or (None,):
            for scope in scopes(pin, rule, entry, among):
                for span, *_ in _mentions(pin, rule, scope):
                    agrees = pin.value.agrees(scope.document.text[slice(*span)])
                    yield (
                        scope.document,
                        _Claim(span, pin.name, bool(entry or rule.pattern), agrees),
                    )
