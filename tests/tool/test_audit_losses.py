"""What a merge takes from a fork without raising anything."""

import random

import pytest

from tests.tool.merges import assert_findings, make_merge, start_merge, trees_of
from tests.trees import commit, git, write

SCENARIOS = {
    "a change that upstream's version overwrites": """
        == vllm/fp8.py
        def quantize(x, platform, padding):
            return scale(
                x,
        B-         num_token_padding=17,
        Fx         num_token_padding=17 if platform.is_cuda() else None,
        U+         num_token_padding=padding,  #> silent lost-change 17 if platform.is_cuda()
            )
        def scale(x, num_token_padding): ...
        == csrc/attention.cu
        void launch() {
        Fx   int num_threads = 1024;
          run();  #> silent lost-change num_threads
        Fx   // only a comment
        }
    """,
    "a file in which upstream has taken most of the fork's work": """
        == vllm/fp8.py
        B+ FIRST_SHARED_SETTING = 1
        B+ SECOND_SHARED_SETTING = 2
        B+ THIRD_SHARED_SETTING = 3
        B+ FOURTH_SHARED_SETTING = 4
        def quantize(x, platform, padding):
        B-     size = 17
        Fx     size = 17 if platform.is_cuda() else None
        U+     size = padding  #> silent lost-change is_cuda
            x.resize(size)
            x.clear()
            x.fill()
            x.sort()
        B-     return x.scale
        Fx     return x.scale_of_each(x.rows)
        U+     return x.scales()  #> review lost-change replaced
    """,
    "a change that may live on in another form": """
        == vllm/envs.py
        TABLE = {
        Fx     "VLLM_FP8_PADDING": 1,
            "VLLM_KEPT": 0,  #> review lost-change VLLM_FP8_PADDING
            "VLLM_A": 0,
            "VLLM_B": 0,
            "VLLM_C": 0,
            "VLLM_D": 0,
        U+     "VLLM_USE_FP8_PADDING": 1,
        }
        == vllm/by_hand.py
        def run(layer):
        Fx     layer.shuffle_weights()
            layer.load()  #> review lost-change shuffle_weights
            layer.first()
            layer.second()
            layer.third()
            layer.fourth()
        H+     layer.permute()
    """,
    "a constant, and an operator": """
        == vllm/tuning.py
        Fb BLOCK_SIZE = 512  #> silent lost-change 1024
        Fx BLOCK_SIZE = 1024
        def fits(size):
            # between
        Fb     return size < BLOCK_SIZE  #> silent lost-change <=
        Fx     return size <= BLOCK_SIZE
    """,
    "code that only moves, or is formatted anew": '''
        == vllm/utils.py
        SIZE = 1
        Fx def is_navi(architecture):
        Fx     """Whether it is one."""
        Fx     return architecture.startswith('gfx1') and SIZE
        def kept(first, second):
        Fx     first = max(first, second, key=abs)  # the fork's
        H+     first = max(
        H+         first,
        H+         second,
        H+         key=abs,
        H+     )
            return first
        == vllm/utils_rocm.py
        H+ from vllm.utils import SIZE
        H+ def is_navi(architecture):
        H+     return architecture.startswith("gfx1") and SIZE
    ''',
    "short lines that are moved by hand": """
        == vllm/old.py
        FIRST = 1
        Fx PAD = 256
        def run(x):
        Fx     if x.tiny:
                x.run()  #> review lost-change x.tiny
        == vllm/new.py
        SECOND = 2
        H+ PAD = 256
        def stop(x):
        H+     if x.tiny:
        H+         x.stop()
            return x
    """,
    "code that moves, and is renamed on the way": """
        == csrc/custom.h
        int kept;
        Fx void paged_attention_custom(
        Fx     Tensor& exp_sums, Tensor& max_logits,
        Fx     Tensor& key_cache, Tensor& value_cache);
        #> review lost-change paged_attention_custom
        == csrc/rocm.h
        int other;
        H+ void paged_attention(
        H+     Tensor& exp_sums, Tensor& max_logits,
        H+     Tensor& key_cache, Tensor& value_cache);
    """,
    "a test for ROCm that a method of its platform replaces": """
        == vllm/platforms/rocm.py
        class RocmPlatform:
            def is_navi(self): ...
        U+     def fp8_dtype(self): ...
        == vllm/fp8.py
        def dtype(p, torch):
        B-     return torch.fnuz if p.is_rocm() else torch.fn
        Fx     return torch.fnuz if p.is_rocm() and not p.is_navi() else torch.fn
        U+     return p.fp8_dtype()  #> review lost-change is_navi
        == vllm/padding.py
        def padding(p):
        B-     return 17
        Fx     return 256 if p.is_rocm() else 17
        U+     return p.fp8_dtype().bits  #> silent lost-change 256
        == vllm/narrowed.py
        def fuse(p):
        B-     p.fuse(True)
        Fx     p.fuse(p.is_navi())
        U+     p.fuse(p.is_tpu())  #> silent lost-change is_navi
    """,
    "a removed test that now stands over other code": """
        == vllm/selector.py
        def backend(device):
        F-     if device.is_amd_gpu():
        F-         raise NotImplementedError
        H+     if device.is_amd_gpu():
        H+         return "rocm"
            return "xformers"
    """,
    "a loss beside what has nothing to do with it": """
        == vllm/combined.py
        def show(first, second, third):
        B-     print(first)
        Fx     print(first, second)
        Ux     print(first, third)
        H+     print(first, second, third)
        def load(layer):
            layer.first()
            layer.second()
        Fx     layer.shuffle_weights()
            return layer  #> silent lost-change shuffle_weights
        == vllm/commented.py
        def load(layer):
        Fx     layer.pad_columns()
        H+     # layer.pad_columns()  #> silent lost-change pad_columns
            return layer
        == vllm/common_words.py
        def attend(query):
        Fx     query = query.contiguous()
            return query  #> silent lost-change contiguous
        == vllm/new.py
        U+ def pack(query, key): return key.contiguous(), query
        == vllm/both_added.py
        def start(config):
        Fx     config.warm_caches(level=2)
        U+     config.validate()  #> silent lost-change warm_caches
        U+     config.freeze()
        U+     if config.strict:
        U+         config.check_again()
            return config
    """,
    "a change that is carried over into upstream's new code": """
        == vllm/attention.py
        def attend(query, key, scale):
        B-     return print(query)
        Fx     return print(query, file=scale)
        Ux     return print(query, key)
        H+     return print(query, key, file=scale)
    """,
    "a file that upstream renames": """
        == vllm/before.py
        U- def first(value):
        U-     total = value + 1
        U-     total = total * 2
        Fx     total = total - rocm_offset(value)
        U-     return total
        U- def rocm_offset(value): ...
        == vllm/after.py
        U+ def first(value):
        U+     total = value + 1
        U+     total = total * 2
        U+     return total  #> silent lost-change rocm_offset
        U+ def rocm_offset(value): ...
    """,
    "files that go, and come back": """
        == vllm/tuned.json
        Fx {"BLOCK_SIZE_M": 64}
        #> silent lost-change BLOCK_SIZE_M
        == ci/cuda_only.yml
        Fb run: cuda  #> silent lost-change deleted is back
        == docs/rocm.md
        # ROCm
        Fx Set the architecture first.
        #> review lost-change architecture
    """,
    "an import that is there for its effect": """
        == vllm/ops.py
        Fx import os
        SIZE = 1
        Fx import rocm_kernels  # noqa: F401
        LIMIT = 2  #> silent lost-change rocm_kernels
    """,
    "a removal that is undone": """
        == vllm/check.py
        def check(device):
        Fb     assert device.capability >= 80  #> silent lost-change removed is back
            return device
    """,
    "conflict markers": """
        == csrc/ops.h
        H+ <<<<<<< HEAD  #> break conflict-marker conflict
        F+ void rocm();
        H+ =======
        U+ void cuda();
        H+ >>>>>>> upstream/main
        == docs/index.rst
        F+ Heading
        F+ =======
        U+ Text.
        == requirements.in
        F+ torch
        H+ =======  #> break conflict-marker conflict
        U+ numpy
    """,
    "platform tests": """
        == vllm/fusion.py
        from vllm.platforms import current_platform
        def fuse(layer):
        U-     if current_platform.is_cuda_alike():
        U+     if current_platform.is_cuda():  #> silent narrowed-platform is_cuda_alike -> is_cuda
                layer.fuse()
        F+         layer.use_aiter()
        def rotate(layer):
        U-     if current_platform.is_cuda_alike():
        U+     if current_platform.is_cuda():  #> review narrowed-platform is_cuda_alike
                layer.rotate()
        def skip(layer):
        U-     if not (current_platform.is_cuda() or current_platform.is_rocm()):
        U+     if not current_platform.is_cuda():  #> silent narrowed-platform is_rocm
                return
            layer.run()
        F+     layer.tune()
        def added(layer):
            fast = (
                layer.small  #> silent narrowed-platform not current_platform.is_rocm
                and layer.dense
        U+         and not current_platform.is_rocm()
            )
        F+     layer.tune(fast)
        def widened(layer):
        U-     if current_platform.is_cuda():
        U+     if current_platform.is_cuda_alike():
                layer.run()
        F+         layer.tune()
        def same(layer):
        U-     # Was current_platform.is_cuda_alike().
        U-     if current_platform.is_cuda() or current_platform.is_rocm():
        U+     if current_platform.is_cuda_alike():
                layer.run()
        F+         layer.tune()
        == vllm/platforms.py
        current_platform = object()
    """,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(cli, tmp_path, name):
    expected = make_merge(tmp_path / "fork", SCENARIOS[name])

    assert_findings(cli("audit", "--repo=fork", "--format=json"), expected)


def fusion(test):
    return {"vllm/fusion.py": f"def fuse(p):\n    if p.{test}():\n        return 1\n"}


def test_a_change_that_upstream_made_too_and_then_reverts(cli, tmp_path):
    fork = tmp_path / "fork"
    commit(fork, fusion("is_cuda"))
    git(fork, "checkout", "-qb", "upstream")
    commit(fork, fusion("is_cuda_alike"), "Fuse on ROCm")
    git(fork, "checkout", "-q", "main")
    commit(fork, fusion("is_cuda_alike"), "The fork fuses on ROCm")
    git(fork, "merge", "-q", "--no-edit", "upstream")
    git(fork, "checkout", "-q", "upstream")
    commit(fork, fusion("is_cuda"), "Revert")
    git(fork, "checkout", "-q", "main")
    git(fork, "merge", "-q", "--no-edit", "upstream")

    result = cli("audit", "--repo=fork", "--format=json")

    assert result.json["conflicts"] == []
    assert_findings(result, [("vllm/fusion.py", 2, "silent", "narrowed-platform", "is_cuda_alike")])


def test_a_cherry_pick_that_upstream_has_moved_on_from_is_only_for_review(cli, tmp_path):
    fork, picked = tmp_path / "fork", {"vllm/a.py": "LIMIT = min(100, 2048)\n"}
    commit(fork, {"vllm/a.py": "LIMIT = 1\n"})
    git(fork, "checkout", "-qb", "upstream")
    commit(fork, picked, "Raise the limit")
    commit(fork, {"vllm/a.py": "LIMIT = None\n"}, "Drop the limit")
    git(fork, "checkout", "-q", "main")
    commit(fork, picked, "Raise the limit, picked")
    git(fork, "merge", "-q", "--no-edit", "-Xtheirs", "upstream")

    result = cli("audit", "--repo=fork", "--format=json")

    assert_findings(result, [("vllm/a.py", 1, "review", "lost-change", "moved on")])


def test_markers_keep_their_counts(cli, tmp_path):
    fork = tmp_path / "fork"
    scenario = """
        == vllm/runner.py
        def step():
        Fx     # PROFILE: step
            return 1  #> silent fork-marker PROFILE
        == vllm/moved_from.py
        Fx # TRACE: load
        LOAD = 1
        == vllm/moved_to.py
        H+ # TRACE: load
    """
    expected = make_merge(fork, scenario)
    assert cli("audit", "--repo=fork").status == 0
    write(fork, {"pyproject.toml": '[tool.vllm-compat.audit]\nmarkers = ["PROFILE:", "TRACE:"]\n'})

    assert_findings(cli("audit", "--repo=fork", "--format=json"), expected)


@pytest.mark.parametrize("seed", range(12))
def test_exactly_the_dropped_lines_are_lost(cli, tmp_path, seed):
    chance, lines, dropped = random.Random(seed), ["== vllm/settings.py"], set()
    for index in range(20):
        lines += [f"BASE_{index}_{n} = {n}" for n in range(4)]
        mark = chance.choice(["F+", "Fx", "U+", "B+"])
        lines.append(f"{mark} ADDED_SETTING_{index} = {chance.randrange(999)}")
        dropped |= {lines[-1][3:]} if mark == "Fx" else set()
    trees, _ = trees_of("\n".join(lines))
    if seed % 2:
        trees["M"] = {path: text.replace(b"\n", b"\r\n") for path, text in trees["M"].items()}
    start_merge(tmp_path / "fork", trees)

    findings = cli("audit", "--repo=fork", "--format=json").json["findings"]

    assert {finding["symbol"] for finding in findings} == dropped
