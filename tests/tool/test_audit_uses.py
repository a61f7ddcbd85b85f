"""Uses that a merge leaves dangling, each beside what only looks like one."""

import pytest

from tests.tool.merges import assert_findings, make_merge

SCENARIOS = {
    "a definition that upstream renames": '''
        == vllm/moe.py
        U- class FusedMoE:
        U+ class FusedMoEFactory:
            def run(self): ...
        == vllm/other.py
        class FusedMoE: ...
        == vllm/rocm.py
        F+ from vllm.moe import FusedMoE  #> break import-gone FusedMoEFactory
        == vllm/by_module.py
        F+ from vllm import moe, other
        F+ def build():
        F+     """Builds a moe.FusedMoE."""
        F+     other.FusedMoE()  # and not moe.FusedMoE
        F+     return moe.FusedMoE()  #> break member-gone FusedMoE
        == tests/test_moe.py
        F+ class FusedMoE: ...
        F+ def test_it():
        F+     assert FusedMoE()
        == benchmarks/moe.py
        F+ def main():
        F+     from vllm.moe import FusedMoE as Layer  #> break import-gone FusedMoE
    ''',
    "files that are deleted or moved": """
        == vllm/layers/old.py
        U- def helper(first, second, third): return first + second + third
        == vllm/ops/new.py
        U+ def helper(first, second, third): return first + second + third
        == vllm/layers/rocm.py
        F+ from .old import helper  #> break import-gone vllm.ops.new
        F+ from . import old  #> break import-gone vllm.layers.old
        F+ import vllm.layers.old  #> break import-gone vllm.layers.old
        F+ WORKER = "vllm.layers.old.helper"  #> break dotted-name-gone vllm.layers.old
        == vllm/optional.py
        F+ try:
        F+     from vllm.layers.old import helper
        F+ except ImportError:
        F+     helper = None
    """,
    "a module that becomes a package": """
        == vllm/config.py
        U- class Model: ...
        U- class Cache: ...
        U- class Dropped: ...
        == vllm/config/__init__.py
        U+ from .cache import Cache
        U+ class Model: ...
        == vllm/config/cache.py
        U+ class Cache: ...
        == vllm/rocm.py
        F+ from vllm.config import Cache, Model
        F+ from vllm.config import Dropped  #> break import-gone Dropped
    """,
    "a name that a module only imported": """
        == vllm/utils.py
        U- from vllm.platform import is_navi
        SIZE = 1
        == vllm/platform.py
        def is_navi(): ...
        == vllm/rocm.py
        F+ from vllm.platform import is_navi
        F+ from vllm.utils import (
        F+     SIZE,
        F+     is_navi as navi,  #> break import-gone vllm.platform.is_navi
        F+ )
    """,
    "helpers of tests and benchmarks": """
        == tests/__init__.py
        # tests
        == tests/utils.py
        U- def fork_new_process(): ...
        def other(): ...
        == tests/kernels/__init__.py
        # kernels
        == tests/kernels/test_rocm.py
        F+ from ..utils import fork_new_process  #> break import-gone fork_new_process
        F+ from tests.utils import other
        == benchmarks/request_func.py
        U- def send(prompt): ...
        U+ def send(prompt, model): ...
        == benchmarks/rocm.py
        F+ import request_func
        F+ from request_func import send
        F+ send("a")  #> break call-mismatch model
        F+ request_func.send("a", "b")
    """,
    "members": """
        == vllm/quark.py
        class Config: ...
        class QuarkConfig(Config):
            def __init__(self):
        U-         self.group_size = 1
                self.bits = 8
        Fx     def is_fp8(self): return self.bits == 8
        class Other:
            def is_fp8(self): ...
            group_size = 1
        #> silent lost-change is_fp8
        == vllm/llama.py
        F+ from vllm.quark import Other, QuarkConfig
        F+ def build(config, other: Other):
        F+     if isinstance(config, QuarkConfig):
        F+         config.is_fp8()  #> break member-gone QuarkConfig.is_fp8
        F+         return config.group_size  #> break member-gone group_size
        F+     return other.is_fp8(), other.group_size
    """,
    "calls, from either side and within one file": """
        == vllm/chat.py
        U- def parse(message, config, tokenizer): ...
        U+ def parse(message, tracker): ...
        F- def attend(query): ...
        F+ def attend(query, scale): ...
        class Engine:
        U-     def __init__(self, config): ...
        U+     def __init__(self, config, stats): ...
        U-     def step(self, limit=0): ...
        U+     def step(self): ...
        F+     def drain(self):
        F+         self.step(limit=1)  #> break call-mismatch limit
        F+ def own():
        F+     return parse(1, 2, 3)  #> break call-mismatch parse
        == vllm/new_backend.py
        U+ from vllm.chat import attend
        U+ def forward(query):
        U+     return attend(query)  #> break call-mismatch scale
        == vllm/sync.py
        F+ from vllm.chat import Engine
        F+ class SyncEngine(Engine):
        F+     def __init__(self):
        F+         super().__init__(None)  #> break call-mismatch stats
        F+ Engine(config=1, stats=2)
    """,
    "an import below a comment with brackets": """
        == vllm/utils.py
        SIZE = 1
        U- def is_navi(): ...
        == vllm/rocm.py
        F+ from vllm.utils import (
        F+     SIZE,  # (in bytes)
        F+     is_navi,  #> break import-gone is_navi
        F+ )
    """,
    "a member whose name is everywhere": """
        == vllm/layers.py
        class Norm:
        U-     def forward(self, x): ...
        U+     def forward(self, x, residual): ...
        class Model:
            norm: Norm
        == vllm/llama.py
        from vllm.layers import Model
        def run(model: Model):
        F+     model.norm.forward(1)  #> break call-mismatch residual
            return model
    """
    + "".join(f"    == vllm/m{n}.py\n        def forward(): ...\n    " for n in range(13)),
    "changes among definitions that stay": '''
        == vllm/ops.py
        def attend(query): ...

        class Cache:
            size = 1

            def read(self): ...

        U-     def write(self, key): ...
        U+     def write(self, key, scale): ...

        def kept(): ...
        U+
        U+ def attend(query, scale): ...
        == vllm/prompts.py
        TEXT = """

        def example():

        class Example:
        U- """
        U- def render(): ...
        U+ more"""
        == vllm/rocm.py
        F+ import vllm.ops as kernels
        F+ from vllm.prompts import TEXT, \\
        F+     render  #> break import-gone render
        F+ def run(cache: kernels.Cache):
        F+     cache.write(cache.read())  #> break call-mismatch scale
        F+ def forward():
        F+     kernels.attend(1)  #> break call-mismatch scale
    ''',
    "overrides": """
        == vllm/base.py
        from abc import ABC, abstractmethod
        class Backend(ABC):
        U-     def forward(self, query): ...
        U+     def forward(self, query, output_scale=None): ...
        U-     def make_metadata(self): ...
        U+     @abstractmethod
        U+     def get_name(self): ...
        def run(backend: Backend):
        U-     backend.make_metadata()
        U-     backend.forward(1)
        U+     backend.forward(1, output_scale=2)
        == vllm/rocm.py
        F+ from vllm.base import Backend
        F+ class Rocm(Backend):  #> break abstract-method get_name
        F+     def forward(self, query): ...  #> break override-signature output_scale
        F+     def make_metadata(self): ...  #> silent dead-override make_metadata
    """,
    "a base from another library": """
        == vllm/opt.py
        import torch
        class Embedding(torch.nn.Embedding):
            def forward(self, positions):
        U-         return super().forward(positions)
        U+         return super().forward(positions + 2)
        F+     def scaled(self): return self.forward(self.weight)
    """,
    "what something else supplies": """
        == vllm/layers.py
        from torch import nn
        def default_loader(param, weight): ...
        class Embedding(nn.Module):
            def __init__(self):
        U-         self.weight = 1
        U+         create_weights(self)
        U+ def create_weights(layer):
        U+     layer.register_parameter("weight", 1)
        == vllm/model.py
        from vllm.layers import Embedding, default_loader
        def tie(embedding: Embedding, param):
        U+     getattr(param, "loader", default_loader)(param, 1, "k")
        F+     return embedding.weight
        F+ def read(extra: dict | Embedding):
        F+     return (extra or {}).get("x")
    """,
    "a member that is set under a computed name": """
        == vllm/linear.py
        class Linear:
            def __init__(self, weights):
        U-         self.bias = None
                for name, weight in weights.items():
                    self.register_parameter(name, weight)
            def register_parameter(self, name, value): ...
        == vllm/llama.py
        from vllm.linear import Linear
        def forward(layer: Linear):
        F+     print(layer.weight)
        F+     print(layer.bias)  #> break member-gone bias
            return layer
        U+ def added(): ...
    """,
    "an override that upstream itself runs with": """
        == vllm/executor.py
        class Base:
        U-     def execute(self, output): ...
        U+     def execute(self, request): ...
        def step(executor: Base):
        U-     executor.execute(1)
        U+     executor.execute(request=1)
        == vllm/v1.py
        from vllm.executor import Base
        class Executor(Base):
            def execute(self, output): ...  #> review override-signature Upstream has it too
    """,
    "undefined names": """
        == vllm/config.py
        U- import os
        def verify(method):
        U-     supported = ["fp8"]
            if method:
                pass
        F+         assert method in supported  #> break undefined-name supported
        def elsewhere(supported):
            return [name for name in supported]
        F+ def own():
        F+     # os is gone, and so is "supported".
        F+     return os.getenv("A"), __file__  #> break undefined-name os
        def late():
            global MADE
            MADE = 1
        F+ def read(): return MADE
        F+ class Kernel:
        F+     class Key: ...
        F+     last: Key
        F+     def keys(self, key: Key) -> list[Key]: ...
    """,
    "variables": """
        == vllm/envs.py
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            VLLM_KEPT: bool
        F+     VLLM_ROCM_MOE: bool
        variables = {
            "VLLM_KEPT": lambda: 1,
        Fx     "VLLM_ROCM_MOE": lambda: 1,
        }
        def __getattr__(name):
            return variables[name]()
        #> silent lost-change VLLM_ROCM_MOE
        == vllm/utils.py
        import vllm.envs as envs
        def enabled():
            return envs.VLLM_KEPT
        F+ def moe():
        F+     return envs.VLLM_ROCM_MOE  #> break undeclared-env VLLM_ROCM_MOE
        == vllm/new.py
        U+ from vllm import envs
        U+ # envs.VLLM_IN_A_COMMENT
        U+ FLAG = envs.VLLM_NEVER  #> break undeclared-env Upstream has it too
    """,
    "the model registry": """
        == vllm/model_executor/models/registry.py
        _MODELS = {
            "Llama": ("llama", "LlamaForCausalLM"),
        F+     "Grok": ("grok", "GrokForCausalLM"),  #> break registry-entry GrokForCausalLM
        F+     "Mistral": ("llama", "Mistral"),  #> break registry-entry llama.Mistral
            "Stale": ("never", "WasThere"),
        }
        == vllm/model_executor/models/llama.py
        class LlamaForCausalLM: ...
        U- class Mistral: ...
        == vllm/model_executor/models/grok.py
        U- class GrokForCausalLM: ...
    """,
    "files that no longer parse": """
        == vllm/kernel.py
        def kernel(
            query,
        F+     low=0,
        U+     sinks,  #> break syntax-error sinks
        ): ...
        == vllm/call.py
        print(
        F+     sep="",
            end="",
        U+     sep="",  #> break syntax-error repeated
        )
        == vllm/template.py
        this was never Python
        U+ and is not now
    """,
    "what was dangling before": """
        == vllm/utils.py
        SIZE = 1
        == vllm/touched.py
        F+ from vllm.utils import is_navi  #> break import-gone Inherited
        def run():
        F+     print(missing)  #> break undefined-name Inherited
            return 1
        U+ def added(): ...
        == vllm/untouched.py
        F+ from vllm.utils import is_navi
    """,
    "what upstream has left stale itself": """
        == vllm/loader.py
        U- def load(files): ...
        U+ def load(files, progress): ...
        U- def dropped(): ...
        == tests/test_loader.py
        from vllm.loader import load, never_there
        from vllm.loader import dropped  #> break import-gone Upstream has it too
        def test_it():
            load([])  #> break call-mismatch Upstream has it too
    """,
    "a definition that both sides add": """
        == vllm/utils.py
        F+ def block_size(): return 16  #> silent defined-twice block_size
        F+ def same(): return 1  #> review defined-twice same
        def between(): ...
        U+ def block_size(): return 32
        U+ def same(): return 1
        F+ if between():
        F+     def chosen(): return 1
        F+ else:
        F+     def chosen(): return 2
    """,
    "a hand edit": """
        == vllm/utils.py
        H- def helper(): ...
        def other():
        H+     typo()  #> break undefined-name typo
            return 1
        == vllm/user.py
        from vllm.utils import helper  #> break import-gone helper
        == vllm/new.py
        U+ NEW = 1
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(cli, tmp_path, name):
    expected = make_merge(tmp_path / "fork", SCENARIOS[name])

    assert_findings(cli("audit", "--repo=fork", "--format=json"), expected)
