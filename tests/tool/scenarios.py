"""One text describes two vLLMs and a plugin, and says what `check` must find.

`== path` starts a file. In vLLM's files, a line that starts with `-` is only in the old one, and
one that starts with `+` only in the new. In the plugin's, `#> severity rule word` ends each line
that has a finding, where `word` is part of the message; `#>` may be repeated.
"""

import re
import textwrap

from tests.trees import vllm_files, write
from vllm_compat.tool.engine.check import check
from vllm_compat.tool.sources.directory import DirectorySnapshot
from vllm_compat.tool.sources.plugin_files import find_plugin_files

OLD, NEW = "0.28.0", "0.29.0"
BOTH = ("--from", "old", "--to", "new")


def lay_out(root, scenario):
    """Write old/, new/ and the plugin's files, and give the findings to expect."""
    write(root / "old", vllm_files(OLD))
    write(root / "new", vllm_files(NEW))
    _, *parts = re.split(r"(?m)^== (.*)\n", textwrap.dedent(scenario))
    expected = []
    for path, text in zip(parts[::2], parts[1::2], strict=True):
        if not path.startswith("vllm/"):
            write(root, {path: text.encode()})
            for number, line in enumerate(text.split("\n"), 1):
                marks = (mark.strip().split(" ", 2) for mark in line.split("#>")[1:])
                expected += [(path, number, *mark) for mark in marks]
            continue
        for side, kept, dropped in (("old", "-", "+"), ("new", "+", "-")):
            lines = [line for line in text.split("\n") if not line.startswith(dropped)]
            source = "\n".join(line.removeprefix(kept) for line in lines)
            if source.strip():
                write(root / side, {path: source.encode()})
    return expected


def assert_findings(result, expected):
    findings = result.json["findings"]
    keys = ("path", "line", "severity", "rule")
    found = [(tuple(finding[key] for key in keys), finding["message"]) for finding in findings]
    assert sorted(key for key, _ in found) == sorted(each[:4] for each in expected), found
    for each in expected:
        assert any(key == each[:4] and each[4] in message for key, message in found), (each, found)
    assert result.status == any(each[2] != "review" for each in expected), result.err


def assert_scenario(cli, root, scenario):
    expected = lay_out(root, scenario)
    assert_findings(cli("check", "plugin", *BOTH, "--format=json"), expected)
    for side in ("old", "new"):
        # The command refuses this, but the rules must be quiet by themselves.
        vllm = DirectorySnapshot(side, root / side)
        outcome = check(vllm, vllm, find_plugin_files(["plugin"], (), root))
        assert (outcome.findings, outcome.incomplete) == ([], [])
