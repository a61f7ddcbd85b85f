"""Follows docs/catch-up.md in a small fork."""

import re

from tests.guides import type_in
from tests.pages import blocks
from tests.trees import commit, git, write

OPS = "vllm/_custom_ops.py"
SHARED = "def gemm(a, b):\n    return a @ b\n"
FORKS = "\n\ndef scaled_norm(values, scale):\n    return values * scale / 127\n"
UPSTREAMS = "\n\ndef quick_all_reduce(parts):\n    return sum(parts)\n"
CALLER = "from vllm import _custom_ops as ops\n\nUNIT = ops.scaled_norm(1, 1)\n"


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_COMPAT_CACHE", str(tmp_path / "cache"))
    upstream, fork = tmp_path / "upstream", tmp_path / "fork"
    commit(upstream, {"vllm/__init__.py": "", OPS: SHARED})
    git(tmp_path, "clone", "--quiet", "--origin=upstream", upstream, fork)
    commit(fork, {OPS: SHARED + FORKS, "vllm/norm.py": CALLER})
    ends = [
        commit(upstream, {"vllm/before.py": "EARLY = 1\n"}),
        commit(upstream, {OPS: SHARED + UPSTREAMS}, "[Feature] add quick all reduce (#19744)"),
        commit(upstream, {"vllm/after.py": "LATE = 1\n"}),
    ]
    (shown_plan,) = blocks("docs/catch-up.md", "text")
    merges = r"Batch \d  git merge (\w+)"
    ours = dict(zip(re.findall(merges, shown_plan), (end[:12] for end in ends), strict=True))
    plan, clean, wrong, resolved, rest, confirm = (
        re.sub("[0-9a-f]{12}", lambda shown: ours[shown[0]], block)
        for block in blocks("docs/catch-up.md", "sh")
    )

    *_, planned = type_in(plan, fork)
    assert re.findall(merges, planned) == list(ours.values())
    assert f"conflict  {OPS}" in planned

    assert "No findings" in type_in(clean, fork)[-1]

    _, _, audited, _ = type_in(wrong, fork)
    assert "[lost-change]" in audited
    assert "vllm/norm.py:3" in audited
    assert "<<<<<<<" in (fork / OPS).read_text()

    write(fork, {OPS: SHARED + FORKS + UPSTREAMS})
    *_, planned = type_in(resolved, fork)
    assert re.findall(merges, planned) == [ends[2][:12]]

    type_in(rest, fork)
    here, on_main = type_in(confirm, fork)
    assert ("ancestor" in here, "absent" in on_main) == (True, True)
    assert git(fork, "rev-list", "HEAD..upstream/main") == ""
