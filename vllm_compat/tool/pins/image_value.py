"""The value of an image's pin, and the forms that its copies take."""

from __future__ import annotations

import re
from collections.abc import Iterator

from oras.defaults import registry as default_registry

from ..._errors import CompatError
from ..sources.images import TAG, Image, parse_image, parse_tag
from . import tokens
from .documents import Span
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
        self.names_a_build = bool(self.commit or self.tag.release)
        # enroot puts "#" after the registry.
        if self.image.registry in (None, *_DEFAULT_HOSTS):
            prefix = f"(?:(?:{'|'.join(map(re.escape, _DEFAULT_HOSTS))})[/#])?"
        else:
            prefix = f"{re.escape(str(self.image.registry))}[/#]"
        self._name = prefix + re.escape(self.image.repository)
        self.shape = rf"{self._name}(?::{WORD}(?:{_DIGEST})?|{_DIGEST})|{WORD}(?:{_DIGEST})?"
        self.unfinished = rf"{self._name}(?![\w:@/-])[^\n]{{0,40}}?\b{PLACEHOLDER}\b"

    def successor(self, text: str) -> ImageValue:
        """`text` is a whole image, or a tag of this one."""
        if re.fullmatch(rf":?{TAG}(?:{_DIGEST})?", text):
            text = f"{self.image.name}:{text.removeprefix(':')}"
        return ImageValue(text)

    def mentions(self, text: str, span: Span) -> Iterator[Mention]:
        whole = rf"{START}{self._name}(?::{WORD}(?:{_DIGEST})?|{_DIGEST}){END}"
        owned = {match.span() for match in tokens.matches(whole, text, span)}
        owned.update(self._tags_apart(text, span))
        for start, end in sorted(owned):
            copy = text[start:end]
            if self._is_kin(copy) or self.agrees(copy):
                yield Mention((start, end))
            elif parse_tag(self.parts(copy)[1]).holds_vllm:
                yield Mention((start, end), is_weak=True)
        for match in tokens.matches(rf"{START}{self._bare_tag()}(?:{_DIGEST})?{END}", text, span):
            start = match.start()
            has_a_name = re.search(r"\w:$", text[max(start - 2, 0) : start])
            if match.span() in owned or has_a_name or tokens.repository_at(text, start):
                continue
            owner = tokens.owner_at(text, start)
            if self.commit or owner != "other":
                yield Mention(match.span(), owner == "key" and bool(self.tag.release))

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
        # The digest is what gets pulled, so one that stayed would undo the move.
        with_digest = had_digest or not new.image.tag
        if with_digest and not digest:
            raise CompatError("it has a digest, and the new one is unknown. Give TAG@DIGEST")
        named = ":".join(filter(None, [name, tag and new.image.tag]))
        return f"{named}@{digest}" if with_digest else named

    def _tags_apart(self, text: str, span: Span) -> Iterator[Span]:
        """Under the image's `repository:`, in the variable of `NAME:${TAG}`, or in `VLLM_TAG`."""
        use = rf"{START}{self._name}:\$(?:\{{+ *(?:env\.)?(\w+)(?::-{WORD})? *\}}+|(\w+)){END}"
        variables = {match[1] or match[2] for match in tokens.matches(use, text, span)}
        keys = "|".join([*variables, "(?i:(?:vllm[_-](?:image[_-])?)?tag)"])
        setting = rf"(?<![\w.-])({keys}){_IS_SET_TO}({WORD}(?:{_DIGEST})?){END}"
        for match in tokens.matches(setting, text, span):
            key, tag = match.groups()
            if repository := tokens.repository_at(text, match.start(2)):
                is_ours = f"/{repository}".endswith(f"/{self.image.repository}")
            else:
                is_ours = key in variables or (key.lower() != "tag" and self._is_kin(tag))
            if is_ours:
                yield match.span(2)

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
        return re.escape(self.image.tag or "") if self.names_a_build else "(?!)"
