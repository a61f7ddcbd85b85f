import pytest


@pytest.fixture
def single_rank(tmp_path):
    """Real process groups of one member, over gloo, and the config that layers read."""
    from vllm import distributed
    from vllm.config import set_current_vllm_config

    from vllm_compat.testing.schedulers.configs import make_config

    config = make_config()
    with set_current_vllm_config(config):
        distributed.init_distributed_environment(1, 0, f"file://{tmp_path}/rendezvous", 0, "gloo")
        distributed.initialize_model_parallel(1, 1)
        yield config
        distributed.destroy_model_parallel()
        distributed.destroy_distributed_environment()
