import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vllm_compat import CompatError, adapt

CHANGES = {"renamed": {"num_chunks": "num_blocks"}, "neutral": {"num_segments": 1}}


def old(engine_id, num_blocks):
    return engine_id, num_blocks, 1


def middle(engine_id, num_chunks):
    return engine_id, num_chunks, 1


def new(engine_id, num_chunks, *, num_segments=1):
    return engine_id, num_chunks, num_segments


def test_a_target_that_needs_nothing_comes_back_untouched():
    assert adapt(new, **CHANGES) is new
    assert adapt(old) is old


@given(st.sampled_from([old, middle, new]), st.integers(), st.booleans(), st.booleans())
def test_a_neutral_call_means_the_same_on_every_release(target, count, by_name, says_segments):
    args, kwargs = ((), {"num_chunks": count}) if by_name else ((count,), {})
    if says_segments:
        kwargs["num_segments"] = 1

    assert adapt(target, **CHANGES)("e", *args, **kwargs) == ("e", count, 1)


class ElementWise:
    def __eq__(self, other):
        return [True]


@pytest.mark.parametrize("value", [2, None, "1", True, ElementWise()])
def test_any_other_value_raises_instead_of_being_dropped(value):
    with pytest.raises(CompatError, match=r"old has no 'num_segments', so it can only be 1"):
        adapt(old, **CHANGES)("e", num_chunks=4, num_segments=value)


def test_a_missing_parameter_cannot_be_passed_by_position():
    with pytest.raises(CompatError, match="Pass 'num_segments' by keyword"):
        adapt(old, **CHANGES)("e", 4, 1)


def test_both_names_at_once_raise():
    with pytest.raises(CompatError, match="both 'num_chunks' and 'num_blocks'"):
        adapt(old, **CHANGES)("e", num_chunks=4, num_blocks=5)


def test_neither_name_raises_at_once():
    with pytest.raises(
        CompatError, match=r"take 'rows' or 'pages', found \(engine_id, num_blocks\)"
    ):
        adapt(old, renamed={"rows": "pages"})


def test_a_catch_all_cannot_hide_a_lost_argument():
    with pytest.raises(CompatError, match="Cannot tell whether"):
        adapt(lambda **kwargs: kwargs, neutral={"num_segments": 1})


def test_a_class_is_read_through_a_catch_all_new_and_init():
    class Layer:
        def __new__(cls, *args, **kwargs):
            return super().__new__(cls)

        def __init__(self, num_blocks):
            self.count = num_blocks

    class Child(Layer):
        def __init__(self, name, **kwargs):
            super().__init__(**kwargs)

    assert adapt(Layer, **CHANGES)(num_chunks=4, num_segments=1).count == 4
    assert adapt(Child, **CHANGES)("a", num_chunks=5).count == 5


def test_dataclasses_and_methods():
    @dataclasses.dataclass
    class Region:
        num_blocks: int

        def grow(self, num_blocks):
            return self.num_blocks + num_blocks

    class Adapted(Region):
        grow = adapt(Region.grow, **CHANGES)

    region = adapt(Region, **CHANGES)(num_chunks=4)

    assert adapt(region.grow, **CHANGES)(num_chunks=1) == 5
    assert Adapted(4).grow(num_chunks=2, num_segments=1) == 6


def test_what_is_not_callable_is_refused():
    with pytest.raises(CompatError, match="Expected a function or class"):
        adapt(None, **CHANGES)
