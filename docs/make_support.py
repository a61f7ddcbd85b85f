"""Writes support.md from the adapters' own declarations: `python -m docs.make_support`."""

from pathlib import Path

from vllm_compat._releases import SUPPORTED
from vllm_compat.adapters._catalog import all_contracts

PAGE = Path(__file__).with_name("support.md")
_OPENING = f"""\
# Support table

<!-- Written by `python -m docs.make_support`. -->

The shape that each contract has in each release, named as `vllm-compat info` names it.
`nox -s sweep` checks this table against real installs of {", ".join(SUPPORTED)}.

| Contract | Shape | Releases |
|---|---|---|
"""


def render() -> str:
    rows = []
    for contract in all_contracts():
        eras: list[tuple[str, list[str]]] = []
        for release in SUPPORTED:
            shape = contract.shape_in(release)
            if not eras or eras[-1][0] != shape:
                eras.append((shape, []))
            eras[-1][1].append(release.rpartition(".")[0])
        for index, (shape, (first, *later)) in enumerate(eras):
            name = "" if index else f"`{contract.name}`"
            rows.append(
                f"| {name} | `{shape}` | {f'{first} to {later[-1]}' if later else first} |\n"
            )
    return _OPENING + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
