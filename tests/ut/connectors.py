"""Connectors that move no data and write down what the scheduler showed them."""

import copy
from dataclasses import dataclass

from vllm.distributed.ec_transfer.ec_connector.base import ECConnectorBase, ECConnectorMetadata
from vllm.distributed.kv_transfer.kv_connector.v1.base import (
    KVConnectorBase_V1,
    KVConnectorMetadata,
    SupportsHMA,
)

from vllm_compat.adapters.scheduler import block_ids, hand_offs


@dataclass
class Seen(KVConnectorMetadata):
    hand_offs: dict
    block_ids: dict
    # Upstream's own fields, read without the adapter.
    raw_hand_offs: dict | None
    raw_covered: list | None
    checksums: dict | None


def _unused(self, *args, **kwargs):
    raise AssertionError("only a worker calls this")


class RecordingConnector(KVConnectorBase_V1, SupportsHMA):
    start_load_kv = wait_for_layer_load = save_kv_layer = wait_for_save = _unused

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.known = set()
        self.loading = []

    def get_num_new_matched_tokens(self, request, num_computed_tokens):
        self.known.add(request.request_id)
        load = (request.kv_transfer_params or {}).get("load")
        if not load or num_computed_tokens or request.num_preemptions:
            return 0, False
        return 32, load == "async"

    def update_state_after_alloc(self, request, blocks, num_external_tokens):
        if num_external_tokens and request.kv_transfer_params["load"] == "async":
            self.loading.append(request.request_id)

    def build_connector_meta(self, scheduler_output):
        state = getattr(scheduler_output, "kv_connector_block_state", None)
        raw = getattr(scheduler_output, "partial_tail_offloads", None)
        return copy.deepcopy(
            Seen(
                hand_offs(scheduler_output),
                {req_id: block_ids(scheduler_output, req_id) for req_id in self.known},
                state.boundary_state_offloads if state else raw,
                state and sorted(state.req_ids if hasattr(state, "req_ids") else state.block_ids),
                getattr(scheduler_output, "kv_checksums_to_send", None),
            )
        )

    def request_finished_all_groups(self, request, block_ids):
        return False, None


@dataclass
class Committed(ECConnectorMetadata):
    encodes: list


class RecordingEncoderConnector(ECConnectorBase):
    start_load_caches = save_caches = _unused

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self._encodes = []

    def has_cache_item(self, identifier):
        return False

    def update_state_after_alloc(self, request, index):
        pass

    def commit_local_encode(self, request, index):
        self._encodes.append((request.request_id, index))

    def build_connector_meta(self, scheduler_output):
        encodes, self._encodes = self._encodes, []
        return Committed(encodes)
