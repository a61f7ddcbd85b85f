"""The variables under which real vLLM runs on a machine with no accelerator."""

import socket

_LOOPBACK = next((name for _, name in socket.if_nameindex() if name.startswith("lo")), "lo")

ANY_DEVICE = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": _LOOPBACK,
}
CPU_ONLY = {
    "CUDA_VISIBLE_DEVICES": "",
    "TRITON_INTERPRET": "1",
    # An installed torch_npu would otherwise break `import torch` where CANN is missing.
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
}
