"""Image references, tags and pins, by example and by property."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pinned import NAME, NEW, OLD, A, B, contents, project
from vllm_compat import CompatError
from vllm_compat._project.config import Config
from vllm_compat.tool.ancestry.images import Image, Tag, parse_image, parse_tag
from vllm_compat.tool.commands.pin.image_value import ImageValue
from vllm_compat.tool.commands.pin.lane_value import LaneValue
from vllm_compat.tool.main import main

DIGEST = "sha256:" + "0" * 64
PIECES = [*"/:@.-_#=\"'[]{}$ \t\r\n\0é\\*~<", NAME, OLD, A, DIGEST, "nightly", "v0.28.0", "0.28.0"]
PIECES += ["TBD", "git+", "https://", "vllm", "==", "localhost", "5000", "base", "VLLM_TAG"]
fragments = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)


@pytest.mark.parametrize(
    ("text", "image"),
    [
        ("a/b:c", Image(None, "a/b", "c")),
        ("a:5000", Image(None, "a", "5000")),
        ("a:5000/b", Image("a:5000", "b")),
        ("localhost/b__c--d", Image("localhost", "b__c--d")),
        (f"[::1]:5000/b:C_1.2@{DIGEST}", Image("[::1]:5000", "b", "C_1.2", DIGEST)),
        *((bad, None) for bad in ("", ":a", "a/B", "a//b", "a:-b", "a:b\n", "a@sha256:0", "a___b")),
        ("a:" + "b" * 129, None),
        ("a" * 256, None),
    ],
)
def test_references(text, image):
    assert parse_image(text) == image


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        (f"nightly-rocm101-{A}", Tag("nightly-rocm101-<sha>", A, None, True)),
        (f"cu135-nightly-{A}-ubuntu2404", Tag("cu135-nightly-<sha>-ubuntu2404", A, None, True)),
        (f"base-nightly-{A}", Tag("base-nightly-<sha>", A, None, False)),
        ("nightly-dev-cu13.0.1-1234567", Tag("nightly-dev-cu13.0.1-<sha>", "1234567", None, True)),
        ("nightly-20260818", Tag("nightly-20260818", None, None, True)),
        ("v0.8.5.post1-cu130", Tag("v<version>-cu130", None, "0.8.5.post1", True)),
        ("v0.36.0-base", Tag("v<version>-base", None, "0.36.0", False)),
        ("v0.28.1rc1.dev491", Tag("v0.28.1rc1.dev491", None, None, True)),
    ],
)
def test_tags(text, tag):
    assert parse_tag(text) == tag


@settings(max_examples=400)
@given(fragments)
def test_a_reference_and_a_tag_lose_nothing(text):
    image, tag = parse_image(text), parse_tag(text)

    assert image is None or str(image) == text
    assert (
        tag.family.replace("<sha>", tag.commit or "<sha>").replace(
            "<version>", tag.release or "<version>"
        )
        == text
    )


@settings(max_examples=400)
@given(fragments, fragments)
def test_any_value_is_refused_or_finds_its_copies(text, document):
    for make in (ImageValue, lambda text: LaneValue(text, Config(Path(__file__).parent))):
        with contextlib.suppress(CompatError):
            value = make(text)
            for (start, end), *_ in value.mentions(document, (0, len(document))):
                assert 0 <= start < end <= len(document)
                assert value.agrees(document[start:end]) in (True, False)


@contextlib.contextmanager
def folder():
    previous = Path.cwd()
    with tempfile.TemporaryDirectory() as path:
        os.chdir(path)
        try:
            yield Path(path)
        finally:
            os.chdir(previous)


@settings(max_examples=60)
@given(st.lists(fragments), st.sampled_from(["a", "a.md", "a.json"]))
def test_there_and_back_restores_every_byte(lines, name):
    text = "\n".join([OLD, *lines]).replace("\0", "")
    with folder() as root:
        was = contents(project(root, {name: text.encode()}, a={"image": OLD, "files": [name]}))

        there = main(["pin", "set", "a", NEW, "--offline"])
        moved = (root / name).read_bytes()
        back = main(["pin", "set", "a", OLD, "--offline"])

        assert contents(root) == was
    assert moved.replace(B.encode(), A.encode()) == was[name]
    # A copy with a digest cannot move offline.
    assert (there, back, NEW.encode() in moved) == (0, 0, True) or "@" in text


@settings(max_examples=60)
@given(
    st.dictionaries(st.from_regex(r"[a-c.é🚀 ]{1,4}", fullmatch=True), st.text(), min_size=1),
    st.sampled_from([None, '"', "'", "|"]),
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
)
def test_yaml_itself_sees_only_the_chosen_entry_move(notes, style, is_flow, line_break):
    entries = {key: {"about": note, "image": OLD} for key, note in notes.items()}
    options = {"default_style": style, "default_flow_style": is_flow, "line_break": line_break}
    text, chosen = yaml.safe_dump(entries, allow_unicode=True, **options), max(entries)
    expected = yaml.safe_load(text)
    expected[chosen]["image"] = NEW
    with folder() as root:
        pin = {"image": OLD, "files": [{"path": "m.yaml", "entries": [chosen]}]}
        project(root, {"m.yaml": text.encode()}, a=pin)

        assert main(["pin", "set", "a", NEW, "--offline"]) == 0
        assert yaml.safe_load((root / "m.yaml").read_bytes()) == expected


@pytest.mark.parametrize("piece", ["a", "-", "a-", " ", "'", ' "\\', "<!--", "0.", "0.28.0 ", "=,"])
def test_a_long_line_takes_no_longer_than_its_length(cli, tmp_path, piece):
    both = {"files": ["a", "a.md"]}
    text = piece * (200_000 // len(piece))
    files = dict.fromkeys(both["files"], f"{OLD} vllm==0.28.0 {text} 0.28.0".encode())
    project(tmp_path, files, {"release": "0.28.0"}, release=both, rocm={"image": OLD} | both)

    started = time.process_time()
    assert cli("pin", "verify", "--offline").status == 0
    assert time.process_time() - started < 15
