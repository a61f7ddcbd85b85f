"""The commit that a build of vLLM was made from."""

from __future__ import annotations

from packaging.version import Version

from ..._errors import CompatError
from ..._project.secrets import redact
from ..._releases import RELEASE_OF_COMMIT
from ..git.repository import Repository
from ..sources.snapshot import build_named
from .images import UPSTREAM_IMAGE, Image, is_upstream, parse_image, parse_tag


def commit_of_build(repository: Repository, ref: str) -> str:
    """For a git revision, a release, an image, or a version string that carries a commit."""
    if found := repository.commit(ref):
        return found
    if "." in ref and (build := build_named(ref, "the ref")):
        if build.commit:
            return _commit(repository, build.commit, ref)
        if build.release:
            return _release(repository, ref)
        raise CompatError(
            f"The version {ref!r} carries no commit, and its number does not say what it "
            "contains. Give the whole version, as in 0.28.1rc1.dev491+g462fdb097."
        )
    if ref.startswith(":"):
        # A tag without an image's name refers to vLLM's own image.
        image = parse_image(f"{UPSTREAM_IMAGE}{ref}")
    else:
        image = parse_image(ref.removeprefix("docker://")) if ":" in ref else None
    if image:
        return _of_image(repository, ref, image)
    raise lacking(repository, f"{redact(ref)!r}")


def lacking(repository: Repository, what: str) -> CompatError:
    return CompatError(f"{repository.path} has no commit for {what}. {how_to_fetch(repository)}")


def how_to_fetch(repository: Repository) -> str:
    options = "--unshallow --tags" if repository.is_shallow else "--tags"
    return f"Run `git fetch {options} REMOTE` there, with the remote that has it."


def require_upstreams_versions(image: Image) -> None:
    if not is_upstream(image.name):
        raise CompatError(
            f"{image.name} is not one of vLLM's own images, so the version in its tag may be a "
            "plugin's. Give the version that `pip show vllm` prints inside the image."
        )


def _of_image(repository: Repository, ref: str, image: Image) -> str:
    parsed = parse_tag(image.tag or "")
    if not parsed.holds_vllm:
        raise CompatError(f"{ref!r} is a base image, which holds no vLLM.")
    if parsed.commit:
        if not (is_upstream(image.name) or repository.commit(parsed.commit)):
            raise lacking(repository, f"{parsed.commit} in {ref!r}, which may be a plugin's commit")
        return _commit(repository, parsed.commit, ref)
    if parsed.release:
        require_upstreams_versions(image)
        return _release(repository, parsed.release)
    raise CompatError(
        f"{redact(ref)!r} does not say which commit it was built from. Give a tag with a commit "
        "or a release, or the version that `pip show vllm` prints inside the image."
    )


def _commit(repository: Repository, commit: str, ref: str) -> str:
    found = repository.commit(commit)
    # A branch or a tag may be named like a hash, and git prefers it.
    if found and found.startswith(commit):
        return found
    raise lacking(repository, f"{commit}, from which {ref!r} was built")


def _release(repository: Repository, release: str) -> str:
    version = Version(release)
    # A fork tags its builds with their local part. Otherwise that part names only the platform.
    for name in (str(version), version.public):
        if found := repository.commit(f"refs/tags/v{name}"):
            return found
    known = [commit for commit, name in RELEASE_OF_COMMIT.items() if name == version.public]
    if len(known) == 1 and (found := repository.commit(known[0])):
        return found
    raise lacking(repository, f"the tag v{version.public}")
