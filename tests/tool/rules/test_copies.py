"""Copied bodies that vLLM has moved on from."""

import pytest

from ..scenarios import assert_scenario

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
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(cli, tmp_path, name):
    assert_scenario(cli, tmp_path, SCENARIOS[name])
