"""Removes the imports that pruning has left unused, where that is known to change nothing."""

from __future__ import annotations

import ast
import itertools
import re
import sys
from functools import cached_property

from ....outline.scope import type_checking_blocks
from .effects import Effects
from .guards import GUARDS
from .plan import Plan
from .project import Address, Definition, Module, Project
from .scopes import FUNCTIONS, Variable, bound_name
from .takers import exports, taker

Import = ast.Import | ast.ImportFrom
_SAYS_IT_IS_WANTED = re.compile(
    r"\bnoqa\b(?!:?\s*[A-Z]+\d)|\bF401\b|unused-?import|\bW0611\b|\bnopycln\b", re.IGNORECASE
)
_FOR_THE_WHOLE_FILE = re.compile(r"#\s*(?:ruff|flake8|pylint)\s*:", re.IGNORECASE)


class Imports:
    def __init__(self, plan: Plan, module: Module, project: Project) -> None:
        self._plan = plan
        self._text = plan.text
        self._module = module
        self._scopes = module.scopes
        self._project = project
        statements = (n for n in self._scopes.parent if isinstance(n, (ast.Import, ast.ImportFrom)))
        self._statements = sorted(statements, key=lambda node: node.lineno)
        self._kept = plan.kept()

    def drop_unused(self) -> set[ast.AST]:
        """Gives the nodes that are left in the end."""
        self._drop_all()
        emptied = [node for node in self._module.tree.body if self._is_emptied(node)]
        for node in emptied:
            self._plan.remove(node)
            self._kept -= set(ast.walk(node))
        if emptied:
            self._drop_all()
        return self._kept

    def _is_emptied(self, node: ast.stmt) -> bool:
        return (
            node in self._kept
            and isinstance(node, ast.If)
            and self._module.full_name(node.test) == "typing.TYPE_CHECKING"
            and not node.orelse
            and not self._plan.resolve(node.body)
        )

    def _drop_all(self) -> None:
        for node in filter(self._kept.__contains__, self._statements):
            aliases = [alias for alias in node.names if alias in self._kept]
            unused = [alias for alias in aliases if self._has_lost_all_uses(alias)]
            if not unused or self._is_marked(node):
                continue
            staying = [alias for alias in aliases if alias not in unused]
            for alias in unused:
                if reason := self._reason_to_stay(node, alias, staying):
                    self._leave(alias, reason)
                    staying.append(alias)
            unused = [alias for alias in unused if alias not in staying]
            if staying:
                self._drop_aliases(node, aliases, unused)
                self._kept -= set(unused)
            elif self._text.is_alone(node):
                self._plan.remove(node)
                self._kept -= {node, *unused}
            else:
                self._leave(unused[0], "it shares its line with other code")

    def _leave(self, alias: ast.alias, reason: str) -> None:
        name = alias.asname or alias.name
        self._plan.left[alias] = f"`{name}` is no longer used here. Its import stays: {reason}."

    def _variable(self, alias: ast.alias) -> Variable:
        return self._scopes.lookup(self._scopes.scope_of[alias], bound_name(alias))

    def _has_lost_all_uses(self, alias: ast.alias) -> bool:
        """False for a name that was unused before pruning, since that import is left alone."""
        name, uses = bound_name(alias), self._scopes.uses(self._variable(alias))
        if alias.asname == alias.name or not self._kept.isdisjoint(uses):
            return False
        mentions = self._mentions.get(name, ())
        return self._kept.isdisjoint(mentions) and (bool(uses) or any(map(self._is_type, mentions)))

    def _is_type(self, mention: ast.AST) -> bool:
        return any(
            node in (getattr(owner, "annotation", None), getattr(owner, "returns", None))
            for node, owner in itertools.pairwise([mention, *self._scopes.ancestors(mention)])
        )

    @cached_property
    def _mentions(self) -> dict[str, list[ast.AST]]:
        """Uses that are no variables: a quoted annotation, `__all__`, a doctest, a fixture."""
        found: dict[str, list[ast.AST]] = {}
        for node, parent in self._scopes.parent.items():
            words = []
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                is_prose = isinstance(parent, ast.Expr) and ">>>" not in node.value
                words = [] if is_prose else re.findall(r"(?<![\w.])\w+", node.value)
            elif isinstance(node, ast.arg):
                words = [node.arg]
            elif isinstance(node, (ast.Global, ast.Nonlocal)):
                words = node.names
            for word in words:
                found.setdefault(word, []).append(node)
        return found

    def _is_marked(self, node: Import) -> bool:
        own_lines = range(node.lineno, (node.end_lineno or 0) + 1)
        return any(
            _SAYS_IT_IS_WANTED.search(comment)
            for line, comment in self._text.comments.items()
            if line in own_lines
            or (_FOR_THE_WHOLE_FILE.match(comment) and self._text.line(line).startswith("#"))
        )

    def _reason_to_stay(
        self, node: Import, alias: ast.alias, staying: list[ast.alias]
    ) -> str | None:
        scopes, (scope, name) = self._scopes, self._variable(alias)
        if isinstance(scope, ast.ClassDef):
            return "it makes an attribute of the class"
        if scopes.is_inspected(scope):
            return "code here looks variables up by name"
        if any(re.search(rf"#\s*type:.*\b{name}\b", c) for c in self._text.comments.values()):
            return "a type comment names it"
        if scope is scopes.tree and (reason := self._reason_to_export(alias)):
            return reason
        if self._never_runs(node):
            return None
        if self._is_tried(node):
            return "the code around it may be testing whether it works"
        return "loading it may have an effect" if self._may_act(node, alias, staying) else None

    def _reason_to_export(self, alias: ast.alias) -> str | None:
        module, name = self._module, bound_name(alias)
        if path := taker(self._project, module, name):
            return f"{path} may take it from here"
        if module.scopes.spellings("__all__") and exports(module) is None:
            return "`__all__` may list it"
        if alias.name in GUARDS or self._is_from_the_library(alias):
            return None
        if module.is_package:
            return "the package may offer it to others"
        return "pytest may collect it" if self._may_be_collected(alias) else None

    def _may_be_collected(self, alias: ast.alias) -> bool:
        stem = self._module.path.stem
        if stem == "conftest" or bound_name(alias).lower().startswith(("test", "pytest_")):
            return True
        # A `TestCase` or a fixture can have any name.
        origins = self._project.follow(self._module.imported_as(alias))
        nodes = (origin.node for origin in origins if isinstance(origin, Definition))
        return "test" in stem and any(
            getattr(node, "bases", None) or getattr(node, "decorator_list", None) for node in nodes
        )

    def _is_from_the_library(self, alias: ast.alias) -> bool:
        top = self._module.imported_as(alias)[0]
        return top in {*sys.stdlib_module_names, "vllm_compat"}

    def _never_runs(self, node: Import) -> bool:
        parent = self._scopes.parent[node]
        blocks = type_checking_blocks(parent) if isinstance(parent, ast.If) else None
        return bool(getattr(node, "is_lazy", False)) or (blocks is not None and node in blocks[0])

    def _is_tried(self, node: Import) -> bool:
        for ancestor in self._scopes.ancestors(node):
            if isinstance(ancestor, FUNCTIONS):
                break
            if isinstance(ancestor, (ast.With, ast.AsyncWith)) or hasattr(ancestor, "handlers"):
                return True
        return False

    def _may_act(self, node: Import, alias: ast.alias, staying: list[ast.alias]) -> bool:
        module = self._module
        addresses = module.loads(alias)
        if isinstance(node, ast.ImportFrom) and self._is_no_module(alias):
            addresses = addresses[:-1]
        loaded = {address for other in staying for address in module.loads(other)}
        effects = Effects(
            self._project,
            module,
            loaded | self._loaded_before(node),
            is_for_a_guard=alias.name in GUARDS,
        )
        return not effects.are_absent(addresses)

    def _is_no_module(self, alias: ast.alias) -> bool:
        if self._project.find(self._module.imported_as(alias)):
            return False
        uses = self._scopes.uses(self._variable(alias))
        is_called = any(getattr(self._scopes.parent[use], "func", None) is use for use in uses)
        return is_called or alias.name[0].isupper()

    def _loaded_before(self, node: Import) -> set[Address]:
        """The modules loaded by earlier imports that always run and are not removed."""
        if self._scopes.spellings("__lazy_modules__"):
            return set()
        return {
            address
            for earlier in self._module.tree.body
            if earlier.lineno < node.lineno
            if isinstance(earlier, (ast.Import, ast.ImportFrom)) and not self._never_runs(earlier)
            for alias in earlier.names
            if alias in self._kept
            for address in self._module.loads(alias)
        }

    def _drop_aliases(
        self, node: Import, aliases: list[ast.alias], unused: list[ast.alias]
    ) -> None:
        text = self._text
        last_kept = [alias for alias in aliases if alias not in unused][-1]
        for alias in unused:
            self._plan.replaced[alias] = ()
            index = node.names.index(alias)
            line = text.line(alias.lineno).partition("#")[0]
            if line.strip().rstrip(",") == text.text[text.start(alias) : text.end(alias)] and (
                node.lineno < alias.lineno < (node.end_lineno or 0)
            ):
                text.delete_lines(alias.lineno, alias.lineno)
                continue
            if index < node.names.index(last_kept):
                start, end = text.start(alias), text.start(node.names[index + 1])
            else:
                start, end = text.end(node.names[index - 1]), text.end(alias)
            # The comment may be about a name that stays.
            if "#" in text.text[start:end]:
                start, end = text.start(alias), text.end(alias)
                following = next(text.tokens_between(end, text.end(node)))
                if following[0] == ",":
                    text.replace(*following.span())
            text.replace(start, end)
