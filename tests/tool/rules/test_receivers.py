"""Receivers in further idioms, and what does and does not supply a member."""

import pytest

SCENARIOS = {
    "a TypeVar's bound": """
        == plugin/a.py
        from typing import TypeVar
        from vllm.config import CacheConfig
        C = TypeVar("C", bound=CacheConfig)
        def f(c: C) -> C:
            c.size
            c.swap  #> break member-gone swap
    """,
    "what a context manager gives": """
        == plugin/a.py
        from vllm.config.top import Session
        def main():
            with Session() as c:
                c.size
                c.swap  #> break member-gone swap
        async def g():
            async with Session() as c:
                c.swap  #> break member-gone swap
    """,
    "what an unannotated context manager yields": """
        == plugin/a.py
        from vllm.config.top import scoped_plain
        def main():
            with scoped_plain() as c:
                c.swap  #> break member-gone swap
    """,
    "a starred target": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def f(a: list[CacheConfig]):
            first, *rest = a
            return rest[0].swap  #> break member-gone swap
    """,
    "annotated star parameters": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def f(*caches: CacheConfig, **named: CacheConfig):
            caches[0].swap  #> break member-gone swap
            named["a"].swap  #> break member-gone swap
    """,
    "a key function": """
        == plugin/a.py
        from vllm.config import VllmConfig
        def f(v: VllmConfig):
            sorted(v.many, key=lambda c: c.size)
            sorted(v.many, key=lambda c: c.swap)  #> break member-gone swap
            max(v.many, key=lambda c: c.swap)  #> break member-gone swap
            v.many.sort(key=lambda c: c.swap)  #> break member-gone swap
    """,
    "map and filter": """
        == plugin/a.py
        from vllm.config import VllmConfig
        def f(v: VllmConfig):
            list(map(lambda c: c.swap, v.many))  #> break member-gone swap
            for c in filter(None, v.many):
                c.swap  #> break member-gone swap
    """,
    "futures and queues": """
        == plugin/a.py
        from concurrent.futures import Future
        from queue import Queue
        from vllm.config import CacheConfig
        def f(future: Future[CacheConfig], q: Queue[CacheConfig]):
            future.result().swap  #> break member-gone swap
            q.get().swap  #> break member-gone swap
    """,
    "a list that is appended to": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def main():
            out = []
            out.append(CacheConfig())
            return out[0].swap  #> break member-gone swap
    """,
    "a class pattern": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def f(x):
            match x:
                case CacheConfig():
                    return x.swap  #> break member-gone swap
    """,
    "a sibling supplies nothing": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class A(Scheduler):
            MAX = 2  #> silent dead-write `Scheduler.MAX`
        class B(Scheduler):
            def f(self): return self.MAX  #> break member-gone MAX
    """,
    "a base that only its heir uses": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Base(Scheduler):
            def f(self): return self.slots  #> review member-gone `Scheduler.slots`
        class Child(Base):
            def __init__(self, c):
                super().__init__(c)
                self.slots = 2
    """,
    "a bare annotation supplies nothing": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Mine(Scheduler):
            slots: int
            def f(self): return self.slots  #> break member-gone slots
    """,
    "in a struct or a model, a bare annotation is a field": """
        == vllm/wire.py
        import msgspec, pydantic
        class Message(msgspec.Struct):
        -    rank: int
            step: int
        class Body(pydantic.BaseModel):
        -    rank: int
            step: int
        == plugin/a.py
        from vllm.wire import Body, Message
        class MyMessage(Message):
            rank: int
        class MyBody(Body):
            rank: int
        def f(message: MyMessage, body: MyBody):
            return message.rank, body.rank
    """,
    "an update supplies nothing": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Mine(Scheduler):
            def f(self):
                self.slots = self.slots + 1  #> break member-gone slots
    """,
    "the plugin's own __getattr__": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Mine(Scheduler):
            def __getattr__(self, name):
                if name == "slots":
                    return 1
                raise AttributeError(name)
            def f(self): return self.slots  #> review member-gone `Scheduler.slots`
    """,
    "an object that is not of the plugin's subclass": """
        == plugin/a.py
        from vllm.config import CacheConfig
        class Mine(CacheConfig):
            swap = 1
        def main():
            Mine().swap
            return CacheConfig().swap  #> break member-gone swap
    """,
    "a mixin's annotated self": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Extras:
            def f(self: Scheduler): return self.slots  #> break member-gone slots
    """,
    "attributes that are set together": """
        == plugin/a.py
        from __future__ import annotations
        import typing
        if typing.TYPE_CHECKING:
            from vllm.config import VllmConfig
            import vllm.sched as s
        class W:
            def __init__(self, cfg: VllmConfig, r: s.Request):
                self.cfg, self.r = cfg, r
            def f(self):
                self.r.lora  #> break member-gone lora
                return self.cfg.cache.swap  #> break member-gone swap
    """,
    "an annotation that is imported late": """
        == plugin/a.py
        def f(x):
            from vllm.config import CacheConfig
            c: CacheConfig = x
            return c.swap  #> break member-gone swap
    """,
    "the same in a nested function": """
        == plugin/a.py
        def register():
            from vllm.config import CacheConfig
            def g(c: CacheConfig):
                return c.swap  #> break member-gone swap
            return g
    """,
    "what a generator yields": """
        == plugin/a.py
        from vllm.config import VllmConfig
        def each(v: VllmConfig):
            for c in v.many:
                yield c
        def f(v: VllmConfig):
            return [c.swap for c in each(v)]  #> break member-gone swap
    """,
    "declared, and set from outside": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class A(Scheduler):
            slots: int
            def f(self): return self.slots  #> review member-gone `Scheduler.slots`
        def make(c):
            a = A(c)
            a.slots = 2
            return a
    """,
    "supplied where it is missing": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class A(Scheduler):
            def __init__(self, c):
                super().__init__(c)
                if not hasattr(self, "slots"):
                    self.slots = 1
            def f(self): return self.slots
    """,
    "supplied behind a guard": """
        == plugin/a.py
        from vllm.sched import Scheduler
        from vllm_compat import vllm_version_is
        class A(Scheduler):
            def __init__(self, c):
                super().__init__(c)
                if not vllm_version_is("0.28.0"):
                    self.slots = 1
            def f(self): return self.slots
    """,
    "a TypeVar's result may be of a subclass": """
        == plugin/a.py
        from typing import TypeVar
        from vllm.config import CacheConfig
        C = TypeVar("C", bound=CacheConfig)
        class Mine(CacheConfig):
            swap = 1
        def same(c: C) -> C: return c
        def main():
            return same(Mine()).swap  #> review member-gone `CacheConfig.swap`
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
