"""The transformer's kernels on whatever GPU there is. Several ranks share the first GPU."""

import pytest

from kernels.building import APART, MACHINE, assert_right, failed_checks
from support.transformer import CACHE, GRADIENTS, SERVED, TRAINED, ran

CAPABILITY = float(MACHINE.gpus[0].compute_capability) if MACHINE.gpus else 0
pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.gpu,
    pytest.mark.skipif(CAPABILITY < 8, reason="this machine has no NVIDIA GPU with bf16"),
]

PRECISIONS = ["bf16", "fp8"] if CAPABILITY >= 8.9 else ["bf16"]
FUSED = {"precision": "bf16", "mode": "fused"}
ODD = {"width": 1536, "hidden": 4096, "kv_heads": 4, "vocabulary": 32000, "context": 200}


def on_gpu(work, cases, fault=None, **keys):
    return ran(
        work, cases, fault, {"CUDA_VISIBLE_DEVICES": MACHINE.gpus[0].uuid}, device="gpu", **keys
    )


def test_each_precision_and_mode_learns(tmp_path):
    ways = [{"precision": p, "mode": mode} for p in PRECISIONS for mode in ("fused", "eager")]
    assert_right(on_gpu(tmp_path, [TRAINED, *(TRAINED | ODD | way for way in ways)]))


def test_the_gradients_are_right_in_products_that_fill_the_gpu(tmp_path):
    small = "width=256, hidden=512, kv_heads=1, layers=2, vocabulary=512)\n_SMALL_CONTEXT = 64"
    wide = "width=4096, hidden=4096, kv_heads=32, layers=1, vocabulary=4096)\n_SMALL_CONTEXT = 4096"
    assert_right(on_gpu(tmp_path, [TRAINED | FUSED], ("training_checks.py", small, wide)))


@pytest.mark.parametrize("batches", [(1, 3), (40, 100)])
def test_any_batch_decodes(tmp_path, batches):
    cases = [SERVED | FUSED | ODD | {"batch": batch} for batch in batches]
    assert_right(on_gpu(tmp_path, [*cases, SERVED, SERVED | {"precision": "bf16"}]))


@pytest.mark.parametrize(("ranks", "shards"), [(2, 2), (4, 4), (4, 2)])
def test_ranks_agree_through_nccl(tmp_path, ranks, shards):
    own = FUSED | {"shards": shards, "recompute": "on" if shards < ranks else "off"}
    cases = [TRAINED | own | {"precision": precision} for precision in PRECISIONS]
    printed = on_gpu(tmp_path, cases, ranks=ranks, under=APART)
    assert_right(printed)
    assert printed.ranks[0].communication["nccl_transport"] == "NET/Socket"


@pytest.mark.parametrize(
    ("fault", "case", "check"),
    [
        (("fused.py", "(-1, -1, 0)", "(1, 1, 0)"), TRAINED, GRADIENTS),
        pytest.param(
            ("products.py", "c_float(1)", "c_float(0.9)"),
            TRAINED,
            GRADIENTS,
            marks=pytest.mark.skipif(CAPABILITY != 9, reason="tiles are chosen only on Hopper"),
        ),
        (("decode_kernels.py", "turns + now * SIZE", "turns + (now - 1) * SIZE"), SERVED, CACHE),
    ],
)
def test_a_wrong_kernel_has_no_figure(tmp_path, fault, case, check):
    [line] = on_gpu(tmp_path, [case | FUSED], fault).cases
    assert check in failed_checks(line)
