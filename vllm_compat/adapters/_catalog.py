"""Every adapter's contracts, for `vllm-compat info`, the support table and the tests."""

from __future__ import annotations

from importlib import import_module

from ._contract import Contract

ADAPTERS = ("scheduler", "rope", "offload", "encoder", "dcp", "prefix_cache", "moe")


def all_contracts() -> list[Contract]:
    modules = [import_module(f".{adapter}", __package__) for adapter in ADAPTERS]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Contract)
    ]
