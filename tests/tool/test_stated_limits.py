"""The limits and promises in the docs of pin, contains, audit and batches."""

import os

import pytest

from tests.pinned import NAME, NEW, OLD, A, found, project
from tests.registry_server import loopback_only, registry
from tests.tool import histories
from tests.tool.contains.change import AFTER, BEFORE, TITLE
from tests.tool.histories import Histories, text
from tests.tool.merges import make_merge
from tests.trees import commit, git, write
from tests.workspace import CLONE, arguments, lay_out
from vllm_compat.tool.commands.pin import registry as client

__all__ = ["loopback_only", "registry"]


@pytest.fixture
def clone(tmp_path):
    made = Histories(tmp_path / "clone")
    made.commit("main", BEFORE, "Start (#1)")
    made.branch("side", "main")
    made.commit("main", AFTER, f"{TITLE} (#12)")
    return made


@pytest.fixture
def state(cli, clone):
    def ask(ref="main", change="12"):
        result = cli("contains", change, ref, "--repo", clone.path, "--format=json")
        return result.json["results"][0]["state"]

    return ask


@pytest.mark.parametrize("files", [dict.fromkeys(AFTER), {name: text("new") for name in AFTER}])
def test_a_change_that_is_deleted_or_rewritten_is_still_an_ancestor(clone, state, files):
    clone.commit("main", files, "Rework the scheduler")

    assert state() == "ancestor"


@pytest.mark.parametrize(
    ("distance", "subject", "expected"),
    [(300, "Oops", "reverted"), (301, "Oops", "ancestor"), (301, "Revert it", "reverted")],
)
def test_a_quiet_revert_is_found_within_300_commits(clone, state, distance, subject, expected):
    for number in range(distance - 1):
        clone.commit("main", {"c.py": str(number)})
    clone.commit("main", BEFORE, subject)

    assert state() == expected


def test_a_reland_is_absent_from_a_build_with_only_the_first_landing(clone, state):
    clone.branch("first", "main")
    clone.commit("main", BEFORE, "Revert #12 (#13)")
    clone.commit("main", AFTER, f'Reapply "{TITLE}" (#14)')

    assert state("first", "14") == "absent"


def test_what_a_merge_drops_is_not_seen(clone, state):
    clone.commit("side", merging=clone.tips["main"])

    assert (clone.files("side"), state("side")) == (BEFORE, "ancestor")


@pytest.mark.parametrize("command", ["contains", "audit", "batches", "steps"])
def test_nothing_in_the_clone_changes(cli, tmp_path, command):
    before = histories.contents(lay_out(tmp_path) / CLONE[1])

    assert cli(*arguments(command)).err == ""
    assert histories.contents(tmp_path / CLONE[1]) == before


def test_uncommitted_work_is_no_part_of_a_plan(cli, tmp_path):
    git(tmp_path, "branch", "fork", commit(tmp_path, {"a": "1"}))
    commit(tmp_path, {"a": "2"})
    git(tmp_path, "switch", "--quiet", "fork")
    write(tmp_path, {"a": "3"})
    assert cli("batches", "main").status == 0

    commit(tmp_path)
    assert cli("batches", "main").status == 1


def test_a_squashed_catch_up_meets_its_conflicts_again(cli, tmp_path):
    git(tmp_path, "branch", "fork", commit(tmp_path, {"a": "1"}))
    commit(tmp_path, {"a": "2"})
    git(tmp_path, "switch", "--quiet", "fork")
    commit(tmp_path, {"a": "2 and the fork's"})
    assert cli("batches", "main").status == 1

    git(tmp_path, "merge", "--quiet", "--no-edit", "--strategy=ours", "main")
    assert "Nothing to merge" in cli("batches", "main").out


def rules_of(cli, tmp_path, scenario):
    make_merge(tmp_path / "fork", scenario)
    findings = cli("audit", "--repo=fork", "--format=json").json["findings"]
    return [(finding["path"], finding["rule"]) for finding in findings]


@pytest.mark.parametrize(("namesakes", "is_upstreams_found"), [(9, True), (11, False)])
def test_a_common_name_is_looked_for_in_the_forks_files(
    cli, tmp_path, namesakes, is_upstreams_found
):
    scenario = """
        == vllm/cache.py
        class Cache:
        U-     def drain(self): ...
            size = 1
        == vllm/make.py
        from vllm.cache import Cache
        def make() -> Cache: ...
        == vllm/stale.py
        from vllm.make import make
        make().drain()
        == vllm/rocm.py
        F+ from vllm.make import make
        F+ make().drain()
        """
    scenario += "".join(f"== vllm/m{n}.py\n        drain = 1\n        " for n in range(namesakes))

    rules = rules_of(cli, tmp_path, scenario)

    assert ("vllm/rocm.py", "member-gone") in rules
    assert (("vllm/stale.py", "member-gone") in rules) == is_upstreams_found


