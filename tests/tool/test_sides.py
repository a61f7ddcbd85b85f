"""What a release keeps for a whole run, and what lasts for one file."""

import weakref

import pytest

from vllm_compat.outline import Opaque
from vllm_compat.tool.analysis.core.context import FileContext
from vllm_compat.tool.analysis.core.memo import memoized, memoized_in_cycles
from vllm_compat.tool.analysis.core.plugin import Plugin
from vllm_compat.tool.analysis.core.release import Release
from vllm_compat.tool.analysis.core.side import Side, across_files
from vllm_compat.tool.analysis.pair import alone
from vllm_compat.tool.sources.plugin_files import PluginFile
from vllm_compat.tool.sources.snapshot import BlobSnapshot

from .scenarios import BOTH, assert_scenario, lay_out


@pytest.fixture
def plugin():
    sources = {"one": b"class Mine: ...\n", "two": b"x = 1\n"}
    return Plugin([PluginFile(f"{name}.py", name, text, True) for name, text in sources.items()])


@pytest.fixture
def release():
    files = {"vllm/__init__.py": "from one import Mine\n"}
    return Release(BlobSnapshot("", "", files, str.encode), {})


def test_a_release_does_not_resolve_names_in_the_plugin(plugin, release):
    side = alone(release, FileContext(plugin, is_a_test=False))

    assert side.module("one") is plugin.by_name["one"]
    assert side.find("vllm.Mine") == [Opaque("one.Mine")]


def test_only_an_answer_about_vllm_outlasts_a_file(plugin, release):
    asked = []

    @memoized
    def name_of(side, module):
        asked.append(module.name)
        return module.name

    for _ in range(2):
        side = alone(release, FileContext(plugin, is_a_test=False))
        for name in ("vllm", "one", "vllm", "one"):
            assert name_of(side, side.module(name)) == name

    assert asked == ["vllm", "one", "one"]


def test_a_question_that_leads_back_to_itself_ends(release):
    @memoized_in_cycles("inner")
    def answer(release, subject):
        return f"outer of {answer(release, subject)}"

    assert answer(release, "x") == answer(release, "x") == "outer of inner"


def test_each_file_that_asks_the_whole_plugin_notes_what_the_answer_read(plugin, release):
    asked = []

    @memoized
    def size(side, module):
        return len(module.source)

    @across_files
    def total(side, word):
        asked.append(word)
        return sum(size(side, module) for module in side.plugin.containing(word))

    with FileContext(plugin, is_a_test=False) as first:
        side = alone(release, first)
        assert size(side, side.module("one")) == total(side, "Mine") == 16
    with FileContext(plugin, is_a_test=False) as second:
        assert total(alone(release, second), "Mine") == 16

    assert asked == ["Mine"]
    assert (second.reads.paths, second.reads.questions) == ({"one.py"}, {("text", "Mine")})


UNREAD = """
    == vllm/a.py
    class Config:
        size = 0
        def run(self):
    -        return self.size
    +        return {read}
    == plugin/a.py
    from vllm.a import Config
    Config().size = 1{finding}
"""


@pytest.mark.parametrize(
    ("read", "is_dead"),
    [
        ("0  # self.size", True),
        ('[getattr(self, name) for name in ("size",)]', False),
        ('attrgetter("config.size")', False),
        ('"#", self.size', False),
    ],
)
def test_what_counts_as_a_read_of_an_attribute(cli, tmp_path, read, is_dead):
    finding = "  #> silent dead-write no longer reads" if is_dead else ""
    assert_scenario(cli, tmp_path, UNREAD.format(read=read, finding=finding))


def test_no_side_outlasts_its_file(cli, tmp_path, monkeypatch):
    lay_out(tmp_path, UNREAD.format(read="0", finding=""))
    sides, open_side = [], Side.__init__

    def watched(side, *args):
        sides.append(weakref.ref(side))
        open_side(side, *args)

    monkeypatch.setattr(Side, "__init__", watched)

    assert cli("check", "plugin", *BOTH).status == 1
    assert sides
    assert not any(side() for side in sides)
