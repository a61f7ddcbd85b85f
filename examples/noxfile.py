from vllm_compat.testing import lane_sessions

lane_sessions("tests")
