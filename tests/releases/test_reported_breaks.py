"""Publicly reported breaks, checked against the real releases that caused them."""

import json
import textwrap

import pytest

from tests.trees import ROOT, run

# From, to, the plugin, and each finding as its line, its severity and the end of its symbol.
CASES = {
    "a class became a function": (
        "0.23.0",
        "0.24.0",
        """
        from vllm.model_executor.layers.fused_moe import FusedMoE
        loader = FusedMoE.weight_loader
        FusedMoE.weight_loader = lambda *args: loader(*args)
        """,
        [(2, "break", "FusedMoE"), (3, "silent", "FusedMoE")],
    ),
    "a constructor was reshaped": (
        "0.25.1",
        "0.26.0",
        """
        from vllm.v1.worker import block_table
        block_table.MultiGroupBlockTable(
            max_num_reqs=1, max_model_len=64, max_num_batched_tokens=64, pin_memory=False,
            device="cpu", block_sizes=[16], kernel_block_sizes=[16],
        )
        """,
        [(2, "break", "max_model_len"), (2, "break", "max_num_blocks")],
    ),
    "a patch went dead": (
        "0.26.0",
        "0.27.0",
        """
        from vllm.distributed.kv_transfer.kv_connector.utils import TransferTopology
        def regions(self, cache, layer_spec):
            return list(cache)
        TransferTopology.get_transfer_cache_regions = regions
        """,
        [(4, "silent", "get_transfer_cache_regions")],
    ),
    "a variable is ignored": (
        "0.23.0",
        "0.26.0",
        """
        import os
        os.environ["VLLM_FLASHINFER_MOE_BACKEND"] = "throughput"
        """,
        [(2, "silent", "VLLM_FLASHINFER_MOE_BACKEND")],
    ),
    "a variable left vllm.envs": (
        "0.21.0",
        "0.22.1",
        """
        from vllm import envs
        def timeout():
            return envs.VLLM_NIXL_ABORT_REQUEST_TIMEOUT
        """,
        [(3, "break", "VLLM_NIXL_ABORT_REQUEST_TIMEOUT")],
    ),
    "a __getattr__ shim was dropped": (
        "0.21.0",
        "0.22.1",
        "from vllm.entrypoints.chat_utils import resolve_hf_chat_template",
        [(1, "break", "resolve_hf_chat_template")],
    ),
    "a late import's module is gone": (
        "0.21.0",
        "0.22.0",
        """
        def late():
            import vllm.transformers_utils.tokenizer
        """,
        [(2, "break", "tokenizer")],
    ),
    "a module was split": (
        "0.28.0",
        "0.29.0",
        "from vllm.entrypoints.openai.engine.protocol import DeltaMessage",
        [(1, "break", "protocol")],
    ),
    "an inherited method gained a positional argument": (
        "0.23.0",
        "0.24.0",
        """
        from vllm.v1.core.sched.async_scheduler import AsyncScheduler
        class Mine(AsyncScheduler):
            def schedule(self):
                return super().schedule()
        """,
        [(3, "break", "schedule.throttle_prefills")],
    ),
    "a stale guard, where vLLM did not change": (
        "0.21.0",
        "0.22.1",
        """
        import vllm
        from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager as Manager
        def vllm_version_is(version):
            return version == vllm.__version__
        def find(*args):
            eagle = {"use_eagle": 0} if vllm_version_is("0.21.0") else {"drop_eagle_block": 0}
            return Manager.find_longest_cache_hit(*args, **eagle)
        """,
        [(7, "break", "drop_eagle_block")],
    ),
    "a lost name in prose and as the plugin's own": (
        "0.26.0",
        "0.27.0",
        '''
        """Like vllm.transformers_utils.config.is_interleaved."""
        # from vllm.transformers_utils.config import is_interleaved
        def is_interleaved(config): ...
        ''',
        [],
    ),
    "a moved name that is exported again": (
        "0.28.0",
        "0.29.0",
        """
        from vllm.entrypoints.openai.api_server import build_app
        def app(args):
            return build_app(args)
        """,
        [],
    ),
    "an import that is caught": (
        "0.27.1",
        "0.28.0",
        """
        try:
            from vllm.model_executor.layers.quantization.bitsandbytes import BitsAndBytesConfig
        except ImportError:
            BitsAndBytesConfig = None
        """,
        [],
    ),
    "a branch for each side": (
        "0.28.0",
        "0.29.0",
        """
        import vllm
        from packaging.version import Version
        if Version(vllm.__version__) < Version("0.29.0"):
            from vllm.entrypoints.openai.engine.protocol import DeltaMessage
        else:
            from vllm.entrypoints.generate.base.protocol import DeltaMessage
        """,
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_cases(tmp_path, name):
    old, new, source, expected = CASES[name]
    (tmp_path / "plugin.py").write_text(textwrap.dedent(source).lstrip())
    args = ("check", "plugin.py", "--from", old, "--to", new, "--format=json")

    result = run("-m", "vllm_compat", *args, cwd=tmp_path)

    assert (result.returncode, result.stderr) == (bool(expected), "")
    findings = json.loads(result.stdout)["findings"]
    for finding, (line, severity, symbol) in zip(findings, expected, strict=True):
        assert (finding["line"], finding["severity"]) == (line, severity)
        assert finding["symbol"].endswith(symbol)


def test_the_example_plugin_has_nothing_to_fix_between_the_lanes():
    result = run("-m", "vllm_compat", "check", "examples/vllm_example_plugin", cwd=ROOT)

    assert (result.returncode, result.stderr) == (0, ""), result.stdout
