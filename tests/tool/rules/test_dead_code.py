"""Patches, overrides, writes, probes and variables that no longer do anything."""

# A scenario's findings stand on the line that has them.
# ruff: noqa: E501

import pytest

SCENARIOS = {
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
            def shared(self): ...  #> review dead-override no longer calls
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
    "a setting in a class's body": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class A(Scheduler):
            MAX = 8  #> silent dead-write MAX
    """,
    "defined, and no longer read": """
        == plugin/a.py
        from vllm.sched import Scheduler
        def f(s: Scheduler):
            s.budget = 4  #> silent dead-write budget
    """,
    "a probe that returns early": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def f(c: CacheConfig):
            if hasattr(c, "swap"):  #> silent dead-probe swap
                return c.swap
            return 0
    """,
    "a probe in a conditional expression": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def f(c: CacheConfig):
            return c.swap if hasattr(c, "swap") else 0  #> silent dead-probe swap
    """,
    "a negated probe": """
        == plugin/a.py
        from vllm.config import CacheConfig
        def f(c: CacheConfig):
            if not hasattr(c, "verify"):  #> silent dead-probe verify
                return
            c.verify()
    """,
    "a variable that envs.py never had": """
        == plugin/a.py
        import os
        os.environ["VLLM_RAW"] = "1"  #> silent dead-env VLLM_RAW
    """,
    "a variable that only envs.py had": """
        == plugin/a.py
        import os
        os.environ["VLLM_NEVER_USED"] = "1"  #> silent dead-env VLLM_NEVER_USED
    """,
    "a variable's name in a constant": """
        == plugin/a.py
        import os
        KEY = "VLLM_GONE"
        def f():
            os.environ[KEY] = "1"  #> silent dead-env VLLM_GONE
    """,
    "a variable that is set unless the user has": """
        == plugin/a.py
        import os
        if "VLLM_GONE" not in os.environ:
            os.environ["VLLM_GONE"] = "1"  #> silent dead-env VLLM_GONE
    """,
    "a variable that the plugin reads": """
        == plugin/a.py
        import os
        os.environ["VLLM_GONE"] = "1"
        def f():
            return os.environ.get("VLLM_GONE") == "1"
    """,
    "what has only moved to a base": """
        == vllm/k.py
        class Base:
            pass
        +    def run(self, a): ...
        +    size = 1
        class K(Base):
            pass
        -    def run(self, a): ...
        -    size = 1
        def go(k: K):
            k.run(k.size)
        == plugin/a.py
        from vllm.k import K
        class A(K):
            size = 2
            def run(self, a):
                return super().run(a), self.size
        K.run = lambda self, a: 1
    """,
    "a variable's default": """
        == plugin/a.py
        import os
        NAME = "VLLM_GONE"
        os.environ.setdefault(NAME, "1")  #> silent dead-env VLLM_GONE
    """,
    "a read that is only a comment now": """
        == vllm/k.py
        class K:
            def __init__(self):
                self.n = 1
            def f(self):
        -        return self.n
        +        # self.n is not used any more
        +        return 1
        == plugin/a.py
        from vllm.k import K
        def f(k: K):
            k.n = 2  #> silent dead-write `K.n`
    """,
    "a write to both names": """
        == vllm/k.py
        class K:
            def __init__(self):
        -        self.num_blocks = 1
        +        self.num_chunks = 1
            def f(self):
        -        return self.num_blocks
        +        return self.num_chunks
        == plugin/a.py
        from vllm.k import K
        class A(K):
            def __init__(self):
                super().__init__()
                self.num_blocks = self.num_chunks = 4
        def f(k: K):
            k.num_blocks = 2
            k.num_chunks = 2
    """,
    "a read that has moved": """
        == vllm/k.py
        class K:
            def __init__(self):
                self.n = 1
        -    def f(self): return self.n
        == vllm/m.py
        +def g(k): return k.n
        X = 1
        == plugin/a.py
        from vllm.k import K
        def f(k: K):
            k.n = 2
    """,
    "an override under both names": """
        == vllm/k.py
        class K:
        -    def old_hook(self): ...
        +    def on_step(self): ...
            def f(self):
        -        self.old_hook()
        +        self.on_step()
        == plugin/a.py
        from vllm.k import K
        class A(K):
            def old_hook(self): return 1
            on_step = old_hook
        class B(K):
            def on_step(self): return 1
            old_hook = on_step
        class C(K):
            def on_step(self): return self.old_hook()
            def old_hook(self): return 1
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
