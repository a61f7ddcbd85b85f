"""Calls that no longer bind, or that mean something else."""

import pytest

SCENARIOS = {
    "calls": """
        == vllm/a.py
        from dataclasses import dataclass
        -def make(size, use_eagle=False, old=0): ...
        +def make(size, use_eagle_block=False): ...
        -def need(a): ...
        +def need(a, b): ...
        @dataclass
        class Spec:
            size: int
        -    kind: str = ""
        class Base:
        -    def __init__(self, a, b): ...
        +    def __init__(self, a): ...
        == plugin/a.py
        import dataclasses, functools
        from vllm.a import Base, Spec, make, need
        def f(spec: Spec, args, extra):
            make(1, use_eagle=True)  #> break call-mismatch called `use_eagle_block` now
            make(1, never=0, old=1)  #> break call-mismatch no longer takes `old`
            need(1)  #> break call-mismatch now requires `b`
            need(*args)
            need(1, **extra)
            Spec(1, kind="x")  #> break call-mismatch `Spec()` no longer takes `kind`
            dataclasses.replace(spec, kind="x")  #> break call-mismatch `kind`
            functools.partial(make, old=1)  #> break call-mismatch `old`
            make(1, **{"old": 1})  #> break call-mismatch `old`
            options = dict(size=1)
            make(**options)
            options["old"] = 1
            make(**options)  #> break call-mismatch `old`
        class Mine(Base):
            def __init__(self):
                super().__init__(1, 2)  #> break call-mismatch no longer takes `b`
    """,
    "positions and types": """
        == vllm/a.py
        -def shift(a, b, c=0): ...
        +def shift(a, c=0, b=0): ...
        -def rename(a, b): ...
        +def rename(a, other): ...
        -def typed(a: int, b: list[int] = ()): ...
        +def typed(a: str, b: list[int] | None = None): ...
        -def free(request_id: str): ...
        +def free(request: dict): ...
        -def pair() -> tuple[int, int]: ...
        +def pair() -> tuple[int, int, int]: ...
        == plugin/a.py
        from vllm.a import free, pair, rename, shift, typed
        shift(1, 2)  #> silent shifted-argument was `b`, and is now `c`
        shift(1, b=2)
        rename(1, 2)
        typed(1, [])  #> review parameter-type was `int`, and is now `str`
        free("id")  #> review parameter-type is now `request: dict`
        a, b = pair()  #> break result-shape now returns 3 values
        a, *rest = pair()
    """,
    "a TypedDict": """
        == vllm/a.py
        from typing import TypedDict
        class Prompt(TypedDict):
            text: str
        -    images: list
        == plugin/a.py
        from vllm.a import Prompt
        Prompt(text="a", images=[])  #> silent call-mismatch images
    """,
    "a name that several classes have lost": """
        == vllm/v1/specs.py
        from dataclasses import dataclass
        class Backend:
            pass
        -    def by_block_stride(self): ...
        @dataclass
        class Spec:
            size: int
        @dataclass
        class AttentionSpec(Spec):
            heads: int = 1
        -    by_block_stride: bool = False
        == plugin/a.py
        from dataclasses import replace
        from vllm.v1.specs import Spec
        def pad(spec: Spec):
            return replace(spec, by_block_stride=True)  #> break call-mismatch by_block_stride
    """,
    "a receiver that only its member's name gives away": """
        == vllm/v1/meta.py
        from dataclasses import dataclass
        class Base: ...
        @dataclass
        class Metadata(Base):
            size: int
        -    seq_lens_cpu: int = 0
        -    moved_field: int = 0
        -    own_field: int = 0
        -    plain: int = 0
        == vllm/v1/other.py
        +class Other:
        +    moved_field = 0
        == plugin/a.py
        from dataclasses import replace
        from vllm.v1.meta import Base
        class Own:
            own_field = 0
        def g(base: Base):
            return base.seq_lens_cpu  #> break member-gone `Metadata.seq_lens_cpu` is gone
        def f(thing):
            thing.moved_field, thing.own_field, thing.plain
            replace(thing, seq_lens_cpu=1)  #> break call-mismatch `seq_lens_cpu`
            return thing.seq_lens_cpu  #> break member-gone `Metadata.seq_lens_cpu` is gone
    """,
    "a named tuple": """
        == plugin/a.py
        from vllm.config import Pair
        def f(p: Pair):
            p._asdict(), p.left
            p.right  #> break member-gone right
            p._replace(right=1)  #> break call-mismatch right
    """,
    "dicts that are joined": """
        == plugin/a.py
        from vllm.utils import make
        def main():
            a = {"size": 1}
            make(**(a | {"eagle": 1}))  #> break call-mismatch eagle
    """,
    "a dict that is joined in place": """
        == plugin/a.py
        from vllm.utils import make
        def main():
            a = {"size": 1}
            a |= {"eagle": 1}
            make(**a)  #> break call-mismatch eagle
    """,
    "keywords added to **kwargs": """
        == plugin/a.py
        from vllm.utils import make
        def f(**kwargs):
            kwargs["eagle"] = True
            return make(1, **kwargs)  #> break call-mismatch eagle
        def g(**kwargs):
            kwargs.setdefault("eagle", True)
            return make(1, **kwargs)  #> break call-mismatch eagle
    """,
    "a key on one path": """
        == plugin/a.py
        from vllm.utils import make
        def f(spec):
            kw = {"size": 1}
            if spec:
                kw["eagle"] = True
            return make(**kw)  #> break call-mismatch eagle
    """,
    "a dict that a helper fills": """
        == plugin/a.py
        from vllm.utils import need
        import inspect
        def fill(kw):
            if "b" in inspect.signature(need).parameters:
                kw["b"] = 1
        def main():
            kw = {"a": 1}
            fill(kw)
            return need(**kw)
    """,
    "a constructor of the plugin's that hands everything on": """
        == plugin/a.py
        from vllm import SamplingParams
        class A(SamplingParams):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
        def main():
            A(n=1)
            A(best_of=1)  #> break call-mismatch best_of
    """,
    "a module's dict that is edited later": """
        == plugin/a.py
        from vllm.utils import need, make
        from vllm_compat import vllm_version_is
        KW = {"a": 1}
        OLD = {"size": 1, "eagle": 1}
        if not vllm_version_is("0.28.0"):
            KW["b"] = 1
            del OLD["eagle"]
        def f():
            need(**KW)
            make(**OLD)
    """,
    "a dict that a helper builds for each vLLM": """
        == plugin/a.py
        from vllm.utils import need, make
        from vllm_compat import vllm_version_is
        def kw():
            d = {"a": 1}
            if not vllm_version_is("0.28.0"):
                d["b"] = 1
            return d
        def pick():
            if vllm_version_is("0.28.0"):
                return {"eagle": 1}
            return {"drop": 1}
        def f():
            need(**kw())
            make(1, **pick())
    """,
    "a constructor of vLLM's that hands everything on": """
        == vllm/k.py
        class Base:
        -    def __init__(self, a, b=0): ...
        +    def __init__(self, a): ...
        class K(Base):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
        == plugin/a.py
        from vllm.k import K
        K(1, b=1)  #> break call-mismatch `Base()`
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
