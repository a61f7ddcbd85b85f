"""The walk covers every node and field of the grammar of the Python that runs these tests."""

import ast
import re
import sys
import textwrap

import pytest

from vllm_compat.tool.analysis.evaluate import expressions, flow

from .scenarios import BOTH, assert_scenario, lay_out

VLLM = """
== vllm/core.py
class Spec:
-    num_blocks: int
    kept: int
    inner: "Other"
class Other:
-    size: int
    num_blocks: int
-def gone(): ...
-class Maker: ...
+def Maker(): ...
== vllm/moved.py
-def helper(): ...
"""
# Each has a use of something that is gone, as X, in another field.
PLACES = """
def f(a=X): ...
def f(*, a=X): ...
def f(a: X): ...
def f(a: X, /): ...
def f(*, a: list[X | None]): ...
def f(*a: X): ...
def f(**a: X): ...
def f() -> X: ...
def f(): return X
@X\\ndef f(): ...
async def f(a=X): ...
async def f() -> X: ...
async def f(): await X
@X\\nasync def f(): ...
class A(X): ...
class A(list[X]): ...
class A(metaclass=X): ...
class A: X
@X\\nclass A: ...
del X
del a[X]
del (a, X)
a = X
X.a = 1
a[X] = 1
[a, *X.a] = b
a += X
X.a += 1
a: X
a: int = X
X.a: int = 1
X.a: int
for a in X: ...
for X.a in a: ...
for a in b: X
for a in b: ...\\nelse: X
async def f():\\n async for a in X: ...
async def f():\\n async for X.a in b: ...
async def f():\\n async for a in b: X
async def f():\\n async for a in b: ...\\n else: X
while X: ...
while a: X
while a: ...\\nelse: X
if X: ...
if a: X
if a: ...\\nelse: X
with X: ...
with a as X.a: ...
with a: X
async def f():\\n async with X: ...
async def f():\\n async with a: X
raise X
raise a from X
try: X\\nfinally: ...
try: ...\\nexcept X: ...
try: a()\\nexcept A: X
try: ...\\nexcept A: ...\\nelse: X
try: ...\\nfinally: X
try: X\\nexcept* A: ...
try: a()\\nexcept* A: X
try: ...\\nexcept* A: ...\\nelse: X
try: ...\\nexcept* A: ...\\nfinally: X
assert X
assert a, X
a and X
(a := X)
X + a
a * X
-X
lambda: X
lambda a=X: a
lambda *, a=X: a
a if X else b
X if a else b
a if b else X
{X: a}
{a: X}
{**X}
{X}
[X for a in b]
[a for a in X]
[a for X.a in b]
[a for a in b if X]
[*X for a in b]
{X for a in b}
{a for a in X}
{X: a for a in b}
{a: X for a in b}
{a: a for a in X}
{**X for a in b}
(X for a in b)
(a for a in X)
def f(): yield X
def f(): yield from X
X < a
a < X
X()
a(X)
a(*X)
a(b=X)
a(**X)
f"{X}"
f"{a:{X}}"
t"{X}"
t"{a:{X}}"
X[a]
a[X:]
a[:X]
a[::X]
[X]
(a, X)
match X:\\n case 1: ...
match a:\\n case 1 if X: ...
match a:\\n case 1: X
match a:\\n case X: ...
match a:\\n case X(): ...
match a:\\n case [X]: ...
match a:\\n case {X: b}: ...
match a:\\n case {1: X}: ...
match a:\\n case A(X): ...
match a:\\n case A(b=X): ...
match a:\\n case X() as b: ...
match a:\\n case 1 | X: ...
"""
# Python does not evaluate these, or they hold no expression. The scenarios below cover those
# that bind a name or change a meaning.
HOLD_NO_USE = """
    *.type_comment *.ctx *.op *.ops *.name *.names *.type_params *.is_lazy *.default_value
    *.conversion Module.type_ignores Interactive.body Expression.body FunctionType.argtypes
    FunctionType.returns TypeIgnore.lineno TypeIgnore.tag TypeAlias.value TypeVar.bound
    AnnAssign.simple ImportFrom.module ImportFrom.level alias.asname NamedExpr.target
    Interpolation.str Constant.value Constant.kind Attribute.attr Name.id comprehension.is_async
    arg.arg keyword.arg MatchSingleton.value MatchMapping.rest MatchClass.kwd_attrs
"""


