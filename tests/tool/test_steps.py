"""`steps` on small histories."""

import random

import pytest

from tests.trees import commit, git, write

SCHEDULER = """
    def helper({helper}): ...
    class Scheduler:
        def hook(self, throttle=False): ...
        def step(self):
            self.hook({passed})
        def can_replace(self, layer):
            return {rule}
    def convert(tensor, configuration):
        is_supported = tensor.dtype in (torch.float16, torch.bfloat16{dtype})
        return tensor.to(configuration.device) if is_supported else None
    def unused():
        return {unused}
"""
START = {"helper": "a", "passed": "", "rule": "layer.fits", "dtype": "", "unused": "0"}
PLUGIN = """
    from vllm.scheduler import Scheduler, helper
    class Mine(Scheduler):
        def hook(self): ...
        def can_replace(self, layer):
            return layer.fits
    def use():
        helper(1)
    def my_convert(tensor, configuration):
        is_supported = tensor.dtype in (
            torch.float16, torch.bfloat16,
        )
        return tensor.to(configuration.device) if is_supported else 0
"""
BREAKS, MENDS = {"helper": "a, b"}, {"helper": "a"}


class Upstream:
    def __init__(self, path):
        self.path, self.fields, self.count = path, dict(START), 0
        self.start = self.change()

    def change(self, subject="Change", **fields):
        self.fields.update(fields)
        self.count += 1
        files = {"vllm/__init__.py": "", "vllm/scheduler.py": SCHEDULER.format(**self.fields)}
        return commit(self.path, files, f"{subject} (#{self.count})")


@pytest.fixture
def upstream(tmp_path):
    write(tmp_path, {"plugin.py": PLUGIN})
    return Upstream(tmp_path / "clone")


@pytest.fixture
def steps(cli, upstream):
    def run(*more, old=upstream.start, new="main", repo="clone", command="steps"):
        return cli(command, "plugin.py", "--repo", repo, "--from", old, "--to", new, *more)

    return run


def outline(result):
    return [
        (step["commits"], [(f["rule"], f["line"], f["commit"]) for f in step["findings"]])
        for step in result.json["steps"]
    ]


def test_each_commit_that_matters_ends_a_step(upstream, steps):
    idle = [upstream.change(unused="1"), upstream.change()]
    call = upstream.change(**BREAKS)
    body = upstream.change(rule="layer.fits and layer.is_dense")
    line = upstream.change(dtype=", torch.float8")
    caller = upstream.change(passed="True")
    last = upstream.change(unused="2")
    write(upstream.path, {"vllm/scheduler.py": "uncommitted"})

    result = steps("--format=json")

    assert outline(result) == [
        (idle, []),
        ([call], [("call-mismatch", 8, call)]),
        ([body], [("copied-body", 5, body)]),
        ([line], [("copied-line", 10, line)]),
        ([caller], [("override-signature", 4, caller)]),
        ([last], []),
    ]
    assert (result.status, result.json["steps"][1]["findings"][0]["pull_request"]) == (1, 4)
    assert (upstream.path / "vllm/scheduler.py").read_text() == "uncommitted"


def test_what_is_undone_asks_for_no_work(upstream, steps):
    broken = upstream.change(**BREAKS, rule="True", dtype=", torch.int8")
    between, mended = upstream.change(), upstream.change(**START)

    result = steps("--format=json")

    assert (result.status, outline(result)) == (0, [([broken, between, mended], [])])
    (undone,) = result.json["steps"][0]["undone"]
    assert (undone["commit"], undone["undone_by"]) == (broken, mended)
    assert f"but {mended[:9]} undoes that" in steps().out


