"""Overrides, patches and replacements that cannot take what vLLM passes."""

import pytest

SCENARIOS = {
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
    "by keyword only": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Mine(Scheduler):
            @staticmethod
            def check(config, *, strict=False): ...  #> break override-signature strict
    """,
    "required, where vLLM leaves it out": """
        == plugin/a.py
        from vllm.sched import Scheduler
        from vllm_compat import vllm_version_is
        class Mine(Scheduler):
            if vllm_version_is("0.28.0"):
                def idle(self): ...
            else:
                def idle(self, force): ...  #> break override-signature force
    """,
    "a new name that **kwargs swallows": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Mine(Scheduler):
            def finish(self, ids, **kwargs): ...  #> break override-signature ids
    """,
    "a mixin before the base": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Logging:
            def update(self, output): ...  #> break override-signature draft
        class Mine(Logging, Scheduler): ...
    """,
    "a mixin after the base": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class LoggingMixin:
            def update(self, output): ...
        class Mine(Scheduler, LoggingMixin): ...
    """,
    "a caller of unknown type": """
        == vllm/k.py
        class K:
        -    def run(self): ...
        +    def run(self, fast=False): ...
        def go(k):
        -    k.run()
        +    k.run(True)
        == plugin/a.py
        from vllm.k import K
        class A(K):
            def run(self): ...  #> break override-signature fast
    """,
    "a caller of another class": """
        == vllm/k.py
        class K:
        -    def run_it(self): ...
        +    def run_it(self, fast=False): ...
        class Other:
            def run_it(self, fast=False): ...
        def go(o: Other, k: K):
            o.run_it(fast=True)
            k.run_it()
        == plugin/a.py
        from vllm.k import K
        class A(K):
            def run_it(self): ...  #> review override-signature fast
    """,
    "an object that is called": """
        == vllm/k.py
        class Proc:
        -    def __call__(self, x): ...
        +    def __call__(self, x, extra=None): ...
        def go(p: Proc):
        -    p(1)
        +    p(1, extra=2)
        == plugin/a.py
        from vllm.k import Proc
        class A(Proc):
            def __call__(self, x): ...  #> break override-signature extra
    """,
    "a worker with few parameters": """
        == vllm/k.py
        class Worker:
        -    def __init__(self, rank): ...
        +    def __init__(self, rank, driver=False): ...
        def start(config):
            worker_class = resolve(config.worker_cls)
        -    return worker_class(rank=0)
        +    return worker_class(rank=0, driver=True)
        == plugin/a.py
        from vllm.k import Worker
        class A(Worker):
            def __init__(self, rank):  #> break override-signature driver
                super().__init__(rank)
        def f(c):
            c.worker_cls = "plugin.a.A"
    """,
    "a class that a backend returns": """
        == vllm/k.py
        class Impl:
        -    def __init__(self, heads): ...
        +    def __init__(self, heads, sinks=None): ...
        class Backend:
            @staticmethod
            def get_impl_cls() -> type[Impl]: ...
        def build(b: Backend):
            impl_cls = b.get_impl_cls()
        -    return impl_cls(1)
        +    return impl_cls(1, sinks=2)
        == plugin/a.py
        from vllm.k import Impl, Backend
        class A(Impl):
            def __init__(self, heads): ...  #> break override-signature sinks
        class B(Backend):
            @staticmethod
            def get_impl_cls():
                return A
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])


def test_a_call_on_the_class_reaches_a_subclass_only_once_that_is_swapped_in(holds):
    holds("""
        == vllm/a.py
        class Kept:
            @staticmethod
        -    def make_one(): ...
        +    def make_one(size=0): ...
        class Swapped:
            @staticmethod
        -    def make_one(): ...
        +    def make_one(size=0): ...
        +print(Kept.make_one(size=1), Swapped.make_one(size=1))
        == plugin/a.py
        from vllm import a
        class Beside(a.Kept):
            @staticmethod
            def make_one(): ...  #> review override-signature No call in vLLM
        class Instead(a.Swapped):
            @staticmethod
            def make_one(): ...  #> break override-signature vllm/a.py:7
        a.Swapped = Instead
    """)
