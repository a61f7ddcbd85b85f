"""Each rule on what it must find, beside the near misses that it must not."""

import re

import pytest

from tests.trees import ROOT
from vllm_compat.tool.rules import rule_names

from .scenarios import BOTH, assert_findings, assert_scenario, lay_out

SCENARIOS = {
    "imports": """
        == vllm/gone.py
        -class Moved: ...
        == vllm/home.py
        +class Moved: ...
        def kept(): ...
        -def starred(): ...
        == vllm/star.py
        from vllm.home import *
        == vllm/shim.py
        -def kept(): ...
        +from vllm.home import kept
        -def __getattr__(name):
        -    if name == "lazy":
        -        from vllm.home import kept
        -        return kept
        -    raise AttributeError(name)
        == plugin/a.py
        from typing import TYPE_CHECKING
        from vllm.gone import Moved  #> break import-gone `Moved` is now in `vllm.home`
        from vllm.shim import (
            kept,
            lazy,  #> break import-gone `vllm.shim.lazy` is gone
        )
        from vllm.star import starred  #> break import-gone starred
        from vllm.never import there
        import vllm._C
        if TYPE_CHECKING:
            from vllm.gone import Moved as Typed  #> review import-gone Only type checkers
        def late():
            import vllm.gone  #> break import-gone The module `vllm.gone` is gone
    """,
    "dotted names": """
        == vllm/worker.py
        -class Worker: ...
        class Other:
        -    def step(self): ...
            def run(self): ...
        == plugin/a.py
        import logging
        from unittest.mock import patch
        BASE = "vllm.worker"
        def f(config):
            config.worker_cls = "vllm.worker.Worker"  #> break dotted-name-gone Worker
            patch("vllm.worker.Other.step")  #> break dotted-name-gone Other.step
            patch(f"{BASE}.Other.step")  #> break dotted-name-gone Other.step
            patch("vllm.worker.Other.run")
            patch("vllm.worker.Other.step", create=True)
            logging.getLogger("vllm.worker.Worker")
            return config.name == "vllm.worker.Worker"  #> silent dotted-name-gone Worker
    """,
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
    "overrides": """
        == vllm/a.py
        class Base:
        -    def called(self): ...
        +    def called(self, throttle=False): ...
        -    def uncalled(self): ...
        +    def uncalled(self, extra=0): ...
        -    def fewer(self, a, b): ...
        +    def fewer(self, a): ...
        -    def typed(self, x: int) -> None: ...
        +    def typed(self, x: int | str) -> bool: ...
        +    def fresh(self, a): ...
            def steady(self, a=0, b=0): ...
        class Middle(Base): ...
        == vllm/core.py
        from vllm.a import Base
        def step(base: Base):
        -    base.called()
        +    base.called(True)
        -    base.fewer(1, 2)
        +    base.fewer(1)
        -    base.steady(a=1)
        +    base.steady(a=1, b=2)
        == plugin/a.py
        from vllm.a import Middle
        class Narrow(Middle):
            def called(self): ...  #> break override-signature vllm/core.py:3
            def uncalled(self): ...  #> review override-signature No call in vLLM
            def fewer(self, a, b): ...  #> break override-signature no longer takes `b`
            def fresh(self, a, b): ...  #> review override-signature is new
            def steady(self): ...  #> break override-signature vLLM now passes `b`
        class Typed(Middle):
            def typed(self, x):  #> review parameter-type str #> review result-shape `bool`
                print(x)
        class Wide(Middle):
            def called(self, *args, **kwargs): ...
            def fewer(self, a, b=None): ...
    """,
    "patches and replacements": """
        == vllm/a.py
        -def helper(a): ...
        +def helper(a, b=0): ...
        class Layer:
        -    def __init__(self, size): ...
        +    def __init__(self, size, bias=False): ...
        def build():
        -    return Layer(1), helper(1)
        +    return Layer(1, bias=True), helper(1, b=2)
        == vllm/other.py
        from vllm.a import helper
        def use():
            return helper(1)
        == plugin/a.py
        import vllm.a, vllm.other
        def mine(a): ...  #> break override-signature vllm/a.py:5
        vllm.a.helper = mine
        def elsewhere(a): ...  #> review override-signature No call in vLLM
        vllm.other.helper = elsewhere
        @vllm.a.Layer.register_oot
        class Registered(vllm.a.Layer):
            def __init__(self, size):  #> break override-signature now takes `bias`
                super().__init__(size)
        class OwnUse(vllm.a.Layer):
            def __init__(self, other):
                super().__init__(other)
    """,
    "copied bodies": """
        == vllm/a.py
        from dataclasses import dataclass
        @dataclass
        class Output:
            tokens: int
        +    has_sync_loads: bool = False
        class Scheduler:
            def schedule(self):
                tokens = self.count()
        -        return Output(tokens=tokens)
        +        return Output(tokens=tokens, has_sync_loads=self.loads)
            def finish(self, request):
                request.done = self.now()
        +        request.reason = "done"
            def tidy(self):
        -        self.queue.clear()
        +        self.queue.reset()
            def same(self):
        -        return self.count(1)  # before
        +        \"""Only its looks have changed.\"""
        +        return self.count(
        +            1,
        +        )
        == plugin/a.py
        from vllm.a import Output, Scheduler
        class Copy(Scheduler):
            def schedule(self):
                tokens = self.count() + 1
                return Output(tokens=tokens)  #> silent copied-body now passes `has_sync_loads`
            def finish(self, request):  #> silent copied-body now sets `request.reason`
                request.done = self.now()
            def tidy(self):  #> review copied-body has changed
                self.queue.clear()
            def same(self):
                return 2
        class Wrapper(Scheduler):
            def schedule(self):
                return super().schedule()
        original = Scheduler.tidy
        def tidy(self):
            original(self)
        Scheduler.tidy = tidy
    """,
    "dead code": """
        == vllm/a.py
        -def helper(): ...
        class Spec:
            def __init__(self):
        -        self.num_blocks = 0
        +        self.num_chunks = 0
        -        self.unread = self.flag = 0
            def size(self):
        -        return self.num_blocks + self.hook() + self.shared()
        +        return self.num_chunks
        -    def hook(self): ...
        -    def shared(self): ...
        == plugin/a.py
        from vllm import a
        a.helper = print  #> silent dead-patch `vllm.a.helper` is gone
        a.Spec.hook = print  #> silent dead-patch `Spec.hook` is gone
        a.Spec.brand_new = print
        class Mine(a.Spec):
            def hook(self): ...  #> silent dead-override Nothing calls this override
            def shared(self): ...
        class Manager:
            def shared(self, layer):
                layer.shared()
        def f(spec: a.Spec):
            spec.num_blocks = 4  #> silent dead-write called `num_chunks` now
            spec.unread = 1
            spec.own_note = 1
            getattr(spec, "never", None)
            return getattr(spec, "flag", 0)  #> silent dead-probe always falls back
        def bridge(spec: a.Spec):
            return spec.num_blocks if hasattr(spec, "num_blocks") else spec.num_chunks
    """,
    "environment variables": """
        == vllm/envs.py
        import os
        environment_variables = {
            "VLLM_KEPT": lambda: os.getenv("VLLM_KEPT"),
        -    "VLLM_GONE": lambda: os.getenv("VLLM_GONE"),
            "VLLM_UNREAD": lambda: os.getenv("VLLM_UNREAD"),
        }
        def __getattr__(name):
            if name in environment_variables:
                return environment_variables[name]()
            raise AttributeError(name)
        == vllm/a.py
        from vllm import envs
        print(envs.VLLM_KEPT)
        -print(envs.VLLM_GONE, envs.VLLM_UNREAD)
        +# envs.VLLM_UNREAD
        == plugin/a.py
        import os
        os.environ["VLLM_GONE"] = "1"  #> silent dead-env no longer reads `VLLM_GONE`
        os.environ.setdefault("VLLM_UNREAD", "1")  #> silent dead-env VLLM_UNREAD
        os.environ["VLLM_KEPT"] = os.environ["VLLM_OF_THE_PLUGIN"] = "1"
        == plugin/b.py
        from vllm import envs
        envs.VLLM_KEPT
        envs.VLLM_GONE  #> break member-gone `vllm.envs.VLLM_GONE` is gone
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
    "what stands in for a class or a kernel": """
        == vllm/a.py
        import triton
        class Graphs:
        -    def __init__(self, size): ...
        +    def __init__(self, size, runner=None): ...
        class Buffer:
        -    def __init__(self):
        -        self.view = 1
        +    def view(self, n): ...
        class Attention:
        -    def __init__(self, size): ...
        +    def __init__(self, size, builder=None): ...
        @triton.jit
        -def kernel(a): ...
        +def kernel(a, b): ...
        def build(cls):
        -    Graphs(1), kernel[(1,)](1)
        +    Graphs(1, runner=2), kernel[(1,)](1, 2)
        +    cls = Attention
        +    extra = {"builder": 1} if cls else {}
        +    cls(1, **extra)
        == plugin/a.py
        from vllm import a
        def factory(size): ...  #> break override-signature now takes `runner`
        class MyBuffer:
            @property
            def view(self): ...  #> break changed-kind was a field, and is now a method
        def init(self, size): ...  #> break override-signature now takes `builder`
        def kernel(a): ...  #> break override-signature now takes `b`
        a.Graphs, a.Buffer, a.Attention.__init__, a.kernel = factory, MyBuffer, init, kernel
    """,
    "a copy with several calls, a dict, and a way back to the original": """
        == vllm/a.py
        -def make(tokens, blocks=0): ...
        +def make(tokens, blocks=0, rope=0): ...
        class Scheduler:
            def schedule(self, tokens, blocks):
        -        return make(tokens), make(tokens, blocks=blocks)
        +        return make(tokens, rope=1), make(tokens, blocks=blocks, rope=1)
        == plugin/a.py
        from vllm.a import Scheduler, make
        class Copy(Scheduler):
            def schedule(self, tokens, blocks):
                if self.is_off:
                    return super().schedule(tokens, blocks)
                first = make(tokens)  #> silent copied-body `rope`
                options = {"blocks": blocks}
                if first:
                    options["other"] = 1
                return first, make(tokens, **options)  #> silent copied-body `rope`
    """,
    "a class that the platform names in a string": """
        == vllm/a.py
        class Communicator:
        -    def __init__(self, group, device, name=""): ...
        +    def __init__(self, group, device, name="", all2all=False): ...
        def start(platform):
            communicator_cls = resolve(platform.communicator())
        -    communicator_cls(group=1, device=2)
        +    communicator_cls(group=1, device=2, all2all=True)
        == plugin/a.py
        from vllm.a import Communicator
        class Mine(Communicator):
            def __init__(self, group, device):  #> break override-signature vllm/a.py:5
                super().__init__(group, device)
        def communicator():
            return "plugin.a.Mine"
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
    "a constructor that holds a copy of its base's base": """
        == vllm/a.py
        def make_manager(spec, pool, role=None): ...
        class Base:
            def __init__(self, spec, pool):
        -        self.manager = make_manager(spec=spec, pool=pool)
        +        self.manager = make_manager(spec=spec, pool=pool, role=spec)
        class Hybrid(Base):
            def __init__(self, spec, pool):
                super().__init__(spec, pool)
        == plugin/a.py
        from vllm.a import Hybrid, make_manager
        class Copied(Hybrid):
            def __init__(self, spec, pool):
                self.manager = make_manager(spec=spec, pool=pool)  #> silent copied-body role
        class Extended(Hybrid):
            def __init__(self, spec, pool):
                super().__init__(spec, pool)
                self.manager = make_manager(spec=spec, pool=pool)
    """,
    "calls that the plugin's platform never reaches": """
        == vllm/a.py
        class WorkerBase: ...
        class Runner:
        -    def load(self): ...
        -    def run(self): ...
        +    def load(self, context=None): ...
        +    def run(self, fused=False): ...
        class Worker(WorkerBase):
            def start(self, runner: Runner):
                runner.load()
        +        runner.load(context=1)
        -def make(size, tokens=0): ...
        +def make(size): ...
        == vllm/models/amd/decode.py
        from vllm.a import Runner
        def decode(runner: Runner):
            runner.run()
        +    runner.run(fused=True)
        == plugin/a.py
        import vllm.a
        from vllm.a import Runner, WorkerBase
        class MyWorker(WorkerBase): ...
        class MyRunner(Runner):
            def load(self): ...  #> review override-signature No call in vLLM
            def run(self): ...  #> review override-signature amd/decode.py
        def own_make(*args, **kwargs):
            return vllm.a.make(*args)
        vllm.a.make = own_make
        == plugin/b.py
        from vllm.a import make
        make(1, tokens=2)  #> review call-mismatch The plugin patches it
    """,
    "what only looks dead, or like a copy": """
        == vllm/envs.py
        variables = {
        -    "VLLM_CHANNEL": lambda: 1,
        }
        def __getattr__(name):
            return variables[name]()
        == vllm/a.py
        import vllm.envs as envs
        class Metadata:
            size: int
        -    lengths: int
        class Worker:
            def run(self, metadata: Metadata):
        -        print(metadata.lengths, envs.VLLM_CHANNEL, "by_name")
                pass
        -    def never_called(self): ...
        -    def by_name(self): ...
        class Cache:
        -    def __init__(self, size): ...
        +    def __init__(self, size, stride=0, replay=0): ...
        == vllm/v4.py
        from vllm.a import Cache
        -Cache(1)
        +Cache(1, replay=1)
        == vllm/v5.py
        +from vllm.a import Cache
        +def build():
        +    Cache(1, stride=1)
        == plugin/envs.py
        variables = {"VLLM_CHANNEL": lambda: 2}
        def __getattr__(name):
            return variables[name]()
        == plugin/a.py
        import vllm.v4
        from vllm.a import Cache, Metadata, Worker
        class MyMetadata(Metadata):
            lengths: int
        def fill(metadata: Metadata):
            metadata.lengths = 1  #> review dead-write MyMetadata
        class MyWorker(Worker):
            def never_called(self): ...  #> review dead-override did not call it either
            def by_name(self): ...  #> silent dead-override Nothing calls
        class MyCache(Cache):
            def __init__(self, size):  #> break override-signature replay #> review override-signature stride
                super().__init__(size)
        vllm.v4.Cache = MyCache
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
    "an override for each era": """
        == vllm/a.py
        class Worker:
        -    def get_cache_spec(self): ...
        +    def get_cache_configs(self): ...
        == plugin/a.py
        from vllm.a import Worker
        class Mine(Worker):
            def get_cache_spec(self): ...
            def get_cache_configs(self): ...
    """,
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
    "what the plugin's own overrides keep from running": """
        == vllm/a.py
        class Layer:
        -    def scale(self): ...
        +    def scale(self, factor=1): ...
        class Runner:
            def __init__(self):
        +        self.limit = 1
                self.layer = Layer()
            def execute(self):
        -        self.layer.scale()
        +        self.layer.scale(factor=self._limit())
        +    def _limit(self):
        +        return self.limit
        == plugin/a.py
        from vllm.a import Layer, Runner
        class MyLayer(Layer):
            def scale(self): ...  #> review override-signature No call in vLLM
        class MyRunner(Runner):
            def __init__(self): ...  #> review copied-body has changed
            def execute(self): ...  #> review copied-body has changed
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
    "what was dead or broken before": """
        == vllm/a.py
        -UNREAD = False
        -READ = False
        -print(READ)
        -def build(a, b): ...
        +def build(a, inserted, b): ...
        class Engine:
            pass
        -    @staticmethod
        -    def for_users(): ...
        == plugin/a.py
        from vllm import a
        a.UNREAD = True
        a.READ = True  #> silent dead-patch READ
        a.build(1, 2, 3)
        a.build(1, 2)  #> break call-mismatch now requires `inserted`
        class Mine(a.Engine):
            @staticmethod
            def for_users(): ...  #> review dead-override users may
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


def test_one_vllm_alone_shows_old_faults_too(cli, tmp_path):
    scenario = """
        == vllm/a.py
        class Base:
            def run(self, a):
                self.hook(1)
            def hook(self, a): ...
        == plugin/a.py
        from vllm.a import Base, never  #> break import-gone does not exist
        class Mine(Base):
            def hook(self): ...  #> break override-signature takes `a`
        def f(base: Base):
            base.run(1)
            base.run(b=1, a=1)  #> break call-mismatch does not take `b`
            base.never  #> break member-gone does not exist
    """
    expected = lay_out(tmp_path, scenario)

    assert_findings(cli("check", "plugin", "--to", "new", "--format=json"), expected)


def test_a_new_name_is_the_successor_of_one_old_name_only(cli, tmp_path):
    scenario = """
        == vllm/a.py
        -def f(cpu_blocks=0, num_cpu_blocks=0): ...
        +def f(num_cpu_chunks=0): ...
        == plugin/a.py
        from vllm.a import f
        f(cpu_blocks=1, num_cpu_blocks=1)
    """
    lay_out(tmp_path, scenario)

    findings = cli("check", "plugin", *BOTH, "--format=json").json["findings"]

    assert [f.get("hint") for f in findings] == [None, "It seems to be called `num_cpu_chunks` now"]


def test_every_rule_has_a_test_and_an_entry_in_the_docs():
    tested = set(re.findall(r"#> \w+ (\S+)", "".join(SCENARIOS.values())))
    page = (ROOT / "docs/rules.md").read_text(encoding="utf-8")

    assert tested == set(re.findall(r"(?m)^## `(.*)`", page)) == set(rule_names())
