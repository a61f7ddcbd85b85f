"""The cache never changes an answer, whatever is edited and however the cache is damaged."""

import random
import re
import shutil

import pytest

from tests.index_server import sdist
from tests.trees import vllm_files, write
from vllm_compat.tool.engine.run_rules import Engine

from .scenarios import BOTH, lay_out

VLLM = """
    == vllm/a.py
    from abc import ABC, abstractmethod
    -def gone(): ...
    -def plan(a): ...
    class Base:
        def __init__(self):
    -        self.num_blocks = 0
    +        self.num_chunks = 0
        def step(self):
    -        return self.hook() + self.num_blocks + self.run(1)
    +        return self.num_chunks + self.run(1, 2)
    -    def hook(self): ...
    -    def run(self, a): ...
    +    def run(self, a, b): ...
    class Other(ABC):
        num_blocks = 1
        def run(self, a): ...
    +    @abstractmethod
    +    def needed(self): ...
    == vllm/b.py
    +def plan(a, b): ...
    == vllm/envs.py
    -VLLM_OLD = None
"""
MODULES = ("__init__", "one", "two", "three", "test_four")
# The edits swap each word for another of its group.
GROUPS = (
    ("Base", "Other", "Parent", "Mixin"),
    ("one", "two", "three"),
    ("0.28.0", "0.29.0"),
    ("IS_OLD", "FLAG", "True"),
    ("make", "helper", "before"),
    ("hook", "run", "num_blocks", "gone", "needed"),
)
HEAD = (
    "import os\nfrom vllm import a\nfrom vllm.a import Base, Other\n"
    "from vllm_compat import vllm_version_is"
)
STATEMENTS = """
from vllm.a import gone
from vllm.b import plan
from vllm.a import Other as Base
from . import one
from .one import *
from .two import make, Parent
from .three import IS_OLD, before
from .two import Mixin, helper
__all__ = ["make", "IS_OLD"]
IS_OLD = vllm_version_is("0.28.0")
IS_OLD = True
if True:|    print("don't")|    FLAG = vllm_version_is("0.28.0")
try:|    from vllm.a import gone|    FLAG = True|except ImportError:|    FLAG = False
if not vllm_version_is("0.28.0"):|    raise ImportError
if IS_OLD:|    a.gone()
if before():|    from . import one
if IS_OLD:|    helper()
if vllm_version_is("0.28.0"):|    one.helper()
def before():|    return True
def before():|    return vllm_version_is("0.28.0")
def make():|    return Base()
def make() -> "Parent":|    return helper()
def helper():|    Base().run(1)
def helper(x: Base):|    x.num_blocks = 1
def helper(x):|    return x.num_blocks
def helper(self, a):|    return self.hook()
make = Other
make().hook()
two.make().run(1)
print(Parent().num_blocks, getattr(make(), "num_blocks", 0))
plan(1)
Base.run = helper
a.gone = print
os.environ["VLLM_OLD"] = "1"
print(os.environ.get("VLLM_OLD"))
class Parent(Base):|    def hook(self): ...
class Parent(Other):|    def run(self, a):|        return self.hook()
class Parent(Base):|    def __init__(self):|        self.num_blocks = 1
class Mixin:|    def run(self, a):|        return self.num_blocks
class Child(Mixin, Base): ...
class Child(Parent):|    def needed(self):|        self.hook()
def __getattr__(name):|    return name
# Base.hook = helper, and IS_OLD
"""
POOL = [line.replace("|", "\n") for line in STATEMENTS.strip().split("\n")]


def reworded(text, rng):
    group = rng.choice(GROUPS)
    found = list(re.finditer(rf"\b(?:{'|'.join(group)})\b(?! =)", text))
    if not found:
        return text
    match = rng.choice(found)
    return text[: match.start()] + rng.choice(group) + text[match.end() :]


def edit(statements, rng):
    kind = rng.choice(("add", "add", "remove", "move", "reword", "reword")) if statements else "add"
    if kind == "add":
        text = reworded(rng.choice(POOL), rng)
    else:
        text = statements.pop(index := rng.randrange(len(statements)))
        if kind == "reword":
            statements.insert(index, reworded(text, rng))
    if kind in {"add", "move"}:
        statements.insert(rng.randint(0, len(statements)), text)


def walk(cli, root, monkeypatch, seed, steps):
    """Gives how many different answers there were."""
    rng, answers = random.Random(seed), set()
    lay_out(root, VLLM)
    files = {name: [reworded(s, rng) for s in rng.sample(POOL, 7)] for name in MODULES}
    for _ in range(steps):
        for name in rng.sample(MODULES, rng.choice((1, 1, 1, 2))):
            edit(files[name], rng)
        write(root, {f"plugin/{n}.py": "\n".join([HEAD, *body]) for n, body in files.items()})
        # A run on one file leaves the others' results for the next.
        path = rng.choice(("plugin", "plugin", "plugin", "plugin/one.py"))
        monkeypatch.setenv("VLLM_COMPAT_CACHE", str(root / "kept"))
        warm = cli("check", path, *BOTH, "--format=json")
        monkeypatch.setenv("VLLM_COMPAT_CACHE", str(root / "fresh"))
        cold = cli("check", path, *BOTH, "--format=json")
        shutil.rmtree(root / "fresh")

        assert warm == cold, files
        assert "Traceback" not in cold.err, files
        answers.add(cold.out)
    return len(answers)


