"""`@pytest.mark.vllm(...)`: the conditions under which a test applies."""

from __future__ import annotations

from collections.abc import Sequence

from .._errors import CompatError
from .._guards import vllm_has, vllm_version_at_least, vllm_version_is

HELP = (
    "vllm(version=, at_least=, below=, has=, lacks=, param=): "
    "deselect the test unless the installed vLLM meets every condition given"
)


def applies(
    *,
    version: str | Sequence[str] | None = None,
    at_least: str | None = None,
    below: str | None = None,
    has: str | None = None,
    lacks: str | None = None,
    param: str | None = None,
) -> bool:
    if param is not None and (has is None) == (lacks is None):
        raise CompatError("Expected param= together with one of has= and lacks=.")
    verdicts = []
    if version is not None:
        verdicts.append(vllm_version_is(*([version] if isinstance(version, str) else version)))
    if at_least is not None:
        verdicts.append(vllm_version_at_least(at_least))
    if below is not None:
        verdicts.append(not vllm_version_at_least(below))
    if has is not None:
        verdicts.append(vllm_has(has, param))
    if lacks is not None:
        verdicts.append(not vllm_has(lacks, param))
    if not verdicts:
        raise CompatError("Expected one of version=, at_least=, below=, has= and lacks=.")
    return all(verdicts)
