"""The dense solver is right on every grid, orders its queues, and catches wrong answers."""

import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from kernels.building import APART, assert_right, build, failed_checks, output_of, run, with_fault
from shakedown.config.benchmarks import load_benchmarks
from shakedown.measure.protocol import parse_output
from speed.linpack_traffic import PURPOSES, RECEIVED_BYTES, SENT_BYTES, Solve, traffic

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


def counted(program, solves, choice, **launch):
    """For each solve, which must be right, its notes and what its ranks counted, by purpose."""
    ranks = solves[0].p * solves[0].q
    text = output_of(program, [asdict(solve) | choice for solve in solves], ranks, **launch)
    printed = parse_output(text)
    assert_right(printed)
    lines = re.findall(r"^Traffic of rank \d+: (.*)", text, re.MULTILINE)
    counts = np.array([re.findall(r"\d+", line) for line in lines], dtype=float)
    by_solve = counts.reshape(len(solves), ranks, len(PURPOSES), 4).transpose(0, 2, 3, 1)
    return [
        line.notes | dict(zip(PURPOSES, loads, strict=True))
        for line, loads in zip(printed.cases, by_solve, strict=True)
    ]


def assert_as_modelled(solve, found):
    """Every rank's counts are exact, but for the swaps where the pivots are not known."""
    panels = re.findall(r"(\d+):([^;]*)", found.get("winners", ""))
    winners = {int(first): [int(row) for row in rows.split()] for first, rows in panels}
    for purpose, load in traffic(solve, winners).items():
        if winners or purpose != "swaps":
            assert found[purpose].tolist() == load.tolist(), (solve, purpose)
    mean = traffic(solve)["swaps"]
    assert found["swaps"].sum(axis=1) == pytest.approx(mean.sum(axis=1), rel=0.05), solve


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


@pytest.mark.parametrize(
    "grids",
    [
        [(2, 3, 16), (3, 2, 2), (6, 1, 4)],
        pytest.param(
            [(4, 4, 16), (2, 8, 16), (8, 2, 3), (1, 16, 16), (16, 1, 16)], marks=pytest.mark.long
        ),
    ],
    ids=["6 ranks", "16 ranks"],
)
def test_ranks_count_the_traffic_that_the_model_expects(programs, grids):
    solves = [Solve(803, 48, p, q, 4, group) for p, q, group in grids]
    found = counted(programs["like-a-gpu"], solves, {"route": "queued"})
    for solve, counts in zip(solves, found, strict=True):
        assert_as_modelled(solve, counts)


def test_mpi_carries_the_same_bytes_and_all_that_is_sent_arrives(programs):
    solve = Solve(403, 24, 2, 2, 4)
    [staged] = counted(programs["like-a-gpu"], [solve], {"route": "staged"})
    [on_cpus] = counted(programs["linpack"], [solve], {})
    bytes_ = [SENT_BYTES, RECEIVED_BYTES]
    for counts in (staged, on_cpus):
        assert (counts["panels"][bytes_] == traffic(solve)["panels"][bytes_]).all()
        for purpose in ("pivots", "panels", "swaps"):
            sent, received = counts[purpose].sum(axis=1).reshape(2, 2).tolist()
            assert sent == received != [0, 0]


@pytest.mark.long
def test_tournament_pivoting_is_nearly_as_accurate_as_partial_pivoting(programs):
    def residuals(p, q, **choice):
        chosen = [{"n": n, "nb": 32, "p": p, "q": q} | choice for n in range(500, 506)]
        lines = run(programs["like-a-gpu"], chosen, 4).cases
        assert {line.notes.get("pivoting") for line in lines} == {"tournament" if p > 1 else None}
        return np.mean([line.checks[0].error for line in lines])

    assert residuals(4, 1, group=2) < 3 * residuals(1, 4)


@pytest.mark.parametrize(
    ("launch", "choices", "routes"),
    [
        (
            {},
            [
                {"gpus": 2},
                {"gpus": 1},
                {"gpus": 2, "nccl": "absent"},
                {"gpus": 2, "carrier": "mpi"},
            ],
            ["nccl", "mpi", "mpi", "mpi"],
        ),
        (
            {},
            [{"gpus": 1, "carrier": "nccl"}, {"gpus": 2, "carrier": "nccl", "nccl": "absent"}],
            ["NCCL refuses ranks that share a GPU", "NCCL was not found"],
        ),
        ({"under": APART}, [{"gpus": 1}, {"gpus": 1, "carrier": "nccl"}], ["mpi", "nccl"]),
        ({"SHAKEDOWN_KEEP_TO_MPI": "1"}, [{"gpus": 2}], ["mpi"]),
        (
            {"SHAKEDOWN_GPU_ROUTE": "staged"},
            [{"gpus": 2}, {"gpus": 2, "carrier": "nccl"}],
            ["mpi", "NCCL contradicts"],
        ),
    ],
)
def test_nccl_is_chosen_where_it_can_be_and_nothing_asks_for_mpi(programs, launch, choices, routes):
    chosen = [{"n": 19, "nb": 7, "p": 2, "q": 1, "route": "chosen"} | one for one in choices]
    lines = run(programs["like-a-gpu"], chosen, 2, **launch).cases
    for line, route in zip(lines, routes, strict=True):
        assert (line.unsupported or ("mpi" if "gpu_route" in line.notes else "nccl")).startswith(
            route
        )


def test_a_missing_wait_fails_the_residual(programs):
    u_ready = ONE_RANK | {"ignored_mark": 0, "eager": "bulk"}
    chunk_updated = ONE_RANK | {"ignored_mark": 9}
    for line in run(programs["like-a-gpu"], [u_ready, chunk_updated], 1).cases:
        assert failed_checks(line) == ["scaled residual"]


def test_one_small_error_in_one_solve_fails_the_residual(programs):
    error = {"planted_error": 1e-7}
    spoilt = cases(2, error, error | {"route": "queued"}, shapes=SHAPES[-1:])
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
    wrong.append(ONE_RANK | {"carrier": "nccl"})
    grid, block, solver, carrier = run(programs["linpack"], wrong, 1).cases
    assert "between GPUs" in carrier.unsupported
    assert "number of ranks, which is 1" in grid.error
    assert "'nb' must be from 1" in block.error
    assert "does not run on CPUs" in solver.unsupported
    [line] = run(programs["faulty-linpack"], [ONE_RANK], 1).cases
    assert "no LAPACK" in line.unsupported
