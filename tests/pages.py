"""The examples of a page, read from the page itself."""

import ast
import re

from .trees import ROOT


def blocks(page, language="python"):
    """Each fenced block. Unpack them all, so that a new one fails until a test runs it."""
    text = (ROOT / page).read_text("utf-8")
    return [code for kind, code in re.findall(r"(?s)```(\w*)\n(.*?)```", text) if kind == language]


def execute(code, **names):
    """Run an example among `names`, and give all names as it leaves them."""
    exec(compile(code, "<example>", "exec"), names)
    return names


def returned(code, **names):
    """Run an example that is the end of a function."""
    module = ast.parse("def example(): ...")
    module.body[0].body = ast.parse(code).body
    return execute(module, **names)["example"]()
