"""The dense solver is right on every grid, orders its queues, and catches wrong answers."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from kernels.building import assert_right, build, failed_checks, run, with_fault
from shakedown.config.benchmarks import load_benchmarks

pytestmark = pytest.mark.slow

GRIDS = {1: [(1, 1)], 2: [(1, 2), (2, 1)], 3: [(1, 3), (3, 1)], 4: [(1, 4), (2, 2), (4, 1)]}
# Ranks with nothing; b in a block of its own; ragged ends; panels that travel in several pieces.
SHAPES = [(1, 1), (5, 8), (19, 7), (96, 16), (203, 24)]
ONE_RANK = {"n": 203, "nb": 8, "p": 1, "q": 1}


def cases(ranks, *choices, shapes=SHAPES):
    return [
        {"n": n, "nb": nb, "p": p, "q": q} | choice
        for p, q in GRIDS[ranks]
        for n, nb in shapes
        for choice in choices
    ]


def like_a_gpu(folder):
    original = load_benchmarks()["linpack"]
    copy = Path(shutil.copytree(original.folder, folder / "like-a-gpu"))
    shutil.copy(Path(__file__).with_name("linpack_like_a_gpu.cpp"), copy / "cpu.cpp")
    (copy / "CMakeLists.txt").write_text(
        "shakedown_program(cpu cpu.cpp panel_tournament.cpp measure.cpp block_cyclic.cpp\n"
        "    MPI LIBRARIES BLAS::BLAS)\n"
    )
    return replace(original, folder=str(copy))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linpack")
    hidden = ("find_package(LAPACK)", "set(LAPACK_FOUND NO)")
    without_lapack = with_fault("linpack", "CMakeLists.txt", *hidden, folder)
    return build("cpu", [load_benchmarks()["linpack"], like_a_gpu(folder), without_lapack])


@pytest.mark.parametrize("ranks", GRIDS)
def test_every_grid_solves_the_system(programs, ranks):
    choices = [{}, {"chunk": 1, "look_ahead": "off"}, {"solver": "scalapack"}]
    assert_right(run(programs["linpack"], cases(ranks, *choices), ranks))


@pytest.mark.parametrize("ranks", GRIDS)
def test_the_gpus_way_is_right_in_whatever_order_its_queues_run(programs, ranks):
    orders = [{}, {"eager": "urgent"}, {"eager": "bulk"}]
    others = [{"route": "direct"}, {"look_ahead": "off", "chunk": 100}]
    chosen = cases(ranks, {}, shapes=SHAPES[:-1]) + cases(
        ranks, *orders, *others, shapes=SHAPES[-1:]
    )
    assert_right(run(programs["like-a-gpu"], chosen, ranks))


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_nccls_way_is_right_in_whatever_order_the_queues_run(programs, ranks):
    queued = {"route": "queued"}
    others = [{"eager": "urgent"}, {"eager": "bulk"}, {"look_ahead": "off", "chunk": 100}]
    chosen = cases(ranks, queued, queued | {"group": 2})
    chosen += cases(ranks, *(queued | other for other in others), shapes=SHAPES[-1:])
    assert_right(run(programs["like-a-gpu"], chosen, ranks))


def test_a_missing_wait_fails_the_residual(programs):
    u_ready = ONE_RANK | {"ignored_mark": 0, "eager": "bulk"}
    chunk_updated = ONE_RANK | {"ignored_mark": 9}
    for line in run(programs["like-a-gpu"], [u_ready, chunk_updated], 1).cases:
        assert failed_checks(line) == ["scaled residual"]


def test_one_small_error_in_one_solve_fails_the_residual(programs):
    spoilt = cases(2, {"planted_error": 1e-7}, shapes=SHAPES[-1:])
    for line in run(programs["like-a-gpu"], spoilt, 2).cases:
        assert failed_checks(line) == ["scaled residual"]


def test_a_long_solve_runs_once_and_counts_as_hpl_does(programs):
    printed = run(programs["linpack"], [{"n": 1500, "nb": 96, "p": 1, "q": 2}], 2)
    assert_right(printed)
    [line] = printed.cases
    rate, elapsed = line.metrics["rate"], line.metrics["elapsed"]
    assert elapsed.samples == [rate.step_seconds]
    assert rate.samples[0] * rate.step_seconds == pytest.approx(2.253375)
    assert rate.step_seconds < rate.end - rate.begin
    # Rounding alone gives about 0.005, so a wrong scale, lax or strict, would show.
    assert 0.001 < line.checks[0].error < 0.05


def test_threads_share_a_rank_whose_warm_up_is_less_than_a_block(programs):
    case = {"n": 1200, "nb": 400, "p": 1, "q": 1}
    assert_right(run(programs["linpack"], [case], 1, OMP_NUM_THREADS="2"))


def test_what_cannot_run_says_why(programs):
    wrong = [ONE_RANK | {"q": 2}, ONE_RANK | {"nb": 0}, ONE_RANK | {"solver": "cusolver"}]
    grid, block, solver = run(programs["linpack"], wrong, 1).cases
    assert "number of ranks, which is 1" in grid.error
    assert "'nb' must be from 1" in block.error
    assert "does not run on CPUs" in solver.unsupported
    [line] = run(programs["faulty-linpack"], [ONE_RANK], 1).cases
    assert "no LAPACK" in line.unsupported
