"""The value of an image's pin, and the forms that its copies take."""

from __future__ import annotations

import re
from collections.abc import Iterator

from oras.defaults import registry as default_registry

from ...._errors import CompatError
from ...ancestry.images import TAG, Image, is_upstream, parse_image, parse_tag
from . import tokens
from .documents import Span
from .evidence import is_used_only_for, is_vllms_tag, pins_something, pins_vllm
from .nesting import line_at
from .slots import Slot, is_cited_after, slot_at
from .tokens import COMMIT, END, PLACEHOLDER, START, WORD, Mention

# Looser than a digest, so that `@sha256:TBD` is seen.
_DIGEST = r"@\w+(?::\w+)?"
_IS_SET_TO = r"""["']?[ \t]*(?:=|:-?)[ \t]*["']?"""
_DEFAULT_HOSTS = (default_registry.index_name, default_registry.index_hostname)


def image_named(text: str) -> Image:
    if image := parse_image(text):
        return image
    # What precedes an "@" may be a password.
    raise CompatError(f"Expected an image as NAME:TAG, found {re.sub('.*@', '***@', text)!r}.")


class ImageValue:
    kind = "image"

    def __init__(self, text: str) -> None:
        self.text = self.build = text
        named, _, digest = text.partition("@")
        self.image = image_named(named if tokens.is_placeholder(digest) else text)
        if not (self.image.tag or digest):
            raise CompatError(f"Expected a tag or a digest after {text}, as in {text}:v0.28.0.")
        self.tag = parse_tag(self.image.tag or "")
        self.commit = self.tag.commit
        self.is_placeholder = tokens.is_placeholder(f"{self.image.tag} {digest}")
        self.is_fixed = bool(self.commit or self.tag.release)
        self.names_a_build = bool(
            self.commit or (self.tag.release and is_upstream(self.image.name))
        )
        # enroot puts "#" after the registry.
        if self.image.registry in (None, *_DEFAULT_HOSTS):
            prefix = f"(?:(?:{'|'.join(map(re.escape, _DEFAULT_HOSTS))})[/#])?"
        else:
            prefix = f"{re.escape(str(self.image.registry))}[/#]"
        self._name = prefix + re.escape(self.image.repository)
        self.shape = rf"{self._name}(?::{WORD}(?:{_DIGEST})?|{_DIGEST})|{WORD}(?:{_DIGEST})?"
        self.trace = tokens.trace_of(self.commit, self.tag.release or text)
        self.unfinished = rf"{self._name}(?![\w:@/-])[^\n]{{0,40}}?\b{PLACEHOLDER}\b"
        head, sha, _ = self.tag.family.partition("<sha>")
        if head and sha:
            self.unfinished += rf"|{START}{re.escape(head)}{PLACEHOLDER}\b"

    def successor(self, text: str) -> ImageValue:
        """`text` is a whole image, or a tag of this one."""
        if re.fullmatch(rf":?{TAG}(?:{_DIGEST})?", text):
            text = f"{self.image.name}:{text.removeprefix(':')}"
        return ImageValue(text)

    def mentions(self, text: str, span: Span) -> Iterator[Mention]:
        whole = rf"{START}{self._name}(?::{WORD}(?:{_DIGEST})?|{_DIGEST}){END}"
        named = {match.span() for match in tokens.matches(whole, text, span)}
        named = {each for each in named if not is_cited_after(line_at(text, each).before)}
        for (start, end), is_locked in sorted(
            (dict(self._tags_apart(text, span)) | dict.fromkeys(named, False)).items()
        ):
            copy = text[start:end]
            if self._is_kin(copy) or self.agrees(copy):
                yield Mention((start, end), is_locked=is_locked)
            elif parse_tag(self.parts(copy)[1]).holds_vllm:
                yield Mention((start, end), is_weak=True, is_locked=is_locked)

    def parts(self, copy: str) -> tuple[str, str, str]:
        """The name, tag and digest, each empty where the copy has none."""
        rest, _, digest = copy.partition("@")
        name = re.match(rf"{self._name}(?=:|$)", rest)
        return (name[0], rest[name.end() + 1 :], digest) if name else ("", rest, digest)

    def essence(self, copy: str) -> str:
        """What two copies of one value have in common, whatever their forms."""
        _, tag, digest = self.parts(copy)
        return tag or digest

    def holds_placeholder(self, copy: str) -> bool:
        return tokens.is_placeholder(" ".join(self.parts(copy)[1:]))

    def agrees(self, copy: str) -> bool:
        _, tag, digest = self.parts(copy)
        if self._is_commit(copy):
            return tokens.is_same_commit(copy, self.commit or "")
        if not tag:
            return digest == self.image.digest
        return tag == self.image.tag and (not digest or self.image.digest in (None, digest))

    def moved(self, copy: str, new: ImageValue, digest: str | None) -> str:
        """A copy keeps its form: with or without the name, and with or without a digest."""
        name, tag, had_digest = self.parts(copy)
        if self._is_commit(copy):
            if not new.commit:
                raise CompatError(f"it is a commit, and {new.text} names none")
            return tokens.like(copy, self.commit or "", new.commit)
        if not re.fullmatch(self._name, new.image.name):
            if not name:
                raise CompatError("it is a tag alone, and the image's name would stay behind")
            name = new.image.name
        if not (new.image.tag or name):
            raise CompatError(f"it is a tag alone, and {new.text} has none")
        # Docker pulls by the digest, so an old digest would undo the move.
        with_digest = had_digest or not new.image.tag
        if with_digest and not digest:
            raise CompatError("it has a digest, and the new one is unknown. Give TAG@DIGEST")
        named = ":".join(filter(None, [name, tag and new.image.tag]))
        return f"{named}@{digest}" if with_digest else named

    def _tags_apart(self, text: str, span: Span) -> Iterator[tuple[Span, bool]]:
        """Each tag that stands without the image's name, and whether it is locked."""
        use = rf"{self._name}:\$[{{(]* *(?:\w+\.)?(\w+)"
        variables = {match[1] for match in tokens.matches(use, text, (0, len(text)))}
        keys = "|".join([*variables, r"[\w-]{0,40}(?i:tag)"])
        setting = rf"(?<![\w.-])(?:{keys}){_IS_SET_TO}({WORD}(?:{_DIGEST})?){END}"
        bare = rf"{START}(?<!\w:)({self._bare_tag()}(?:{_DIGEST})?){END}"
        for pattern in (setting, bare):
            for match in tokens.matches(pattern, text, span):
                slot = slot_at(text, match.span(1))
                if slot and self._is_pinned_by(slot, match[1], text):
                    yield match.span(1), slot.is_locked

    def _is_pinned_by(self, slot: Slot, tag: str, text: str) -> bool:
        if slot.kind != "key" and slot.name:
            return self._is_this_image(slot)
        if slot.kind == "key" and is_used_only_for(self._is_this_image, slot, text):
            return True
        if not self._is_kin(tag):
            return False
        # No other project has a tag such as `nightly-<sha>` with this commit.
        is_draft = self.holds_placeholder(tag) and re.fullmatch(self._bare_tag(), tag)
        if is_draft or (self.commit and self.agrees(tag)):
            return pins_something(slot, text)
        # A plugin's image has a version of its own, so `VLLM_TAG` is not about it.
        return is_upstream(self.image.name) and is_vllms_tag(slot) and pins_vllm(slot, text)

    def _is_this_image(self, slot: Slot) -> bool:
        name = "/" + slot.name.replace("#", "/")
        return slot.kind == "image" and name.endswith(f"/{self.image.repository}")

    def _is_kin(self, copy: str) -> bool:
        family = parse_tag(self.parts(copy)[1]).family
        return family == self.tag.family or self.holds_placeholder(copy)

    def _is_commit(self, copy: str) -> bool:
        """`VLLM_COMMIT={}` holds the tag's commit, and not the tag."""
        return self.tag.family != "<sha>" and re.fullmatch(COMMIT, copy) is not None

    def _bare_tag(self) -> str:
        """A tag such as `latest` says too little without its image's name."""
        family = re.sub(f"(?i){PLACEHOLDER}", "<sha>", self.tag.family, count=1)
        head, sha, tail = family.partition("<sha>")
        if sha and head:
            return f"{re.escape(head)}(?:{COMMIT}|(?i:{PLACEHOLDER})){re.escape(tail)}"
        return re.escape(self.image.tag or "") if self.is_fixed else "(?!)"
