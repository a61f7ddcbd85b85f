"""Which of our adapters to recommend for a finding."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from ...outline import Module
from ...outline.scope import imports
from ...outline.syntax import dotted, statements
from ..base.findings import Finding

# For each adapter, a pattern for the symbols that it covers.
_ADAPTERS = {
    "scheduler": r"Scheduler\.(schedule|_make_cached_request_data)\b|KVConnectorBlockState"
    r"|take_(partial_tail|boundary_state)_offloads|SchedulerOutput\.(partial_tail_offloads"
    r"|kv_connector_block_state|has_sync_kv_loads|ec_manager_metadata|num_common_prefix_blocks"
    r"|scheduled_encoder_input_stats)",
    "rope": r"ModelConfig\.(uses_xdrope|mrope_num_dims)|\.(draft_)?uses_xdrope_dim"
    r"|\.xdrope_positions\b"
    r"|RopeState\b(?!\.init)|NewRequestData\.from_request",
    "offload": r"kv_offload\..*(Spec|Region)\.(num_(blocks|chunks)|kv_bytes_per_block"
    r"|create_next_|create_worker)",
    "encoder": r"EncoderCudaGraphManager\._(capture|run)_budget_graph",
    "dcp": r"prepare_dcp_local_seq_lens",
    "prefix_cache": r"\.cache_blocks\b|replay_boundar",
    "moe": r"\.FusedMoE(Factory)?$",
}


def adapter_for(finding: Finding, modules: dict[str, Module]) -> str | None:
    """`modules` keeps the plugin's files by their paths, so that each is read only once."""
    names = (name for name, pattern in _ADAPTERS.items() if re.search(pattern, finding.symbol))
    adapter = next((f"vllm_compat.adapters.{name}" for name in names), None)
    if adapter is None:
        return None
    if finding.path not in modules:
        modules[finding.path] = Module("", finding.path, Path(finding.path).read_bytes())
    return None if _is_adapted(finding, modules[finding.path], adapter) else adapter


def _is_adapted(finding: Finding, module: Module, adapter: str) -> bool:
    """Whether the function at that site, or a base of its class, already uses the adapter."""
    if b"vllm_compat" not in module.source:
        return False
    around = [f for f in module.functions if f.line <= finding.line <= f.last_line]
    code: list[ast.AST] = [function.node for function in around]
    code += [base for f in around if f.owner for base in f.owner.node.bases]
    code = code or [
        node for node in module.skeleton.node.body if node.lineno == finding.statement_line
    ]
    meanings = {
        name: ".".join(filter(None, imported))
        for node in statements([*module.skeleton.node.body, *code])
        if isinstance(node, (ast.Import, ast.ImportFrom))
        for name, imported in imports(node, module)
    }
    used = (dotted(n) for part in code for n in ast.walk(part) if isinstance(n, ast.expr))
    names = (name.partition(".") for name in used if name)
    return any(
        f"{meanings.get(first)}.{rest}".startswith(f"{adapter}.") for first, _, rest in names
    )
