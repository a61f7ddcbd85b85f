"""`check` says "No findings" only where it has compared something, and has found nothing."""

import shutil

import pytest

from tests.index_server import sdist, wheel
from tests.trees import vllm_files, write

from .scenarios import BOTH, assert_findings, assert_scenario, lay_out

MOVES = """
    == vllm/old_home.py
    -def plan(config, memory): ...
    -def same(a): ...
    -def swap(a, b): ...
    -class Spec:
    -    def __init__(self):
    -        self.num_blocks = 0
    -    def size(self):
    -        return self.other_hook() + self.num_blocks
    -    def hook(self): ...
    -    def other_hook(self): ...
    == vllm/new_home.py
    +def plan(config): ...
    +def same(a): ...
    +def swap(b, a): ...
    +def fresh(a): ...
    +class Fresh:
    +    def run(self, a): ...
    +class Spec:
    +    def __init__(self):
    +        self.num_chunks = 0
    +    def size(self):
    +        return self.num_chunks
    == vllm/first/ops.py
    -def run(a, b): ...
    == vllm/second/ops.py
    +def run(b, a): ...
    == vllm/kept.py
    from dataclasses import dataclass
    class Part:
        def run(self, a): ...
    class Config:
    +    part: Part
        untyped = None
    -def make(): ...
    +def make() -> "Made": ...
    class Made:
    -    def run(self, a): ...
    +    def run(self): ...
    -def pair() -> tuple[int, int, int]: ...
    +def pair() -> tuple[int, int, int, int]: ...
    @dataclass
    class Page:
        size: int
    -    padded: int
    @dataclass
    class Padded(Page):
    +    padded: int
        kept: int
    class Manager:
        name = ''
    +    @dataclass
    +    class Params: ...
    +class Windowed(Manager):
    +    @dataclass
    +    class Params(Manager.Params):
    +        window: int
"""
SCENARIOS = {
    "behind an import that has followed a move": """
        from vllm.new_home import Spec, plan, same, swap
        from vllm.new_home import renamed  #> break import-gone does not exist
        from vllm.second import ops
        def f(spec: Spec, x, y):
            plan(1, memory=2)  #> break call-mismatch no longer takes `memory`
            plan(1), same(1)
            same(1, never=2)  #> break call-mismatch does not take `never`
            swap(x, y)  #> silent shifted-argument Argument 1
            ops.run(x, y)  #> silent shifted-argument Argument 1
            spec.hook()  #> break member-gone is gone
        def resize(spec: Spec):
            spec.num_blocks = 1  #> silent dead-write num_chunks
        def made():
            spec = Spec()
            spec.never  #> break member-gone does not exist
        def late():
            from vllm.new_home import plan
            plan(1, memory=2)  #> break call-mismatch no longer takes `memory`
        class Mine(Spec):
            def other_hook(self): ...  #> silent dead-override Spec.other_hook
        == plugin/b.py
        from .a import same
        same()  #> break call-mismatch requires `a`
    """,
    "what only the new vLLM has": """
        from vllm.kept import Config
        from vllm.new_home import Fresh, fresh
        import vllm.new_home
        def f(config: Config, declared: Fresh):
            fresh(1), Fresh().run(1), config.part.run(1)
            fresh(1, 2)  #> break call-mismatch takes 1
            declared.never  #> break member-gone does not exist
            config.part.run()  #> break call-mismatch requires `a`
            config.part.never  #> break member-gone does not exist
            vllm.new_home.plan(1, 2)  #> break call-mismatch memory
            print("vllm.new_home.Never")  #> break dotted-name-gone does not exist
        class Mine(Fresh):
            def more(self):
                self.never  #> break member-gone does not exist
    """,
    "another fault than before": """
        from vllm import kept
        kept.make().run(1)  #> break call-mismatch no longer takes `a`
        a, b = kept.pair()  #> break result-shape 4 values
    """,
    "what may well work": """
        from dataclasses import replace
        from vllm.kept import Config, Manager, Page
        from vllm.new_home import Fresh, Spec
        def pad(page: Page):
            replace(page, padded=1)  #> review call-mismatch Only some of its subclasses
        class Template(Fresh):
            def step(self):
                self.run(1, 2)
        class Filled(Template):
            def run(self, a, b=0): ...
        class Duck:
            def quack(self): ...
        class Mine(Fresh):
            def later_hook(self):
                super().later_hook()
        def f(declared: Fresh, mine: Mine, config: Config, params: Manager.Params, spec: Spec):
            mine.quack(), declared.quack()
            config.part.quack(), hasattr(Fresh, 'later_hook')
            spec.set_by_someone_else
            return replace(params, window=params.window)
    """,
}


