import textwrap

import pytest

from ..scenarios import assert_scenario
from .upstream import VLLM


@pytest.fixture
def holds(cli, tmp_path):
    """Asserts a scenario. Without files of vLLM's it has the shared ones."""

    def check(scenario):
        text = textwrap.dedent(scenario)
        shared = "" if "== vllm/" in text else VLLM
        assert_scenario(cli, tmp_path, f"{shared}== plugin/__init__.py\n{text}")

    return check
