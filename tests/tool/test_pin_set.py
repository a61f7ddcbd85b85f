"""What `pin set` takes for a copy, and what it makes of each."""

import os
import subprocess
import sys

import pytest

from tests.index_server import sdist
from tests.pinned import NAME, NEW, OLD, OTHER, A, B, C, contents, found, history, project
from tests.registry_server import digest, loopback_only, registry
from tests.trees import ROOT, git, vllm_files, write

__all__ = ["history", "loopback_only", "registry"]


@pytest.fixture
def move(cli):
    return lambda *args: cli("pin", "set", *args, "--offline", "--format=json")


def marked(text, **values):
    """The text before and after, where each <name> is a copy that must move."""
    before = after = text
    for name, (old, new) in values.items():
        before, after = before.replace(f"<{name}>", old), after.replace(f"<{name}>", new)
    return before.encode(), after.encode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", f"# was {OLD}\nFROM <image> AS build\nFROM {NAME}:base-nightly-{A}\n"),
        ("Dockerfile", "ARG TAG=<tag>\nFROM ${REPO}:<tag>\nFROM ${MIRROR}/<image>"),
        ("a.yaml", f"a: <image> # not {OLD}\r\nb: '<image>'\r\nc: [\"#1 <image>\",\t<image>]\r\n"),
        ("a.yaml", f"name: it's <image> # it's not {OLD}\nurl: x#y <image>\n"),
        ("a.toml", f'a = "<image>"#{OLD}\n'),
        ("run.sh", "IMAGE=${IMAGE:-<image>}\nenroot import docker://<image> ${#X} ${TAG:-<tag>}\n"),
        ("é à.md", f"\ufeff# Use <image>.\n<!--\n{OLD} -->\n**<image>**, 使用<image>版本"),
        ("a.md", f"<image> Fixed in nightly-{A}, slow in `{OLD}`."),
        (
            "a.sh",
            f"<image>\nFIXED_IN=nightly-{A}\nRAY_TAG=nightly-{C}",
        ),
        ("a.md", f"<image> {NAME}:latest {NAME}:nightly-<sha> {NAME}:nightly-${{SHA}}"),
        ("a.md", f"<image> {OLD}-x86 {OLD}0 my{OLD} my/{OLD} my-{OLD} x:nightly-{A} {A}"),
        ("a.md", f"<image> cu135-nightly-{A} base-nightly-{A} {NAME}:nightly-rocm101-{A}"),
        ("a.json", f'{{"url": "https://x", "image": "<image>"}} // {OLD}\n'),
    ],
)
def test_an_image_moves_and_every_other_byte_stays(move, tmp_path, name, text):
    before, after = marked(text, image=(OLD, NEW), tag=(f"nightly-{A}", f"nightly-{B}"))
    project(tmp_path, {name: before}, rocm={"image": OLD, "files": [name]})
    declared = (tmp_path / "pyproject.toml").read_text("utf-8")

    assert move("rocm", f"nightly-{B}").status == 0
    assert (tmp_path / name).read_bytes() == after
    assert (tmp_path / "pyproject.toml").read_text("utf-8") == declared.replace(A, B)


@pytest.mark.parametrize(
    "text",
    [
        f"ARG BASE=<t>\nARG RAY=v0.27.1\nFROM {NAME}:${{BASE}}\nFROM ray:${{RAY}}\n",
        f"BASE=<t>\nrun {NAME}:$BASE {NAME}:<t> {NAME}:${{X:-<t>}}\n",
        f"env:\n  BASE: '<t>'\na: {NAME}:${{{{ env.BASE }}}}\nb: {NAME}:<t>\n",
        f"a:\n  repository: {NAME}\n  tag: <t>\nb:\n  repository: x/ray\n  tag: v0.27.1\n",
    ],
)
def test_a_tag_that_stands_apart_from_its_name(move, tmp_path, text):
    before, after = marked(text, t=("v0.27.1", "v0.28.0"))
    project(tmp_path, {"a": before}, rocm={"image": f"{NAME}:v0.27.1", "files": ["a"]})

    assert move("rocm", "v0.28.0").status == 0
    assert (tmp_path / "a").read_bytes() == after


def test_a_commit_keeps_its_length_and_its_pin_file(move, tmp_path):
    text = f"VLLM_COMMIT=<long>\ngit checkout <short>\n{A[:6]} {A[:8]}f nightly-{A}\n"
    text += f"https://x/archive/<long>.tar.gz https://x/blob/{A}/a.py#L1\nFixed in {A}.\n"
    text += f"ref: <long>\nfixed_in: {A}\nAT=<long>\ngit checkout $AT\nhas_commit('{A}')\n"
    text += f"RAY_COMMIT={C}\nref: {C}\nurl = https://wheels.x.invalid/<long>/cpu\n"
    before, after = marked(text, long=(A, B), short=(A[:9], B[:9]))
    files = {"a": before, "main.commit": f"\ufeff# {A}\r\n  {A}\t\r\n".encode()}
    project(tmp_path, files, {"main": "main.commit"}, main={"files": ["a", "main.commit"]})
    was = contents(tmp_path)

    assert move("main", B).status == 0
    assert contents(tmp_path) == was | {
        "a": after,
        "main.commit": f"\ufeff# {A}\r\n  {B}\t\r\n".encode(),
    }


