"""A KV connector that moves no data, and writes down what the scheduler showed it."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

from vllm.config import KVTransferConfig
from vllm.distributed.kv_transfer.kv_connector.v1.base import (
    KVConnectorBase_V1,
    KVConnectorMetadata,
    SupportsHMA,
)

from ...adapters.scheduler import HandOffs, block_ids, hand_offs

_LOADED_TOKENS = 32


def kv_transfer(role: str, connector: type | None = None, **more: Any) -> KVTransferConfig:
    connector = connector or RecordingConnector
    return KVTransferConfig(
        kv_connector=connector.__name__,
        kv_connector_module_path=connector.__module__,
        kv_role=role,
        **more,
    )


@dataclass
class Seen(KVConnectorMetadata):  # type: ignore[misc]
    hand_offs: HandOffs
    block_ids: dict[str, Any]


class RecordingConnector(KVConnectorBase_V1, SupportsHMA):  # type: ignore[misc]
    """A request whose transfer parameter `load` is "sync" or "async" gets external tokens."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.known: set[str] = set()
        self.loading: list[str] = []

    def get_num_new_matched_tokens(self, request: Any, num_computed: int) -> tuple[int, bool]:
        self.known.add(request.request_id)
        load = (request.kv_transfer_params or {}).get("load")
        if not load or num_computed or request.num_preemptions:
            return 0, False
        return _LOADED_TOKENS, load == "async"

    def update_state_after_alloc(self, request: Any, blocks: Any, num_external_tokens: int) -> None:
        if num_external_tokens and request.kv_transfer_params["load"] == "async":
            self.loading.append(request.request_id)

    def build_connector_meta(self, scheduler_output: Any) -> Seen:
        tables = {req_id: block_ids(scheduler_output, req_id) for req_id in sorted(self.known)}
        return copy.deepcopy(Seen(hand_offs(scheduler_output), tables))

    def request_finished_all_groups(self, request: Any, block_ids: Any) -> tuple[bool, None]:
        return False, None

    def _for_workers(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("Only a worker calls this, and there is none.")

    start_load_kv = wait_for_layer_load = save_kv_layer = wait_for_save = _for_workers
