"""Runs a guide's shell blocks, as a reader would type them."""

import os
import re
import shlex
import subprocess
import sys

from .trees import ROOT

_GIT = {
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    "GIT_CONFIG_GLOBAL": os.devnull,
}


def type_in(block, folder, *, site=ROOT):
    """Give each line's output. A line must exit 0, or as its `# exits N` comment says."""
    python = shlex.quote(sys.executable)
    modules = {"vllm-compat": "vllm_compat", "nox": "nox"}
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "GIT_"))}
    outputs = []
    for line in block.splitlines():
        program, _, arguments = line.partition(" ")
        done = subprocess.run(
            f"{python} -m {modules[program]} {arguments}" if program in modules else line,
            shell=True,
            cwd=folder,
            env={**inherited, **_GIT, "PYTHONPATH": str(site)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        stated = re.search(r"# exits (\d)$", line)
        assert done.returncode == (int(stated[1]) if stated else 0), f"{line}\n{done.stdout}"
        outputs.append(done.stdout)
    return outputs
