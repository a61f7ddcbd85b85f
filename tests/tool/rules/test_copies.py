"""Copied bodies that vLLM has moved on from."""

import pytest

SCENARIOS = {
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
    "another way to the same result": """
        == plugin/a.py
        from vllm.sched import Scheduler, Output
        class Mine(Scheduler):
            def schedule(self):
                return Output(tokens=0, ids=[])  #> silent copied-body has_sync
    """,
    "a patch from another file": """
        == plugin/a.py
        from vllm.sched import Scheduler
        from .impl import schedule
        Scheduler.schedule = schedule  #> silent copied-body has_sync
        == plugin/impl.py
        from vllm.sched import Output
        def schedule(self):
            tokens = len(self.running) + 1
            ids = [r.status for r in self.running]
            return Output(tokens=tokens, ids=ids)
    """,
    "a copy that renames its parameter": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Mine(Scheduler):
            def add(self, req):  #> silent copied-body arrived
                req.status = 1
                self.running.append(req)
    """,
    "a copy in a mixin": """
        == plugin/a.py
        from vllm.sched import Scheduler, Output
        class Fast:
            def schedule(self):
                tokens = len(self.running) + 1
                ids = [r.status for r in self.running]
                return Output(tokens=tokens, ids=ids)  #> silent copied-body has_sync
        class Mine(Fast, Scheduler): ...
    """,
    "a comment that names the original": """
        == plugin/a.py
        from vllm.sched import Scheduler, Output
        class Mine(Scheduler):
            def schedule(self):
                \"""Copied from Scheduler.schedule in vLLM.\"""
                # not super().schedule()
                tokens = len(self.running) + 1
                ids = [r.status for r in self.running]
                return Output(tokens=tokens, ids=ids)  #> silent copied-body has_sync
    """,
    "a copy that renames its result": """
        == vllm/k.py
        class Out:
            def __init__(self, a):
                self.a = a
                self.sync = False
        class S:
            def schedule(self):
                out = Out(self.count())
        +        out.sync = self.pending()
                return out
        def go(s: S): return s.schedule().sync
        == plugin/a.py
        from vllm.k import S, Out
        class A(S):
            def schedule(self):  #> silent copied-body sync
                result = Out(self.count())
                return result
    """,
    "a new counter": """
        == vllm/k.py
        class S:
            def __init__(self):
                self.n = 0
        +        self.steps = 0
            def step(self, x):
                self.n += x
        +        self.steps += 1
            def stats(self):
        -        return self.n
        +        return self.n, self.steps
        == plugin/a.py
        from vllm.k import S
        class A(S):
            def step(self, x):  #> silent copied-body steps
                self.n += x
    """,
    "a call on a part of unknown type": """
        == vllm/k.py
        class M:
            def alloc(self, n, delay=False): ...
        class S:
            def __init__(self, manager):
                self.manager = manager
            def step(self, x):
        -        return self.manager.alloc(x)
        +        return self.manager.alloc(x, delay=True)
        == plugin/a.py
        from vllm.k import S
        class A(S):
            def step(self, x):
                return self.manager.alloc(x + 1)  #> silent copied-body delay
    """,
    "a wrapper that a function makes": """
        == plugin/a.py
        from vllm.sched import Scheduler
        def wrap(orig):
            def init(self, *a, **k):
                orig(self, *a, **k)
            return init
        Scheduler.__init__ = wrap(Scheduler.__init__)
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
