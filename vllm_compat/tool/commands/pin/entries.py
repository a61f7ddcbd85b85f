"""Where the entries of a YAML file begin and end."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from ...._errors import CompatError
from .documents import Document, Span

_MAX_DEPTH = 100


@dataclass
class Node:
    start: int
    end: int
    text: str | None = None
    is_mapping: bool = False
    children: list[Node] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return self.start, self.end

    def entries(self) -> Iterator[tuple[str, Node]]:
        """An item of a list is named by its `name` key, or else by its index."""
        if self.is_mapping:
            pairs = zip(self.children[::2], self.children[1::2], strict=True)
            yield from ((key.text, value) for key, value in pairs if key.text is not None)
            return
        for index, item in enumerate(self.children):
            name = dict(item.entries()).get("name") if item.is_mapping else None
            yield (name and name.text) or str(index), item


class Outline:
    """Built from the parser's events, so no alias is expanded and no tag is constructed."""

    def __init__(self, document: Document) -> None:
        self._name = document.name
        self.roots: list[Node] = []
        # Where each alias stands, and the node that it repeats.
        self.aliases: list[tuple[int, Node]] = []
        try:
            self._read(document.text)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise CompatError(f"{self._name}:{line} is not valid YAML: {error.problem}.") from None
        except (yaml.YAMLError, UnicodeError):
            raise CompatError(f"{self._name} is not YAML in UTF-8 or UTF-16.") from None

    def at_depth(self, depth: int) -> list[tuple[str, Node]]:
        """The entries whose names have that many slashes."""
        return [entry for root in self.roots for entry in _at_depth(root, "", depth)]

    def _read(self, text: str) -> None:
        anchors: dict[str, Node] = {}
        parents = [Node(0, len(text), children=self.roots)]
        for event in yaml.parse(text, yaml.CSafeLoader):
            assert event.start_mark
            assert event.end_mark
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                parents.pop().end = end
            if not isinstance(event, yaml.NodeEvent):
                continue
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            node = Node(start, end, getattr(event, "value", None), is_mapping)
            parents[-1].children.append(node)
            if isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise CompatError(f"{self._name} is not valid YAML: it lacks &{event.anchor}.")
                self.aliases.append((start, anchors[event.anchor]))
            elif event.anchor:
                anchors[event.anchor] = node
            if isinstance(event, yaml.CollectionStartEvent):
                parents.append(node)
            # The first parent is no level of nesting. It only holds the documents.
            if len(parents) - 1 > _MAX_DEPTH:
                raise CompatError(f"{self._name} is nested over {_MAX_DEPTH} levels deep.")


def _at_depth(node: Node, prefix: str, depth: int) -> Iterator[tuple[str, Node]]:
    for key, child in node.entries():
        # A key may hold slashes of its own, as a model's name does.
        name = prefix + key
        if name.count("/") == depth:
            yield name, child
        elif name.count("/") < depth:
            yield from _at_depth(child, f"{name}/", depth)
