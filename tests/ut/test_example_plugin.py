"""A real vllm.LLM generates through the example plugin."""

import ast
import random
from pathlib import Path

import pytest
import torch
import transformers
import vllm

import vllm_example_plugin
from vllm_compat.adapters._catalog import ADAPTERS
from vllm_compat.testing.schedulers.configs import TINY_LLAMA
from vllm_example_plugin.scheduler import ShortestFirstScheduler

NEW_TOKENS = 24


@pytest.fixture(scope="module")
def model_dir(tmp_path_factory):
    torch.manual_seed(0)
    # Large weights, so that the next token depends on all of the context.
    config = transformers.LlamaConfig(**TINY_LLAMA, initializer_range=1.0, eos_token_id=None)
    path = tmp_path_factory.mktemp("llama")
    transformers.LlamaForCausalLM(config).save_pretrained(path)
    return str(path)


def test_it_generates_what_transformers_does(model_dir, monkeypatch):
    rng = random.Random(0)
    opening = [rng.randrange(3, 128) for _ in range(35)]
    prompts = [opening[:n] + [rng.randrange(3, 128) for _ in range(5)] for n in (35, 33, 2, 20, 34)]
    reference = transformers.AutoModelForCausalLM.from_pretrained(model_dir, dtype=torch.float32)
    expected = [
        reference.generate(torch.tensor([prompt]), max_new_tokens=NEW_TOKENS, do_sample=False)[
            0, len(prompt) :
        ].tolist()
        for prompt in prompts
    ]
    steps = []
    schedule = ShortestFirstScheduler.schedule
    monkeypatch.setattr(
        ShortestFirstScheduler,
        "schedule",
        lambda *args, **kwargs: steps.append(schedule(*args, **kwargs)) or steps[-1],
    )

    llm = vllm.LLM(
        model_dir,
        skip_tokenizer_init=True,
        dtype="float32",
        enforce_eager=True,
        block_size=16,
        max_model_len=96,
        max_num_seqs=4,
        max_num_batched_tokens=32,
        num_gpu_blocks_override=8,
    )
    outputs = llm.generate(
        [{"prompt_token_ids": prompt} for prompt in prompts],
        vllm.SamplingParams(temperature=0, max_tokens=NEW_TOKENS, detokenize=False),
        use_tqdm=False,
    )

    assert [list(output.outputs[0].token_ids) for output in outputs] == expected
    assert len({token for tokens in expected for token in tokens}) > 20
    assert any(step.preempted_req_ids for step in steps)
    assert any(new.num_computed_tokens for step in steps for new in step.scheduled_new_reqs)
    assert len(steps[0].scheduled_new_reqs[0].prompt_token_ids) == min(map(len, prompts))


def test_it_uses_every_adapter_and_compares_no_version():
    imported, words = set(), set()
    for path in Path(vllm_example_plugin.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                imported |= {f"{node.module}.{alias.name}" for alias in node.names}
            words |= {getattr(node, field, None) for field in ("id", "attr", "name")}
    used = {name.split(".")[2] for name in imported if name.startswith("vllm_compat.adapters.")}
    assert used == set(ADAPTERS)
    assert not [word for word in words if word and "version" in word.lower()]
