"""Abstract methods, constructors, fields, and names that are another kind of thing now."""

# A scenario's findings stand on the line that has them.
# ruff: noqa: E501

import pytest

NOW_A_FIELD = """
        == vllm/k.py
        class K:
            def __init__(self):
                self._n = 1
        +        self.n = 1
        -    @property
        -    def n(self): return self._n
        def go(k: K): return k.n"""
SCENARIOS = {
    "abstract methods": """
        == vllm/a.py
        from abc import ABC, abstractmethod
        class Base(ABC):
            @abstractmethod
            def old(self): ...
        +    @abstractmethod
        +    def new(self): ...
        == plugin/a.py
        from vllm.a import Base
        class Lacks(Base):  #> break abstract-method `Base.new` is now abstract
            def old(self): ...
        class Has(Base):
            def old(self): ...
            def new(self): ...
    """,
    "kinds": """
        == vllm/a.py
        -class Layer:
        -    def load(self): ...
        +def Layer(): ...
        class Config:
        -    @property
        -    def size(self): ...
        -    def ready(self): ...
        +    @property
        +    def ready(self): ...
        +    def __init__(self):
        +        self.size = 1
        == plugin/a.py
        from vllm.a import Config, Layer
        class Mine(Layer): ...  #> break changed-kind now a function
        def f(x, config: Config):
            Layer()
            isinstance(x, Layer)  #> break changed-kind needs a class
            Layer.load  #> break changed-kind has no `load`
            Layer.load = f  #> silent changed-kind this patch of `load`
            config.size
            config.ready()  #> break changed-kind was a method, and is now a property
        class MyConfig(Config):
            @property
            def size(self): ...  #> break changed-kind has no setter
    """,
    "a constructor's call of its base, however it is written": """
        == vllm/a.py
        class Root:
            def __init__(self): ...
        class Base(Root):
            def __init__(self):
        +        self.limit = 1
                pass
            def run(self):
        +        print(self.limit)
                pass
        == plugin/a.py
        from vllm.a import Base as Renamed, Root
        class Late(Renamed):
            def __init__(self):
                self.table: dict[str, int] = {}
                super().__init__()
        class Named(Renamed):
            def __init__(self):
                Renamed.__init__(self)
        class Past(Renamed):
            def __init__(self):  #> break skipped-init `limit`
                # Renamed.__init__(self)
                Root.__init__(self)
    """,
    "a class that never had all of its base's attributes": """
        == vllm/a.py
        class Base:
            def __init__(self):
                self.queue = 1
        +        self.limit = self.count = 1
            def unused(self):
                print(self.queue)
        +        print(self.limit)
            def used(self):
                pass
        +        print(self.count)
        == plugin/a.py
        from vllm.a import Base
        class Mine(Base):
            def __init__(self):  #> review skipped-init limit #> break skipped-init count #> review copied-body B
                pass
    """,
    "constructors and fields": """
        == vllm/a.py
        from dataclasses import dataclass
        class Base:
            def __init__(self):
        +        self.limit = self.unused = 1
                pass
            def run(self):
        +        print(self.limit)
                pass
        @dataclass
        class Data:
            a: int
        +    b: int = 0
        == plugin/a.py
        from dataclasses import dataclass
        from vllm.a import Base, Data
        class Skips(Base):
            def __init__(self):  #> break skipped-init lacks `limit` for vllm/a.py:7
                self.own = 1
        class Sets(Base):
            def __init__(self):
                self.limit = 1
        class Calls(Base):
            def __init__(self):
                super().__init__()
        @dataclass
        class More(Data):  #> break field-order `Data.b` now has a default
            c: int
        @dataclass(kw_only=True)
        class Named(Data):
            c: int
    """,
    "a base that only its heir completes": """
        == plugin/a.py
        from vllm.sched import Interface
        class Base(Interface):
            def schedule(self): ...
        class Child(Base):
            def pause(self): ...
        def main():
            Child()
    """,
    "a base that is constructed too": """
        == plugin/a.py
        from vllm.sched import Interface
        class Base(Interface):  #> break abstract-method pause
            def schedule(self): ...
        class Child(Base):
            def pause(self): ...
        def main():
            Base()
    """,
    "a union for isinstance": """
        == plugin/a.py
        from vllm.layers import MoE
        def f(x):
            return isinstance(x, MoE | int)  #> break changed-kind MoE
    """,
    "fields, properties and methods that change places": """
        == plugin/a.py
        from vllm.sched import Scheduler
        def f(s: Scheduler):
            s.depth
            s.ready()  #> break changed-kind ready
            s.level = 2  #> break changed-kind level
            s.level
            return s.count + 1  #> silent changed-kind count
    """,
    "a property's getter": """
        == plugin/a.py
        from vllm.sched import Scheduler
        orig = Scheduler.depth.fget  #> break changed-kind depth
    """,
    "a property's setter": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class A(Scheduler):
            @Scheduler.depth.setter  #> break changed-kind depth
            def depth(self, v): ...
    """,
    "a method over a field": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class A(Scheduler):
            def ready(self): return False  #> silent changed-kind ready
    """,
    "an attribute that other code reads": """
        == vllm/k.py
        class W:
            def __init__(self):
                self.a = 1
        +        self.rank = 0
        def run(w: W):
        -    return w.a
        +    return w.a + w.rank
        == plugin/a.py
        from vllm.k import W, run
        class A(W):
            def __init__(self):  #> break skipped-init rank  #> review copied-body `W()`
                self.a = 2
        def main():
            run(A())
    """,
    "a property patched over a field": f"""{NOW_A_FIELD}
        == plugin/a.py
        from vllm.k import K
        K.n = property(lambda self: 2)  #> break changed-kind `K.n`
        def main():
            K()
    """,
    "a cached property over a field": f"""{NOW_A_FIELD}
        == plugin/a.py
        from functools import cached_property
        from vllm.k import K
        class A(K):
            @cached_property
            def n(self): return 2  #> silent changed-kind `K.n`
        class B(K):
            def f(self): return super().n  #> break changed-kind `K.n`
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
