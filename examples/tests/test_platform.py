from vllm.platforms import current_platform

from vllm_example_plugin.platform import ExamplePlatform


def test_vllm_loads_the_plugin():
    assert isinstance(current_platform, ExamplePlatform)
