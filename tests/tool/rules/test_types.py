"""Members that keep their names, and hold or are something else now."""

# A scenario's findings stand on the line that has them.

import pytest

SCENARIOS = {
    "another container": """
        == vllm/a.py
        class Scheduler:
            def __init__(self):
        -        self.failed: set[str] = set()
        +        self.failed: dict[str, str] = {}
        -        self.queue = []
        +        self.queue = deque()
                self.running: list[int] = []
        == plugin/a.py
        from vllm.a import Scheduler
        class Mine(Scheduler):
            def reset(self, given):
                self.failed = set()  #> silent attribute-type was a set, and is now a dict
                self.queue = [n for n in given]  #> silent attribute-type now a deque
                self.failed = {}
                self.failed = given
                self.running = set()
    """,
    "a field that starts as None": """
        == vllm/a.py
        from dataclasses import dataclass, field
        @dataclass
        class Cache:
        -    share: float = 0.9
        +    share: float | None = field(default=None)
        -    blocks: int | None = 4
        +    blocks: int | None = None
        == plugin/a.py
        from vllm.a import Cache
        def f(cache: Cache):
            return cache.share * 2, cache.blocks  #> review attribute-type was `float`
        def careful(cache: Cache):
            return 0 if cache.share is None else cache.share * 2
        def fallback(cache: Cache):
            return cache.share or 0.9
    """,
    "a frozen class": """
        == vllm/a.py
        from dataclasses import dataclass
        -@dataclass
        +@dataclass(frozen=True)
        class Spec:
            size: int
        @dataclass(frozen=True)
        class Always:
            size: int
        def read(spec):
            return spec.size
        == plugin/a.py
        from vllm.a import Always, Spec
        class Mine(Spec):
            def grow(self):
                self.size = 2  #> break frozen-field `Spec` is now frozen
                self.note = 2
        def f(spec: Spec, always: Always):
            spec.size = 1  #> break frozen-field `size` cannot be set
            object.__setattr__(spec, "size", 1)
            always.size = 1
            try:
                spec.size = 1
            except AttributeError:
                pass
    """,
    "a field that a subclass sets is now a property": """
        == vllm/a.py
        class Connector:
        -    def __init__(self):
        -        self.engine_id = 0
        +    @property
        +    def engine_id(self): ...
            def show(self):
                return self.engine_id
        == plugin/a.py
        from vllm.a import Connector
        class Mine(Connector):
            def setup(self):
                self.engine_id = 1  #> break changed-kind now a read-only property
        class Hides(Connector):
            engine_id = None
            def setup(self):
                self.engine_id = 1
    """,
    "a function that is now async": """
        == vllm/a.py
        -def reset(): ...
        +async def reset(): ...
        -def stream() -> AsyncGenerator[int, None]: ...
        +async def stream() -> AsyncGenerator[int, None]: ...
        async def always(): ...
        == plugin/a.py
        from vllm.a import always, reset, stream
        async def f():
            reset()  #> silent result-shape is now async
            stream()
            await always()
        async def awaits():
            await reset()
            await asyncio.gather(reset(), always())
            await always(), print(reset())  #> silent result-shape is now async
        async def serves_both():
            result = reset()
            if inspect.isawaitable(result):
                await result
            other = reset()  #> silent result-shape is now async
    """,
    "a value that is now a sequence of them": """
        == vllm/a.py
        -def pad(sizes: int): ...
        +def pad(sizes: Sequence[int]): ...
        -def widen(sizes: list[int]): ...
        +def widen(sizes: Sequence[int] | None): ...
        class Worker:
        -    def expand(self, ids: list, ratio: int): ...
        +    @staticmethod
        +    def expand(ids: list, ratios: Sequence[int]): ...
        == plugin/a.py
        from vllm.a import Worker, pad, widen
        def f(worker: Worker):
            pad(1)  #> review parameter-type is now `Sequence[int]`
            widen([1])
            worker.expand([], 2)  #> review parameter-type `ratio`
    """,
    "a guard that refuses": """
        == vllm/a.py
        -def gone(): ...
        def kept(): ...
        == plugin/asserts.py
        from importlib.metadata import version
        from packaging.version import Version
        assert Version(version("vllm")) < Version("0.29.0")  #> break failed-guard `assert` fails
        == plugin/raises.py
        from vllm_compat import vllm_version_is
        if not vllm_version_is("0.28.0"):
            raise RuntimeError("unsupported")  #> break failed-guard `raise` is reached
        == plugin/optional.py
        from vllm_compat import vllm_version_is
        if not vllm_version_is("0.28.0"):
            raise ImportError("unsupported")  #> review failed-guard not checked
        == plugin/functions.py
        from vllm import a
        from vllm_compat import vllm_version_is
        def old_only():
            assert vllm_version_is("0.28.0")  #> review failed-guard `assert` fails
            a.gone()
        def checks_its_input(size):
            if vllm_version_is("0.29.0"):
                if size < 0:
                    raise ValueError(size)
                for _ in range(size):
                    raise ValueError(size)
        def refuses_both():
            assert vllm_version_is("0.1.0")
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
