"""`pin find`."""

import pytest

from tests.pinned import A, history, project
from tests.registry_server import loopback_only, registry
from tests.trees import git

__all__ = ["history", "loopback_only", "registry"]


@pytest.fixture
def find(cli, registry, history):
    def run(tags, *changes, tag="", form="json", repo=history.path):
        registry.tags = [text.format(**vars(history)) for text in tags]
        options = [f"--contains={change}" for change in changes]
        return cli("pin", "find", registry.image + tag, *options, "--repo", repo, "--format", form)

    return run


def nightlies(*names):
    return [f"nightly-{{{name}}}" for name in names]


def test_the_first_is_by_history_and_not_by_name_or_date(find, history):
    tags = nightlies("head", "later", "after", "before", "start")

    result = find(tags, "#101")

    assert (result.status, result.json["first"]["commit"]) == (0, history.after)
    assert not result.json["may_not_be_first"]
    assert find(tags, "#101", history.later).json["first"]["commit"] == history.later
    assert find(tags, "#101", form="text").out.splitlines()[0] == result.json["first"]["image"]


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("", "nightly-{head}"),
        (":nightly", "nightly-{head}"),
        (":nightly-TBD", "nightly-{head}"),
        (":nightly-rocm101", "nightly-rocm101-{later}"),
        (f":nightly-rocm101-{A}", "nightly-rocm101-{later}"),
        (":cu135-nightly-<sha>", "cu135-nightly-{after}"),
        (":latest", "v0.27.1"),
        (":v0.27.0-cu130", "v0.28.0-cu130"),
    ],
)
def test_families_do_not_mix(find, history, tag, expected):
    tags = [
        *("nightly", "nightly-{head}", "nightly-rocm101-{later}", "cu135-nightly-{after}"),
        *("base-nightly-{fix}", "nightly-dev-{fix}", "v0.27.0", "v0.27.1", "v0.28.0"),
        *("v0.27.1-base", "v0.28.0-cu130"),
    ]

    assert find(tags, "#101", tag=tag).json["first"]["tag"] == expected.format(**vars(history))


def test_none_has_it_yet(find, history):
    result = find(nightlies("start", "fix"), "#103", form="text")

    assert result.status == 1
    assert f"nightly-{history.fix}, lacks #103: it is 2 commits short." in result.out
    assert find(nightlies("start", "fix"), "#103").json["commits_short"] == 2


def test_a_revert_is_said(find, history):
    since = find(nightlies("before", "later", "revert", "head"), "#102")
    only = find(nightlies("before", "head"), "#102", form="text")

    assert since.json["first"]["commit"] == history.later
    assert f"has #102 reverted, by {history.revert[:9]}" in since.json["notes"][0]
    assert only.status == 1
    assert "has #102 reverted" in only.out


def test_older_nightlies_may_have_expired(find):
    assert "last 14 nightlies" in find(nightlies("later", "head"), "#101", form="text").out
    assert not find(nightlies("fix", "head"), "#101").json["may_not_be_first"]
    assert not find(["v0.28.0"], "#101", tag=":latest").json["may_not_be_first"]
    [note] = find(["nightly-dev-{later}"], "#101", tag=":nightly-dev").json["notes"]
    assert "off main" in note


def test_a_build_that_the_clone_lacks_is_never_taken_for_a_no(find, history, tmp_path):
    unknown = find([*nightlies("before"), f"nightly-{A}"], "#101")
    assert unknown.status == 2
    assert "git fetch" in unknown.err

    assert find([*nightlies("before", "after"), f"nightly-{A}"], "#101").status == 0
    assert find(["v0.1.0", "v0.27.0", "v0.28.0"], "#103", tag=":latest").status == 0
    assert find(["v0.27.0", "v0.27.9", "v0.28.0"], "#103", tag=":latest").status == 2
    git(tmp_path, "clone", "--quiet", "--depth=4", history.path.as_uri(), "shallow")
    assert "--unshallow" in find(nightlies("start", "head"), "#104", repo="shallow").err


@pytest.mark.parametrize(
    ("tag", "changes", "message"),
    [
        (":base-nightly", ["#101"], "holds no vLLM"),
        (":nightly-rocm7", ["#101"], "Its largest are nightly-<sha>."),
        ("", [], "--contains"),
        ("", ["--all"], "has no commit"),
    ],
)
def test_what_cannot_be_asked(find, tag, changes, message):
    result = find(["nightly-{head}", "base-nightly-{head}"], *changes, tag=tag)

    assert result.status == 2
    assert message in result.err


@pytest.mark.parametrize("form", ["text", "markdown", "github", "json"])
def test_a_pin_brings_its_family_registry_and_changes(cli, tmp_path, registry, history, form):
    registry.tags = [f"nightly-{history.fix}", f"nightly-rocm101-{history.later}"]
    image = "vllm/vllm-openai-rocm:nightly-rocm101-"
    project(tmp_path, rocm={"image": image + A, "registry": registry.url, "contains": ["#101"]})

    result = cli("pin", "find", "rocm", "--repo", history.path, "--format", form)

    assert result.status == 0
    assert image + history.later in result.out