def unindented(text):
    return "".join(line.removeprefix("    ") for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_site_that_fails_on_both_sides(cli, tmp_path, name):
    plugin = "    == plugin/__init__.py\n    == plugin/a.py" + unindented(SCENARIOS[name])

    assert_scenario(cli, tmp_path, MOVES + plugin)


def test_old_faults_are_counted(cli, tmp_path):
    plugin = """\
    == plugin/a.py
    from vllm.kept import Part, never
    from vllm.kept import accepted  # vllm-compat: ignore
    Part().never
    Part().run()
    class Mine(Part):
        def __init__(self):
            self.own = 1
        def more(self):
            self.own
    """
    lay_out(tmp_path, MOVES + plugin)

    for _ in ("cold", "warm"):
        result = cli("check", "plugin", *BOTH)
        assert result.status == 0
        assert result.out.endswith("Left out as old: 3 faults that both vLLMs have.\n")
    assert cli("check", "plugin", *BOTH, "--format=json").json["old_faults"] == 3
    assert len(cli("check", "plugin", "--to", "new", "--format=json").sites) == 3
    for form in ("markdown", "github"):
        assert "Left out as old: 3" in cli("check", "plugin", *BOTH, "--format", form).out


@pytest.fixture
def broken(tmp_path):
    lay_out(tmp_path, MOVES + "    == plugin/a.py\n    from vllm.old_home import plan\n")


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize("same", ["new", "./new", "copy", "no version", "sdist", "wheel"])
def test_the_same_vllm_on_both_sides_is_refused(cli, tmp_path, same):
    files = {
        path.relative_to(tmp_path / "new").as_posix(): path.read_text()
        for path in (tmp_path / "new").rglob("*.py")
    }
    write(tmp_path / "copy", files)
    write(tmp_path / "no version", {p: text for p, text in files.items() if "_version" not in p})
    archives = {"sdist": "vllm-0.29.0.tar.gz", "wheel": "vllm-0.29.0-py3-none-any.whl"}
    built = files | {"vllm/third_party/made.py": ""}
    write(tmp_path, {archives["sdist"]: sdist("0.29.0", files)})
    write(tmp_path, {archives["wheel"]: wheel("vllm", "0.29.0", built)})

    result = cli("check", "plugin", "--from", archives.get(same, same), "--to", "new")

    assert (result.status, result.out) == (2, "")
    assert "are the same vLLM" in result.err


@pytest.mark.usefixtures("broken")
def test_another_version_or_one_edited_file_is_another_vllm(cli, tmp_path):
    for name, files in (("later", vllm_files("0.30.0")), ("edited", {"vllm/kept.py": ""})):
        write(shutil.copytree(tmp_path / "old", tmp_path / name), files)

        assert cli("check", "plugin", "--from", "old", "--to", name).status == 0


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize(
    ("files", "gap"),
    [
        ({}, "it has only vllm/__init__.py"),
        ({"vllm/a.py": "from vllm.kept import Part"}, "vllm/a.py imports vllm.kept"),
        ({"vllm/a.py": "import os\nimport vllm.kept"}, "vllm/a.py imports vllm.kept"),
        ({"vllm/b/a.py": "from ..kept import (\n    Part,\n)"}, "vllm/b/a.py imports vllm.kept"),
    ],
)
def test_an_incomplete_folder_is_refused(cli, tmp_path, files, gap):
    write(tmp_path / "part", {"vllm/__init__.py": "", **files})

    result = cli("check", "plugin", "--from", "part", "--to", "new")

    assert (result.status, result.out) == (2, "")
    assert f"part is not a whole vLLM: {gap}" in result.err


@pytest.mark.usefixtures("broken")
def test_an_import_that_may_fail_is_no_gap(cli, tmp_path):
    text = '"""\nimport vllm.new_home\n"""\ntry:\n    import vllm.new_home\nexcept OSError: ...'
    write(tmp_path / "old", {"vllm/a.py": text})

    assert cli("check", "plugin", *BOTH).status == 1


LANES = """
    == pyproject.toml
    [tool.vllm-compat.check]
    paths = ["plugin"]
    from = "old"
    to = "new"
    == vllm/a.py
    -def gone(): ...
    +def fresh(): ...
    class Base:
        def __init__(self):
    -        self.num_blocks = 0
    +        self.num_chunks = 0
    +        self.extra = None
        def size(self):
    -        return self.num_blocks
    +        return self.num_chunks + self.extra + self.hook()
    +    def hook(self): ...
    class Replaced:
    -    def run(self, x): ...
    +    def run(self, x, y): ...
    == plugin/a.py
    from vllm import a
    from vllm_compat import vllm_has
    a.gone()  #> break member-gone is gone
    a.fresh()  #> break member-gone Going back to old: `vllm.a.fresh` is gone
    a.never()
    if vllm_has("vllm.a.fresh"):
        a.fresh()
    def f(base: a.Base):
        base.num_chunks = 1  #> silent dead-write num_blocks
        base.extra = getattr(base, "extra", 0)
    class Mine(a.Base):
        def size(self):  #> review copied-body The body
            return 1
        def hook(self):
            return super().hook() + a.fresh(), "plugin.for_new.Thing"
    == plugin/for_new.py
    from vllm.a import fresh
    == plugin/stand_in.py
    from vllm import a
    from vllm_compat import vllm_version_is
    class Own:
        if vllm_version_is("0.28.0"):
            def run(self, x, more=0): ...
        else:
            def run(self, x, y): ...
    a.Replaced = Own
    def f(replaced: a.Replaced):
        if vllm_version_is("0.28.0"):
            replaced.run(1, more=2)
"""


def test_a_bare_check_judges_both_directions(cli, tmp_path):
    expected = lay_out(tmp_path, LANES)

    result = cli("check", "--format=json")

    assert_findings(result, expected)
    assert [f["line"] for f in result.json["findings"] if f.get("backward")] == [4, 9]
    assert (result.json["from"], result.json["to"], result.json["old_faults"]) == ("old", "new", 1)
    assert cli("check", "plugin").out.startswith("vLLM old to new, and back\n")


@pytest.mark.parametrize(
    ("args", "lines"), [(BOTH, [3, 12]), (BOTH[:2], [3, 12]), (BOTH[2:], [3, 5])]
)
def test_a_named_side_keeps_one_direction(cli, tmp_path, args, lines):
    lay_out(tmp_path, LANES)

    assert [line for _, line, _ in cli("check", *args, "--format=json").sites] == lines


def test_one_direction_leaves_the_others_baseline_alone(cli, tmp_path):
    lay_out(tmp_path, LANES)
    accepted = ("--baseline", "baseline.json")
    assert cli("check", *accepted, "--update-baseline").status == 0

    assert cli("check", *BOTH, *accepted, "--update-baseline").status == 0

    assert "The baseline holds 4 more." in cli("check", *accepted).out
