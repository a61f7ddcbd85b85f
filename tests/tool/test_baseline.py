"""A baseline accepts one change of vLLM's, and not those that follow it."""

import json

import pytest

from tests.trees import vllm_files, write

ACCEPTED = ("--baseline", "baseline.json", "--format=json")
HEAD = "from vllm import a\n"
COPY = HEAD + "class Mine(a.Base):\n    def run(self, x):\n        return x + 1\n"


def method(body):
    return f"class Base:\n    def run(self, x):\n        return {body}\n"


# The plugin, and vllm/a.py in three versions.
CHANGES = {
    "a copied body": (COPY, *map(method, ("x + 1", "x + 2", "x + 3"))),
    "a copy that omits a keyword": (
        HEAD + "class Mine(a.Base):\n    def run(self, x):\n        return a.make(x)\n",
        *(
            "def make(x, y=0): ...\n" + method(body)
            for body in ("make(x)", "make(x, y=1)", "make(x, y=1) * 2")
        ),
    ),
    "a parameter's type": (
        HEAD + "a.f(x)",
        *(f"def f(x: {kind}): ..." for kind in ("int", "str", "bytes")),
    ),
    "a result's length": (
        HEAD + "x, y = a.f()",
        *(f"def f() -> tuple[{'int,' * count}]: ..." for count in (2, 3, 4)),
    ),
    "an argument's place": (
        HEAD + "a.f(1)",
        *(f"def f({names}): ..." for names in ("x=0", "y=0, x=0", "z=0, y=0, x=0")),
    ),
    "a container": (
        HEAD + "def f(base: a.Base):\n    base.items = []",
        *(f"class Base:\n    items: {kind}" for kind in ("list", "set", "dict")),
    ),
}
# As the first release wrote it, for COPY and one call of something that is gone.
FORMAT_1 = """\
{"format": 1, "accepted": [
  {"path": "plugin/a.py", "rule": "copied-body", \
"severity": "review", "symbol": "vllm.a.Base.run", "count": 1},
  {"path": "plugin/a.py", "rule": "member-gone", \
"severity": "break", "symbol": "vllm.a.gone", "count": 1}
]}
"""


@pytest.fixture
def check(cli, tmp_path):
    def run(plugin, old, new, *args):
        write(tmp_path, {"plugin/a.py": plugin})
        write(tmp_path / "old", {**vllm_files("0.28.0"), "vllm/a.py": old})
        write(tmp_path / "new", {**vllm_files("0.29.0"), "vllm/a.py": new})
        return cli("check", "plugin", "--from", "old", "--to", "new", *ACCEPTED, *args)

    return run


@pytest.mark.parametrize("name", CHANGES)
def test_a_later_change_is_shown(check, name):
    plugin, first, second, third = CHANGES[name]
    assert check(plugin, first, second, "--update-baseline").sites == []

    assert check(plugin, first, f"# moved down\n\n{second}  # why").sites == []
    assert len(check(plugin, first, third).sites) == 1


def test_the_next_upgrade_of_a_copy_is_shown(check):
    plugin, first, second, third = CHANGES["a copied body"]
    check(plugin, first, second, "--update-baseline")

    assert check(plugin, second, third).sites == [("plugin/a.py", 3, "copied-body")]


@pytest.mark.parametrize("body", ["x + 2", "x + 3"])
def test_format_1_accepts_what_it_did(check, tmp_path, body):
    write(tmp_path, {"baseline.json": FORMAT_1})
    plugin, old = COPY + "a.gone()\n", method("x + 1") + "def gone(): ...\n"

    assert check(plugin, old, method(body)).sites == []
    assert len(check(plugin + "a.gone()\n", old, method(body)).sites) == 2
    assert (tmp_path / "baseline.json").read_text() == FORMAT_1


def test_an_update_ties_what_it_checks_and_keeps_the_rest(check, tmp_path):
    write(tmp_path, {"other/a.py": "", "baseline.json": FORMAT_1.replace("plugin/", "other/")})

    check(COPY, method("x + 1"), method("x + 2"), "--update-baseline")

    stored = json.loads((tmp_path / "baseline.json").read_text())
    kept = json.loads(FORMAT_1.replace("plugin/", "other/"))["accepted"]
    assert (stored["format"], stored["accepted"][:2]) == (2, kept)
    assert [len(entry["upstream"]) for entry in stored["accepted"][2:]] == [16]


def test_an_incomplete_run_does_not_rewrite_it(check, tmp_path):
    write(tmp_path, {"baseline.json": FORMAT_1, "plugin/b.py": "def ("})

    assert check(COPY, method("x + 1"), method("x + 2"), "--update-baseline").status == 2
    assert (tmp_path / "baseline.json").read_text() == FORMAT_1


GUARD = "from vllm_compat import vllm_version_is\nassert vllm_version_is('{}')\n"


def test_an_accepted_guard_does_not_accept_another(check):
    first, second = GUARD.format("0.28.0"), GUARD.format("0.28.0").replace("')", "') and ready()")
    check(first, "", "", "--update-baseline")

    assert check(first, "", "").sites == []
    assert check(second, "", "").sites == [("plugin/a.py", 2, "failed-guard")]


@pytest.mark.parametrize(("number", "more"), [(1, {}), (2, {"upstream": ""})])
def test_a_guard_that_was_stored_without_its_condition(check, tmp_path, number, more):
    entry = {"path": "plugin/a.py", "rule": "failed-guard", "severity": "break", "symbol": "vllm"}
    stored = {"format": number, "accepted": [entry | more | {"count": 1}]}
    write(tmp_path, {"baseline.json": json.dumps(stored)})

    assert check(GUARD.format("0.28.0"), "", "").sites == []
