"""An override, patch or out-of-tree replacement that cannot take what vLLM passes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...outline import Class, Function, Module, Signature
from ...outline.syntax import last_name
from ..analysis.comparison import Comparison
from ..analysis.core.side import Side, is_upstream
from ..analysis.core.uses import MemberUse, MethodUse
from ..base.findings import Finding
from ..evidence.calls import callee_names
from ..evidence.proofs import find_proofs
from ..evidence.replacements import Replacement, replacement, surroundings
from . import rule_on_members

# CustomOp may send a call to either method, and only `forward_native` lists the parameters.
_DISPATCHED = {"forward_oot": "forward_native"}
_Mismatch = tuple[str, str]
# For each mismatch: the verb for one vLLM, the verb for two, and the plugin's fault.
_WORDING = {
    "new": ("takes", "now takes", "cannot take it"),
    "lost": ("does not take", "no longer takes", "requires it"),
    "moved": ("has moved", "has moved", "has it in the old place"),
    "optional": ("does not require", "no longer requires", "requires it"),
    "positional": ("takes", "now takes", "takes it by keyword only"),
}


@rule_on_members("write", "mock")
def check(use: MethodUse | MemberUse, comparison: Comparison) -> Iterator[Finding]:
    found = replacement(use, comparison)
    if found is None or found.new.is_property or found.function.is_property:
        return
    found = _behind_dispatch(found, comparison)
    own, now = _as_called(found.function, found), _as_called(found.new, found)
    mismatches = _mismatches(own, now)
    if not mismatches:
        return
    was = _as_called(found.old, found) if found.old and comparison.ran_before(use) else None
    known = [m for m in mismatches if was and m in _mismatches(own, was)]
    mismatches = [m for m in mismatches if m not in known]
    if was and known:
        comparison.left_out.append(use)
        yield from _newly_passed(
            use, comparison, found, own, {n for kind, n in known if kind == "new"}
        )
    if not mismatches:
        return
    constructed = _constructed_by_vllm(found, comparison.new)
    if found.name == "__init__" and not constructed and not (was and own.names == was.names):
        return
    symbol, label = callee_names(comparison.new, found.new)
    names = {name for _, name in mismatches}
    # An override that only raises an error failed on the old vLLM too.
    is_a_stub = found.function.words[:1] == ["raise"]
    proofs = {} if is_a_stub else find_proofs(found, constructed, comparison.new, own, now, names)
    if comparison.old and not (found.old or proofs) and comparison.ran_before(use):
        detail = "This method now overrides it, and takes other parameters"
        yield comparison.finding(
            use, "review", symbol, f"`{label}` is new", detail, line=found.line
        )
    for kind, name in mismatches:
        site, severity = proofs.get(name, ("", "review"))
        # Adding or removing a parameter moves those after it. Report only the cause.
        is_a_consequence = kind == "moved" and any(
            k != "moved" and (other in proofs or not site) for k, other in mismatches
        )
        if is_a_consequence or (was is None and not site):
            continue
        always, changed, fault = _WORDING[kind]
        verb, what = changed if was else always, "patch" if found.is_patch else "override"
        proof = (
            f"See the call at {site}" if site else "No call in vLLM was found that this would fail"
        )
        change, detail = f"`{label}` {verb} `{name}`", f"This {what} {fault}. {proof}"
        yield comparison.finding(
            use, severity, f"{symbol}.{name}", change, detail, line=found.line, now=kind
        )


def _newly_passed(
    use: MethodUse | MemberUse,
    comparison: Comparison,
    found: Replacement,
    own: Signature,
    names: set[str],
) -> Iterator[Finding]:
    """Parameters that the override could never take, and that vLLM now passes."""
    old, new = comparison.old, comparison.new
    if not (names and old and found.old) or found.function.words[:1] == ["raise"]:
        return
    constructed, now = _constructed_by_vllm(found, new), _as_called(found.new, found)
    proofs = find_proofs(found, constructed, new, own, now, names, unless_in=old)
    home = old.counterpart(found.home) if proofs else None
    if not isinstance(home, (Module, Class)):
        return
    then = found._replace(home=home, new=found.old)
    twins = [twin for twin in map(old.counterpart, constructed) if isinstance(twin, Class)]
    passed_before = find_proofs(then, twins, old, own, _as_called(found.old, found), set(proofs))
    symbol, label = callee_names(new, found.new)
    for name in sorted(proofs.keys() - passed_before.keys()):
        place, severity = proofs[name]
        what = "patch" if found.is_patch else "override"
        change = f"vLLM now passes `{name}` to `{label}`"
        detail = f"This {what} cannot take it. See the call at {place}"
        yield comparison.finding(
            use, severity, f"{symbol}.{name}", change, detail, line=found.line, now="new"
        )


def _behind_dispatch(found: Replacement, comparison: Comparison) -> Replacement:
    name, home = _DISPATCHED.get(found.name), found.home
    if not (name and isinstance(home, Class) and found.new.signature.more_keywords):
        return found

    def spelled_out(side: Side | None) -> Function | None:
        methods = side.upstream_attribute(home, name) if side else []
        return next((method for method in methods if isinstance(method, Function)), None)

    return found._replace(
        old=spelled_out(comparison.old), new=spelled_out(comparison.new) or found.new
    )


def _as_called(function: Function, found: Replacement) -> Signature:
    if function is found.function and found.is_patch:
        is_static = found.is_factory or "staticmethod" in function.decorators
        is_bound = found.new.takes_receiver and not is_static
    else:
        is_bound = function.takes_receiver
    return function.signature.bound() if is_bound else function.signature


def _mismatches(own: Signature, upstream: Signature) -> list[_Mismatch]:
    """The ways in which a call that fits `upstream` can fail to fit `own`."""
    mine, theirs = ([p.name for p in s.parameters if p.by_position] for s in (own, upstream))
    renamed = {
        name
        for pair in zip(mine, theirs, strict=False)
        if pair[0] not in upstream.names and pair[1] not in own.names
        for name in pair
    }
    found, required = [], [p.name for p in own.parameters if p.required]
    for parameter in upstream.parameters:
        name = parameter.name
        if name in own.names:
            if name in mine and name in theirs and mine.index(name) != theirs.index(name):
                found.append(("moved", name))
            if name in required and not parameter.required:
                found.append(("optional", name))
            if name in theirs and name not in mine and not own.more_positions:
                found.append(("positional", name))
        elif not own.more_keywords or (
            name in theirs[len(mine) :] and not own.more_positions and name not in renamed
        ):
            found.append(("new", name))
    if not upstream.more_keywords:
        # `**kwargs` swallows a new name, which leaves the old one without a value.
        spared = {*upstream.names, *(() if own.more_keywords else renamed)}
        found += [("lost", name) for name in required if name not in spared]
    return found


def _constructed_by_vllm(found: Replacement, side: Side) -> list[Class]:
    """vLLM's classes whose construction runs this `__init__`."""
    home = found.home
    if found.name != "__init__" or not isinstance(home, Class):
        return []
    if found.is_patch:
        return [home]
    bases = [base for base in side.classes(home) if is_upstream(base)]
    if any(last_name(decorator) == "register_oot" for decorator in home.node.decorator_list):
        return bases[:1]
    # A platform names its worker, scheduler or communicator in a string, or registers a layer.
    is_named = re.compile(
        rf"""[.:]{home.name}["']|register_oot\((?:[^()]*|[^()]*\)\()\b{home.name}\b"""
    )
    for module in side.plugin.containing(home.name):
        text = "\n".join(surroundings(module.text, home.name))
        if is_named.search(text):
            return bases[:1]
        for base in bases:
            # The class is in a table or a call for `register_oot`, or is patched over its base.
            replaces = rf"""(?:["']{base.name}["']\]?\s*[:=,]|\.{base.name}\s*=)\s*{home.name}\b"""
            if base.name in text and re.search(replaces, text):
                return [base]
    return []
