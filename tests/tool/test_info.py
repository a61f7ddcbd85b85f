import json

from tests.trees import run, vllm_files, write

HELPER = """
    def prepare_dcp_local_seq_lens(
        dcp_local_seq_lens, seq_lens, num_reqs, dcp_size, dcp_rank, cp_interleave
    ): ...
"""


def info(tmp_path, *args):
    write(tmp_path, vllm_files("0.1.dev1+g2cf0a6915") | {"vllm/v1/worker/gpu/cp_utils.py": HELPER})
    return run("-m", "vllm_compat", "info", *args, path=[tmp_path])


def test_it_names_the_build_and_each_shape_and_goes_on_past_unknown_ones(tmp_path):
    done = info(tmp_path)

    rows = [line.split(None, 1) for line in done.stdout.splitlines()]
    assert ["release", "0.28.0"] in rows
    assert ["dcp.helper", "fills_buffer"] in rows
    assert ["moe.factory", "UNKNOWN"] in rows
    assert "its commit is that of 0.28.0" in done.stdout
    assert "This vLLM has moe.factory in a shape" in done.stdout
    assert (done.returncode, done.stderr) == (1, "")


def test_json(tmp_path):
    report = json.loads(info(tmp_path, "--format", "json").stdout)

    assert report["vllm"]["commit"] == "2cf0a6915"
    assert (report["shapes"]["dcp.helper"], report["shapes"]["dcp.caller"]) == (
        "fills_buffer",
        None,
    )


def test_markdown_is_one_code_block(tmp_path):
    lines = info(tmp_path, "--format", "markdown").stdout.splitlines()

    assert lines[0] == "    vLLM"
    assert all(line.startswith("    ") for line in lines if line)


def test_without_vllm_it_cannot_run(tmp_path):
    done = run("-m", "vllm_compat", "info", cwd=tmp_path)

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("vllm-compat: vLLM is not installed")