def test_a_pin_file_keeps_its_v(move, tmp_path):
    project(tmp_path, {"release.tag": "v0.28.0\n"}, {"release": "release.tag"})

    assert move("release", "0.29.0").status == 0
    assert (tmp_path / "release.tag").read_text() == "v0.29.0\n"


def test_a_branch_stands_for_its_commit(move, tmp_path, history):
    project(tmp_path, lanes={"main": A})

    assert move("main", "HEAD", "--repo", history.path).json["to"] == git(
        history.path, "rev-parse", "HEAD"
    )


def test_a_short_commit_is_written_in_full_and_a_forks_url_stays(move, tmp_path, history):
    project(tmp_path, lanes={"main": f"git+https://me:hunter2@fork.invalid/vllm.git@{A}"})

    result = move("main", history.fix[:8], "--repo", history.path, "--diff")
    assert "hunter2" not in result.out
    move("main", history.fix[:8], "--repo", history.path)

    expected = f'"git+https://me:hunter2@fork.invalid/vllm.git@{history.fix}"'
    assert expected in (tmp_path / "pyproject.toml").read_text()
    assert move("main", B, "--repo", history.path).status == 2


@pytest.mark.parametrize(
    ("old", "text", "new", "expected"),
    [
        ("0.28.0", "VLLM_REF=v0.28.0", B, f"VLLM_REF={B}"),
        (A, f"VLLM_REF={A}", "0.30.0", "VLLM_REF=v0.30.0"),
        ("TBD", "VLLM_REF=TBD\nDate: TBD", B, f"VLLM_REF={B}\nDate: TBD"),
        ("0.28.0", "vllm==0.28.0", B, None),
        ("0.28.0", "vllm>=0.28.0,<0.29.0", "0.30.0", None),
        ("0.28.0", '"vllm >= 0.28.0, != 0.30.*"', "0.30.0", None),
        ("0.28.0", "Use vllm>=0.28.0,<0.31.", "0.30.0", "Use vllm>=0.30.0,<0.31."),
        ("0.28.0", '["vllm>=0.28.0", "ray<0.29"]', "0.30.0", '["vllm>=0.30.0", "ray<0.29"]'),
        ("0.28.0", "VLLM_VERSION=0.28.0+cpu", B, None),
        ("0.28.0", "FROM vllm/vllm-openai:v0.28.0", B, None),
        (A, f"VLLM_REF={A}", "git+https://x.invalid/vllm.git@main", None),
    ],
)
def test_a_lane_changes_its_kind_where_its_copies_can(move, tmp_path, old, text, new, expected):
    project(tmp_path, {"a": text}, {"main": old}, main={"files": ["a"]})

    result = move("main", new)

    assert found(result) == ([] if expected else [("a", 1, "cannot-move")])
    assert (tmp_path / "a").read_text() == (expected or text)


def test_only_the_pins_own_setting_changes_in_the_configuration(move, tmp_path):
    text = f"""[tool.vllm-compat]  # "{A}"
lanes = {{ old = '{A}', main = '<sha>' }}
pins.main = {{ files = ["*.toml"] }}
pins.old.contains = [
    "{A}",
]
[tool.other]
vllm-commit = "<sha>"
"""
    before, after = marked(text, sha=(A, B))
    write(tmp_path, {"pyproject.toml": before})

    assert move("main", B).status == 0
    assert (tmp_path / "pyproject.toml").read_bytes() == after


def test_patterns_tell_equal_lanes_apart(move, tmp_path):
    files, lanes = (
        {"a": "VLLM_TAG=0.28.0\nVLLM_REF=0.28.0\n"},
        {"main": "0.28.0", "release": "0.28.0"},
    )
    project(tmp_path, files, lanes, main={"files": ["a"]}, release={"files": ["a"]})
    assert found(move("main", "0.30.0")) == [("a", 1, "shared"), ("a", 2, "shared")]

    narrowed = {"files": [{"path": "a", "pattern": "VLLM_REF={}"}]}
    project(tmp_path, files, lanes, main=narrowed, release={"files": ["a"]})
    move("release", "0.29.0")
    move("main", "0.30.0")

    assert (tmp_path / "a").read_text() == "VLLM_TAG=0.29.0\nVLLM_REF=0.30.0\n"


def test_a_pattern_reaches_a_directive_and_an_images_commit(move, tmp_path):
    text = f"#SBATCH --image=<image>\nSHA=<sha>\n# SHA={A}\nOLD_SHA={A}\n"
    before, after = marked(text, image=(OLD, NEW), sha=(A[:9], B[:9]))
    files = [{"path": "a.sh", "pattern": pattern} for pattern in ("#SBATCH --image={}", "SHA={}")]
    project(tmp_path, {"a.sh": before}, rocm={"image": OLD, "files": files})

    assert move("rocm", NEW).status == 0
    assert (tmp_path / "a.sh").read_bytes() == after


