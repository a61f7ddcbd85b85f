"""Names, receivers and patches that the code does not spell out where it uses them."""

# A scenario's findings stand on the line that has them.
# ruff: noqa: E501

import pytest

from ..scenarios import assert_findings, lay_out

SCENARIOS = {
    "names from a list": """
        == vllm/a.py
        class Config:
            kept = 0
        -    gone = 0
        -    old_name = 0
        +    new_name = 0
        == plugin/a.py
        from vllm.a import Config
        FLAGS = ("kept", "gone")
        def reads(config: Config):
            return [getattr(config, flag) for flag in FLAGS]  #> break member-gone `Config.gone`
        def probes(config: Config):
            for flag in ["kept", "gone", "never"]:
                if hasattr(config, flag):  #> silent dead-probe `Config.gone`
                    setattr(config, flag, getattr(config, flag))
        def chooses(config: Config, era):
            name = {"old": "old_name", "new": "new_name"}[era]
            return getattr(config, name)
        def bridges(config: Config):
            for name in ("new_name", "old_name"):
                if hasattr(config, name):
                    return getattr(config, name)
    """,
    "a class that is passed decides the result": """
        == vllm/a.py
        from typing import TypeVar
        T = TypeVar("T")
        class Layer:
        -    def spec(self): ...
            def kept(self): ...
        def layers(config, kind: type[T]) -> dict[str, T]: ...
        def first(kind: type[T]) -> T: ...
        def names(kind: type[T]) -> list[str]: ...
        == plugin/a.py
        from typing import Any, cast
        from vllm.a import Layer, first, layers, names
        def f(config):
            for layer in layers(config, cast(type[Any], Layer)).values():
                layer.spec()  #> break member-gone `Layer.spec`
            first(kind=Layer).spec()  #> break member-gone `Layer.spec`
            names(Layer)[0].spec()
            first(config).spec()
    """,
    "names that say what they hold": """
        == vllm/config.py
        class VllmConfig:
        -    swap = 0
        +    spill = 0
            kept = 0
        == plugin/a.py
        from types import SimpleNamespace
        from typing import Any
        def vague(vllm_config: Any):
            return vllm_config.swap, vllm_config.own  #> break member-gone `VllmConfig.swap`
        def held(runner):
            return runner.vllm_config.swap  #> break member-gone `VllmConfig.swap`
        def received(queue):
            vllm_config = queue.get()
            return vllm_config.swap  #> break member-gone `VllmConfig.swap`
        def guarded(vllm_config: Any):
            return vllm_config.spill if hasattr(vllm_config, "spill") else vllm_config.swap
        def stand_in():
            vllm_config = SimpleNamespace(swap=1)
            return vllm_config.swap
        == plugin/test_a.py
        def check(runner):
            return runner.vllm_config.swap
    """,
    "a self that only the imports tell": """
        == vllm/models/gemma.py
        class Gemma:
            kept = 0
        -    def clear_prefix(self): ...
        -    def still_elsewhere(self): ...
        -    own_value = 0
        def still_elsewhere(): ...
        == plugin/a.py
        from vllm.models.gemma import Gemma
        def forward(self):
            self.clear_prefix()  #> break member-gone `Gemma.clear_prefix`
            self.still_elsewhere()
            self.own_value = 1
            return self.own_value
    """,
    "keywords that a constructor hands on": """
        == vllm/a.py
        from dataclasses import dataclass
        class Manager:
        -    def __init__(self, size, eagle=False): ...
        +    def __init__(self, size, rank): ...
        @dataclass
        class Output:
            tokens: int
        -    prefix: int
        == plugin/a.py
        from vllm.a import Manager, Output
        class Mine(Manager):
            def __init__(self, own, **kwargs):
                super().__init__(size=own, **kwargs)
        class Filters(Manager):
            def __init__(self, **kwargs):
                kwargs.pop("eagle")
                super().__init__(**kwargs)
        class Ranked(Output):
            def __init__(self, *args, rank=0, **kwargs):
                super().__init__(*args, **kwargs)
        def f():
            Mine(1, eagle=True)  #> break call-mismatch no longer takes `eagle` #> break call-mismatch now requires `rank`
            Filters(size=1, eagle=True)
            Ranked(1, prefix=2, rank=3)  #> break call-mismatch no longer takes `prefix`
    """,
    "a decorator that patches": """
        == vllm/a.py
        class Layer:
        -    def load(self, dtype): ...
        +    def load(self): ...
        -    scale = 1
        -def pad(x): ...
        +def pad(x, align=1): ...
        def run(layer: Layer):
        -    layer.load(0), pad(1)
        +    layer.load(), pad(1, align=8)
        == plugin/a.py
        from vllm.a import Layer
        def register_patch(*args, **options): ...
        def dispatch(name): ...
        @register_patch(target="vllm.a.pad", reason="faster")
        def pad(x): ...  #> break override-signature now takes `align`
        @register_patch(Layer, "load")
        def load(self, dtype):  #> break override-signature no longer takes `dtype`
            return self.scale  #> break member-gone `Layer.scale`
        @register_patch("vllm.a.pad", build=True)
        def build(): ...
        @dispatch("vllm.a.pad")
        def other(x): ...
    """,
    "a constructor that is newly passed an old keyword": """
        == vllm/a.py
        class Cache:
            def __init__(self, size, bounded=False): ...
        def build():
        -    return Cache(1)
        +    return Cache(1, bounded=True)
        == plugin/a.py
        from vllm import a
        class Mine(a.Cache):
            def __init__(self, size):  #> break override-signature now passes `bounded`
                super().__init__(size)
        a.Cache = Mine
    """,
    "a scheduler that the engine constructs": """
        == vllm/a.py
        class Scheduler:
        -    def __init__(self, log=False): ...
        +    def __init__(self, stats=False): ...
        def scheduler_class(config) -> type[Scheduler]: ...
        class EngineCore:
            def __init__(self, config):
                made = scheduler_class(config)
        -        self.scheduler = made(log=True)
        +        self.scheduler = made(stats=True)
        == plugin/a.py
        from vllm.a import EngineCore, Scheduler
        class Mine(Scheduler):
            def __init__(self, log=False): ...  #> break override-signature now takes `stats`
        class Optional(EngineCore):
            def __init__(self, config): ...  #> review copied-body has changed
        def configure(config):
            config.scheduler_cls = Mine
    """,
    "members that a helper or a table sets": """
        == vllm/a.py
        +def make_weights(layer):
        +    layer.weights = 0
        class Layer:
            def __init__(self):
        -        self.weights = self.bias = self.gone = 0
        +        make_weights(self)
        +        for name in ("bias",):
        +            setattr(self, name, 0)
        == plugin/a.py
        from vllm.a import Layer
        def f(layer: Layer):
            layer.weights
            layer.bias  #> review member-gone from a table
            layer.gone  #> break member-gone is gone
        def restore(layer):
        \tlayer.gone = 0
        class Tabbed(Layer):
        \tdef __init__(self):  #> review copied-body has changed
        \t\trestore(self)
        \tdef read(self):
        \t\treturn self.gone
    """,
    "overrides that the plugin calls too": """
        == vllm/a.py
        class WorkerBase:
        -    def get_spec(self): ...
        -    def hook(self): ...
        -    def step(self): ...
        -    def for_others(self): ...
            setting = []
            def run(self):
        -        return self.hook(), self.step(), self.setting
        +        return None
        def ask(executor, worker: WorkerBase):
        -    return executor.collective_rpc("get_spec"), worker.for_others()
        +    return None
        == plugin/a.py
        from vllm.a import WorkerBase
        class Mine(WorkerBase):
            setting = ["A"]  #> silent dead-write no longer reads `WorkerBase.setting`
            def get_spec(self): ...  #> silent dead-override no longer calls
            def hook(self): ...  #> review dead-override no longer calls
            def step(self): ...  #> review dead-override no longer calls
            def for_others(self): ...
            def own(self, other):
                return self.get_spec(), self.hook(), other.step(), self.for_others()
    """,
    "a probe that only subclasses still answer": """
        == vllm/a.py
        class Spec:
        -    rows = 0
            size = 0
        class Wide(Spec):
            rows = 1
        == plugin/a.py
        from vllm.a import Spec
        def f(spec: Spec):
            return getattr(spec, "rows", 0)  #> review dead-probe such as `Wide`
    """,
    "guards that list names": """
        == vllm/a.py
        -def gone(): ...
        -def make(size, eagle=False): ...
        +def make(size): ...
        == plugin/a.py
        from vllm import a
        def f():
            if "gone" in dir(a):
                a.gone()
            if "eagle" in a.make.__code__.co_varnames:
                a.make(1, eagle=True)
            if "make" in dir(a):
                a.gone()  #> break member-gone is gone
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])


def test_alone_a_computed_member_is_not_missed(cli, tmp_path):
    scenario = """
        == vllm/a.py
        class Layer:
            def __init__(self, names):
                for name in names:
                    setattr(self, name, 0)
        class Plain:
            def update(self, name, value):
                setattr(self, name, value)
        == plugin/a.py
        from vllm.a import Layer, Plain
        def f(layer: Layer, plain: Plain):
            layer.scale
            plain.scale  #> break member-gone does not exist
    """
    expected = lay_out(tmp_path, scenario)

    assert_findings(cli("check", "plugin", "--to", "new", "--format=json"), expected)
