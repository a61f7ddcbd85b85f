"""Settings for every suite here, also when pytest runs outside nox."""

import os

from vllm_compat.testing.settings import ANY_DEVICE, CPU_ONLY

pytest_plugins = ["pytester"]


def pytest_configure(config):
    # vLLM and Triton read these on import.
    os.environ.update(ANY_DEVICE)
    if config.getoption("vllm_device") == "cpu":
        os.environ.update(CPU_ONLY)
    # Every model is made on the spot, and engines run where a test can look into them.
    os.environ.update(HF_HUB_OFFLINE="1", VLLM_ENABLE_V1_MULTIPROCESSING="0")
    if config.pluginmanager.has_plugin("hypothesispytest"):
        from hypothesis import settings

        settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
        settings.load_profile("seeded")
