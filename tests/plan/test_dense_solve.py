"""The rules that size a Linpack problem."""

import pytest

from shakedown.config.sizes import SIZES
from shakedown.machine import Cpu, Gpu
from shakedown.plan import dense_solve
from shakedown.plan.sizing import UnsuitableError
from support.machines import experiment, partition, plan_of

H100_BYTES = 81559 * 2**20


def test_one_h100_gets_the_size_that_nvidia_gives_it():
    nb = dense_solve.block_size(Cpu(), Gpu(0, compute_capability="9.0"))
    assert (dense_solve.largest_order(H100_BYTES, 1, nb), nb) == (92160, 1024)


@pytest.mark.parametrize("ranks", [1, 3, 64])
def test_one_more_block_would_not_fit(ranks):
    n = dense_solve.largest_order(2**31, ranks, 232, share=0.5)
    assert n % 232 == 0
    assert 8 * n**2 <= 2**30 * ranks < 8 * (n + 232) ** 2


@pytest.mark.parametrize(("memory", "reason"), [(0, "unknown"), (1000, "not one block")])
def test_no_size_is_guessed(memory, reason):
    with pytest.raises(UnsuitableError, match=reason):
        dense_solve.largest_order(memory, 1, 256)


def test_the_grid_is_the_squarest_that_agrees_with_what_is_given():
    grids = [dense_solve.process_grid(ranks) for ranks in (1, 2, 4, 7, 12, 128)]
    assert grids == [(1, 1), (1, 2), (2, 2), (1, 7), (3, 4), (8, 16)]
    assert dense_solve.process_grid(8, tall=True) == (4, 2)
    assert dense_solve.process_grid(12, p=6) == dense_solve.process_grid(12, q=2) == (6, 2)


@pytest.mark.parametrize("given", [{"p": 3}, {"q": 3}, {"p": 9}, {"q": 9}, {"p": 2, "q": 2}])
def test_a_grid_must_use_every_rank(given):
    with pytest.raises(UnsuitableError, match="has 8 ranks"):
        dense_solve.process_grid(8, **given)


@pytest.mark.parametrize("n", [1, 10, 11, 29, 30, 31, 45])
def test_the_first_rank_gets_the_largest_share(n):
    assert dense_solve.largest_share(n, 10, 3) == sum(row // 10 % 3 == 0 for row in range(n))


def linpack(tmp_path, params, **options):
    plan = plan_of(tmp_path, experiment("linpack", params), cluster=partition(4), **options)
    return [case.resolved for group in plan.groups for case in group.cases], plan.skipped


@pytest.mark.parametrize(
    ("params", "grids"),
    [
        ("", [(4, 8), (1, 8)]),
        ("device: gpu, nodes: 2", [(4, 4)]),
        ("device: gpu, p: 2", [(2, 4)]),
        ("device: cpu, p: 3, q: 2", [(3, 2)]),
        ("device: cpu, threads: all", [(1, 1)]),
        ("device: gpu, solver: cusolver", [(1, 1)]),
    ],
)
def test_linpack_takes_the_whole_machine_unless_told_otherwise(tmp_path, params, grids):
    cases, skipped = linpack(tmp_path, params)
    assert ([(case["p"], case["q"]) for case in cases], skipped) == (grids, [])


@pytest.mark.parametrize(
    ("params", "size", "nb"),
    [
        ("gpus: 1", "full", 4096),
        ("gpus: 1", "standard", 4096),
        ("gpus: 1, n: 40000", "standard", 2048),
        ("gpus: 1", "smoke", 1024),
        ("gpus: 1", "source", 1920),
        ("gpus: 1, n: 16384", "full", 1024),
        ("gpus: 2", "full", 1024),
    ],
)
def test_only_a_large_system_on_one_hopper_gpu_gets_deep_blocks(tmp_path, params, size, nb):
    [case], _ = linpack(tmp_path, f"device: gpu, {params}", size=size)
    assert case["nb"] == nb


@pytest.mark.parametrize("params", ["device: cpu", "device: gpu", "device: gpu, p: 4, nodes: 2"])
def test_linpack_fits_at_every_size(tmp_path, params):
    [smoke], [standard], [full], [source] = (
        linpack(tmp_path, params, size=size)[0] for size in SIZES
    )
    assert smoke["n"] < standard["n"] < full["n"]
    assert full["n"] % full["nb"] == 0
    assert source["n"] == 38400


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ("device: gpu, gpus: 1, n: 102400", "GiB of GPU memory"),
        ("device: gpu, gpus: 2, solver: cusolver", "one GPU"),
        ("device: gpu, solver: scalapack", "runs on CPUs"),
        ("device: cpu, solver: scalapack, chunk: 4", "tune our own solver"),
        ("device: cpu, carrier: nccl", "between GPUs"),
        ("device: cpu, ranks: 4, p: 3", "no grid with p = 3 has 4 ranks"),
    ],
)
def test_linpack_skips_what_cannot_run(tmp_path, params, reason):
    cases, [skipped] = linpack(tmp_path, params)
    assert not cases
    assert reason in skipped.reason
