"""A made-up vLLM with one change of each kind, for the scenarios that bring none of their own."""

VLLM = """
== vllm/__init__.py
from .version import __version__, __version_tuple__
MODULE_ATTRS = {
    "SamplingParams": ".sampling_params:SamplingParams",
-    "PoolingParams": ".sampling_params:PoolingParams",
}
def __getattr__(name):
    from importlib import import_module
    if name in MODULE_ATTRS:
        m, a = MODULE_ATTRS[name].split(":")
        return getattr(import_module(m, __package__), a)
    raise AttributeError(name)
== vllm/version.py
from ._version import __version__
__version_tuple__ = tuple(map(int, __version__.split(".")))
== vllm/sampling_params.py
class SamplingParams:
-    def __init__(self, n=1, best_of=None): ...
+    def __init__(self, n=1): ...
-class PoolingParams: ...
== vllm/envs.py
import os
environment_variables = {
    "VLLM_KEPT": lambda: os.getenv("VLLM_KEPT"),
-    "VLLM_GONE": lambda: os.getenv("VLLM_GONE"),
-    "VLLM_NEVER_USED": lambda: os.getenv("VLLM_NEVER_USED"),
    "VLLM_UNREAD": lambda: os.getenv("VLLM_UNREAD"),
-    "VLLM_NOW_DIRECT": lambda: os.getenv("VLLM_NOW_DIRECT"),
}
def __getattr__(name):
    if name in environment_variables:
        return environment_variables[name]()
    raise AttributeError(name)
== vllm/config/__init__.py
from .cache import *
from .top import VllmConfig, get_current
== vllm/config/cache.py
import enum
from dataclasses import dataclass, field
from typing import NamedTuple
@dataclass
class CacheConfig:
    size: int = 0
-    swap: int = 0
+    spill: float = 0.0
    def total(self):
-        return self.size + self.swap
+        return self.size
-    def verify(self): ...
    @classmethod
    def default(cls) -> "CacheConfig":
        return cls()
    @classmethod
    def plain(cls):
        return cls()
    def clone(self):
        return self
    def __enter__(self):
        return self
    def __exit__(self, *a): ...
class Mode(enum.Enum):
    FULL = 1
-    PIECE = 2
class Pair(NamedTuple):
    left: int
-    right: int
+    other: int
-LIMIT = 4
-def old_helper(): ...
+def new_helper(): ...
== vllm/config/top.py
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Optional, TypeVar
from .cache import CacheConfig
T = TypeVar("T")
class Box(Generic[T]):
    def __init__(self, item: T):
        self.item = item
    def get(self) -> T:
        return self.item
class Session:
    def __enter__(self) -> CacheConfig:
        return CacheConfig()
    def __exit__(self, *a): ...
    async def __aenter__(self) -> CacheConfig:
        return CacheConfig()
    async def __aexit__(self, *a): ...
class Queue:
    def __iter__(self) -> Iterator[CacheConfig]:
        yield CacheConfig()
@dataclass
class VllmConfig:
    cache: CacheConfig = field(default_factory=CacheConfig)
    maybe: Optional[CacheConfig] = None
    many: list[CacheConfig] = field(default_factory=list)
    named: dict[str, list[CacheConfig]] = field(default_factory=dict)
    box: Box[CacheConfig] | None = None
    @cached_property
    def first(self):
        return self.cache
    async def fetch(self) -> CacheConfig:
        return self.cache
def get_current() -> VllmConfig:
    return VllmConfig()
@contextmanager
def scoped() -> Iterator[CacheConfig]:
    yield CacheConfig()
@contextmanager
def scoped_plain():
    yield CacheConfig()
== vllm/utils.py
-def make(size, eagle=False): ...
+def make(size, drop=False): ...
-def need(a): ...
+def need(a, b): ...
-def shift(a, b=0, c=0): ...
+def shift(a, x=0, b=0, c=0): ...
-def kwonly(a, b=0): ...
+def kwonly(a, *, b=0): ...
-def posonly(a, b=0): ...
+def posonly(a, /, b=0): ...
-def nodefault(a, b=0): ...
+def nodefault(a, b): ...
-def loose(a, **kwargs): ...
+def loose(a): ...
-def looser(a, b=0): ...
+def looser(a, **kwargs): ...
-def fewer(a, b, c): ...
+def fewer(a, c): ...
-def typed(a: int): ...
+def typed(a: list[int]): ...
-def narrowed(a: int | None): ...
+def narrowed(a: int): ...
-def widened(a: int): ...
+def widened(a: int | None): ...
-def pad(x):
+def pad(x, align=1):
    return x
-def gone(): ...
def user():
-    return pad(1), gone()
+    return pad(1, align=8)
== vllm/legacy.py
-class Thing: ...
== vllm/fresh.py
+class Thing: ...
== vllm/sched.py
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
import os
from vllm import envs
from vllm.config import VllmConfig
@dataclass
class Output:
    tokens: int
    ids: list = field(default_factory=list)
-    stale: int = 0
+    has_sync: bool = False
@dataclass
class Spec:
    size: int
-    heads: int
+    heads: int = 1
@dataclass
class Meta:
    size: int
+    rank: int
class Request:
    def __init__(self):
        self.status = 0
-        self.lora = None
+        self.arrived = 0
class Interface(ABC):
    @abstractmethod
    def schedule(self): ...
+    @abstractmethod
+    def pause(self): ...
class Backend(ABC):
    @staticmethod
    @abstractmethod
    def name(): ...
+    @property
+    @abstractmethod
+    def width(self): ...
class Soft:
    pass
+    @abstractmethod
+    def pause(self): ...
class Scheduler(Interface):
-    MAX = 3
    def __init__(self, config: VllmConfig):
        self.config = config
        self.running: list[Request] = []
        self.requests: dict[str, Request] = {}
        self.last: Request | None = None
-        self.slots = 1
        self.budget = 1
+        self.loads = False
    def schedule(self):
        tokens = len(self.running)
        ids = [r.status for r in self.running]
-        return Output(tokens=tokens, ids=ids)
+        return Output(tokens=tokens, ids=ids, has_sync=self.loads)
+    def pause(self): ...
    def add(self, request: Request):
        request.status = 1
+        request.arrived = 2
        self.running.append(request)
    def tidy(self):
-        return self.slots + self.budget + self._hook() + self.MAX
+        return [r.arrived for r in self.running]
-    def _hook(self): return 0
-    def update(self, output): ...
+    def update(self, output, draft=None): ...
-    def idle(self): ...
+    def idle(self, force=False): ...
-    async def drain(self): ...
+    async def drain(self, timeout=0): ...
    @classmethod
-    def build(cls, config): ...
+    def build(cls, config, rank=0): ...
    @staticmethod
-    def check(config): ...
+    def check(config, strict=False): ...
-    def finish(self, ids): ...
+    def finish(self, request_ids): ...
-    def swap_args(self, a, b): ...
+    def swap_args(self, b, a): ...
-    def free(self, request: Request): ...
+    def free(self, request: str): ...
-    @property
-    def depth(self): return 1
+    depth: int = 1
-    def ready(self): return True
+    ready: bool = True
-    level = 1
+    @property
+    def level(self): return 1
-    @property
-    def count(self): return 1
+    def count(self): return 1
def flags():
-    return envs.VLLM_GONE, envs.VLLM_UNREAD, os.getenv("VLLM_RAW"), envs.VLLM_NOW_DIRECT
+    return envs.VLLM_KEPT, os.environ.get("VLLM_NOW_DIRECT")
== vllm/core.py
from vllm.sched import Scheduler, Output
from vllm.config import VllmConfig
from vllm.layers import Norm, Platform
class Core:
    def __init__(self, scheduler: Scheduler):
        self.scheduler = scheduler
    def step(self):
        out = self.scheduler.schedule()
-        self.scheduler.update(out)
+        self.scheduler.update(out, draft=1)
        self.scheduler.idle()
-        self.scheduler.finish(ids=[])
+        self.scheduler.finish(request_ids=[])
        self.scheduler.swap_args(1, 2)
-        type(self.scheduler).build(None)
+        type(self.scheduler).build(None, rank=1)
-        self.scheduler.check(None)
+        self.scheduler.check(None, True)
-        return out.stale
    async def stop(self):
-        await self.scheduler.drain()
+        await self.scheduler.drain(timeout=1)
def model():
-    return Norm(1).forward(2)
+    return Norm(1, eps=2).forward(2, residual=1)
== vllm/layers.py
class CustomOp:
    oot = {}
    @classmethod
    def register_oot(cls, _cls=None, name=None):
        def deco(c):
            cls.oot[name or cls.__name__] = c
            return c
        return deco(_cls) if _cls else deco
    def __new__(cls, *a, **k):
        return object.__new__(cls.oot.get(cls.__name__, cls))
    def forward(self, *args, **kwargs):
        return self.forward_oot(*args, **kwargs)
    def forward_oot(self, *args, **kwargs):
        return self.forward_native(*args, **kwargs)
class Norm(CustomOp):
-    def __init__(self, size): ...
+    def __init__(self, size, eps=1): ...
-    def forward_native(self, x): ...
+    def forward_native(self, x, residual=None): ...
class Platform: ...
-class MoE:
-    def load(self): ...
+def MoE(): ...
"""
