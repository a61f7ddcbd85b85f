"""What `contains` takes, refuses and prints."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tool.contains.change import AFTER, BEFORE, OTHER, TITLE
from tests.tool.histories import contents, text
from tests.trees import git, vllm_files, write
from vllm_compat.tool.ancestry.pull_requests import pull_request_number
from vllm_compat.tool.ancestry.subjects import parse_subject


def test_every_ref_must_have_it(cli, clone, ask):
    before = contents(clone.path)

    result = cli("contains", "#12", "main", "release", "--repo=clone", "--format=json")

    states = [(each["ref"], each["state"]) for each in result.json["results"]]
    assert (result.status, states) == (1, [("main", "ancestor"), ("release", "absent")])
    page = "https://github.com/vllm-project/vllm/pull/12"
    for change in ("12", clone.hash(2)[:9], page, f"{page}/files#diff-1"):
        assert ask("main", change) == ("ancestor", clone.hash(2))
    assert contents(clone.path) == before


def test_a_number_that_a_fork_uses_too(clone, ask, refusal):
    clone.ref("refs/remotes/vllm/main", "main")
    own = clone.commit("main", OTHER, "The fork's own twelfth (#12)")
    assert {clone.hash(2)[:12], clone.hash(own)[:12]} <= set(refusal("#12", "main").split())

    git(clone.path, "config", "remote.vllm.url", "git@github.com:vllm-project/vllm.git")
    assert ask("main") == ("ancestor", clone.hash(2))


def test_a_copy_on_the_forks_main_is_not_the_original(clone, ask):
    clone.branch("theirs", "main")
    clone.branch("main", "release")
    copy = clone.commit("main", AFTER, f"{TITLE} (#12)", written=2)

    assert ask("main") == ("cherry-picked", clone.hash(copy))
    assert ask("theirs") == ("ancestor", clone.hash(2))


def test_without_a_main_the_oldest_is_the_original(clone, ask):
    clone.commit("release", OTHER)
    copy = clone.hash(clone.commit("release", AFTER, f"{TITLE} (#12)"))
    git(clone.path, "branch", "--move", "main", "trunk")

    assert (ask("trunk"), ask("release")) == (("ancestor", clone.hash(2)), ("cherry-picked", copy))


def test_a_users_configuration_of_git(clone, ask):
    clone.commit("main", BEFORE, "Oops (#13)")
    for setting in (
        "color.ui always",
        "diff.external false",
        "i18n.logOutputEncoding UTF-16",
        "log.showSignature true",
    ):
        git(clone.path, "config", *setting.split())

    assert ask("main")[0] == "reverted"


def test_each_kind_of_ref(clone, ask, tmp_path):
    clone.ref("refs/tags/v0.27.0", "release")
    clone.ref("refs/tags/v0.27.1", "main")
    commit = clone.hash("main")
    write(tmp_path, {"pyproject.toml": f'[tool.vllm-compat.lanes]\nnext = "{commit}"\n'})
    write(tmp_path / "site", vllm_files(f"0.28.1rc1.dev4+g{commit[:9]}"))

    for ref in (
        "0.27.1",
        "0.27.1+rocm723",
        "vllm/vllm-openai-rocm:v0.27.1",
        ":v0.27.1",
        "docker://vllm/vllm-openai:v0.27.1",
        f"vllm/vllm-openai-rocm:nightly-{commit}",
        f"registry.invalid:5000/vllm:nightly-rocm101-{commit[:9]}",
        f"0.28.1rc1.dev491+g{commit[:9]}.d20260901",
        f"0.1.dev1+g{commit[:9]}",
        "next",
        "site",
    ):
        assert ask(ref)[0] == "ancestor"
    assert ask("vllm/vllm-openai:v0.27.0")[0] == "absent"


def test_what_is_unknown_is_never_absent(refusal, tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.vllm-compat.lanes]\nrelease = "0.28.0"\n'})
    unknown = "1234567890abcdef" * 2 + "12345678"

    for change, ref, advice in [
        ("#99", "main", "git fetch"),
        ("#1", unknown, "git fetch"),
        (unknown, "main", "git fetch"),
        ("#12", f"vllm/vllm-openai:nightly-{unknown}", unknown),
        ("#12", "0.28.1rc1.dev4+g123456789", "git fetch"),
        ("#12", "vllm/vllm-openai:v0.99.0", "the tag v0.99.0"),
        ("#12", "vllm/vllm-openai:nightly", "does not say which commit"),
        ("#12", f"vllm/vllm-openai:base-nightly-{unknown}", "holds no vLLM"),
        ("#12", "0.28.1rc1.dev491", "carries no commit"),
        ("#12", "release", "the branch is heads/release"),
        ("--all", "--output=x", "no commit for"),
        ("", "main", "no commit for"),
    ]:
        assert advice in refusal(change, ref)


def test_a_shallow_clone_answers_only_what_it_can(clone, ask, refusal, tmp_path):
    clone.commit("main", OTHER, "Recent (#13)")
    clone.commit("main")
    clone.commit("release", AFTER, f"{TITLE} (#12)")
    clone.commit("release"), clone.commit("release"), clone.commit("release")
    git(
        tmp_path,
        "clone",
        "-q",
        "--bare",
        "--depth=3",
        "--no-single-branch",
        clone.path.as_uri(),
        "cut",
    )

    assert ask("main", "#13", "cut")[0] == "ancestor"
    assert ask("main~2", "#13", "cut")[0] == "absent"
    for change, ref in [("#13", "release"), ("#12", "main"), ("#1", "main")]:
        assert "--unshallow" in refusal(change, ref, repo="cut")


def test_a_missing_blob_is_an_error_where_it_is_needed(clone, ask, refusal):
    clone.commit("main", BEFORE | {"a.py": text("a", l9="x")}, "Revert #12 (#20)")
    clone.lose("main~1:a.py")

    assert ask("main~1")[0] == "ancestor"
    assert "lacks the object" in refusal("#12", "main")


def test_from_a_folder_of_a_work_tree(cli, clone, tmp_path, monkeypatch):
    clone.commit("main", BEFORE | {"docs/x": "x"}, "Revert everything")
    git(tmp_path, "clone", "-q", clone.path, "work")
    monkeypatch.chdir(tmp_path / "work" / "docs")

    assert cli("contains", "12", "HEAD", "--format=json").json["results"][0]["state"] == "reverted"


def test_subjects_stay_text_in_each_format(cli, clone):
    revert = clone.hash(clone.commit("main", BEFORE, "Revert #12 | `*a*` 5% \x1b[2J"))[:9]

    def shown(form):
        return cli("contains", "12", "main", "--repo", clone.path, f"--format={form}").out

    landed = f"landed in {clone.hash(2)[:9]}"
    assert f"reverted in {revert}: Revert #12 | `*a*` 5% \\x1b[2J\n" in shown("text")
    assert shown("markdown").splitlines()[-1] == (
        f"| `main` | **reverted** | {landed}<br>"
        f"reverted in {revert}: `` Revert #12 \\| `*a*` 5% \\x1b[2J `` |"
    )
    assert shown("github").splitlines() == [
        f"::error title=reverted::main lacks #12.%0A{landed}%0A"
        f"reverted in {revert}: Revert #12 | `*a*` 5%25 \\x1b[2J",
        "The change is in 0 of 1 build.",
    ]


WORDS = st.sampled_from(["Revert ", '"', "#", "12", "(", ")", "[", "]", "PR ", "…", "٣", " "])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(WORDS | st.text(max_size=5)).map("".join))
def test_any_text_can_be_read(subject):
    parsed, reverted = parse_subject(subject), parse_subject(f'Revert "{subject}" (#7)')

    assert not parsed.title or parsed.title.isalnum()
    assert reverted.turns
    assert parsed.numbers | {7} <= reverted.numbers
    assert pull_request_number(subject) is None or subject.strip("#/").isdecimal()


def test_the_version_in_a_plugins_tag_is_not_vllms(clone, ask, refusal):
    clone.ref("refs/tags/v0.14.0rc1", "release")
    clone.ref("refs/tags/v0.14.1", "main")

    for name in ("x.invalid/ascend/vllm-ascend", "vllm/vllm-tpu", "other/vllm-openai", "a/vllm"):
        assert "pip show vllm" in refusal("#12", f"{name}:v0.14.0rc1")
        assert "a plugin's commit" in refusal("#12", f"{name}:main-1234abc")
        assert ask(f"{name}:vllm-{clone.hash('main')[:9]}")[0] == "ancestor"
    assert ask("mirror.invalid:5000/hub/vllm/vllm-openai-cpu:v0.14.1")[0] == "ancestor"
