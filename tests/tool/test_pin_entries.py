"""Pins that are limited to entries of a YAML file."""

import pytest

from tests.pinned import NEW, OLD, OTHER, contents, found, project

MASTER = f"""\ufeff# Modèles 🚀\r
dsv4-fp8:\r
  image: {OLD}  # 日本語\r
glm5.2-fp8: {{ image: "{OLD}" }}\r
dsv4-fp4:\r
  prefill:\r
    image: '{OLD}'\r
  decode:\r
    image: {OLD}\r
# {OLD}\r
dsv4-old:\r
  image: {OTHER}\r
---\r
org/model:\r
  steps:\r
  - image: {OLD}\r
  - name: serve\r
    run: |\r
      docker run {OLD}\r
"""


@pytest.fixture
def move(cli, tmp_path):
    def run(text, entries, *args, **others):
        file = {"path": "m.yaml", "entries": entries} if entries else "m.yaml"
        project(tmp_path, {"m.yaml": text.encode()}, rocm={"image": OLD, "files": [file]}, **others)
        result = cli("pin", "set", "rocm", NEW, "--offline", "--format=json", *args)
        lines = (tmp_path / "m.yaml").read_bytes().decode().split("\n")
        assert "\n".join(lines).replace(NEW, OLD) in (text, text.replace(OTHER, OLD))
        return result, [number for number, line in enumerate(lines, 1) if NEW in line]

    return run


@pytest.mark.parametrize(
    ("entries", "lines"),
    [
        (None, [3, 4, 7, 9, 16, 19]),
        (["dsv4-fp8"], [3]),
        (["glm5.2-fp8", "dsv4-fp4/decode"], [4, 9]),
        (["dsv4-*"], [3, 7, 9]),
        (["dsv4-old"], [12]),
        (["*/image"], [3, 4]),
        (["org/model/steps/0"], [16]),
        (["org/model/steps/serve"], [19]),
    ],
)
def test_only_the_chosen_entries_move(move, entries, lines):
    assert move(MASTER, entries)[1] == lines


def test_one_entry_moves_ahead_of_its_pin(move, tmp_path):
    assert move(MASTER, ["dsv4-*"], "--entry", "dsv4-fp4")[1] == [7, 9]
    assert OLD in (tmp_path / "pyproject.toml").read_text()


def test_a_whole_file_leaves_another_pin_its_entries(move):
    other = {"image": OLD, "files": [{"path": "m.yaml", "entries": ["dsv4-fp?"]}]}

    assert move(MASTER, None, other=other)[1] == [4, 16, 19]


def test_an_alias_cannot_carry_the_move_to_another_entry(move):
    text = f"a:\n  image: &image {OLD}\nb: &b\n  image: *image\nc:\n  <<: *b\n"

    refused, lines = move(text, ["a", "b"])
    assert (found(refused), lines) == ([("m.yaml", 2, "shared")], [])
    assert found(move(text, ["c"])[0]) == [("m.yaml", 6, "no-copy")]
    assert move(text, ["a", "b", "c"])[1] == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MASTER, "no entry 'dsv4-fp9' in m.yaml. Did you mean 'dsv4-fp"),
        ("a: 1\n\tb: 2", "m.yaml:2 is not valid YAML"),
        ("a: *b", "lacks &b"),
        ("a: \x07", "is not YAML"),
        ("[" * 101 + "]" * 101, "nested over 100 levels"),
    ],
    ids=range(5),
)
def test_a_file_without_the_entry(move, tmp_path, text, message):
    result, _ = move(text, ["dsv4-fp9"])

    assert result.status == 2
    assert message in result.err
    assert OLD.encode() in contents(tmp_path)["pyproject.toml"]
