"""Connectors that move no data and write down what the scheduler showed them."""

import copy
from dataclasses import dataclass

from vllm.distributed.ec_transfer.ec_connector.base import ECConnectorBase, ECConnectorMetadata

from vllm_compat.testing.schedulers.connector import RecordingConnector, Seen


@dataclass
class RawSeen(Seen):
    # Upstream's own fields, read without the adapter.
    raw_hand_offs: dict | None
    raw_covered: list | None
    checksums: dict | None


def _unused(self, *args, **kwargs):
    raise AssertionError("only a worker calls this")


class RawConnector(RecordingConnector):
    def build_connector_meta(self, scheduler_output):
        seen = super().build_connector_meta(scheduler_output)
        state = getattr(scheduler_output, "kv_connector_block_state", None)
        raw = getattr(scheduler_output, "partial_tail_offloads", None)
        return copy.deepcopy(
            RawSeen(
                seen.hand_offs,
                seen.block_ids,
                state.boundary_state_offloads if state else raw,
                state and sorted(state.req_ids if hasattr(state, "req_ids") else state.block_ids),
                getattr(scheduler_output, "kv_checksums_to_send", None),
            )
        )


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
