"""Follows docs/upgrade.md with a small plugin, a small upstream and an index on loopback."""

import textwrap

from tests.guides import type_in
from tests.index_server import sdist
from tests.lanes.test_pages import make_plugin
from tests.lanes.test_sessions import project, source
from tests.pages import blocks
from tests.trees import commit, git, write

__all__ = ["project"]

PAGE = "docs/upgrade.md"
MANAGER = "vllm/v1/structured_output/__init__.py"
OLD = """
    class StructuredOutputManager:
        def should_advance(self, request):
            return False

        def trim_reasoning_for_advance(self, request, token_ids):
            return token_ids
"""
NEW = """
    class StructuredOutputManager:
        def accept_tokens(self, request, token_ids):
            return "accepted"
"""
BEFORE = """
    from vllm.v1.structured_output import StructuredOutputManager

    def advance(manager: StructuredOutputManager, request, token_ids):
        return not manager.should_advance(request)
"""
SUITE = """
    from my_plugin.grammar import StructuredOutputManager, advance

    def test_advance():
        assert advance(StructuredOutputManager(), None, [1]) == "accepted"
"""


def vllm(version, manager):
    files = source(version, version) | {"vllm/v1/__init__.py": "", MANAGER: manager}
    return files | {"backend.py": files["backend.py"].replace(".glob(", ".rglob(")}


def test_the_guide(project, index, tmp_path):
    upstream, plugin = tmp_path / "upstream", project.root
    index.listed["vllm"].clear()
    index.publish("vllm-0.28.0.tar.gz", sdist("0.28.0", vllm("0.28.0", OLD)))
    index.publish("vllm-0.30.0.tar.gz", sdist("0.30.0", vllm("0.30.0", NEW)))
    commit(upstream, vllm("0.28.0", OLD))
    git(upstream, "tag", "v0.28.0")
    pinned = commit(upstream, vllm("0.28.1rc1.dev1", OLD))
    git(tmp_path, "clone", "--quiet", upstream, "vllm")
    commit(upstream, {MANAGER: NEW}, "Let the manager accept tokens (#7)")
    commit(upstream, vllm("0.30.0", NEW))
    git(upstream, "tag", "v0.30.0")
    tip = commit(upstream, vllm("0.30.1rc1.dev1", NEW))
    (settings,), (adapted,) = blocks(PAGE, "toml"), blocks(PAGE)
    see, check, pin, lanes, prune = blocks(PAGE, "sh")
    make_plugin(
        plugin,
        f'[tool.vllm-compat]\nrepository = "{upstream.as_uri()}"\n{settings}',
        blocks("docs/lanes.md")[0],
    )
    files = {
        ".github/vllm-release-tag.commit": "v0.28.0\n",
        ".github/vllm-main-verified.commit": f"{pinned}\n",
        "Dockerfile": "ARG VLLM_TAG=v0.28.0\n",
        "my_plugin/__init__.py": "",
        "my_plugin/grammar.py": BEFORE,
        "tests/ut/test_it.py": SUITE,
    }
    write(plugin, files)

    def follow(block):
        return type_in(block, plugin, site=tmp_path / "site")

    _, steps, sites = follow(see)
    assert "Let the manager accept tokens (#7)" in steps
    assert "my_plugin/grammar.py:5" in sites

    write(plugin, {"my_plugin/grammar.py": adapted})
    follow(check)

    follow(pin)
    assert [(plugin / name).read_text() for name in list(files)[:3]] == [
        "v0.30.0\n",
        f"{tip}\n",
        "ARG VLLM_TAG=v0.30.0\n",
    ]

    assert follow(lanes)[0].count("1 passed") == 2

    follow(prune)
    pruned = (plugin / "my_plugin/grammar.py").read_text()
    assert "vllm_has" not in pruned
    body = textwrap.dedent(pruned.partition("token_ids):\n")[2])
    assert body == "return manager.accept_tokens(request, token_ids)\n"
