"""The names that a cut is said to need are enough to run it, on seeded random code."""

import ast
import random
import textwrap
from contextlib import nullcontext

import pytest

from vllm_compat.adapters._borrowed.names import bound, needed, surely_bound

NAMES = "abcd"
SIMPLE = [
    "{0} = {1}",
    "{0}: int = {1}",
    "{0}: int",
    "{0} += 1",
    "{0}, {1} = 1, {2}",
    "use({0})",
    "use([{0} for {0} in [{1}] if {2}])",
    "use((lambda {0}: {0} + {1})(1))",
    "use(coin() and ({0} := 1))",
]
COMPOUND = [
    "if coin():\n{body}",
    "if coin():\n{body}\nelse:\n{other}",
    "if ({0} := coin()):\n{body}",
    "if coin() and ({0} := 1):\n{body}",
    "for {0} in range(coin()):\n{body}",
    "while coin():\n{body}",
    "with given({1}) as {0}:\n{body}",
    "try:\n{body}\nfinally:\n{other}",
]


def block(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        template = rng.choice(COMPOUND if depth and rng.random() < 0.5 else SIMPLE)
        parts = ("body", "other") if template in COMPOUND else ()
        blocks = {part: textwrap.indent(block(rng, depth - 1), "    ") for part in parts}
        lines.append(template.format(*rng.choices(NAMES, k=3), **blocks))
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(5))
def test_code_runs_with_only_what_it_is_said_to_need(seed):
    rng = random.Random(seed)
    helpers = {"coin": lambda: rng.randrange(2), "use": id, "given": nullcontext}
    for _ in range(200):
        code = block(rng, 2)
        statements = ast.parse(code).body
        given = dict.fromkeys(needed(statements) & set(NAMES), 1)
        for _ in range(4):
            variables = {**helpers, **given}
            exec(code, variables)
            assert surely_bound(statements) <= variables.keys(), code
            assert variables.keys() & set(NAMES) <= given.keys() | bound(*statements), code
