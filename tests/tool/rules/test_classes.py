"""Abstract methods, constructors, fields, and names that are another kind of thing now."""

# A scenario's findings stand on the line that has them.
# ruff: noqa: E501

import pytest

from ..scenarios import assert_scenario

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
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(cli, tmp_path, name):
    assert_scenario(cli, tmp_path, SCENARIOS[name])
