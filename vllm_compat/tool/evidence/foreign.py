"""What a class may inherit from outside vLLM, whose source we do not read."""

from __future__ import annotations

import builtins
import enum
import logging

from ...outline import Class, Opaque
from ..analysis.core.side import Side

# torch.nn.Module's public members, and the tables that plugins reach into.
_LAYER = set(
    """
    add_module apply bfloat16 buffers children compile cpu cuda double eval extra_repr float
    forward get_buffer get_extra_state get_parameter get_submodule half load_state_dict modules
    named_buffers named_children named_modules named_parameters npu parameters register_buffer
    register_forward_hook register_forward_pre_hook register_load_state_dict_post_hook
    register_module register_parameter requires_grad_ set_extra_state set_submodule state_dict to
    to_empty train training type xpu zero_grad _apply _buffers _forward_hooks _forward_pre_hooks
    _load_from_state_dict _modules _non_persistent_buffers_set _parameters
    """.split()  # noqa: SIM905
)
_MEMBERS = {
    "Module": _LAYER,
    "NamedTuple": {*dir(tuple), "_asdict", "_field_defaults", "_fields", "_make", "_replace"},
    "Logger": set(dir(logging.Logger(""))),
    "TypedDict": set(dir(dict)),
    **dict.fromkeys(("ABC", "Generic", "Protocol", "Struct"), frozenset(("register",))),
    **dict.fromkeys(
        ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"),
        frozenset(
            ("name", "value", "_value2member_map_", "_member_map_", *dir(enum.IntEnum), *dir(str))
        ),
    ),
}
_PYDANTIC_PREFIX = "model_"


def may_inherit(side: Side, cls: Class, name: str, *, surely: bool) -> bool:
    """With `surely`, only what we know such a base to have; else also what an unknown one might."""
    if name.startswith("__") and name.endswith("__"):
        return True
    for base in side.mro(cls):
        if isinstance(base, Opaque):
            last = base.name.rpartition(".")[2]
            if last in _MEMBERS:
                has_it = name in _MEMBERS[last]
            elif last == "BaseModel":
                has_it = name.startswith(_PYDANTIC_PREFIX) or name in {"copy", "dict", "json"}
            elif hasattr(builtins, base.name):
                has_it = hasattr(getattr(builtins, base.name), name)
            else:
                has_it = not surely
            if has_it:
                return True
    return False