def test_a_lasting_change_of_the_body_keeps_no_break_alive(upstream, steps):
    scheduler = upstream.path / "vllm/scheduler.py"
    upstream.change(rule="True")
    scheduler.write_text(scheduler.read_text().replace("self, layer", "self, layer, more"))
    scheduler.write_text(scheduler.read_text().replace("self.hook(", "self.can_replace(1, 2"))
    commit(upstream.path)
    upstream.change()

    found = steps("--format=json").json["steps"]

    assert {f["severity"] for step in found for f in step["findings"]} == {"review"}
    assert [f["rule"] for f in found[-1]["undone"]] == ["override-signature"]


def test_a_break_that_comes_back_belongs_to_its_return(upstream, steps):
    first, mended, again = (upstream.change(**fields) for fields in (BREAKS, MENDS, BREAKS))

    assert outline(steps("--format=json")) == [
        ([first, mended], []),
        ([again], [("call-mismatch", 8, again)]),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_every_commit_comes_once_and_the_last_break_is_blamed(upstream, steps, seed):
    choose, commits, culprit = random.Random(seed).choice, [], None
    for _ in range(12):
        was = upstream.fields["helper"]
        commits.append(upstream.change(**choose([BREAKS, MENDS, {}, {"unused": len(commits)}])))
        if upstream.fields["helper"] != was:
            culprit = commits[-1] if was == "a" else None

    found = outline(steps("--format=json"))

    assert [each for step, _ in found for each in step] == commits
    assert [step[-1] for step, findings in found if findings] == [culprit] * bool(culprit)


def test_a_merge_brings_its_commits(upstream, steps):
    git(upstream.path, "checkout", "-qb", "side")
    side = upstream.change(**BREAKS)
    git(upstream.path, "checkout", "-q", "main")
    own = commit(upstream.path, {"README": "x"})
    git(upstream.path, "merge", "-q", "side", "-m", "Merge pull request #7 from side")
    merge = git(upstream.path, "rev-parse", "HEAD")

    assert outline(steps("--format=json")) == [
        ([own], []),
        ([side, merge], [("call-mismatch", 8, merge)]),
    ]


def test_a_commit_that_does_not_parse_hides_nothing(upstream, steps):
    commit(upstream.path, {"vllm/scheduler.py": "def ("})
    upstream.change(**BREAKS)

    assert sum(len(findings) for _, findings in outline(steps("--format=json"))) == 1


def test_the_table(upstream, steps, tmp_path):
    breaking = upstream.change("Add `b` | *now*", **BREAKS)
    git(upstream.path, "tag", "v0.29.0")
    lanes = f'[tool.vllm-compat.lanes]\nrelease = "0.29.0"\nold = "{upstream.start}"\n'
    write(tmp_path, {"pyproject.toml": lanes})

    assert steps("--format=markdown").out.splitlines()[-1] == (
        f"| 1 | `{breaking[:9]}` | 1 | **break** `plugin.py` `helper.b` | "
        "vllm-project/vllm#2 `` Add `b` \\| *now* (#2) `` | `main`, `release` |"
    )


def test_check_names_the_commit(upstream, steps):
    upstream.change()
    breaking = upstream.change("Add b", **BREAKS)
    upstream.change()

    assert steps("--format=json", command="check").json["findings"][0]["commit"] == breaking
    assert f"Since {breaking[:9]}: Add b (#3)" in steps(command="check").out


def test_what_is_no_range_says_what_to_do(upstream, steps, tmp_path):
    middle, _ = upstream.change(), upstream.change()
    git(upstream.path, "branch", "side", upstream.start)
    git(upstream.path, "checkout", "-q", "side")
    side = upstream.change(unused="9")
    url = upstream.path.as_uri()
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", url, "shallow")

    for result, advice in [
        (steps(old="main", new=middle), "Swap them"),
        (steps(old=side), f"They parted at {upstream.start}"),
        (steps(new="typo"), "git fetch --tags"),
        (steps(repo="shallow", new="origin/main"), "--unshallow"),
        (steps(repo="shallow", old="origin/side", new="origin/main"), "--unshallow"),
    ]:
        assert (result.status, result.out) == (2, "")
        assert advice in result.err
    assert steps("--format=json", old="main").json["steps"] == []
