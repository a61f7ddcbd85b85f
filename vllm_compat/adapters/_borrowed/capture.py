"""Takes CUDA's part out of `EncoderCudaGraphManager._capture_budget_graph`."""

from __future__ import annotations

import ast

from ...outline.syntax import is_name
from .method import Cut, Method, calls
from .names import bound, identifiers, walk

_OF_THE_DEVICE = {"cuda", "current_stream"}


def cut_capture(method: Method) -> Cut:
    """The whole method, with a last parameter `record(forward)` that makes the graph."""
    body = list(method.body)
    making = [node for node in body if calls([node], "torch.cuda.CUDAGraph")]
    capturing = [node for node in body if calls([node], "torch.cuda.graph")]
    match making, capturing:
        case [ast.Assign([ast.Name(graph)]) as made], [ast.With() as block]:
            pass
        case _:
            raise method.lacks("one CUDAGraph that one `with` block captures")
    for node in walk(body[body.index(made) + 1 : body.index(block)]):
        if isinstance(node, ast.expr) and is_name(node, graph):
            raise method.unclear(node, "is used before its capture")
    body.remove(made)
    index = body.index(block)
    body[index : index + 1] = _recording(method, block, graph)
    for node in walk(body):
        if isinstance(node, ast.Name | ast.Attribute) and identifiers(node) & _OF_THE_DEVICE:
            raise method.unclear(node, "needs CUDA, and is not the capture itself")
        if isinstance(node, ast.Attribute) and is_name(node.value, graph):
            raise method.unclear(node, "needs a CUDA graph, and is not the capture itself")
    return method.cut([*method.parameters[1:], "_record"], body)


def _recording(method: Method, block: ast.With, graph: str) -> list[ast.stmt]:
    """Statements that give the block's body to `record`, inside the block's other contexts."""
    entered = [bool(calls([item], "torch.cuda.graph")) for item in block.items]
    if not any(entered):
        raise method.unclear(block, "holds the capture among other steps")
    outer, inner = block.items[: entered.index(True)], block.items[entered.index(True) + 1 :]
    captured = _within(inner, block.body, block)
    # What the body assigns must still reach the statements after it.
    assigned = sorted(bound(*captured))
    declarations = method.write("\n".join(f"{name}: object" for name in assigned))
    forward, *record = method.write(f"def _forward(): ...\n{graph} = _record(_forward)")
    assert isinstance(forward, ast.FunctionDef)
    forward.body = [*method.write("\n".join(f"nonlocal {name}" for name in assigned)), *captured]
    return [*declarations, forward, *_within(outer, record, block)]


def _within(items: list[ast.withitem], body: list[ast.stmt], at: ast.stmt) -> list[ast.stmt]:
    return [ast.copy_location(ast.With(items, body, None), at)] if items else body
