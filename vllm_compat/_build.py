"""What a version string says about a build of vLLM."""

from __future__ import annotations

from packaging.version import Version

from ._errors import VersionError
from ._releases import RELEASE_OF_COMMIT

_WHAT_TO_DO = (
    "Ask vllm_has() for what the code needs, or set VLLM_VERSION to the release that this "
    "build should count as."
)


class Build:
    """One build of vLLM.

    Attributes:
        version: the version string as it was found.
        kind: "release", "main", or "untagged" for a build made without git tags.
        release: the release that this build is, or None.
        commit: the abbreviated commit that it was built from, or None.
        identified_by: where the version came from, and how the release follows from it.
        path: the directory of the `vllm` package, or None for a bare version string.
    """

    # A dataclass would import `inspect`, which costs more than all else that a guard loads.
    __slots__ = ("_number", "commit", "identified_by", "kind", "path", "release", "version")

    def __init__(
        self, version: str, source: str, commit: str | None = None, path: str | None = None
    ) -> None:
        number = _parse(version, f"the version in {source}")
        self.version = version
        self.path = path
        self.commit = _commit_in(number) or commit
        self.identified_by = source
        self.kind = "release"
        if number.dev is None and not _is_placeholder(number):
            self._number = Version(number.public)
        elif known := _release_of_commit(self.commit):
            self._number = Version(known)
            self.identified_by += f"; its commit is that of {known}"
        elif tag := _edited_tag(number):
            self._number = tag
            self.identified_by += f"; tag v{tag} with local edits"
        else:
            self._number = number
            self.kind = "untagged" if _is_placeholder(number) else "main"
        self.release = self._number.base_version if self.kind == "release" else None

    def __repr__(self) -> str:
        return f"<vLLM {self}>"

    def __str__(self) -> str:
        if self.release == self.version:
            return self.version
        kinds = {"main": "a build of main", "untagged": "a build without tags"}
        return f"{self.version} ({kinds.get(self.kind, f'release {self.release}')})"

    def is_release(self, target: str) -> bool:
        """Whether this is the release `target`, which may end in `.*`."""
        if isinstance(target, str) and target.endswith(".*"):
            prefix = _parse_release(target[:-2]).release
            padded = self._number.release + (0,) * len(prefix)
            return self.release is not None and padded[: len(prefix)] == prefix
        wanted = _parse_release(target)
        if self.release is None:
            return False
        if wanted.pre or wanted.post is not None:
            return self._number == wanted
        return Version(self.release) == wanted

    def is_at_least(self, target: str) -> bool:
        """Whether this build is `target` or later. Raises where its number cannot say."""
        wanted = Version(_parse_release(target).base_version)
        base = Version(self._number.base_version)
        if self.kind == "release":
            return base >= wanted
        # setuptools-scm names main after the release to come, so only earlier ones are certain.
        if self.kind == "main" and (wanted < base or (wanted == base and self._number.post)):
            return True
        reason = "is only a lower bound" if self.kind == "main" else "says nothing"
        raise VersionError(
            f"Cannot tell whether vLLM {self} is at least {target}: its number {reason}. "
            + _WHAT_TO_DO
        )


def _parse(text: str, what: str) -> Version:
    if isinstance(text, str):
        try:
            return Version(text)
        except ValueError as error:
            cause: Exception | None = error
    else:
        cause = None
    raise VersionError(f"Expected {what} to look like '0.28.0', found {text!r}.") from cause


def _parse_release(target: str) -> Version:
    wanted = _parse(target, "a guard's version")
    if wanted.dev is not None:
        raise VersionError(
            f"Expected a release such as '0.28.0', found {target!r}. A number does not say "
            "what a build of main contains: ask vllm_has() instead."
        )
    return Version(wanted.public)


def _is_placeholder(number: Version) -> bool:
    """Whether this is the number that a build tool makes up when it finds no tag."""
    return not any(number.release) or (number.release == (0, 1) and number.dev is not None)


def _commit_in(number: Version) -> str | None:
    node = (number.local or "").partition(".")[0]
    is_node = node.startswith("g") and len(node) >= 8 and not node[1:].strip("0123456789abcdef")
    return node[1:] if is_node else None


def _release_of_commit(commit: str | None) -> str | None:
    if commit:
        for known, release in RELEASE_OF_COMMIT.items():
            if known.startswith(commit) or commit.startswith(known):
                return release
    return None


def _edited_tag(number: Version) -> Version | None:
    """For a dirty tree at a tag, setuptools-scm adds one to the last number. This undoes that."""
    if number.dev != 0 or not _commit_in(number) or _is_placeholder(number):
        return None
    bumped = number.public.removesuffix(".dev0")
    stem = bumped.rstrip("0123456789")
    last = int(bumped[len(stem) :])
    return Version(f"{stem}{last - 1}") if last else None
