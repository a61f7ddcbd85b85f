"""What every format shows: findings grouped by the upstream change behind them, worst first."""

from __future__ import annotations

import ast
import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...outline import Module
from ...outline.scope import imports
from ...outline.skeleton import decode
from ...outline.syntax import dotted, statements
from ..findings import SEVERITIES, Finding, Outcome, Severity, Site, Span
from ..sources.snapshot import Snapshot

if TYPE_CHECKING:
    from ..history.commits import Commit

# Which adapter covers a symbol.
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


class Change(NamedTuple):
    severity: Severity
    title: str
    hints: list[str]
    adapter: str | None
    sites: list[Finding]
    commits: list[Commit]


@dataclass
class Findings:
    outcome: Outcome
    # The commits behind each finding, oldest first, where a clone has told.
    causes: Mapping[Site, Sequence[Commit]] = field(default_factory=dict, kw_only=True)

    @cached_property
    def changes(self) -> list[Change]:
        groups: dict[tuple[str, bool], list[Finding]] = {}
        for finding in self.outcome.findings:
            groups.setdefault((finding.change, finding.severity == "review"), []).append(finding)
        changes = [
            Change(
                sites[0].severity,
                sites[0].change,
                list(dict.fromkeys(site.hint for site in sites if site.hint)),
                next(filter(None, map(self.adapter, sites)), None),
                sites,
                list(dict.fromkeys(c for site in sites for c in self.causes.get(site.site, ()))),
            )
            for sites in groups.values()
        ]
        return sorted(changes, key=lambda c: (SEVERITIES.index(c.severity), -len(c.sites), c.title))

    @property
    def tally(self) -> str:
        counts = Counter(finding.severity for finding in self.outcome.findings)
        listed = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES)
        return listed if counts else "No findings"

    def adapter(self, finding: Finding) -> str | None:
        return None

    def diff(self, finding: Finding) -> str | None:
        return None


@dataclass
class Report(Findings):
    """A plugin's findings between two vLLMs."""

    old: Snapshot | None
    new: Snapshot
    files_checked: int
    # How many findings the baseline holds back.
    accepted: int = 0

    def adapter(self, finding: Finding) -> str | None:
        found = (name for name, pattern in _ADAPTERS.items() if re.search(pattern, finding.symbol))
        name = next(found, None)
        if name is None or _is_adapted(finding, f"vllm_compat.adapters.{name}"):
            return None
        return f"vllm_compat.adapters.{name}"

    @property
    def heading(self) -> str:
        return (
            f"vLLM {self.old.label} to {self.new.label}" if self.old else f"vLLM {self.new.label}"
        )

    @property
    def summary(self) -> str:
        text = self.tally + f", from {counted(len(self.changes), 'change')}" * bool(self.changes)
        text += f" in {counted(self.files_checked, 'file')}."
        if self.accepted:
            text += f" The baseline holds {self.accepted} more."
        if self.outcome.incomplete:
            unchecked = counted(len(self.outcome.incomplete), "file")
            text = f"Incomplete: {unchecked} could not be checked. {text}"
        return text

    def diff(self, finding: Finding) -> str | None:
        """What vLLM changed in the function that the finding is about."""
        if not (finding.bodies and self.old):
            return None
        before, after = finding.bodies
        old, new = _lines(self.old, before), _lines(self.new, after)
        old_name, new_name = (f"{path}:{first}" for path, first, _ in finding.bodies)
        return "\n".join(difflib.unified_diff(old, new, old_name, new_name, n=2, lineterm=""))


def _is_adapted(finding: Finding, adapter: str) -> bool:
    """Whether the function at that site, or its class by a base, uses the adapter already."""
    source = Path(finding.path).read_bytes()
    if b"vllm_compat" not in source:
        return False
    module = Module("", finding.path, source)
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


def _lines(snapshot: Snapshot, span: Span) -> list[str]:
    path, first, last = span
    return (
        "\n".join(decode(snapshot.read(path), path).split("\n")[first - 1 : last])
        .rstrip()
        .split("\n")
    )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