def node_types():
    """By the grammar in their own docstrings, which leaves out the deprecated ones."""
    kinds = (kind for kind in vars(ast).values() if isinstance(kind, type))
    return [
        kind
        for kind in kinds
        if issubclass(kind, ast.AST) and re.match(rf"{kind.__name__}(\(|$)", kind.__doc__ or "")
    ]


def parses(source):
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def places():
    lines = PLACES.strip().split("\n")
    sources = (line.replace("\\n", "\n").replace("X", "core.gone") for line in lines)
    return list(filter(parses, sources))


def test_each_statement_and_expression_has_a_handler():
    kinds = {kind for kind in node_types() if issubclass(kind, (ast.stmt, ast.expr))}

    assert kinds == {*flow._STATEMENTS, *expressions._VALUES}


def test_each_field_is_tried_or_holds_no_use():
    tried = {
        f"{type(node).__name__}.{field}"
        for source in places()
        for node in ast.walk(ast.parse(source))
        for field, child in ast.iter_fields(node)
        for each in (child if isinstance(child, list) else [child])
        if isinstance(each, ast.AST) and "'gone'" in ast.dump(each)
    }
    known = tried.union(HOLD_NO_USE.split())
    fields = [(kind.__name__, field) for kind in node_types() for field in kind._fields]

    assert len(fields) > 150
    assert [f"{k}.{f}" for k, f in fields if known.isdisjoint((f"{k}.{f}", f"*.{f}"))] == []


def test_a_use_is_found_in_each_field(cli, tmp_path):
    sources = {f"plugin/p{number}.py": source for number, source in enumerate(places())}
    files = (f"== {path}\nfrom vllm import core\n{source}\n" for path, source in sources.items())
    lay_out(tmp_path, VLLM + "".join(files))

    result = cli("check", "plugin", *BOTH, "--format=json")

    found = {path for path, _, rule in result.sites if rule == "member-gone"}
    assert result.json["incomplete"] == []
    assert [source for path, source in sources.items() if path not in found] == []


@pytest.mark.parametrize(
    ("table", "kind"), [(flow._STATEMENTS, ast.While), (expressions._VALUES, ast.IfExp)]
)
def test_syntax_that_is_too_new_is_never_called_clean(cli, tmp_path, monkeypatch, table, kind):
    lay_out(tmp_path, VLLM + "== plugin/a.py\nwhile a:\n    a if b else c\n")
    monkeypatch.delitem(table, kind)

    result = cli("check", "plugin", *BOTH)

    assert result.status == 2
    assert f"syntax that this vllm-compat does not know ({kind.__name__})" in result.err


