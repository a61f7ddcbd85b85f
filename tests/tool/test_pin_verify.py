"""`pin show` and `pin verify`, and the configuration that they read."""

import pytest

from tests.pinned import NAME, OLD, OTHER, A, B, found, history, project
from tests.registry_server import digest, loopback_only, registry
from tests.trees import write

__all__ = ["history", "loopback_only", "registry"]


@pytest.fixture
def verify(cli):
    return lambda *args: cli("pin", "verify", "--format=json", *(args or ["--offline"]))


def test_show_gives_commits_dates_and_places(cli, tmp_path, history, monkeypatch):
    image = f"{NAME}:nightly-{history.fix}"
    files = {"m.yaml": f"a:\n  image: {image}\nb:\n  image: {OTHER}\n", "pin": "# main\nv0.28.0\n"}
    pin = {"image": image, "files": [{"path": "m.yaml", "entries": ["*"]}]}
    project(tmp_path, files, {"main": "pin"}, rocm=pin)
    monkeypatch.setenv("VLLM_COMPAT_PIN_MAIN", B)

    assert cli("pin", "show", "--repo", history.path).out.splitlines() == [
        "main: v0.28.0",
        f"  commit {history.later} of 2026-08-24",
        "  pin:2  declared",
        f"rocm: {image}",
        f"  commit {history.fix} of 2026-08-26",
        "  pyproject.toml:4  declared",
        "  m.yaml:2 (a)",
        f"  m.yaml:4 (b)  differs: {OTHER}",
    ]
    [shown] = cli("pin", "show", "rocm", "--format=json").json["pins"]
    assert (shown["commit"], shown["date"]) == (history.fix, None)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (f"{OLD}\n# {OTHER}\n{NAME}:latest\n{NAME}:base-nightly-{B}", []),
        (f"{OLD}\n{OTHER}", ["disagrees"]),
        (f"{OLD}\nVLLM_TAG=nightly-{B}\nRAY_TAG=nightly-{B}", ["disagrees"]),
        (f"{NAME}:nightly-rocm101-{A}", ["disagrees"]),
        (f"{NAME}:nightly-{A[:9]}", ["disagrees"]),
        (f"{OLD}\n{NAME}:nightly-TBD\ntag: nightly-xxxxxxx\n{NAME}:PENDING", ["placeholder"] * 3),
        (f"{OLD}@sha256:TBD", ["placeholder"]),
        (f"# {OLD}", ["no-copy"]),
    ],
)
def test_copies_of_an_image(verify, tmp_path, text, rules):
    project(tmp_path, {"a": text}, rocm={"image": OLD, "files": ["a"]})

    result = verify()

    assert (result.status, [rule for _, _, rule in found(result)]) == (int(bool(rules)), rules)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("VLLM_TAG=v0.26.0", ["disagrees"]),
        ("VLLM_TAG=TBD", ["placeholder"]),
        (f"BASE=v0.26.0\nFROM {NAME}:${{BASE}}", ["disagrees"]),
        (f"repository: {NAME}\ntag: v0.26.0", ["disagrees"]),
        ("repository: x/vllm\ntag: v0.26.0\n\nRAY_TAG=v0.26.0\nVLLM_TAG=main", []),
    ],
)
def test_a_release_tag_that_stands_apart_can_disagree(verify, tmp_path, text, rules):
    image = f"{NAME}:v0.27.1"
    project(tmp_path, {"a": f"{image}\n{text}"}, rocm={"image": image, "files": ["a"]})

    assert [rule for _, _, rule in found(verify())] == rules


def test_copies_of_lanes_that_share_a_file(verify, tmp_path):
    text = f"VLLM_TAG=v0.28.0\nVLLM_COMMIT={A}\nvllm==0.27.1\nvllm_commit: {B}\nSince vLLM 0.9.0\n"
    both = {"files": ["a"]}
    project(tmp_path, {"a": text}, {"release": "0.28.0", "main": A}, release=both, main=both)

    assert found(verify()) == [("a", 3, "disagrees"), ("a", 4, "disagrees")]


