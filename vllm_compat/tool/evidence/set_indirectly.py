"""Attributes that a class has although none of its methods says `self.name =`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...outline import Class, Function
from ..analysis.core.side import Side
from ..analysis.evaluate.meanings import global_value

_COMPUTED = re.compile(r"(?:self\.register_(?:parameter|buffer)\(|setattr\(self,)\s*\w")
_HELPER = re.compile(r"\n[ \t]+(\w+)\(\s*self\s*[,)]")


def is_set_by_a_helper(side: Side, cls: Class, name: str) -> bool:
    """Whether a constructor passes `self` to a function that sets the attribute."""
    for init in _constructors(side, cls):
        for called in _HELPER.findall(init.body_text):
            for helper in global_value(side, init.module, called):
                if isinstance(helper, Function):
                    receiver = next(iter(helper.signature.names), "")
                    if name in helper.source and name in helper.attributes_set_on(receiver):
                        return True
    return False


def may_have_a_computed_name(side: Side, cls: Class, name: str, *, must_be_spelt: bool) -> bool:
    """Whether a constructor sets attributes whose names it computes.

    With `must_be_spelt`, its file must also have `name` in quotes. Other methods, such as
    `update_config`, do not count, since they only replace existing attributes.
    """
    return any(
        _COMPUTED.search(init.source) and (not must_be_spelt or f'"{name}"' in init.module.text)
        for init in _constructors(side, cls)
    )


def _constructors(side: Side, cls: Class) -> Iterator[Function]:
    methods = (method for base in side.classes(cls) for method in base.scope.functions)
    return (method for method in methods if method.name in {"__init__", "__post_init__"})