HEAD = """\
from vllm import core
from vllm.core import Other, Spec
from vllm_compat import vllm_version_is
"""
# The Python that each needs, and the scenario.
SCENARIOS = {
    "class patterns": (
        (3, 10),
        """
        def f(s, spec: Spec, specs: list[Spec], table: dict[str, Spec]):
            match s:
                case Spec(num_blocks=n): ...  #> break member-gone never fits
                case Spec(kept=1, inner=inner):
                    inner.size  #> break member-gone Other.size
                case [Spec(inner=Other(size=1))]: ...  #> break member-gone Other.size
                case Spec() as x:
                    x.num_blocks  #> break member-gone Spec.num_blocks
                    s.num_blocks  #> break member-gone Spec.num_blocks
                case Spec() | Other() as x:
                    x.num_blocks
                case core.Maker(): ...  #> break changed-kind A pattern needs a class
                case {"a": core, **Spec}:
                    core.gone, Spec.num_blocks
            match spec:
                case None: ...
                case _:
                    spec.num_blocks  #> break member-gone Spec.num_blocks
            match specs, table:
                case [first, *others], {"a": named}:
                    first.num_blocks  #> break member-gone Spec.num_blocks
                    others[0].num_blocks  #> break member-gone Spec.num_blocks
                    named.num_blocks  #> break member-gone Spec.num_blocks
        """,
    ),
    "a match as a guard": (
        (3, 10),
        """
        import vllm
        match vllm.__version_tuple__:
            case (0, 27 | 28, *_):
                from vllm.core import gone
                IS_OLD = True
            case _:
                IS_OLD = False
        def f(a):
            if IS_OLD:
                core.gone()
            match a:
                case 1 if vllm_version_is("0.28.0"):
                    core.gone()
                case 2 if vllm_version_is("0.29.0"):
                    core.gone()  #> break member-gone A guard keeps the old vLLM
            match vllm_version_is("0.28.0"):
                case False:
                    return
            core.gone()
        """,
    ),
    "except*": (
        (3, 11),
        """
        try:
            from vllm.core import gone
            IS_OLD = True
        except* ImportError:
            IS_OLD = False
        def f():
            if IS_OLD:
                core.gone()
        """,
    ),
    "type parameters": (
        (3, 12),
        """
        type Alias = Spec
        type Lazy = core.gone
        def f[T: Spec, U: (Spec, core.Other), Other](s: T, u: U, o: Other, a: Alias):
            s.num_blocks  #> break member-gone Spec.num_blocks
            a.num_blocks  #> break member-gone Spec.num_blocks
            u.num_blocks, o.size, Other.size
            def inner(specs: list[T]):
                specs[0].num_blocks  #> break member-gone Spec.num_blocks
        class Holder[T: "Spec", U: core.gone]:
            held: T
            def f(self, s: T):
                s.num_blocks  #> break member-gone Spec.num_blocks
                self.held.num_blocks  #> break member-gone Spec.num_blocks
            def g[T](self, s: T):
                s.num_blocks
        == plugin/b.py
        from vllm.generic import Box, first
        Box().item.num_blocks  #> break member-gone Spec.num_blocks
        Box().get().num_blocks  #> break member-gone Spec.num_blocks
        first([], old=1)  #> break call-mismatch old
        == vllm/generic.py
        from vllm.core import Spec
        class Box[T: Spec]:
            item: T
            def get(self) -> T:
                return self.item
        -def first[T: (int, str), *Ts, **P](items: list[T], old=0) -> T:
        +def first[T: (int, str), *Ts, **P](items: list[T]) -> T:
            return items[0]
        """,
    ),
    "template strings": (
        (3, 14),
        """
        t"vllm.core.gone{1}"
        def f(spec: Spec):
            return t"{spec.num_blocks}"  #> break member-gone Spec.num_blocks
        """,
    ),
    "unpacking in comprehensions": (
        (3, 15),
        """
        def f(lists: list[list[Spec]], tables: list[dict[str, Spec]]):
            [*specs for specs in lists][0].num_blocks  #> break member-gone Spec.num_blocks
            {**t for t in tables}["a"].num_blocks  #> break member-gone Spec.num_blocks
            return {**core.gone for t in tables if vllm_version_is("0.28.0")}
        """,
    ),
    "lazy imports": (
        (3, 15),
        """
        import contextlib
        lazy from vllm.moved import helper
        lazy import vllm.moved as moved
        lazy from . import legacy
        with contextlib.suppress(ImportError):
            lazy from vllm.core import gone
        def f():
            gone()  #> break import-gone Its import is lazy
            print(helper)  #> break import-gone The module `vllm.moved` is gone
            moved.helper()  #> break import-gone The module `vllm.moved` is gone
        def guarded(helper):
            helper()
            if vllm_version_is("0.28.0"):
                gone(), legacy.run()
            try:
                gone()
            except ImportError:
                pass
        == plugin/legacy.py
        from vllm.core import gone
        == plugin/b.py
        from . import a
        from .a import gone  #> break import-gone `vllm.core.gone` is gone
        a.helper  #> break import-gone The module `vllm.moved` is gone
        == plugin/c.py
        __lazy_modules__ = ["vllm.core"]
        from vllm.core import gone
        from vllm.moved import helper  #> break import-gone vllm.moved
        from vllm_compat import vllm_version_is
        def f():
            if vllm_version_is("0.28.0"):
                gone()
        def g():
            gone()  #> break import-gone Its import is lazy
        == plugin/d.py
        from vllm.shim import Spec, gone  #> break import-gone `vllm.shim.gone` is gone
        Spec().num_blocks  #> break member-gone Spec.num_blocks
        == vllm/shim.py
        lazy from vllm.core import Spec, gone
        """,
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_meanings(cli, tmp_path, name):
    needed, text = SCENARIOS[name]
    if sys.version_info < needed:
        pytest.skip("This Python cannot parse it.")

    files = f"== plugin/__init__.py\n== plugin/a.py\n{HEAD}{textwrap.dedent(text)}"
    assert_scenario(cli, tmp_path, VLLM + files)


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="The list takes effect there.")
def test_an_older_python_ignores_the_list_of_lazy_modules(cli, tmp_path):
    plugin = """
        == plugin/a.py
        __lazy_modules__ = ["vllm.core"]
        from vllm.core import gone  #> review import-gone Before Python 3.15
    """
    assert_scenario(cli, tmp_path, VLLM + textwrap.dedent(plugin))
