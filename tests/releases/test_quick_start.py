"""The README's quick start, on the real releases that it names."""

import shlex

from tests.pages import blocks
from tests.trees import ROOT, run


def test_the_check_prints_the_report_that_the_readme_shows():
    quick_start, _ = blocks("README.md", "sh")
    (report,) = blocks("README.md", "text")
    program, *args = shlex.split(quick_start.splitlines()[-1])

    result = run("-m", "vllm_compat", *args, cwd=ROOT)

    assert program == "vllm-compat"
    assert (result.returncode, result.stdout, result.stderr) == (1, report, "")
