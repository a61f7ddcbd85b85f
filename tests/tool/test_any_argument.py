"""Whatever stands for a vLLM, a change or an image, the answer is a report or one message."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.workspace import CLONE, lay_out
from vllm_compat._project.secrets import redact

PIECES = [
    *("0.28.0", "v", "0", "2", ".", "rc1", ".dev0", ".post1", "+g1234567", "1!", "a" * 40),
    *("main", "HEAD", "release", "old", "vllm/vllm-openai", "nightly", ".whl", "git+file://"),
    *"/:@#-~^{}*[ \n\r\\é²٣\udce9",
]
words = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).filter(str.strip)
TEMPLATES = [
    ("check", *CLONE, "--to={}"),
    ("steps", *CLONE, "--from={}", "--to=main"),
    ("prune", "--diff", "--oldest={}"),
    ("audit", *CLONE, "--", "{}"),
    ("batches", *CLONE, "--fork=fork^", "--", "{}"),
    ("contains", *CLONE, "--", "{}", "main"),
    ("contains", *CLONE, "--", "2", "{}"),
    ("pin", "set", "--offline", "--diff", *CLONE, "--", "release", "{}"),
]


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template[0])
def test_no_word_gives_a_traceback(cli, index, tmp_path, template):
    lay_out(tmp_path)

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(words)
    @example("0." + "1" * 5000)
    @example("1" * 5000)
    @example("²")
    @example("\udce9")
    def ask(word):
        if word != "--":
            status, out, err = cli(*(part.replace("{}", word) for part in template))
            assert "Traceback" not in err
            assert err if status == 2 else out

    ask()


@given(st.text("abc123/:#?%!", min_size=1).map("x{}".format))
def test_no_password_survives(password):
    assert redact(f"at https://me:{password}@host/simple") == "at https://***@host/simple"


def test_a_revision_after_a_port_is_no_password():
    assert redact("git+https://host:8443/vllm.git@v1") == "git+https://host:8443/vllm.git@v1"
