"""Upstream's scheduler with the adapter's ending, and requests with images."""

import ast
import inspect
import sys
import textwrap

import torch
from vllm.multimodal.inputs import (
    MultiModalBatchedField,
    MultiModalFeatureSpec,
    MultiModalFieldElem,
    MultiModalKwargsItem,
    PlaceholderRange,
)
from vllm.v1.core.sched.scheduler import Scheduler

from vllm_compat.adapters.scheduler import finish_schedule
from vllm_compat.testing.schedulers import connector, models, traffic

from .connectors import RawConnector

_ADAPTED_END = """
return finish_schedule(
    self,
    new_reqs=scheduled_new_reqs,
    resumed_reqs={resumed},
    running_reqs=scheduled_running_reqs,
    req_to_new_blocks=req_to_new_blocks,
    num_scheduled_tokens=num_scheduled_tokens,
    scheduled_spec_decode_tokens=scheduled_spec_decode_tokens,
    scheduled_encoder_inputs=scheduled_encoder_inputs,
    has_sync_kv_loads={sync_loads},
)
"""


def split_upstream_schedule():
    """Upstream's `schedule` as a syntax tree, and the index at which its batch is chosen."""
    function = ast.parse(textwrap.dedent(inspect.getsource(Scheduler.schedule))).body[0]
    # Its last assertions check the batch; all that follows builds the output.
    cut = max(i for i, node in enumerate(function.body) if isinstance(node, ast.Assert)) + 1
    return function, cut


def adapted_end(function):
    names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    end = _ADAPTED_END.format(
        resumed="scheduled_resumed_reqs" if "scheduled_resumed_reqs" in names else "[]",
        sync_loads="has_sync_kv_loads" if "has_sync_kv_loads" in names else "False",
    )
    return ast.parse(end).body


def compile_in_upstream(function):
    namespace = {**vars(sys.modules[Scheduler.__module__]), "finish_schedule": finish_schedule}
    exec(compile(ast.Module([function], []), "<copy>", "exec"), namespace)
    return namespace[function.name]


def without(function, *words):
    """`function` less each innermost statement that has one of `words`, like an older copy."""

    class Remover(ast.NodeTransformer):
        def visit(self, node):
            node = self.generic_visit(node)
            is_statement = isinstance(node, ast.stmt) and node is not function
            if is_statement and any(word in ast.unparse(node) for word in words):
                return ast.copy_location(ast.Pass(), node)
            return node

    return Remover().visit(function) if words else function


def older_copy(method, *lacking):
    function = ast.parse(textwrap.dedent(inspect.getsource(method))).body[0]
    return compile_in_upstream(without(function, *lacking))


def with_adapted_end(base, *lacking):
    """`base`, whose `schedule` chooses as upstream's does and then calls the adapter."""
    function, cut = split_upstream_schedule()
    function.body[cut:] = adapted_end(function)
    return type("Adapted", (base,), {"schedule": compile_in_upstream(without(function, *lacking))})


def kv_transfer(role, **more):
    return connector.kv_transfer(role, RawConnector, **more)


def hybrid(cls, role=None, *, v2_runner=True, **options):
    scheduler = models.hybrid(cls, kv_transfer_config=role and kv_transfer(role), **options)
    scheduler.use_v2_model_runner = v2_runner
    return scheduler


def image(name, offset, length):
    def field(value):
        return MultiModalFieldElem(torch.tensor(value), MultiModalBatchedField(keep_on_cpu=True))

    pixels = MultiModalFieldElem(torch.ones(4), MultiModalBatchedField())
    return MultiModalFeatureSpec(
        data=MultiModalKwargsItem({"pixel_values": pixels, "image_grid_thw": field([1, 2, 2])}),
        modality="image",
        identifier=name,
        mm_position=PlaceholderRange(offset=offset, length=length),
    )


def make_request(req_id, prompt, *, images=(), **more):
    features = [image(*place) for place in images]
    return traffic.make_request(req_id, prompt, mm_features=features, **more)


def run_step(scheduler):
    step = scheduler.schedule()
    scheduler.update_from_output(step, traffic.answer(scheduler, step))
    return step
