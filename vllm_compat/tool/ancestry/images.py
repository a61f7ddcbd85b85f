"""Image references, and what vLLM's tags say about the build behind them."""

from __future__ import annotations

import re
from typing import NamedTuple

# The grammar of the distribution project's `reference` package.
_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_HOST = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_COMPONENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
TAG = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"
DIGEST = r"[A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*:[0-9a-fA-F]{32,}"
_PATH = rf"({_COMPONENT}(?:/{_COMPONENT})*)(?::({TAG}))?(?:@({DIGEST}))?"
_MAX_NAME_LENGTH = 255
_MAX_REFERENCE_LENGTH = 1024

UPSTREAM_IMAGE = "vllm/vllm-openai"
# The second is the namespace that upstream's release pipeline pushes to first.
_UPSTREAM = r"(?:^|[/#])(?:vllm/vllm-[\w-]*openai[\w-]*|q9t5s3a7/vllm-[\w-]*release-repo)$"
_COMMIT = r"(?:^|(?<=[-_]))g?([0-9a-f]{7,40})(?=$|[-_]|\.d[0-9]{8})"
_TIMESTAMP = r"20[0-9]{2}[01][0-9][0-3][0-9](?:[0-9]{2}){0,3}"
_RELEASE = r"v?([0-9]+(?:\.[0-9]+){2,3}(?:(?:a|b|rc)[0-9]+)?(?:\.post[0-9]+)?)(?=$|[-_])"


class Image(NamedTuple):
    """`registry` is None where the reference names none."""

    registry: str | None
    repository: str
    tag: str | None = None
    digest: str | None = None

    @property
    def name(self) -> str:
        return f"{self.registry}/{self.repository}" if self.registry else self.repository

    def __str__(self) -> str:
        tagged = f"{self.name}:{self.tag}" if self.tag else self.name
        return f"{tagged}@{self.digest}" if self.digest else tagged


class Tag(NamedTuple):
    """`family` is the tag with `<sha>` or `<version>` for the part that varies between builds."""

    family: str
    commit: str | None
    release: str | None
    holds_vllm: bool


def parse_image(text: str) -> Image | None:
    """A bare word such as `main` is a valid name, so look at `tag` to tell an image by it."""
    if len(text) > _MAX_REFERENCE_LENGTH:
        return None
    first, slash, rest = text.partition("/")
    # As Docker does: any other first component belongs to the repository.
    is_host = bool(slash) and (first == "localhost" or re.search("[.:A-Z]", first) is not None)
    registry, path = (first, rest) if is_host and re.fullmatch(_HOST, first) else (None, text)
    match = re.fullmatch(_PATH, path)
    image = Image(registry, *match.groups()) if match else None
    return image if image and len(image.name) <= _MAX_NAME_LENGTH else None


def is_upstream(name: str) -> bool:
    """Whether vLLM itself publishes the image, here or behind a mirror's name.

    Only then is the version in its tag vLLM's: vllm-ascend's v0.14.0rc1 holds vLLM 0.14.1.
    """
    return re.search(_UPSTREAM, name) is not None


def parse_tag(tag: str) -> Tag:
    """A tag that moves, such as `nightly`, has neither a commit nor a release."""
    # Upstream's `base-nightly-<sha>` and `v<version>-base` are what vLLM is installed on top of.
    holds_vllm = "base" not in tag.split("-")
    hashes = [m for m in re.finditer(_COMMIT, tag) if not re.fullmatch(_TIMESTAMP, m[1])]
    if hashes:
        # A build's number can look like a hash, so prefer a match with letters, then the longer.
        commit = max(reversed(hashes), key=lambda m: (not m[1].isdigit(), len(m[1])))
        family = f"{tag[: commit.start(1)]}<sha>{tag[commit.end(1) :]}"
        return Tag(family, commit[1], None, holds_vllm)
    if release := re.match(_RELEASE, tag):
        family = f"{tag[: release.start(1)]}<version>{tag[release.end(1) :]}"
        return Tag(family, None, release[1], holds_vllm)
    return Tag(tag, None, None, holds_vllm)
