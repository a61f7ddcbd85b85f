"""What GitHub takes: a comment's size, and the annotations of a step."""

import random
import re
from urllib.parse import unquote

import pytest
import yaml

from tests.pinned import project
from tests.trees import ROOT, commit, git, vllm_files, write
from tests.workspace import CLONE, COMMANDS, arguments, lay_out
from vllm_compat.tool.base.findings import Finding, Outcome
from vllm_compat.tool.report import comment, github, markdown
from vllm_compat.tool.report.report import Findings

COMMENT = 65_536
LONG = "é" * 100


def annotations(out):
    """The level, the properties and the message of each, as the runner reads them."""
    found = []
    for level, listed, message in re.findall(r"(?m)^::(\w+) (.*?)::(.*)$", out):
        pairs = (pair.split("=", 1) for pair in listed.split(","))
        found.append((level, {key: unquote(value) for key, value in pairs}, unquote(message)))
    return found


@pytest.fixture
def large(tmp_path):
    """Twelve functions go, and a plugin and a fork call each from 60 places."""
    names = [f"gone{number}" for number in range(12)]
    old = vllm_files("0.28.0") | {"vllm/a.py": "".join(f"def {n}(): ...\n" for n in names)}
    calls = "from vllm import a\n" + "".join(f"a.{name}()\n" for name in names)
    calls += "from vllm_compat import vllm_version_is\n"
    calls += "if vllm_version_is('0.27.0'):\n    pass\n" * 20
    pins = "vllm==0.28.0\n" * 8
    users = {f"{LONG}{number}.py": calls for number in range(60)}
    write(tmp_path / "plugin", users | {f"{name}.txt": pins for name in users})
    project(tmp_path, lanes={"release": "0.28.0"}, release={"files": ["plugin/*.txt"]})
    clone = tmp_path / "clone"
    git(clone, "tag", "old", commit(clone, old))
    commit(clone, {"vllm/a.py": "\n"}, "Drop them (#2)")
    git(clone, "switch", "--quiet", "--create", "fork", "old")
    commit(clone, {f"vllm/{name}": text for name, text in users.items()})
    git(clone, "merge", "--quiet", "--no-edit", "main")
    both = ("plugin", "--repo=clone", "--from=old", "--to=heads/main")
    return {
        "check": ("check", *both),
        "steps": ("steps", *both),
        "audit": ("audit", "--repo=clone"),
        "prune": ("prune", "plugin", "--oldest=0.28.0", "--diff"),
        "pin": ("pin", "set", "release", "0.29.0", "--offline", "--diff"),
        "contains": ("contains", "2", *["old" + "^0" * 100] * 400, "--repo=clone"),
    }


def test_each_long_report_fits_a_comment_and_says_what_it_lacks(cli, large):
    verbose = [(*large[name], "--verbose") for name in ("check", "steps", "audit")]
    for args in [*large.values(), *verbose]:
        out = cli(*args, "--format=markdown").out

        assert len(out.encode()) < COMMENT, args[0]
        assert "`--format text` or `--format json`" in out.splitlines()[-1], args[0]
        assert out.count("\n```") % 2 == 0


@pytest.mark.parametrize("command", ["check", "audit"])
def test_every_change_stays_and_the_counts_add_up(cli, large, command):
    out = cli(*large[command], "--format=markdown").out

    assert out.count("**break**: ") == 12
    missing = sum(map(int, re.findall(r"(?m)^- and (\d+) more", out)))
    assert out.count("` member-gone") + missing == 720
    assert f"leaves out {missing} sites." in out


@pytest.mark.parametrize("command", ["check", "steps", "audit"])
def test_annotations_lead_with_one_for_each_change(cli, large, command):
    note, *errors = annotations(cli(*large[command], "--format=github").out)

    assert (note[0], note[2].endswith("has 710 more errors.")) == ("warning", True)
    assert len({message.split("`")[1] for _, _, message in errors[:12]}) == 12
    counts = ["The log has 59 more sites." in message for _, _, message in errors]
    assert counts == [True] * 12 + [False] * 708


def test_a_plan_with_many_conflicts(cli, tmp_path):
    names = [[f"{LONG}{batch}-{number}" for number in range(60)] for batch in range(12)]
    commit(tmp_path, {name: "start" for batch in names for name in batch})
    git(tmp_path, "branch", "fork")
    for batch in names:
        commit(tmp_path, dict.fromkeys(batch, "upstream"))
    git(tmp_path, "switch", "--quiet", "fork")
    commit(tmp_path, {name: "fork" for batch in names for name in batch})

    table = cli("batches", "main", "--format=markdown").out
    _, *errors = annotations(cli("batches", "main", "--format=github").out)

    assert (len(table.encode()) < COMMENT, "and 10 more" in table) == (True, True)
    assert "To fit a comment" in table.splitlines()[-1]
    assert [each["title"] for _, each, _ in errors[:12]] == [
        f"batch {number}: conflict" for number in range(1, 13)
    ]
    assert "The log has 59 more files." in errors[0][2]


