"""Cutting bodies out and parsing them later gives what one whole parse gives."""

import ast
import sysconfig
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vllm_compat.outline.skeleton import FunctionNode, Skeleton, SourceError, decode

HEADERS = [
    "def f():",
    "async def f(a='):', b=\"#\"):  # def g(:",
    "@decorated(\n1)\ndef f(\n    a: dict[str, int] = {1: (2,)},  # it's\n) -> 'x:':",
    "def f(a=lambda: [[[[[[1]]]]]]):",
    "def \\\n  f():",
]
# Each is a statement whose later lines may stand anywhere.
STATEMENTS = [
    "pass",
    "x = '''\ndef fake():\n'''",
    'x = """a \\""" \nclass B:\n"""',
    "x = (1,\n2)",
    "x = [\n]",
    "x = 1 + \\\n2",
    "x = 'a\\\nb'",
    'x = \'"""\'  # \' "',
    "x = r'\\''\n# outdented \"\"\" comment\n",
    "x = f'{y!r:>{w}}'\n\n\n",
    "x = 'é'\n\f",
]


@st.composite
def blocks(draw, unit, depth=0):
    indent = unit * depth
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        kind = draw(st.sampled_from(["plain", "one-liner"] + ["def", "class", "if"] * (depth < 3)))
        if kind == "plain":
            lines.append(indent + draw(st.sampled_from(STATEMENTS)))
        elif kind == "one-liner":
            lines.append(f"{indent}def short(): return {{1: 2}}")
        else:
            header = {"class": "class A:", "if": "if x:"}.get(kind) or draw(
                st.sampled_from(HEADERS)
            )
            lines += [textwrap.indent(header, indent), draw(blocks(unit, depth + 1))]
    return "\n".join(lines)


def assert_same_as_a_whole_parse(source):
    skeleton = Skeleton(decode(source, "test.py"), "test.py")

    class Complete(ast.NodeTransformer):
        def visit(self, node):
            if isinstance(node, FunctionNode):
                header, whole = skeleton.complete(node, with_body=False), skeleton.complete(node)
                assert ast.dump(header.args, include_attributes=True) == ast.dump(
                    whole.args, include_attributes=True
                )
                return whole
            return self.generic_visit(node)

    def described(tree):
        return ast.dump(tree), [
            (n.lineno, n.col_offset) for n in ast.walk(tree) if hasattr(n, "lineno")
        ]

    assert described(Complete().visit(skeleton.node)) == described(ast.parse(source))


@given(
    st.sampled_from(["    ", "\t", " "]).flatmap(blocks),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_generated_modules(source, newline, ends_with_newline):
    assert_same_as_a_whole_parse(
        (source + "\n" * ends_with_newline).replace("\n", newline).encode()
    )


@pytest.mark.parametrize("name", ["argparse", "dataclasses", "doctest", "tokenize", "typing"])
def test_the_standard_library(name):
    assert_same_as_a_whole_parse(Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes())


def test_bodies_really_are_left_out():
    (function,) = Skeleton("def f(a):\n    return a\n", "test.py").node.body

    assert ast.unparse(function) == "def f():\n    0"


@pytest.mark.parametrize(
    "source",
    [
        b"def f():\n",
        b"def f():\n    # only this\nx = 1",
        b"x = '",
        b"def f():\n    '''",
        b"\0",
        b"x = '\xff'",
    ],
)
def test_what_does_not_parse_names_its_file(source):
    def read_all():
        skeleton = Skeleton(decode(source, "test.py"), "test.py")
        for node in skeleton.node.body:
            skeleton.complete(node)

    with pytest.raises(SourceError, match=r"test\.py"):
        read_all()