@pytest.mark.parametrize(("line", "count"), [("self.size = 1", 1), ("setattr(self, name, 1)", 0)])
def test_a_class_with_computed_members(cli, tmp_path, line, count):
    scenario = f"""
        == vllm/cache.py
        class Cache:
            def __init__(self, name):
                {line}
        == vllm/rocm.py
        F+ from vllm.cache import Cache
        F+ def f(cache: Cache):
        F+     return cache.size
        H+ def g(cache: Cache):
        H+     return cache.unknown
    """

    assert len(rules_of(cli, tmp_path, scenario)) == count


@pytest.mark.parametrize(("between", "is_found"), [(1, False), (8, True)])
def test_a_lost_line_beside_its_twin(cli, tmp_path, between, is_found):
    lines = ["== vllm/a.py", "def run(queue):", "    queue.flush(force=True)"]
    lines += [f"    queue.step_{number}()" for number in range(between)]
    lines += ["Fx     queue.flush(force=True)", "    return queue"]

    assert bool(rules_of(cli, tmp_path, "\n".join(lines))) == is_found


def test_globs_skip_changelogs_and_what_is_not_the_projects(cli, tmp_path):
    skipped = ["CHANGELOG.md", ".git/a", "web/node_modules/a", "env/a"]
    files = dict.fromkeys([".github/a", *skipped], OLD) | {"env/pyvenv.cfg": ""}
    project(tmp_path, files, rocm={"image": OLD, "files": ["**"], "changelog": "CHANGELOG.md"})

    assert cli("pin", "set", "rocm", NEW, "--offline").status == 0
    assert [name for name in files if (tmp_path / name).read_text() == OLD] == skipped


def test_set_leaves_a_changelog_that_the_files_name(cli, tmp_path):
    pin = {"image": OLD, "files": ["a", "CHANGELOG.md"], "changelog": "CHANGELOG.md"}
    project(tmp_path, dict.fromkeys(pin["files"], OLD), rocm=pin)

    assert cli("pin", "set", "rocm", NEW, "--offline").status == 0
    assert [(tmp_path / name).read_text() for name in pin["files"]] == [NEW, OLD]
    assert cli("pin", "verify", "--offline").status == 0


@pytest.mark.parametrize(
    ("name", "comment"),
    [
        ("a.html", "<!-- {} -->"),
        ("a.rst", ".. {}"),
        ("a.yaml", "run: |\n  # {}"),
        ("a.go", "// {}"),
    ],
)
def test_a_comment_stays_and_is_listed(cli, tmp_path, name, comment):
    kept = comment.format(OLD)
    project(tmp_path, {name: f"{kept}\n{OLD}"}, rocm={"image": OLD, "files": [name]})

    result = cli("pin", "set", "rocm", NEW, "--offline", "--format=json")

    assert (tmp_path / name).read_text() == f"{kept}\n{NEW}"
    assert (name, kept.count("\n") + 1, "left") in found(result, "review")


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "cp1251"])
def test_any_encoding_that_extends_ascii(cli, tmp_path, encoding):
    line = "Ж\nvllm=={}  # Ж\n"
    files = {"a": line.format("0.28.0").encode(encoding)}
    project(tmp_path, files, {"release": "0.28.0"}, release={"files": ["a"]})

    assert cli("pin", "set", "release", "0.30.0", "--offline").status == 0
    assert (tmp_path / "a").read_bytes() == line.format("0.30.0").encode(encoding)


@pytest.mark.parametrize(("size", "status"), [(64 << 10, 0), ((64 << 10) + 1, 2)])
def test_the_size_of_a_pin_file(cli, tmp_path, size, status):
    project(tmp_path, {"pin": "0.28.0\n".ljust(size, "#")}, {"release": "pin"})

    assert cli("pin", "set", "release", "0.30.0", "--offline").status == status


@pytest.mark.parametrize(("depth", "status"), [(100, 0), (101, 2)])
def test_the_depth_of_yaml(cli, tmp_path, depth, status):
    nested = f"a: {'[' * (depth - 1)}'{OLD}'{']' * (depth - 1)}"
    pin = {"image": OLD, "files": [{"path": "m.yaml", "entries": ["a"]}]}
    project(tmp_path, {"m.yaml": nested}, rocm=pin)

    assert cli("pin", "verify", "--offline").status == status


@pytest.mark.parametrize("limit", ["_MAX_TAGS", "_MAX_PAGES"])
def test_too_many_tags(cli, tmp_path, registry, monkeypatch, limit):
    change = commit(tmp_path / "vllm", {"a": ""})
    registry.tags = [f"nightly-{A[:-1]}{digit}" for digit in range(9)]
    monkeypatch.setattr(client, limit, 2)

    result = cli(
        "pin", "find", NAME, "--contains", change, "--repo=vllm", "--registry", registry.url
    )

    assert (result.status, "lists over" in result.err) == (2, True)


def test_a_source_file_over_the_limit_is_named(cli, tmp_path):
    os.truncate(lay_out(tmp_path) / "plugin/a.py", (16 << 20) + 1)

    for command in ("check", "steps", "prune"):
        status, _, err = cli(*arguments(command))
        assert (status, "plugin/a.py" in err, "16 MiB" in err) == (2, True, True)
