"""The first published build of a family that has some changes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.version import Version

from ...._errors import CompatError
from ...ancestry.builds import commit_of_build, how_to_fetch, require_upstreams_versions
from ...ancestry.containment import Change, Containment
from ...ancestry.images import Image, parse_tag
from ...base.progress import progress
from ...git.repository import Repository
from .tokens import PLACEHOLDER
from .upstream import Upstream

_VARIABLE = r"<sha>|<version>"


class Build(NamedTuple):
    image: Image
    commit: str


@dataclass
class Search:
    family: str
    published: int
    first: Build | None = None
    newest: Build | None = None
    # How many commits the newest build lacks. None if nothing is missing, or only by a revert.
    commits_short: int | None = None
    newest_lacks: list[str] = field(default_factory=list)
    may_not_be_first: bool = False
    # The tags whose commits the clone lacks.
    unknown: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)


def find(
    image: Image, registry: str | None, changes: Sequence[Change], upstream: Upstream
) -> Search:
    """The image's tag picks the family."""
    with progress(f"Listing the tags of {image.name}", None) as advance:
        tags = upstream.registry(image, registry).tags(advance)
    family = _family(image, tags)
    if "<version>" in family:
        require_upstreams_versions(image)
    members = [image._replace(tag=t, digest=None) for t in tags if parse_tag(t).family == family]
    search = Search(family, len(members))
    builds, unknown = _in_order(upstream.repository, members)
    search.unknown = [str(member.tag) for member in unknown]

    def lacking(build: Build) -> list[tuple[Change, Containment]]:
        states = ((change, change.state_in(build.commit)) for change in changes)
        return [(change, found) for change, found in states if not found.has_it]

    # One by one, because a revert can take away what an earlier build had.
    with progress("Reading the history", len(builds)) as advance:
        before: Build | None = None
        never_had_it = False
        for build in builds:
            if not (missing := lacking(build)):
                search.first = build
                break
            before = build
            never_had_it = never_had_it or any(found.state == "absent" for _, found in missing)
            advance(1)
        if builds:
            search.newest = newest = builds[-1]
            missing = lacking(newest)
            search.newest_lacks = [upstream.lack(*pair, newest.commit) for pair in missing]
            if absent := [change for change, found in missing if found.state == "absent"]:
                search.commits_short = upstream.commits_short(absent, newest.commit)
    if search.first and not never_had_it:
        _note_expiry(search, changes)
    if search.first and search.newest and search.newest_lacks:
        lacks = " and ".join(search.newest_lacks)
        search.notes.append(f"The newest, {search.newest.image.tag}, {lacks}.")
    if family.startswith("nightly-dev"):
        search.notes.append("Builds of this family may be off main, with changes of their own.")
    if unknown:
        _note_unknown(search, before, upstream.repository)
    return search


def _family(image: Image, tags: Sequence[str]) -> str:
    published = Counter(parse_tag(tag).family for tag in tags)
    families = [family for family, _ in published.most_common() if re.search(_VARIABLE, family)]
    tag = image.tag or "nightly"
    if not parse_tag(tag).holds_vllm:
        raise CompatError(f"{image} is a base image, which holds no vLLM.")
    wanted = parse_tag(re.sub(f"(?i){PLACEHOLDER}", "0" * 40, tag)).family
    for family in families:
        # Upstream's moving tag of a family, such as `nightly`, is its name without the build.
        moving = re.sub("^v?<version>", "latest", re.sub("-<sha>|<sha>-", "", family))
        if wanted in (family, moving):
            return family
    with_vllm = [family for family in families if parse_tag(family).holds_vllm]
    advice = f" Its largest are {', '.join(with_vllm[:12])}." if with_vllm else ""
    raise CompatError(f"{image.name} has no builds in the family of {tag}.{advice}")


def _in_order(repository: Repository, members: Sequence[Image]) -> tuple[list[Build], list[Image]]:
    """Sorts builds by their distance from the root commit, so each follows its ancestors."""
    builds, unknown = [], []
    for member in members:
        try:
            builds.append(Build(member, commit_of_build(repository, str(member))))
        except CompatError:
            unknown.append(member)
    commits = "".join(f"{build.commit}\n" for build in builds)
    options = ("--parents", "--topo-order", "--reverse", "--stdin")
    depth: dict[str, int] = {}
    for line in repository.git("rev-list", *options, stdin=commits).splitlines() if builds else ():
        commit, *parents = line.split()
        depth[commit] = 1 + max((depth[parent] for parent in parents), default=0)
    return sorted(builds, key=lambda build: (depth[build.commit], build.image.tag)), unknown


def _note_expiry(search: Search, changes: Sequence[Change]) -> None:
    assert search.first
    is_the_change = any(change.commit == search.first.commit for change in changes)
    # Upstream deletes old nightlies, but keeps releases and nightly-dev.
    expires = "nightly" in search.family and not search.family.startswith("nightly-dev")
    if expires and not is_the_change:
        search.may_not_be_first = True
        search.notes.append(
            "It may not be the first one built: upstream keeps only the last 14 nightlies of a "
            "family, and none that is left is older than the change."
        )


def _note_unknown(search: Search, before: Build | None, repository: Repository) -> None:
    """An unknown build can be the first only if the clone is shallow, old or lacks a tag."""

    def release(tag: str | None) -> Version:
        return Version(parse_tag(tag or "").release or "0")

    could_be_first = search.first is None or repository.is_shallow
    if search.first and "<version>" in search.family:
        after, found = release(before and before.image.tag), release(search.first.image.tag)
        could_be_first = any(after < release(tag) < found for tag in search.unknown)
    shown = ", ".join(sorted(search.unknown)[:3])
    if len(search.unknown) > 3:
        shown += ", ..."
    notes = search.incomplete if could_be_first else search.notes
    notes.append(
        f"{repository.path} lacks the commits of {len(search.unknown)} of these builds ({shown}), "
        f"so they were left out. {how_to_fetch(repository)}"
    )