def test_a_placeholder_fails_even_where_all_copies_agree(verify, tmp_path):
    draft = f"{NAME}:nightly-TBD"
    project(tmp_path, {"a": draft}, {"main": "PENDING"}, rocm={"image": draft, "files": ["a"]})

    assert [(path, line) for path, line, _ in found(verify())] == [
        ("pyproject.toml", 2),
        ("pyproject.toml", 4),
        ("a", 1),
    ]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("c.yaml", f"- note: old\n  pr: XXX\n- note: Use {OLD}.\n  pr: pull/XXX\n", [4]),
        ("c.yaml", f"log:\n  - pr: TBD\n  - note: at {A[:8]}, pending review # TBD\n", []),
        ("c.yaml", f"one: {{note: nightly-{A}, pr: PENDING}}\ntwo: TBD\n", [1]),
        ("c.yaml", "- keys: [dsv4]\n  pr: TBD\n- keys: [dsv4-mtp]\n  pr: TBD\n", [2]),
        ("c.md", f"## Next (TBD)\n- Use {OLD}\n  - PR: #XXX\n- Other: TBD\n", [3]),
        ("c.md", f"- Moved to {OLD} in #XXX\n- Other: TBD\n", [1]),
        ("c.md", f"## nightly-{A}\n\n- PR: TBD\n\n## Older\n- PR: XXX\n", [3]),
        ("c.md", f"- Use nightly-TBD.\r\n\r\nMove {NAME} to PENDING\r\n\r\nTBD", [1, 3]),
    ],
)
def test_placeholders_in_the_pins_changelog_entry(verify, tmp_path, name, text, lines):
    pin = {"image": OLD, "changelog": name, "files": [{"path": "m.yaml", "entries": ["dsv4"]}]}
    project(tmp_path, {name: text, "m.yaml": f"dsv4: {OLD}"}, rocm=pin)

    assert found(verify()) == [(name, line, "placeholder") for line in lines]


def test_a_changelog_names_the_pin_by_the_keys_that_hold_it(verify, tmp_path):
    log = "- keys: [dsv4]\n  pr: XXX\n- keys: [kimi]\n  pr: XXX\n"
    pin = {"image": OLD, "changelog": "c.yaml", "files": ["m.yaml"]}
    project(tmp_path, {"c.yaml": log, "m.yaml": f"dsv4: {OLD}\nkimi: x/y:z"}, rocm=pin)

    result = verify()

    assert found(result) == [("c.yaml", 2, "placeholder")]
    assert ("c.yaml", 4, "left") in found(result, "review")


def test_expiry_digests_and_required_changes(verify, tmp_path, registry, history):
    def pin(tag, *contains, **more):
        return {"image": f"{NAME}:{tag}", "contains": list(contains)} | more

    registry.tags = ["nightly", "v0.27.0", "v0.27.1", f"nightly-{history.head}"]
    project(
        tmp_path,
        {"a": f"{NAME}:v0.27.1@{digest('v0.27.0')}"},
        {"main": history.before},
        main={"contains": [history.fix]},
        picked=pin("v0.27.1", "#101"),
        old=pin("v0.27.0", "#101"),
        undone=pin(f"nightly-{history.head}", "#101", "#102"),
        expired=pin(f"nightly-{history.fix}", "#101"),
        frozen=pin(f"nightly@{digest('v0.27.0')}"),
        mismatched=pin(f"v0.27.1@{digest('v0.27.0')}"),
        copied=pin("v0.27.1", files=["a"]),
    )

    result = verify("--registry", registry.url, "--repo", history.path)

    assert result.status == 1
    assert [(f["symbol"], f["rule"]) for f in result.json["findings"]] == [
        ("main", "lacks-change"),
        ("old", "lacks-change"),
        ("undone", "reverted"),
        ("expired", "not-published"),
        ("mismatched", "digest"),
        ("copied", "digest"),
    ]
    assert {method for method, _, _ in registry.requests} == {"HEAD"}


def test_what_cannot_be_examined_is_not_clean(verify, tmp_path, history):
    project(
        tmp_path,
        {"a": OTHER},
        unknown={"image": OLD, "contains": ["#101"], "files": ["a"]},
        moving={"image": f"{NAME}:nightly", "contains": ["#101"]},
        lost={"image": OLD, "files": ["gone"]},
    )

    result = verify("--offline", "--repo", history.path)

    assert (result.status, found(result)) == (2, [("a", 1, "disagrees")])
    assert [line.split(":")[0] for line in result.json["incomplete"]] == [
        "unknown",
        "moving",
        "lost",
    ]
    assert "git fetch" in result.err


