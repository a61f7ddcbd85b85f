"""The installed vLLM's source with steps added to one method, as a later commit might have it."""

import ast
import textwrap

from vllm_compat import _guards
from vllm_compat._installed import package_dir
from vllm_compat.outline import Directory, Tree


class ChangedSource(Directory):
    def __init__(self):
        super().__init__(package_dir())
        self._changed = {}

    def read(self, path):
        return self._changed.get(path) or super().read(path)

    def add(self, method, code, *, before=None, after=None):
        """Add `code` beside the last statement of `method` whose first line has the given text."""
        (function,) = Tree(self).lookup(method)
        lines = function.module.text.split("\n")
        statements = [node for node in ast.walk(function.node) if isinstance(node, ast.stmt)]
        matching = [node for node in statements if (before or after) in lines[node.lineno - 1]]
        anchor = max(matching, key=lambda node: node.lineno)
        added = textwrap.indent(textwrap.dedent(code), " " * anchor.col_offset)
        lines.insert(anchor.lineno - 1 if before else anchor.end_lineno, added)
        self._changed[function.module.path] = "\n".join(lines).encode()

    def rewrite(self, method, replacements):
        (function,) = Tree(self).lookup(method)
        code = function.source
        for old, new in replacements.items():
            code = code.replace(old, new)
        text = function.module.text.replace(function.source, code)
        self._changed[function.module.path] = text.encode()

    def install(self, monkeypatch):
        monkeypatch.setattr(_guards, "installed_source", lambda: Tree(self))
