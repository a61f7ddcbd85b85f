"""`vllm_has` is right or raises, however vLLM is installed and whoever asks."""

import compileall
import shutil

import pytest

from tests.trees import run, vllm_files, write
from vllm_compat import CompatError
from vllm_compat.outline import Directory, Tree

FILES = {
    **vllm_files(),
    "vllm/base.py": "class Base:\n    size = 1",
    "vllm/core/__init__.py": "",
    "vllm/core/spec.py": "from vllm.base import Base\nclass Spec(Base): ...",
    "vllm/loose/part.py": "x = 1",
}


def compile_away(root, pattern):
    for file in list(root.glob(pattern)):
        compileall.compile_file(file, legacy=True, quiet=1)
        file.unlink()


def ask(name, path):
    return run("-c", f"from vllm_compat import vllm_has; print(vllm_has({name!r}))", path=[path])


def test_a_vllm_of_bytecode_is_refused(tmp_path):
    compile_away(write(tmp_path, FILES), "**/*.py")

    assert "CompatError: Expected vLLM's .py files" in ask("vllm.base.Base", tmp_path).stderr


def test_a_vllm_in_a_zip_is_refused(tmp_path):
    archive = shutil.make_archive(tmp_path / "vllm", "zip", write(tmp_path / "source", FILES))

    assert "CompatError: Expected vLLM's .py files" in ask("vllm.base.Base", archive).stderr


@pytest.mark.parametrize(
    ("compiled", "module", "member"),
    [
        ("base.py", "vllm.base", "vllm.base.Base"),
        ("base.py", "vllm.base", "vllm.core.spec.Spec.size"),
        ("core/*.py", "vllm.core", "vllm.core.spec"),
        ("loose/*.py", "vllm.loose.part", "vllm.loose.part.x"),
    ],
)
def test_one_compiled_module_exists_and_its_members_raise(tmp_path, compiled, module, member):
    compile_away(write(tmp_path, FILES) / "vllm", compiled)
    tree = Tree(Directory(str(tmp_path / "vllm")))

    assert tree.has(module)
    with pytest.raises(CompatError, match="Cannot tell whether"):
        tree.has(member)


def test_a_question_that_raised_raises_again(tmp_path):
    write(tmp_path, {**FILES, "vllm/base.py": "class Base(:"})
    tree = Tree(Directory(str(tmp_path / "vllm")))

    for _ in range(2):
        with pytest.raises(CompatError, match="Cannot parse"):
            tree.has("vllm.core.spec.Spec.size")


def test_threads_that_ask_at_once_all_get_the_right_answer(tmp_path):
    chain = {
        f"vllm/m{n}.py": f"from vllm.m{n - 1} import C{n - 1}\nclass C{n}(C{n - 1}): ..."
        for n in range(1, 40)
    }
    members = "".join(f"    a{n} = 0\n" for n in range(8))
    write(tmp_path, {**vllm_files(), **chain, "vllm/m0.py": f"class C0:\n{members}"})
    code = """if True:
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from vllm_compat import vllm_has

        sys.setswitchinterval(1e-6)
        assert vllm_has("vllm.m0")
        start = threading.Barrier(8)

        def ask(n):
            start.wait()
            return vllm_has(f"vllm.m39.C39.a{n}")

        print(set(ThreadPoolExecutor(8).map(ask, range(8))))
    """

    assert run("-c", code, path=[tmp_path]).stdout == "{True}\n"
