"""Real schedulers, and a stand-in for the device that answers them."""

import ast
import inspect
import sys
import textwrap

import torch
from vllm import SamplingParams
from vllm.config import KVTransferConfig
from vllm.multimodal.inputs import (
    MultiModalBatchedField,
    MultiModalFeatureSpec,
    MultiModalFieldElem,
    MultiModalKwargsItem,
    PlaceholderRange,
)
from vllm.utils.hashing import sha256
from vllm.v1.core.kv_cache_utils import get_request_block_hasher, init_none_hash
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.outputs import KVConnectorOutput, ModelRunnerOutput
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from vllm_compat import adapt, vllm_has
from vllm_compat.adapters.scheduler import finish_schedule

from . import connectors
from .configs import attention_group, kv_cache_config, make_config, mamba_group

init_none_hash(sha256)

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
    exec(compile(ast.Module([function], []), "<schedule>", "exec"), namespace)
    return namespace[function.name]


def with_adapted_end(base):
    """`base`, whose `schedule` chooses as upstream's does and then calls the adapter."""
    function, cut = split_upstream_schedule()
    function.body[cut:] = adapted_end(function)
    return type("Adapted", (base,), {"schedule": compile_in_upstream(function)})


def kv_transfer(role, **more):
    return KVTransferConfig(
        kv_connector="RecordingConnector",
        kv_connector_module_path=connectors.__name__,
        kv_role=role,
        **more,
    )


def make_scheduler(cls, config, kv_cache, *, stats=False):
    config.cache_config.num_gpu_blocks = kv_cache.num_blocks
    return adapt(cls, renamed={"collect_stats": "log_stats"})(
        vllm_config=config,
        kv_cache_config=kv_cache,
        structured_output_manager=StructuredOutputManager(config),
        block_size=32 if len(kv_cache.kv_cache_groups) > 1 else 16,
        hash_block_size=16,
        collect_stats=stats,
    )


def hybrid(cls, role=None, *, v2_runner=True, mamba=None, **config):
    if role:
        config["kv_transfer_config"] = kv_transfer(role)
    has_mode = vllm_has("vllm.config.CacheConfig.mamba_cache_mode")
    config = make_config(cache={"mamba_cache_mode": "align"} if has_mode else {}, **config)
    kv_cache = kv_cache_config(attention_group(), mamba_group(**(mamba or {})), num_blocks=26)
    scheduler = make_scheduler(cls, config, kv_cache)
    scheduler.use_v2_model_runner = v2_runner
    return scheduler


def dense(cls, *, stats=False, **config):
    kv_cache = kv_cache_config(attention_group(), num_blocks=18)
    return make_scheduler(cls, make_config(**config), kv_cache, stats=stats)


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


def make_request(req_id, prompt, *, max_tokens=8, images=(), transfer=None, **more):
    extra_args = {"kv_transfer_params": transfer} if transfer else None
    return Request(
        request_id=req_id,
        prompt_token_ids=prompt,
        sampling_params=SamplingParams(
            max_tokens=max_tokens, ignore_eos=True, extra_args=extra_args
        ),
        pooling_params=None,
        mm_features=[image(*place) for place in images],
        block_hasher=get_request_block_hasher(16, sha256),
        arrival_time=1.0,
        **more,
    )


def dispatch(scheduler, step):
    """What a worker will answer to `step`: one token for each request whose prompt is complete."""
    req_ids = list(step.num_scheduled_tokens)
    fields = {
        "req_ids": req_ids,
        "sampled_token_ids": [
            [] if scheduler.requests[req_id].is_prefill_chunk else [7] for req_id in req_ids
        ],
    }
    if vllm_has("vllm.v1.outputs.ModelRunnerOutput.req_id_to_index"):
        fields["req_id_to_index"] = {req_id: i for i, req_id in enumerate(req_ids)}
    if scheduler.connector and scheduler.connector.loading:
        loaded, scheduler.connector.loading = scheduler.connector.loading, []
        fields["kv_connector_output"] = KVConnectorOutput(finished_recving=set(loaded))
    return ModelRunnerOutput(**fields)


def run_step(scheduler):
    step = scheduler.schedule()
    scheduler.update_from_output(step, dispatch(scheduler, step))
    return step
