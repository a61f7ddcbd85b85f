"""Calls in vLLM that show that a replacement cannot take a parameter."""

from __future__ import annotations

import re
from itertools import islice

from ...outline import Class, Function, Signature
from ...outline.syntax import last_name
from ..analysis.core.binding import Arguments, bind
from ..analysis.core.side import Side
from ..analysis.mentions import Mention
from ..analysis.search import upstream_modules
from ..base.findings import Severity
from .call_sites import (
    calls_named,
    passed_indirectly,
    passed_to_a_class_in_a_variable,
    passed_to_a_value,
    reaches,
)
from .replacements import Replacement

# vLLM runs these files only on that vendor's devices. NVIDIA's are also the default for others.
_OTHER_VENDORS = re.compile(r"(?:\b|_)(?:amd|rocm|xpu)(?:\b|_)")


def find_proofs(
    found: Replacement,
    constructed: list[Class],
    side: Side,
    own: Signature,
    now: Signature,
    names: set[str],
    unless_in: Side | None = None,
) -> dict[str, tuple[str, Severity]]:
    """For each parameter, a call in vLLM that shows its mismatch."""
    if found.name.startswith("__") and not constructed:
        if unless_in:
            return {}
        places = (
            (name, passed_to_a_value(side, found, name)) for name in sorted(names - set(own.names))
        )
        return {name: (place, "break") for name, place in places if place and not own.more_keywords}
    target: Function | Class = constructed[0] if constructed else found.new
    proofs: dict[str, tuple[str, Severity]] = {}

    def shown_by(arguments: Arguments) -> dict[str, Severity]:
        if bind(arguments, now):
            return {}
        mine, theirs = (
            arguments.parameters_filled(s)[: len(arguments.positional)] for s in (own, now)
        )
        failing = {p.name for p in bind(arguments, own)}
        shown: dict[str, Severity] = dict.fromkeys(failing, "break")
        if any(name.isdigit() for name in failing):
            shown |= dict.fromkeys((name for name in theirs if name not in mine), "break")
        for got, meant in zip(mine, theirs, strict=False):
            if got != meant and (got in now.names or meant in own.names):
                shown |= dict.fromkeys(
                    {got, meant} - shown.keys(), "break" if failing else "silent"
                )
        return {name: severity for name, severity in shown.items() if name in names - proofs.keys()}

    guesses: dict[str, tuple[str, Severity]] = {}
    doubts: dict[str, tuple[str, Severity]] = {}
    called = target.name
    for site, arguments in calls_named(side, target, lambda a: bool(shown_by(a)), unless_in):
        lands = reaches(side, site, found.home, target)
        shown = {name: (site.place, severity) for name, severity in shown_by(arguments).items()}
        # If the receiver is unknown, the call's name and arguments must point to this method.
        is_likely = lands is None and (
            arguments.keywords or "_" in called.strip("_") or _can_only_be(side, site, found.new)
        )
        if (lands or is_likely) and _OTHER_VENDORS.search(site.module.path):
            doubts = dict.fromkeys(shown, (site.place, "review")) | doubts
        elif lands:
            proofs |= shown
        elif is_likely:
            guesses = shown | guesses
        if proofs.keys() == names:
            break
    for name in sorted(names.intersection(now.names) - {*own.names, *proofs, *guesses}):
        if own.more_keywords:
            break
        place = passed_indirectly(side, found.home, target, name, unless_in)
        if not (place or unless_in) and isinstance(target, Class) and not found.is_patch:
            place = passed_to_a_class_in_a_variable(side, target, now, name)
        if not (place or unless_in) and isinstance(target, Function):
            place = passed_to_a_value(side, found, name)
        if place and _OTHER_VENDORS.search(place):
            doubts[name] = place, "review"
        elif place:
            proofs[name] = place, "break"
    return doubts | guesses | proofs


def _can_only_be(side: Side, site: Mention, method: Function) -> bool:
    """For an unknown receiver: it is named after the class, or vLLM has no other such method."""
    if not method.owner:
        return False
    word = last_name(site.subject).strip("_").rpartition("_")[2]
    if len(word) > 2 and word in method.owner.name.lower():
        return True
    header = f"def {method.name}("
    return (
        sum(m.source.count(header.encode()) for m in islice(upstream_modules(side, header), 2)) == 1
    )
