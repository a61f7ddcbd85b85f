"""Constructors that pass their arguments on, so that vLLM's constructor decides what they take."""

from __future__ import annotations

import ast

from ....outline import Class, Definition, Function, Signature
from ....outline.syntax import statements
from ..core.binding import Arguments
from ..core.side import Side, is_upstream


def forwarded_to(side: Side, cls: Class, init: Definition) -> Function | None:
    """The constructor of vLLM's to which `init` hands all of its arguments, untouched."""
    if not (isinstance(init, Function) and init.name == "__init__" and init.owner):
        return None
    classes, source = side.classes(cls), init.source
    is_plain = "(self, *args, **kwargs)" in source and source.count("args") == 4
    if not (is_plain and "super().__init__(*args, **kwargs)" in source and init.owner in classes):
        return None
    found = side.attribute(cls, "__init__", classes.index(init.owner) + 1) or []
    following = next((d for d in found if isinstance(d, Function) and is_upstream(d)), None)
    return following and (forwarded_to(side, cls, following) or following)


def keywords_handed_on(side: Side, cls: Class, init: Definition) -> tuple[Class, Signature] | None:
    """The base that gets the `**kwargs` of `init`, and the parameters of both together."""
    classes = side.classes(cls)
    if not (isinstance(init, Function) and "**" in init.header_text and init.owner in classes):
        return None
    extra, rest = init.header.args.kwarg, init.header.args.vararg
    later = classes[classes.index(init.owner) + 1 :]
    base = next((c for c in later if is_upstream(c) or "__init__" in c.scope), None)
    theirs = side.signature(base) if base and is_upstream(base) else None
    if not (base and extra and theirs and init.words.count(extra.arg) == 1):
        return None
    for statement in statements(init.node.body):
        call = getattr(statement, "value", None)
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "super().__init__":
            spread = [ast.unparse(keyword.value) for keyword in call.keywords if not keyword.arg]
            passed = Arguments.written_in(call)
            if spread == [extra.arg] and passed.has_more_positions == bool(rest):
                return base, _joined(init.signature.bound(), passed, theirs)
    return None


def _joined(own: Signature, passed: Arguments, theirs: Signature) -> Signature:
    settled = {*own.names, *passed.parameters_filled(theirs)}
    left = (
        # Its own `*args` may fill any that can be given by position.
        p._replace(by_position=False, required=p.required and not own.more_positions)
        for p in theirs.parameters
        if p.by_keyword and p.name not in settled
    )
    return Signature((*own.parameters, *left), own.more_positions, theirs.more_keywords)
