"""The commit that landed a pull request."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from ..._errors import CompatError
from ..base.escapes import printable
from ..git.graph import Commit, Graph
from ..git.patches import Patches
from ..git.repository import Repository
from .builds import lacking
from .effects import effect_on
from .subjects import parse_subject

# A number alone is accepted, since `#` starts a shell comment. Git's hashes have 7 digits or more.
_PULL_REQUEST = re.compile(
    r"(?:vllm-project/vllm)?#([0-9]{1,9})|([0-9]{1,6})"
    r"|https://github\.com/vllm-project/vllm/pull/([0-9]{1,9})(?:/[a-z]*)?(?:[?#]\S*)?"
)
_UPSTREAM_REMOTE = re.compile(r"^remote\.(.+)\.url .*[:/]vllm-project/vllm(?:\.git)?/?$", re.M)
# GitHub writes and commits a squashed pull request at once. A longer gap suggests a copy.
_LANDING_SECONDS = 5


def pull_request_number(text: str) -> int | None:
    match = _PULL_REQUEST.fullmatch(text)
    return int(match[1] or match[2] or match[3]) if match else None


def landing_of(
    number: int, repository: Repository, graph: Graph, patches: Patches, builds: Sequence[str]
) -> str:
    """Several commits may have the number: copies on other branches, and a fork's own."""
    mark = f"#{number}"

    def numbered() -> list[Commit]:
        """Oldest first, as far as git can tell."""
        mentions = (graph.commit(c) for c, subject in graph.subjects.items() if mark in subject)
        return [commit for commit in mentions if commit.pull_request == number][::-1]

    branches = list(_main_branches(repository))
    graph.load_history_of(*itertools.chain(builds, *branches))
    candidates = numbered()
    histories = map(graph.ancestors, branches)
    on_main = ([commit for commit in candidates if commit.hash in each] for each in histories)
    found = next(filter(None, on_main), [])
    if not found or any(then - at > _LANDING_SECONDS for at, then in _dates(found, repository)):
        graph.load("--all")
        everywhere = numbered()
        dates = dict(zip(everywhere, _dates(everywhere, repository), strict=True))
        found = _originals(found, dates) if found else sorted(dates, key=lambda c: dates[c][1])
    if not found:
        raise lacking(repository, f"a pull request {mark}, if that has been merged")
    first, *others = found
    if rivals := [other for other in others if not _are_one(first, other, graph, patches)]:
        listed = "".join(f"\n  {c.hash[:12]} {printable(c.subject)}" for c in (first, *rivals))
        raise CompatError(
            f"{mark} stands for different changes in {repository.path}, as in a fork. "
            f"Name one by its commit:{listed}"
        )
    return first.hash


def _main_branches(repository: Repository) -> Iterator[list[str]]:
    """First the main branches that are known to be upstream's, and then the others."""
    urls = repository.git("config", "--get-regexp", r"^remote\..*\.url$", succeeds=(0, 1))
    remotes = ("upstream", *_UPSTREAM_REMOTE.findall(urls))
    upstream = [f"refs/remotes/{remote}/main" for remote in remotes]
    others = ["refs/heads/main", "refs/heads/master", "refs/remotes/*/main", "refs/remotes/*/HEAD"]
    for patterns in ([*upstream, "refs/heads/upstream"], others):
        yield repository.git("for-each-ref", "--format=%(objectname)", *patterns).split()


def _originals(on_main: list[Commit], dates: dict[Commit, tuple[int, ...]]) -> list[Commit]:
    """A fork's main may hold a copy, which has the same author date and a later commit date."""

    def original(commit: Commit) -> Commit:
        copies = (other for other in dates if other.subject == commit.subject)
        authored = [other for other in copies if dates[other][0] == dates[commit][0]]
        return min(commit, *authored, key=dates.__getitem__)

    return list(dict.fromkeys(map(original, on_main)))


def _dates(commits: list[Commit], repository: Repository) -> list[tuple[int, ...]]:
    """When each was written, and when it was committed."""
    listed = "".join(f"{commit.hash}\n" for commit in commits)
    options = ("--no-walk=unsorted", "--no-commit-header", "--format=%at %ct")
    lines = repository.git("rev-list", *options, "--stdin", stdin=listed).splitlines()
    return [tuple(map(int, line.split())) for line in lines]


def _are_one(first: Commit, other: Commit, graph: Graph, patches: Patches) -> bool:
    if parse_subject(first.subject).has_the_title_of(parse_subject(other.subject)):
        return True
    graph.require_uncut([first.hash, other.hash])
    effect = effect_on(first, other, patches)
    return effect is not None and effect.is_whole
