"""Attributes that a class has although none of its methods says `self.name =`."""

from __future__ import annotations

import re

from ...outline import Class, Function
from ..analysis.meanings import global_value
from ..analysis.side import Side

_COMPUTED = re.compile(r"(?:\.register_(?:parameter|buffer)\(|setattr\(self,)\s*\w")
_HELPER = re.compile(r"\n +(\w+)\(\s*self\s*[,)]")


def is_set_by_a_helper(side: Side, cls: Class, name: str) -> bool:
    """By a function that a constructor hands `self` to."""
    inits = (init for base in side.classes(cls) for init in base.scope.get("__init__"))
    for init in (init for init in inits if isinstance(init, Function)):
        for called in _HELPER.findall(init.body_text):
            for helper in global_value(side, init.module, called):
                if isinstance(helper, Function):
                    side.note_read(helper)
                    receiver = next(iter(helper.signature.names), "")
                    if name in helper.source and name in helper.attributes_set_on(receiver):
                        return True
    return False


def may_have_a_computed_name(side: Side, cls: Class, name: str, *, must_be_spelt: bool) -> bool:
    """With `must_be_spelt`, the file of a class that sets such names has this one in quotes."""
    return any(
        (not must_be_spelt or f'"{name}"' in base.module.text)
        and any(_COMPUTED.search(method.source) for method in base.scope.functions)
        for base in side.classes(cls)
    )
