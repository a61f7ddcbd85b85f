"""`pin set` moves a value only where the file shows that it pins vLLM, and lists the rest."""

import os
import random
import textwrap

import pytest

from tests.pin_forms import LOCKED, LOOKALIKES, PINS, filled
from tests.pinned import found, project
from tests.trees import write

OLD, NEW = "0.28.0", "0.30.0"
EXAMPLES = int(os.environ.get("PIN_EXAMPLES", "60"))


@pytest.fixture
def move(cli, tmp_path):
    """Moves the release in `forms`, and asserts each byte and what was listed."""

    def run(forms, *args, old=OLD, new=NEW, save=str.encode):
        files = {name: save(filled(text, old, old)) for name, text in forms.items()}
        project(tmp_path, files, {"release": old}, release={"files": list(files)})

        result = cli("pin", "set", "release", new, "--offline", "--format=json", *args)

        assert result.status == 0, result
        listed = {(path, line) for path, line, rule in found(result, "review") if rule == "left"}
        for name, text in forms.items():
            assert (tmp_path / name).read_bytes() == save(filled(text, new, old))
            lines = enumerate(text.split("\n"), 1)
            assert {(name, number) for number, line in lines if "<x>" in line} <= listed
        return result

    return run


@pytest.mark.parametrize("text", PINS)
def test_a_pin_moves_and_then_verifies(cli, move, text):
    move({"a": text})

    assert cli("pin", "verify", "--offline").status == 0


@pytest.mark.parametrize("text", LOOKALIKES + LOCKED)
def test_anything_else_is_listed_and_stays(move, text):
    move({"a": text}, "--all")


def test_a_project_with_the_number_in_many_roles(cli, move):
    move(
        {
            "Dockerfile": "ARG VLLM_TAG=v<r>\nRUN git clone -b v<x> https://x.invalid/a/diffusers",
            "README.md": "Install `vllm==<r>`.\nIt needs httpx <x>.\nIt was fixed in vLLM <x>.",
            "p.py": 'REQ = "vllm==<r>"\nif vllm_version_is("<x>"):\n    old_api()',
            "requirements.txt": "vllm==<r>  # since <x>\nhttpx (==<x>)",
        }
    )

    assert cli("pin", "verify", "--offline").out == "0 problems in 1 pin.\n"


def test_the_projects_own_version_stays(cli, tmp_path):
    text = '[project]\nversion = "<x>"\n[tool.vllm-compat]\nlanes.release = "<r>"\n'
    text += 'pins.release.files = ["pyproject.toml"]\n'
    write(tmp_path, {"pyproject.toml": filled(text, OLD, OLD)})

    result = cli("pin", "set", "release", NEW, "--offline", "--format=json")

    assert (tmp_path / "pyproject.toml").read_text() == filled(text, NEW, OLD)
    assert ("pyproject.toml", 2, "left") in found(result, "review")


def test_verify_points_at_the_line_that_needs_a_pattern(cli, tmp_path):
    def verify(file):
        project(tmp_path, {"a": f"\nSTABLE={OLD}"}, {"release": OLD}, release={"files": [file]})
        return found(cli("pin", "verify", "--offline", "--format=json"))

    assert verify("a") == [("a", 2, "no-copy")]
    assert verify({"path": "a", "pattern": "STABLE={}"}) == []


@pytest.mark.parametrize("text", LOCKED)
def test_a_lock_that_was_not_renewed_disagrees(cli, move, text):
    move({"a": text})

    assert [rule for _, _, rule in found(cli("pin", "verify", "--offline", "--format=json"))] == [
        "disagrees"
    ]


def test_a_file_or_entry_that_is_only_the_value_is_picked_by_its_name(cli, tmp_path):
    files = {"tag": f"v{OLD}\n", "VERSION": OLD, "m.yaml": f"stable: '{OLD}'\nours: {OLD}\n"}
    named = ["tag", "V*", {"path": "m.yaml", "entries": ["stable"]}]
    project(tmp_path, files, {"release": OLD}, release={"files": named})

    assert cli("pin", "set", "release", NEW, "--offline").status == 0
    assert [(tmp_path / name).read_text() for name in files] == [
        f"v{NEW}\n",
        OLD,
        f"stable: '{NEW}'\nours: {OLD}\n",
    ]


@pytest.mark.parametrize(
    ("image", "text"),
    [
        ("a/vllm-ascend", "FROM a/vllm-ascend:v<r>\nARG VLLM_TAG=v<x>\nSince v<x>.\nref: v<x>"),
        ("vllm/vllm-openai", "ARG VLLM_TAG=v<r>\nTAG=v<x>\ngit clone -b v<x> https://x/a/b"),
        ("a/b", "T=v<x>\nFROM a/b:$T\nFROM a/c:$T\nU=v<r>\nFROM a/b:$U\nLABEL base=$U"),
    ],
)
def test_a_version_is_an_images_tag_only_on_evidence(cli, tmp_path, image, text):
    pin = {"image": f"{image}:v{OLD}", "files": ["a"]}
    project(tmp_path, {"a": filled(text, OLD, OLD)}, base=pin)

    assert cli("pin", "set", "base", f"v{NEW}", "--offline").status == 0
    assert (tmp_path / "a").read_text() == filled(text, NEW, OLD)


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_no_other_version_changes_in_any_mix_of_forms(move, seed):
    chance = random.Random(seed)
    name = chance.choice(["a", "a.md", "a.yaml", "a.sh", "a.py", "a.toml", "Dockerfile"])
    forms = chance.sample(PINS, chance.randint(1, 4))
    forms += chance.sample(LOOKALIKES + LOCKED, chance.randint(1, 8))
    chance.shuffle(forms)
    text = textwrap.indent("\n---\n".join(forms), " " * chance.choice([0, 0, 2, 8]))
    line_end = chance.choice(["\n", "\r\n"])
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
    minor = chance.randint(21, 60)

    move(
        {name: text},
        old=f"0.{minor}.{chance.randint(0, 2)}",
        new=f"0.{minor + chance.randint(1, 9)}.0",
        save=lambda text: text.replace("\n", line_end).encode(encoding),
    )


def test_an_old_value_is_not_stale_in_a_file_that_shows_the_pin(move):
    move({"README.md": "We support vLLM <x>.\nOn old drivers: pip install vllm==0.11.0"})
