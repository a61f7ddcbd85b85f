"""The quick searches give what a plain one does."""

import random
import re

import pytest

from vllm_compat.tool.analysis.lost_names import names_left
from vllm_compat.tool.sources.sketch import Sketch
from vllm_compat.tool.sources.snapshot import BlobSnapshot

PIECES = ["a", "b", "e", "_", "Q", ".", "(", " ", "\n", "é", "a_b", "self.", "\n    "]


def text(rng, most):
    return "".join(rng.choices(PIECES, k=rng.randint(0, most)))


@pytest.mark.parametrize("seed", range(20))
def test_a_sketch_loses_no_file(seed):
    rng = random.Random(seed)
    files = {str(number): text(rng, 12).encode() for number in range(30)}
    sketch = Sketch(files)

    for word in (text(rng, 4) for _ in range(50)):
        having = [path for path, content in files.items() if word.encode() in content]
        found = sketch.candidates(word, files.__getitem__)
        assert [path for path in found if path in having] == having


@pytest.mark.parametrize("seed", range(20))
def test_the_names_that_left_a_file(seed):
    rng = random.Random(seed)
    names = ["a_b", "a_b_c", "c_a_b", "b_c", "_a_b"]
    before, after = (
        "".join(f"self.{name}{rng.choice('.( ')}" + "\n" * rng.randint(0, 1) for name in chosen)
        for chosen in (rng.choices(names, k=5), rng.choices(names, k=5))
    )
    old, new = (
        BlobSnapshot("", "", {"vllm/__init__.py": source}, str.encode) for source in (before, after)
    )

    lost = set(re.findall(r"\w+", before)) - set(re.findall(r"\w+", after))
    assert names_left(old, new).keys() == lost