def test_pins_and_pruned_guards_say_how_many_follow(cli, large, tmp_path):
    write(tmp_path, {"plugin/z.txt": "vllm==0.28.0\n" + "vllm==0.27.0\n" * 12 + "VLLM_TAG=TBD"})

    note, *verified = annotations(cli("pin", "verify", "--offline", "--format=github").out)
    pruned = annotations(cli(*large["prune"], "--format=github").out)

    assert note[2].endswith("has 3 more errors.")
    assert [each["title"] for _, each, _ in verified[:2]] == [
        "release: disagrees",
        "release: placeholder",
    ]
    assert pruned[0][2].endswith(f"has {len(pruned) - 11} more notices.")


@pytest.mark.parametrize("marker", [".git", "GITHUB_WORKSPACE"])
@pytest.mark.parametrize("command", ["check", "steps", "prune", "pin"])
def test_paths_start_at_the_repositorys_root(cli, tmp_path, monkeypatch, command, marker):
    monkeypatch.chdir(lay_out(tmp_path / "python"))
    if marker == ".git":
        git(tmp_path, "init", "--quiet")
    else:
        monkeypatch.setenv(marker, str(tmp_path))
    write(tmp_path, {"python/plugin/a.txt": "vllm==0.28.0\nhttpx==0.28.0\n"})

    out = cli(*arguments(command), "--format=github").out

    files = [each["file"] for _, each, _ in annotations(out) if "file" in each]
    assert files
    assert all(file.startswith("python/") and (tmp_path / file).is_file() for file in files)


def test_a_merges_paths_are_its_own_repositorys(cli, tmp_path, monkeypatch):
    git(lay_out(tmp_path), "init", "--quiet")
    monkeypatch.chdir(tmp_path / CLONE[1] / "vllm/v1")

    [(_, properties, _)] = annotations(cli("audit", "--format=github").out)

    assert properties["file"] == "vllm/a.py"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_short_report_has_no_such_notes(cli, tmp_path, command):
    lay_out(tmp_path)

    assert "To fit" not in cli(*arguments(command), "--format=markdown").out
    assert "::warning" not in cli(*arguments(command), "--format=github").out


@pytest.mark.parametrize("piece", ["a", "%0A", "🚀", "\x1b"])
def test_a_long_message_says_that_it_is_cut(piece):
    [(_, _, message)] = annotations(github.unplaced_annotation("error", "a", piece * 5000))

    assert 8180 < len(message.encode("utf-16-le")) <= 2 * 4096
    assert message.endswith("has the rest.]")


def test_files_that_were_not_checked_take_one_annotation(cli, tmp_path):
    write(lay_out(tmp_path), {f"plugin/bad{number}.py": "import vllm (" for number in range(11)})

    problems, finding = annotations(cli("check", "--format=github").out)

    assert (problems[2].count("plugin/bad"), finding[1]["file"]) == (11, "plugin/a.py")


@pytest.mark.parametrize("seed", range(20))
def test_any_findings_fit_and_breaks_come_before_reviews(seed):
    chance = random.Random(seed)
    findings = [
        Finding("rule", severity, "p" * chance.randint(1, 300), line, "s", f"{severity} {change}")
        for severity in ("break", "review")
        for change in range(chance.choice([1, 30, 600]))
        for line in range(chance.choice([1, 1, 2, 40]))
    ]
    report = Findings(Outcome(findings, []))

    text = "\n\n".join(markdown.blocks(report))

    assert comment.fitted(text) == text
    missing = re.search(r"leaves out .*?(\d+) sites?\.", text)
    assert text.count("` rule") + int(missing[1] if missing else 0) == len(findings)
    assert "**review**" not in text or not re.search(r"\d break change", text)


@pytest.mark.parametrize("fence", ["```", "````"])
def test_a_cut_closes_what_is_open(fence):
    start = f"<details><summary>a</summary>\n\n{fence}diff\n</details>\n"

    text = comment.fitted(start + "+line\n" * 20_000 + f"{fence}\n\n</details>")

    assert f"+line\n{fence}\n\n</details>\n\n**To fit a comment" in text
    assert f"last {20_003 - text.count('+line')} of 20007 lines" in text


def test_the_docs_examples(cli, tmp_path, monkeypatch):
    blocks = dict(re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8")))
    git(tmp_path, "init", "--quiet")
    monkeypatch.chdir(root := lay_out(tmp_path / "python"))
    for side, member in (("old", "shared_by"), ("new", "size")):
        write(root / side, {"vllm/cache.py": f"class KVCacheTensor:\n    {member}: int\n"})
    start = "from vllm.cache import KVCacheTensor\ndef f(tensor: KVCacheTensor):" + "\n" * 210
    write(root, {"my_plugin/runner.py": start + "    print(tensor.shared_by)\n" * 2})

    annotated, summary = (
        cli(*step["run"].partition(" >>")[0].split()[1:], "my_plugin")
        for step in yaml.safe_load(blocks["yaml"])
    )

    assert annotated.out.startswith(blocks["text"])
    assert (annotated.status, summary.status, summary.out[:3]) == (1, 1, "## ")
