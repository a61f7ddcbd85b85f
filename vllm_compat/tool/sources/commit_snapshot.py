"""vLLM as one commit of a clone has it."""

from __future__ import annotations

from functools import cached_property

from ..._build import Build
from ..._releases import RELEASE_OF_COMMIT
from ..git.repository import Repository
from ..git.trees import files_in
from .snapshot import BlobSnapshot, build_named, is_listed


class CommitSnapshot(BlobSnapshot):
    def __init__(self, label: str, repository: Repository, commit: str) -> None:
        self._repository = repository
        self.commit = commit
        files = files_in(repository, commit, "vllm")
        blobs = {path: v.blob for path, v in files.items() if is_listed(path) and v.is_file}
        super().__init__(label, commit, blobs, repository.blob)

    @cached_property
    def build(self) -> Build | None:
        build = build_at(self._repository, self.commit)
        # Some forks commit their _version.py. It is used only if no tag gives the version.
        if build and build.kind == "untagged" and "vllm/_version.py" in self.blobs:
            return super().build
        return build


def build_at(repository: Repository, revision: str) -> Build | None:
    """The version that vLLM's own build would give this commit."""
    commit = repository.commit(revision)
    if commit is None:
        return None
    if release := RELEASE_OF_COMMIT.get(commit[:9]):
        return Build(release, f"commit {commit[:9]}")
    described = repository.git(
        "describe", "--tags", "--long", "--always", "--match=v[0-9]*", commit
    )
    tag, _, distance = described.rpartition("-")[0].rpartition("-")
    tagged = build_named(tag, f"tag {tag}")
    if tagged is None or tagged.release is None:
        return Build(f"0.1.dev1+g{commit[:9]}", "a commit without tags")
    if distance == "0":
        return tagged
    stem = tag.partition("+")[0].rstrip("0123456789")
    following = int(tag.partition("+")[0][len(stem) :] or 0) + 1
    return build_named(f"{stem}{following}.dev{distance}+g{commit[:9]}", f"tag {tag}")
