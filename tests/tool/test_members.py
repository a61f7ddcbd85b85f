"""Attributes, methods and fields that are gone, through every kind of receiver."""

import pytest

from .scenarios import assert_scenario

VLLM = """
== vllm/config.py
from dataclasses import dataclass
@dataclass
class CacheConfig:
    size: int = 0
-    swap: int = 0
-    num_blocks: int = 0
+    num_free_blocks: int = 0
@dataclass
class VllmConfig:
    cache_config: CacheConfig
    others: "list[CacheConfig] | None"
    by_name: dict[str, CacheConfig]
    @property
    def first(self) -> CacheConfig: ...
    def pair(self) -> tuple[int, CacheConfig]: ...
def current() -> VllmConfig: ...
def untyped():
    return CacheConfig()
== vllm/runner.py
from vllm.config import VllmConfig
class Base:
    def __init__(self, vllm_config: VllmConfig):
        self.cache = vllm_config.cache_config
-        self.slots = 1
-    def step(self): ...
class Runner(Base):
    def run(self, config: VllmConfig): ...
== plugin/__init__.py
"""
IMPORTS = """
== plugin/a.py
from vllm.config import CacheConfig, VllmConfig, current, untyped
from vllm.runner import Runner
"""
GONE = "  #> break member-gone `CacheConfig.swap` is gone"


@pytest.mark.parametrize(
    "receiver",
    [
        "CacheConfig()",
        "config.cache_config",
        "config.first",
        "config.others[0]",
        "config.others[1:][0]",
        "next(iter(config.others))",
        "config.by_name['a']",
        "config.by_name.get('a')",
        "config.pair()[1]",
        "current().cache_config",
        "untyped()",
        "Runner(config).cache",
        "vllm_config.cache_config",
        "quoted",
        "(config.first if unknown else None)",
        "(unknown_list and config.first)",
        "getattr(config, 'first')",
        "copy.deepcopy(config).first",
        "typing.cast(CacheConfig, unknown)",
        "dataclasses.replace(config.first, size=1)",
    ],
)
def test_receivers(cli, tmp_path, receiver):
    header = "def f(config: VllmConfig, vllm_config, quoted: 'CacheConfig | None', unknown):"
    plugin = f"import copy, dataclasses, typing\n{header}\n    return {receiver}.swap{GONE}\n"

    assert_scenario(cli, tmp_path, VLLM + IMPORTS + plugin)


PLUGINS = {
    "loops and narrowing": f"""
def f(config: VllmConfig, thing):
    for cache in config.others:
        cache.swap{GONE}
    for index, (name, cache) in enumerate(config.by_name.items()):
        cache.swap{GONE}
    [c.swap for c, _ in zip(config.others, thing)]{GONE}
    thing.swap
    if isinstance(thing, CacheConfig):
        thing.swap{GONE}
    cache = thing.other
    cache.swap
""",
    "self and the order of bases": f"""
class Mine(Runner):
    def go(self):
        self.step()  #> break member-gone `Base.step` is gone
        super().step()  #> break member-gone `Base.step` is gone
        self.slots += 1  #> break member-gone `Base.slots` is gone
        return self.cache.swap{GONE}
    def run(self, config):
        return config.first.swap{GONE}
""",
    "a mixin's self": """
class SlotsMixin:
    def go(self):
        return self.slots  #> break member-gone `Base.slots` is gone
class Mine(SlotsMixin, Runner): ...
""",
    "a patch's self": f"""
def run(self, config):
    return self.cache.swap{GONE}
Runner.run = run
""",
    "what the subclass supplies": """
class Mine(Runner):
    def __init__(self, config):
        super().__init__(config)
        self.slots = 2
    def step(self): ...
    def go(self):
        self.step()
        return self.slots
""",
    "what it supplies only on some paths": """
class Mine(Runner):
    def __init__(self, config):
        super().__init__(config)
        if config:
            self.slots = 2
    def go(self):
        return self.slots  #> break member-gone only on some paths
""",
    "declared as vLLM's, but maybe the plugin's": """
class MyCache(CacheConfig):
    swap = 1
def f(cache: CacheConfig):
    return cache.swap  #> review member-gone the plugin's `MyCache`
""",
    "what never existed is an old fault": """
def f(cache: CacheConfig):
    return cache.never
""",
    "a rename": """
def f(cache: CacheConfig):
    return cache.num_blocks  #> break member-gone called `num_free_blocks` now
""",
    "handled errors": """
def f(cache: CacheConfig):
    try:
        cache.swap
    except AttributeError:
        pass
    try:
        cache.swap  #> silent member-gone A broad `except` hides
    except Exception:
        pass
""",
    "an annotation that is None when the code runs": f"""
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from vllm.config import CacheConfig as Cache
else:
    Cache = None
def f(cache: Cache):
    return cache.swap{GONE}
""",
    "through another file of the plugin": f"""
from .b import Holder, make
def f():
    make().swap{GONE}
    Holder().kept.swap{GONE}
== plugin/b.py
from vllm import config
def make():
    return config.current().first
class Holder:
    def __init__(self):
        self.kept = make()
""",
    "mocks": """
from unittest import mock
def test(monkeypatch):
    mock.patch.object(Runner, "step")  #> break member-gone `Base.step` is gone
    mock.patch.object(Runner, "step", create=True)
    monkeypatch.setattr(Runner, "step", None)  #> break member-gone `Base.step` is gone
""",
    "what a test patches in": """
class Mine(Runner):
    def go(self):
        self.step()  #> break member-gone `Base.step` is gone
== plugin/tests/test_a.py
from vllm.runner import Runner
Runner.step = print  #> review dead-patch `Base.step` is gone
""",
    "what the plugin patches in": """
def f(runner: Runner):
    runner.step()
== plugin/latest.py
from vllm.runner import Runner
Runner.step = print  #> review dead-patch Only the plugin uses this patch
""",
    "words that are not code": '''
def f(cache: CacheConfig):
    """cache.swap"""
    # cache.swap
    return "cache.swap"
''',
}


@pytest.mark.parametrize("name", PLUGINS)
def test_plugins(cli, tmp_path, name):
    assert_scenario(cli, tmp_path, VLLM + IMPORTS + PLUGINS[name])
