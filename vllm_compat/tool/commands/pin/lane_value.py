"""The value of a lane's pin, and the forms that its copies take."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, Specifier

from ...._errors import CompatError
from ...._project import lane_pin as pins
from ...._project.config import Config
from ...._project.secrets import redact
from . import tokens
from .documents import Span
from .evidence import pins_something, pins_vllm
from .slots import CLAUSE, Slot, slot_at
from .tokens import COMMIT, END, PLACEHOLDER, START, WORD, Mention

# A release as built for one platform: `0.28.0+cpu`, or the image tag `v0.28.0-cu130`.
_PLATFORM = r"[+-](?!g[0-9a-f]{7}|rc\d|dev|post)[a-z][\w.-]*"
_FLAVOURED = rf"(v?\d+(?:\.\d+)+(?:rc\d+|\.post\d+)?)({_PLATFORM})"


def _bound_against(release: str, before: str, after: str) -> str | None:
    """Another clause of the requirement that excludes the release, as in `>=0.28.0,<0.29`."""
    own = re.search(rf"((?:{CLAUSE} *, *)*)[=~>]= *$", before)
    later = re.match(rf"(?: *, *{CLAUSE})*", after)
    others = re.findall(CLAUSE, own[1] + later[0]) if own and later else []
    try:
        return next((c for c in others if not Specifier(c).contains(release, True)), None)
    except InvalidSpecifier as error:
        raise CompatError(f"the requirement that it is in cannot be read ({error})") from error


class LaneValue:
    kind = "lane"
    unfinished = rf"(?i:\bvllm)(?![\w/-])[^\n]{{0,20}}?\b{PLACEHOLDER}\b"

    def __init__(self, text: str, config: Config) -> None:
        self.text, self._config = text, config
        # A password or a folder's name may contain a word such as TBD.
        is_path = "/" in text and "://" not in text
        self.is_placeholder = not is_path and tokens.is_placeholder(text.rpartition("@")[2])
        self.pin = None if self.is_placeholder else pins.parse_pin(text, config)
        # What git or a package index calls it. A checkout or an archive has no such name.
        self.build = None
        if isinstance(self.pin, pins.Release | pins.Revision):
            self.build = self.pin.revision if isinstance(self.pin, pins.Revision) else text
        self.commit = self.build if re.fullmatch(COMMIT, self.build or "") else None
        self.release = pins.release_number(self.build or "")
        self.names_a_build = bool(self.commit or self.release)
        self.shape = WORD if self.names_a_build else f"{re.escape(text)}|{WORD}"
        self.trace = tokens.trace_of(self.commit, self.release or text)

    def successor(self, text: str) -> LaneValue:
        """A commit takes the place of the one in a git URL, and the repository stays."""
        if "://" in self.text and re.fullmatch(COMMIT, text):
            text = f"{self.text.rpartition('@')[0]}@{text}"
        return LaneValue(text, self._config)

    def mentions(self, text: str, span: Span) -> Iterator[Mention]:
        if not (self.names_a_build or self.is_placeholder):
            whole = START + re.escape(self.text) + f"(?!/){END}"
            yield from (Mention(match.span()) for match in tokens.matches(whole, text, span))
            return
        found = list(self._in_slots(text, span))
        # If a list has the pin, its other items are other versions on purpose.
        settled = {slot.list_start for match, slot in found if self.agrees(match[0])} - {None}
        for match, slot in found:
            if self.agrees(match[0]) or not (slot.is_floor or slot.list_start in settled):
                yield Mention(match.span(), is_locked=slot.is_locked)

    def _in_slots(self, text: str, span: Span) -> Iterator[tuple[re.Match[str], Slot]]:
        start, token = START, WORD + END
        if self.commit:
            # The extension of `archive/<sha>.tar.gz` is no part of the hash.
            start, token = f"(?:{START}|(?<=/))", rf"(?<=/){COMMIT}(?=\.)|{token}"
        likely = rf"(?=v?\d|{COMMIT}|[\w.-]{{0,40}}(?i:{PLACEHOLDER}))"
        for match in tokens.matches(f"{start}{likely}(?:{token})", text, span):
            if not self._is_of_this_kind(match[0]) or not (slot := slot_at(text, match.span())):
                continue
            is_the_commit = self.commit and self.agrees(match[0])
            if pins_vllm(slot, text) or (is_the_commit and pins_something(slot, text)):
                yield match, slot

    def _is_of_this_kind(self, copy: str) -> bool:
        copy, _ = self._split(copy)
        if tokens.is_placeholder(copy):
            return True
        if re.fullmatch(COMMIT, copy):
            return not self.release
        # `0.28.1.dev4+g462fdb097` and `0.28.0-1` are longer tokens, and no releases.
        is_plain = re.fullmatch(r"v?\d[\w.]*", copy) or copy == self.build
        return not self.commit and bool(is_plain and pins.release_number(copy))

    def essence(self, copy: str) -> str:
        """What two copies of one value have in common, whatever their forms."""
        return pins.release_number(self._split(copy)[0]) or copy[:7].lower()

    def holds_placeholder(self, copy: str) -> bool:
        return self.is_placeholder if copy == self.text else tokens.is_placeholder(copy)

    def agrees(self, copy: str) -> bool:
        if self.commit:
            return tokens.is_same_commit(copy, self.commit)
        if self.release:
            return pins.release_number(self._split(copy)[0]) == self.release
        return copy == self.text

    def moved(self, copy: str, before: str, after: str, new: LaneValue) -> str:
        """A release keeps its `v` or its lack of one, and its platform; a commit its length."""
        copy, flavour = self._split(copy)
        if new.release and (bound := _bound_against(new.release, before, after)):
            raise CompatError(f"`{bound}` beside it rules {new.release} out")
        if flavour and (not new.release or "+" in new.release):
            raise CompatError(f"it names a platform, and {redact(new.text)} is no plain release")
        if new.release and pins.release_number(copy):
            return ("v" if copy.startswith("v") else "") + new.release + flavour
        if re.search(r"[=~<>]=\s*$", before):
            if not new.release:
                raise CompatError(f"it is a requirement, and {redact(new.text)} is no release")
            return new.release
        if re.search(r"/[\w-]+:$", before) and not new.release:
            raise CompatError(f"it is an image's tag, and {redact(new.text)} is no release")
        if new.commit:
            is_commit = re.fullmatch(COMMIT, copy) is not None
            return (
                tokens.like(copy, self.commit or new.commit, new.commit)
                if is_commit
                else new.commit
            )
        if new.release:
            # A release that replaces a commit is passed to git, so it is written as its tag.
            return f"v{new.release}" if re.fullmatch(COMMIT, copy) else str(new.build)
        if copy != self.text or self.names_a_build:
            raise CompatError(f"it is a release or a commit, and {redact(new.text)} is neither")
        return new.text

    def _split(self, copy: str) -> tuple[str, str]:
        """Splits a copy into release and platform, unless the pin itself names a platform."""
        match = re.fullmatch(_FLAVOURED, copy)
        return (match[1], match[2]) if match and "+" not in (self.release or "+") else (copy, "")
