"""Patches, however they are put in place."""

import pytest

SCENARIOS = {
    "patches that take it all": """
        == plugin/a.py
        import functools
        from vllm.sched import Scheduler
        _orig = Scheduler.update
        @functools.wraps(_orig)
        def update(self, *a, **k):
            return _orig(self, *a, **k)
        Scheduler.update = update
        def check(config, strict=False): ...
        Scheduler.check = staticmethod(check)
        def build(cls, config, rank=0): ...
        Scheduler.build = classmethod(build)
    """,
    "lambdas": """
        == plugin/a.py
        from vllm.sched import Scheduler
        import vllm.utils
        Scheduler.update = lambda self, output: None  #> break override-signature draft
        vllm.utils.pad = lambda x: x  #> break override-signature align
        Scheduler.finish = lambda self, *a, **k: None
    """,
    "a bound method": """
        == plugin/a.py
        import types
        from vllm.sched import Scheduler
        def update(self, output): ...  #> break override-signature draft
        def install(s: Scheduler):
            s.update = types.MethodType(update, s)
    """,
    "a function on one object": """
        == plugin/a.py
        from vllm.sched import Scheduler
        def install(s: Scheduler):
            def update(output): ...  #> break override-signature draft
            s.update = update
            def finish(*a, **k): ...
            s.finish = finish
            def check(config, strict=False): ...
            s.check = check
    """,
    "a partial": """
        == plugin/a.py
        from functools import partial
        import vllm.utils
        def pad(x, scale): ...  #> break override-signature align
        vllm.utils.pad = partial(pad, scale=2)
    """,
    "a wrapper that a function makes": """
        == plugin/a.py
        from vllm.sched import Scheduler
        def wrap(orig):
            def update(self, output):  #> break override-signature `Scheduler.update()`
                return orig(self, output)
            return update
        Scheduler.update = wrap(Scheduler.update)
    """,
    "wraps, called": """
        == plugin/a.py
        import functools
        from vllm.sched import Scheduler
        def update(self, output): ...  #> break override-signature draft
        Scheduler.update = functools.wraps(Scheduler.update)(update)
    """,
    "mock.patch.object": """
        == plugin/a.py
        from unittest import mock
        from vllm.sched import Scheduler
        def update(self, output): ...  #> break override-signature draft
        def f():
            with mock.patch.object(Scheduler, "update", update):
                pass
    """,
    "mock.patch": """
        == plugin/a.py
        from unittest import mock
        def pad(x): ...  #> break override-signature align
        def f():
            mock.patch("vllm.utils.pad", pad).start()
    """,
    "a module from sys.modules": """
        == plugin/a.py
        import sys, vllm.utils
        def pad(x): ...  #> break override-signature align
        sys.modules["vllm.utils"].pad = pad
    """,
    "register_oot, called with a name": """
        == plugin/a.py
        from vllm.layers import Norm, CustomOp
        class Mine(Norm):
            def __init__(self, size):  #> break override-signature eps
                super().__init__(size)
        def register():
            CustomOp.register_oot(Mine, name="Norm")
    """,
    "register_oot, called on the base": """
        == plugin/a.py
        from vllm.layers import Norm
        class Mine(Norm):
            def __init__(self, size):  #> break override-signature eps
                super().__init__(size)
        Norm.register_oot(Mine)
    """,
    "register_oot on an alias": """
        == plugin/a.py
        from vllm.layers import Norm as Base
        @Base.register_oot
        class Mine(Base):
            def __init__(self, size):  #> break override-signature eps
                super().__init__(size)
    """,
    "the original that is kept of a method": """
        == plugin/a.py
        from vllm.sched import Scheduler
        _orig = Scheduler._hook  #> break member-gone _hook
        def hook(self):
            return _orig(self)
        Scheduler._hook = hook  #> silent dead-patch `Scheduler._hook`
    """,
    "the original that is kept of a function": """
        == plugin/a.py
        import vllm.utils as u
        _orig = u.gone  #> break member-gone gone
        def gone():
            return _orig()
        u.gone = gone  #> silent dead-patch `vllm.utils.gone`
    """,
    "the original that a function keeps": """
        == plugin/a.py
        def register():
            from vllm.sched import Scheduler
            orig = Scheduler._hook  #> break member-gone _hook
            def hook(self):
                return orig(self)
            Scheduler._hook = hook  #> review dead-patch `Scheduler._hook`
    """,
    "a name that is put back": """
        == plugin/a.py
        import vllm.utils as u
        if not hasattr(u, "gone"):
            u.gone = lambda: 1
        def main():
            u.gone()
    """,
    "a name that is only re-exported now": """
        == vllm/k.py
        -def f(): return 1
        -def g(): return f()
        +from vllm.m import f, g
        == vllm/m.py
        +def f(): return 1
        +def g(): return f()
        == plugin/a.py
        import vllm.k
        vllm.k.f = lambda: 2  #> silent dead-patch `vllm.k.f`
    """,
    "a hook that vLLM still asks for": """
        == vllm/k.py
        class K:
        -    def hook(self): ...
            def run(self):
        -        self.hook()
        +        getattr(self, "hook", int)()
        == plugin/a.py
        from vllm.k import K
        K.hook = lambda self: 1
    """,
    "a layer that is called": """
        == vllm/k.py
        import torch.nn as nn
        class Rope(nn.Module):
        -    def forward(self, x): ...
        +    def forward(self, x, offsets=None): ...
        class Model(nn.Module):
            def __init__(self):
                self.rope = Rope()
            def run(self):
        -        return self.rope(1)
        +        return self.rope(1, offsets=2)
        == plugin/a.py
        from vllm.k import Rope
        def forward(self, x): ...  #> break override-signature offsets
        Rope.forward = forward
    """,
    "methods that take it all": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Spy:
            def update(self, output, draft=None): ...
            def install(self, s: Scheduler):
                s.update = self.update
        class A(Scheduler):
            def __init__(self, c):
                super().__init__(c)
                self.update = self._update
                self.finish = lambda *a, **k: None
            def _update(self, output, draft=None): ...
    """,
    "another object's method": """
        == plugin/a.py
        from vllm.sched import Scheduler
        class Spy:
            def update(self, output): ...  #> break override-signature draft
            def install(self, s: Scheduler):
                s.update = self.update
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])
