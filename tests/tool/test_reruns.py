"""However its results come about (cached, or from several workers), they are the same."""

import random
import shutil

import pytest

from tests.trees import write
from vllm_compat.tool.base import workers

from .scenarios import BOTH, lay_out

VLLM = """
    == vllm/a.py
    class Base:
    -    def gone(self): ...
    -    def hook(self): ...
    -    def run(self, a): ...
    +    def run(self, a, b): ...
    class Other: ...
"""
HEAD = "from vllm.a import Base, Other\nfrom vllm_compat import vllm_version_is\n"
# Each file's versions differ in something that another file's findings depend on.
VERSIONS = {
    "plugin/__init__.py": ["", "from .made import *\n", "from .parent import Parent as make\n"],
    "plugin/made.py": [
        HEAD + "def make():\n    return Base()\n",
        HEAD + "def make():\n    return Other()\n",
        HEAD + "\n\ndef make():\n    return inner()\ndef inner():\n    return Base()\n",
        HEAD + "def make():\n    return inner()\ndef inner():\n    return Other()\n",
        HEAD + "def make():\n    return Base()\nmake = Other\n",
        "from vllm.a import Other as Base\ndef make():\n    return Base()\n",
    ],
    "plugin/parent.py": [
        HEAD + "class Parent(Base): ...\n",
        HEAD + "class Parent(Other): ...\n",
        HEAD + "class Parent(Base):\n    def gone(self): ...\n",
        HEAD + "class Parent(Base):\n    def call(self):\n        self.hook()\n",
        HEAD + "class Parent(Base):\n    def __init__(self):\n        self.gone = 1\n",
    ],
    "plugin/flag.py": [
        HEAD + "IS_OLD = vllm_version_is('0.28.0')\n",
        HEAD + "IS_OLD = vllm_version_is('0.29.0')\n",
        HEAD + "IS_OLD = True\nBase.gone = print\n",
        HEAD + "IS_OLD = True\nOther.gone = print\n",
        "from vllm.a import Other as Base\nIS_OLD = True\nBase.gone = print\n",
    ],
    "plugin/caller.py": [
        "",
        "from .flag import IS_OLD\nfrom .user import helper\nif IS_OLD:\n    helper()\n",
        HEAD + "from .user import helper\nif vllm_version_is('0.28.0'):\n    helper()\n",
        HEAD + "from .user import helper\nif vllm_version_is('0.29.0'):\n    helper()\n",
        HEAD + "from . import user\ndef f():\n if vllm_version_is('0.28.0'):\n  user.helper()\n",
        HEAD + "from . import user\ndef f():\n if vllm_version_is('0.29.0'):\n  user.helper()\n",
    ],
    "plugin/user.py": [
        """
        from vllm.a import Base
        from . import made, make
        from .flag import IS_OLD
        from .parent import Parent
        def f():
            made.make().gone()
            make().run(1)
            if IS_OLD:
                Base().run(1)
        def helper():
            Base().run(1)
        class Child(Parent):
            def hook(self):
                self.gone()
        """
    ],
}


@pytest.mark.parametrize("seed", range(6))
def test_a_rerun_after_any_edit_agrees_with_a_fresh_run(cli, tmp_path, monkeypatch, seed):
    lay_out(tmp_path, VLLM)
    write(tmp_path, {path: versions[0] for path, versions in VERSIONS.items()})
    choose, outputs = random.Random(seed).choice, set()
    for _ in range(40):
        path = choose(list(VERSIONS))
        write(tmp_path, {path: choose(VERSIONS[path])})
        monkeypatch.setenv("VLLM_COMPAT_CACHE", str(tmp_path / "kept"))
        rerun = cli("check", "plugin", *BOTH)
        monkeypatch.setenv("VLLM_COMPAT_CACHE", str(tmp_path / "fresh"))

        assert rerun == cli("check", "plugin", *BOTH), path
        shutil.rmtree(tmp_path / "fresh")
        outputs.add(rerun.out)
    assert len(outputs) > 5


def test_an_edit_to_vllm_is_seen(cli, tmp_path):
    lay_out(tmp_path, VLLM + "    == plugin/a.py\n    from vllm.a import Other\n")
    assert cli("check", "plugin", *BOTH).status == 0
    write(tmp_path, {"new/vllm/a.py": ""})

    assert cli("check", "plugin", *BOTH).status == 1


def test_workers_find_what_one_process_does(cli, tmp_path, monkeypatch):
    lay_out(tmp_path, VLLM)
    write(tmp_path, {path: versions[0] for path, versions in VERSIONS.items()})
    alone = cli("check", "plugin", *BOTH)
    shutil.rmtree(tmp_path / ".cache")
    monkeypatch.setattr(workers, "_BYTES_WORTH_A_WORKER", 1)
    monkeypatch.setattr(workers, "_BATCH_BYTES", 1)

    assert alone.status == 1
    assert cli("check", "plugin", *BOTH) == alone
