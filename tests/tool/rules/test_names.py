"""Imports, and strings that name something of vLLM's."""

import pytest

from ..scenarios import assert_findings, lay_out

SCENARIOS = {
    "imports": """
        == vllm/gone.py
        -class Moved: ...
        == vllm/home.py
        +class Moved: ...
        def kept(): ...
        -def starred(): ...
        == vllm/star.py
        from vllm.home import *
        == vllm/shim.py
        -def kept(): ...
        +from vllm.home import kept
        -def __getattr__(name):
        -    if name == "lazy":
        -        from vllm.home import kept
        -        return kept
        -    raise AttributeError(name)
        == plugin/a.py
        from typing import TYPE_CHECKING
        from vllm.gone import Moved  #> break import-gone `Moved` is now in `vllm.home`
        from vllm.shim import (
            kept,
            lazy,  #> break import-gone `vllm.shim.lazy` is gone
        )
        from vllm.star import starred  #> break import-gone starred
        from vllm.never import there
        import vllm._C
        if TYPE_CHECKING:
            from vllm.gone import Moved as Typed  #> review import-gone Only type checkers
        def late():
            import vllm.gone  #> break import-gone The module `vllm.gone` is gone
    """,
    "dotted names": """
        == vllm/worker.py
        -class Worker: ...
        class Other:
        -    def step(self): ...
            def run(self): ...
        == plugin/a.py
        import logging
        from unittest.mock import patch
        BASE = "vllm.worker"
        def f(config):
            config.worker_cls = "vllm.worker.Worker"  #> break dotted-name-gone Worker
            patch("vllm.worker.Other.step")  #> break dotted-name-gone Other.step
            patch(f"{BASE}.Other.step")  #> break dotted-name-gone Other.step
            patch("vllm.worker.Other.run")
            patch("vllm.worker.Other.step", create=True)
            logging.getLogger("vllm.worker.Worker")
            return config.name == "vllm.worker.Worker"  #> silent dotted-name-gone Worker
    """,
    "a name that a star import brought": """
        == plugin/a.py
        from vllm.config import *
        def main():
            CacheConfig()
            old_helper()  #> break import-gone old_helper
    """,
    "a formatted name": """
        == plugin/a.py
        MOD = "vllm.utils"
        def f(config):
            config.worker_cls = f"{MOD}.gone"  #> break dotted-name-gone gone
    """,
    "a formatted module": """
        == plugin/a.py
        import importlib
        PKG = "vllm"
        def main():
            importlib.import_module(f"{PKG}.legacy")  #> break dotted-name-gone legacy
    """,
    "a __getattr__ that only explains": """
        == vllm/k.py
        -def old(): ...
        -def other(): ...
        +def new(): ...
        +_MOVED = {"other": "new"}
        +def __getattr__(name):
        +    if name == "old":
        +        raise AttributeError("old was removed, use new")
        +    if name in _MOVED:
        +        return globals()[_MOVED[name]]
        +    raise AttributeError(name)
        == plugin/a.py
        from vllm.k import other
        from vllm.k import old  #> break import-gone old
    """,
    "a __getattr__ that hands every name on": """
        == vllm/k.py
        -def old(): ...
        -def kept(): ...
        +def __getattr__(name):
        +    from vllm import m
        +    return getattr(m, name)
        == vllm/m.py
        +def kept(): ...
        X = 1
        == plugin/a.py
        from vllm.k import kept
        from vllm.k import old  #> break import-gone old
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios(holds, name):
    holds(SCENARIOS[name])


def test_one_vllm_alone_shows_a_class_by_the_look_of_its_name(cli, tmp_path):
    scenario = """
        == vllm/a.py
        def Layer(): ...
        == plugin/a.py
        from vllm.a import Layer
        worker_cls = "vllm.worker.Worker"  #> break dotted-name-gone does not exist
        metric = "vllm.requests.total"
        Layer.load  #> break changed-kind a function, not a class
    """
    expected = lay_out(tmp_path, scenario)

    assert_findings(cli("check", "plugin", "--to", "new", "--format=json"), expected)