def test_a_stale_copy_moves_only_where_nothing_else_is_meant(cli, move, tmp_path):
    files = {
        "stale": OTHER,
        "draft": f"{NAME}:nightly-TBD",
        "mixed": f"{OLD}\n{OTHER}",
        "x.md": OTHER,
    }
    project(tmp_path, files, rocm={"image": OLD, "files": ["stale", "draft", "mixed", "*.md"]})

    assert f"  stale:1  was {OTHER}\n" in cli("pin", "set", "rocm", NEW, "--offline", "--diff").out
    assert found(move("rocm", NEW), "review")[1:] == [("mixed", 2, "left"), ("x.md", 1, "left")]
    assert [(tmp_path / name).read_text() for name in files] == [NEW, NEW, f"{NEW}\n{OTHER}", OTHER]

    move("rocm", NEW, "--all")
    assert not any(C.encode() in content for content in contents(tmp_path).values())


def test_a_digest_moves_with_its_tag(cli, move, tmp_path, registry):
    old, new = (f"@{digest(f'nightly-{sha}')}" for sha in (A, B))
    before, after = marked(f"<image><d>\n<image>\n{NAME}<d>\n", image=(OLD, NEW), d=(old, new))
    project(tmp_path, {"a": before}, rocm={"image": OLD + old, "files": ["a"]})
    registry.tags = [f"nightly-{B}"]

    assert move("rocm", NEW).status != 0
    assert cli("pin", "set", "rocm", NEW, "--registry", registry.url).status == 0
    assert (tmp_path / "a").read_bytes() == after
    assert NEW + new in (tmp_path / "pyproject.toml").read_text()


def test_a_new_name_cannot_leave_a_bare_tag_behind(move, tmp_path):
    project(tmp_path, {"a": OLD, "b": f"tag: nightly-{A}"}, rocm={"image": OLD, "files": ["[ab]"]})
    assert found(move("rocm", "team/vllm:v0.28.0")) == [("b", 1, "cannot-move")]

    (tmp_path / "b").unlink()
    move("rocm", "team/vllm:v0.28.0")
    assert (tmp_path / "a").read_text() == "team/vllm:v0.28.0"


def test_refusals_change_nothing(cli, tmp_path, registry, history):
    tags = {name: f"nightly-{getattr(history, name)}" for name in ("before", "after", "head")}
    registry.tags = [*tags.values(), f"base-{tags['after']}"]
    pin = {"image": OLD, "files": ["a"], "contains": ["#102"], "registry": registry.url}
    was = contents(project(tmp_path, {"a": OLD}, rocm=pin))

    def rules(tag):
        result = cli("pin", "set", "rocm", tag, "--repo", history.path, "--format=json")
        assert result.status == int(contents(tmp_path) == was)
        return [rule for _, _, rule in found(result)]

    assert rules("nightly-TBD") == rules("pending") == rules("v0.XXX") == ["placeholder"]
    assert rules(f"nightly-{history.later}") == ["not-published"]
    assert rules(tags["before"]) == ["lacks-change"]
    assert rules(tags["head"]) == ["reverted"]
    assert rules(f"base-{tags['after']}") == ["no-vllm"]
    without_a_clone = cli("pin", "set", "rocm", tags["after"])
    assert (without_a_clone.status, contents(tmp_path)) == (2, was)
    assert "--repo" in without_a_clone.err
    assert rules(tags["after"]) == []


def test_a_lanes_release_must_be_on_the_index(cli, tmp_path, index):
    for version in ("0.30.0", "0.31.0rc1"):
        index.publish(f"vllm-{version}.tar.gz", sdist(version, vllm_files(version)))
    project(tmp_path, lanes={"release": "0.28.0"})

    statuses = [cli("pin", "set", "release", v).status for v in ("0.99.0", "0.31.0rc1", "0.30.0")]
    index.status = 503
    down = cli(
        "pin", "set", "release", "0.29.0", "--index-url", index.url.replace("//", "//a:hunter2@")
    )

    assert [*statuses, down.status] == [1, 0, 0, 2]
    assert "hunter2" not in down.err
    assert 'release = "0.30.0"' in (tmp_path / "pyproject.toml").read_text()


def test_the_diff_writes_nothing_and_applies(cli, tmp_path):
    filler = b"caf\xe9\r\n" * 9
    files = {"my file": filler + f"{OLD}\r\n{OLD}\r\n".encode() + filler + OLD.encode()}
    was = contents(project(tmp_path, files, rocm={"image": OLD, "files": ["my file"]}))

    result = run_bytes("pin", "set", "rocm", NEW, "--offline", "--diff", cwd=tmp_path)
    assert contents(tmp_path) == was
    (tmp_path / "patch").write_bytes(result)
    git(tmp_path, "apply", "--whitespace=nowarn", "patch")

    assert (tmp_path / "my file").read_bytes() == files["my file"].replace(A.encode(), B.encode())


def run_bytes(*args, cwd):
    command = [sys.executable, "-m", "vllm_compat", *args]
    return subprocess.check_output(command, cwd=cwd, env=os.environ | {"PYTHONPATH": str(ROOT)})
