import importlib
from pathlib import Path

import pytest
import torch
import vllm
from vllm.model_executor import custom_op
from vllm.model_executor.layers import fused_moe

from vllm_compat.adapters import moe
from vllm_example_plugin.experts import build_experts, expert_layers


@pytest.mark.usefixtures("single_rank")
def test_the_factory_builds_an_instance_of_the_type():
    model = torch.nn.Sequential(torch.nn.Linear(32, 32), build_experts("experts", 4, 2, 32))

    assert expert_layers(model) == ["1"]
    assert model[1].routed_experts.w13_weight.shape == (4, 256, 32)


@pytest.mark.usefixtures("single_rank")
def test_an_out_of_tree_replacement_is_an_instance_too(monkeypatch):
    class Replacement(moe.layer_type()):
        pass

    monkeypatch.setitem(custom_op.op_registry_oot, moe.layer_type().__name__, Replacement)

    layer = build_experts("experts", 4, 2, 32)

    assert type(layer) is Replacement
    assert moe.layer_type() is not Replacement
    assert isinstance(layer, moe.layer_type())


def test_a_patch_made_after_the_first_lookup_is_seen(monkeypatch):
    stock = moe.layer_factory()
    assert stock is getattr(fused_moe.layer, moe.factory_name())

    monkeypatch.setattr(fused_moe, moe.factory_name(), dict)

    assert moe.layer_factory() is dict


def test_the_heterogeneous_shared_expert_is_reported_where_its_code_is():
    aiter = importlib.import_module("vllm._aiter_ops").rocm_aiter_ops
    model = Path(vllm.__file__).parent / "models/deepseek_v4/amd/model.py"

    answer = moe.has_heterogeneous_shared_expert()

    assert answer == hasattr(aiter, "fused_moe_supports_heterogeneous_shared_expert")
    assert answer == (b"class DeepseekV4HeterogeneousSharedRoutedExperts" in model.read_bytes())
