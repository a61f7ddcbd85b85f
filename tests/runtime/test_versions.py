"""What the version guards make of each kind of version string."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vllm_compat import CompatError
from vllm_compat._build import Build
from vllm_compat._releases import RELEASE_OF_COMMIT, SUPPORTED

# From public bug reports and images.
IN_THE_WILD = [
    ("0.28.0", "0.28.0", True),
    ("0.11.1+empty", "0.11.1", True),
    ("0.7.0+cpu", "0.7.0", True),
    ("0.24.0+cu129", "0.24.0", True),
    ("0.22.1rc2+rocm722", "0.22.1", True),
    ("0.11.0rc1", "0.11.0", True),
    ("0.8.5.post1+cu121", "0.8.5", True),
    ("0.10.1.1", "0.10.1.1", True),
    ("0.11.1+9114fd76", "0.11.1", True),
    ("0.19.0+6bc3197f", "0.19.0", True),
    ("0.29.0+5013de39.dev", "0.29.0", True),
    ("0.18.0+rhaiv.7", "0.18.0", True),
    ("0.32.0", "0.32.0", True),
    ("0.29.1.dev202609171111", "0.29.1", False),
    ("0.23.1rc1.dev1403+g4080263bb.cu129", "0.23.1", False),
    ("0.26.1rc1.dev255+g5e35a6f4f", "0.26.1", False),
    ("0.29.1rc1.dev263+gb0b2f27da.d20260917.xpu", "0.29.1", False),
    ("0.28.1rc1.dev491+g462fdb097.das.462fdb0.dtk2604", "0.28.1", False),
    ("0.6.4.post2.dev271+gaf7c4a92", "0.6.4", False),
    ("0.3.1.dev35+gfe284ea17", "0.3.1", False),
    ("0.1.dev7557+g977180c", "0.9.2", False),
    ("0.1.dev19262+gb6bbf29dd.d20260727", "0.26.0", False),
]
MORE = [
    ("0.28.0.post1", "0.28.0", True),
    ("0.28.0.post1", "0.28.0.post1", True),
    ("0.28.0", "0.28.0.post1", False),
    ("0.11.0rc1", "0.11.0rc1", True),
    ("0.11.0", "0.11.0rc1", False),
    ("0.28.0", "v0.28.0", True),
    ("0.28.0", "0.28", True),
    ("0.28.0+empty", "0.28.0+cpu", True),
    ("0.10.1.1", "0.10.1", False),
    ("0.28.1+cpu", "0.28.*", True),
    ("0.28.0", "0.2.*", False),
    ("0.28.0", "0.28.0.*", True),
    ("0.28.1rc1.dev491+g462fdb097", "0.28.*", False),
    ("0.28.1.dev0+g2cf0a6915.d20260901", "0.28.0", True),
    ("0.28.1.dev0+g2cf0a6915.d20260901", "0.28.1", False),
    ("0.40.1.dev0+g123456789.d20270301.empty", "0.40.0", True),
    ("0.40.0rc3.dev0+g123456789.d20270301", "0.40.0", True),
    ("0.8.5.post2.dev0+g123456789.d20250501", "0.8.5", True),
    ("0.10.1.2.dev0+g123456789.d20250901", "0.10.1.1", True),
    ("0.1.dev1+g2cf0a6915", "0.28.0", True),
    ("0.1.dev1+g2cf0a69.empty", "0.28.0", True),
    ("0.1.dev1+gffd46bfab", "0.26.0", True),
    ("0.29.1.dev0", "0.29.0", False),
    ("0.1.dev0+g123456789.d20270101", "0.0", False),
    ("0.0.0", "0.0.0", False),
]
releases = st.tuples(st.just(0), st.integers(2, 60), st.integers(0, 3)).map(
    lambda parts: ".".join(map(str, parts))
)


def build(version):
    return Build(version, "a test")


@pytest.mark.parametrize(("version", "target", "expected"), IN_THE_WILD + MORE)
def test_is(version, target, expected):
    assert build(version).is_release(target) is expected


@pytest.mark.parametrize(
    ("version", "target", "expected"),
    [
        ("0.28.0+empty", "0.28.0", True),
        ("0.28.0rc1", "0.28.0", True),
        ("0.28.0.post1", "0.28.1", False),
        ("0.28.0", "0.9.2", True),
        ("0.28.1.dev0+g2cf0a6915.d20260901", "0.28.1", False),
        ("0.1.dev1+g2cf0a6915", "0.28.0", True),
        ("0.1.dev1+g2cf0a6915", "0.29.0", False),
        ("0.28.1rc1.dev491+g462fdb097", "0.28.0", True),
        ("0.6.4.post2.dev271+gaf7c4a92", "0.6.4", True),
    ],
)
def test_at_least(version, target, expected):
    assert build(version).is_at_least(target) is expected


@pytest.mark.parametrize(
    ("version", "target"),
    [
        ("0.28.1rc1.dev491+g462fdb097", "0.28.1"),
        ("0.28.1rc1.dev491+g462fdb097", "0.30.0"),
        ("0.3.1.dev35+gfe284ea17", "0.28.0"),
        ("0.1.dev1+ge5588e49b", "0.28.0"),
        ("0.1.dev1+ge5588e49b", "0.0.1"),
        ("0.0.0", "0.28.0"),
    ],
)
def test_at_least_raises_where_the_number_cannot_say(version, target):
    with pytest.raises(CompatError, match=r"Cannot tell.*vllm_has.*VLLM_VERSION"):
        build(version).is_at_least(target)


@pytest.mark.parametrize("target", ["", "main", "0.28.x", "*", ">=0.28", "0.29.0.dev1", 0.28, None])
@pytest.mark.parametrize("version", ["0.28.0", "0.28.1rc1.dev491+g462fdb097"])
def test_a_malformed_target_raises_on_any_build(version, target):
    for ask in (build(version).is_release, build(version).is_at_least):
        with pytest.raises(CompatError, match="Expected") as failure:
            ask(target)
        assert isinstance(failure.value, ValueError)


def test_every_supported_release_has_a_known_commit():
    assert set(SUPPORTED) <= set(RELEASE_OF_COMMIT.values())


@given(releases, releases, st.sampled_from(["", "+empty", "rc2+rocm722", ".post1", "+g1234567"]))
def test_a_release_orders_as_its_numbers_do(release, other, suffix):
    def numbers(text):
        return tuple(map(int, text.split(".")))

    assert build(release + suffix).is_release(other) == (release == other)
    assert build(release + suffix).is_at_least(other) == (numbers(release) >= numbers(other))


@given(releases, st.integers(1, 5000), releases)
def test_main_is_no_release_and_is_never_called_too_old(release, distance, target):
    main = build(f"{release}rc1.dev{distance}+g123456789")

    assert not main.is_release(target)
    try:
        assert main.is_at_least(target)
    except CompatError:
        assert build(target).is_at_least(release)


@given(st.text("0123456789.+-!*gdevrcpost ", max_size=24))
def test_any_text_gives_an_answer_or_our_error(text):
    try:
        kind = build(text).kind
    except CompatError:
        kind = "refused"
    assert kind in {"release", "main", "untagged", "refused"}