@pytest.mark.parametrize("prefix", ["", "tool.vllm-compat."])
def test_a_configuration_of_its_own(cli, tmp_path, prefix):
    text = f'\ufeff[{prefix}pins.rocm]\r\nimage = "{OLD}"\r\nfiles = ["../a"]\r\n'
    write(tmp_path, {"ci/pins.toml": text.encode(), "a": OLD})

    assert cli("pin", "set", "rocm", OTHER, "--config=ci/pins.toml", "--offline").status == 0
    assert (tmp_path / "ci/pins.toml").read_bytes() == text.replace(OLD, OTHER).encode()
    assert (tmp_path / "a").read_text() == OTHER


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Found no pins"),
        ('pin.a.image = "a/b:c"', "Did you mean 'pins'"),
        ('pins.a = "a/b:c"', "must be a table"),
        ('pins.a = { image = "a/b:c", file = [] }', "Did you mean 'files'"),
        ('pins.a = { image = "a/b:c", files = "x" }', "a list of paths"),
        ('pins.a = { image = "a/b:c", contains = [18807] }', '"#18807"'),
        ('pins.a = { image = "a/b:c", files = [{ path = "x", entrys = [] }] }', "mean 'entries'"),
        ('pins.a = { image = "a/b:c", files = [{ entries = ["x"] }] }', "has no path"),
        ('pins.a = { image = "a/b:c", files = [{ path = "x", pattern = "y" }] }', "one {}"),
        ('pins.a = { image = "a/b:c", files = ["/*.none"] }', "Cannot use the pattern"),
        ('pins.a.image = "a/b"', "Expected a tag"),
        ('pins.a.image = "a/b:\\u0063"', "with escapes"),
        ('pins.a.image = "me:hunter2@host/b:c"', "Expected an image"),
        ('lanes.main = "0.28.0"\npins.mian.files = []', "Did you mean 'main'"),
        ('lanes.main = "0.28.0"\npins.main.image = "a/b:c"', "is a lane"),
        ("lanes.main.files = []", "go in [tool.vllm-compat.pins.main]"),
    ],
)
def test_bad_configuration(verify, tmp_path, line, message):
    write(tmp_path, {"pyproject.toml": f"[tool.vllm-compat]\n{line}\n"})

    result = verify()

    assert result.status == 2
    assert message in result.err
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize("form", ["text", "markdown", "github", "json"])
@pytest.mark.parametrize(
    "action", [["show"], ["verify", "--offline"], ["set", "rocm", OTHER, "--offline", "--diff"]]
)
def test_a_files_name_stays_text(cli, tmp_path, action, form):
    name = "`<b>\x1b[2J\n::error::x"
    project(tmp_path, {name: f"{NAME}:nightly-{B}"}, rocm={"image": OLD, "files": [name]})

    out = cli("pin", *action, "--format", form).out

    assert "<b>" in out
    assert "\x1b" not in out
    assert "\n::error::x" not in out
    if form == "markdown":
        assert all("`` " in line for line in out.split("```")[0].splitlines() if "<b>" in line)
    if form == "github":
        assert all(line.startswith("::") for line in out.splitlines() if "<b>" in line)


def test_a_plugins_image_is_not_taken_for_the_release_in_its_tag(cli, tmp_path, history, registry):
    registry.troubles = [(200, {"Docker-Content-Digest": digest("a")}, {})]
    registry.troubles.append((200, {}, {"tags": ["v0.27.1"]}))
    registry_and_clone = ("--registry", registry.url, "--repo", history.path)
    project(tmp_path, npu={"image": "a/vllm-ascend:v0.27.1", "contains": ["#101"]})

    shown = cli("pin", "show", "--repo", history.path, "--format=json")
    assert (shown.status, shown.json["pins"][0]["commit"]) == (0, None)
    for action in (["verify"], ["find", "npu"]):
        result = cli("pin", *action, *registry_and_clone)
        assert (result.status, "pip show vllm" in result.err) == (2, True)
