from vllm_compat.testing import lane_sessions
lanes = lane_sessions(install=["--group", "lanes"])