@pytest.mark.parametrize("seed", range(4))
def test_a_warm_run_equals_a_cold_one_after_any_edit(cli, tmp_path, monkeypatch, seed):
    assert walk(cli, tmp_path, monkeypatch, seed, 25) > 5


GUARD = "from vllm_compat import vllm_version_is\n"
REFUSAL = 'if not vllm_version_is("0.28.0"):\n    raise ImportError\n'
FLAG = GUARD + 'if True:\n    print("don\'t")\n    USE = vllm_version_is("0.28.0")\n'
LEGACY = {"legacy.py": "from vllm.a import gone"}
# The other files, and one file before and after.
EDITS = {
    "after an apostrophe": (
        {"user.py": "import vllm.a\nfrom .flags import USE\nif USE:\n    vllm.a.gone()"},
        ("flags.py", FLAG, FLAG.replace("0.28.0", "0.29.0")),
    ),
    "only the order": (
        LEGACY,
        (
            "__init__.py",
            f"{GUARD}{REFUSAL}from . import legacy\n",
            f"{GUARD}from . import legacy\n{REFUSAL}",
        ),
    ),
    "a helper becomes a guard": (
        LEGACY | {"__init__.py": "from .helper import old\nif old():\n    from . import legacy"},
        (
            "helper.py",
            "def old():\n    return True\n",
            f"{GUARD}def old():\n    return vllm_version_is('0.28.0')\n",
        ),
    ),
    "a search that found nothing": (
        {"user.py": "import vllm.a\nvllm.a.gone()"},
        ("patch.py", "", "import vllm.a\nvllm.a.gone = print  # vllm-compat: ignore"),
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_reaches_another_files_findings(cli, tmp_path, name):
    others, (path, before, after) = EDITS[name]
    lay_out(tmp_path, VLLM)
    write(tmp_path / "plugin", {"__init__.py": "", **others, path: before})
    first = cli("check", "plugin", *BOTH, "--format=json")
    write(tmp_path / "plugin", {path: after})

    warm = cli("check", "plugin", *BOTH, "--format=json")

    shutil.rmtree(tmp_path / ".cache")
    assert warm == cli("check", "plugin", *BOTH, "--format=json")
    assert warm.sites != first.sites


def test_only_what_an_edit_can_affect_is_checked_again(cli, tmp_path, monkeypatch):
    lay_out(tmp_path, VLLM)
    files = {"a.py": "X = 1", "b.py": "from .a import X\nX.y", "c.py": "from vllm.a import gone"}
    write(tmp_path / "plugin", {"__init__.py": "", **files})
    cli("check", "plugin", *BOTH)
    checked, check = [], Engine.check
    monkeypatch.setattr(Engine, "check", lambda e, path: checked.append(path) or check(e, path))
    write(tmp_path, {"plugin/a.py": "X = 2"})

    assert cli("check", "plugin", *BOTH).status == 1
    assert checked == ["plugin/a.py", "plugin/b.py"]


def damaged(content, rng):
    place = rng.randrange(len(content))
    if rng.random() < 0.25:
        return content[:place]
    return content[:place] + bytes([content[place] ^ 1 << rng.randrange(8)]) + content[place + 1 :]


ARCHIVES = ("--from", "vllm-0.28.0.tar.gz", "--to", "vllm-0.29.0.tar.gz")


@pytest.fixture
def releases(tmp_path):
    sources = {"0.28.0": "def gone(): ...\n" * 40, "0.29.0": "GONE = 1\n" * 40}
    archives = {
        f"vllm-{version}.tar.gz": sdist(version, {**vllm_files(version), "vllm/a.py": source})
        for version, source in sources.items()
    }
    write(tmp_path, {"a.py": "from vllm.a import gone, GONE", **archives})
    return archives


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize("folders", [["results"], ["packs"], ["packs", "results"]], ids=str)
def test_damage_is_noticed_and_mended(cli, tmp_path, folders):
    right, rng = cli("check", "a.py", *ARCHIVES), random.Random(0)
    assert right.status == 1

    for count in range(25):
        for folder in folders:
            for path in sorted((tmp_path / ".cache" / folder).iterdir()):
                path.write_bytes(damaged(path.read_bytes() or b"?", rng))
        if "results" not in folders:
            # So that vLLM is read again.
            write(tmp_path, {"a.py": f"from vllm.a import gone, GONE  # {count}"})

        assert cli("check", "a.py", *ARCHIVES) == right


def test_a_damaged_download_is_fetched_again(cli, index, releases, tmp_path):
    for name, content in releases.items():
        index.publish(name, content)
    args = ("check", "a.py", "--to", "0.29.0")
    right = cli(*args)
    shutil.rmtree(tmp_path / "cache/packs")
    (download,) = (tmp_path / "cache/downloads").glob("*/*.tar.gz")
    content = bytearray(download.read_bytes())
    content[len(content) // 2] ^= 1
    download.write_bytes(content)

    assert (right.status, cli(*args)) == (1, right)


@pytest.mark.usefixtures("releases")
def test_one_vllm_cannot_pass_for_another(cli, tmp_path):
    right = cli("check", "a.py", *ARCHIVES)
    shutil.copy(*sorted((tmp_path / ".cache/packs").iterdir()))

    assert cli("check", "a.py", *ARCHIVES) == right
