"""The dense solver on whatever GPU there is. Several ranks share the first one."""

import shutil

import pytest

from kernels.building import APART, MACHINE, assert_right, build, failed_checks, run, with_fault
from kernels.test_linpack import GRIDS, assert_as_modelled, cases, counted
from shakedown.config.benchmarks import load_benchmarks
from speed.linpack_traffic import Solve

pytestmark = [
    pytest.mark.slow,
    pytest.mark.gpu,
    pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU"),
]

# Drops the last term of every large product.
FAULT = ("gpu_backend.hpp", "a, 1, -1, l, u);")
SPOILT = "a, 1, -1, l, u.some_lines(0, u.lines - 1));"
# Factors a copy of each panel by cuSOLVER too. Poor pivots could still pass the residual test.
# The tallest go to cuSOLVER alone, as those do that the registers cannot hold.
OWN_LU = ("gpu_backend.hpp", "? panel_lu_.factor(panel) :")
BOTH_LUS = """&& panel.length < 18000 ? [&] {
    const auto memory = allocate<double>(Place::device, panel.size());
    const Block copy{memory.get(), panel.lines, panel.length, panel.stride};
    copy_lines(copy, nullptr, panel, nullptr, panel.lines);
    const std::vector<int> own = panel_lu_.factor(panel);
    if (own != cusolver_.factor(copy)) throw std::runtime_error("the pivots differ");
    return own;
}() :"""
ONE_GPU = {"p": 1, "q": 1}
NCCL = {"carrier": "nccl"}
OVER_SOCKETS = {"under": APART, "NCCL_SOCKET_IFNAME": "lo"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    faulty = with_fault("linpack", *FAULT, SPOILT, tmp_path_factory.mktemp("faults"))
    return build("gpu", [load_benchmarks()["linpack"], faulty])


@pytest.mark.parametrize("ranks", GRIDS)
def test_every_grid_solves_the_system(programs, ranks):
    # Large enough for the two streams really to overlap.
    large = cases(ranks, {"chunk": 4}, {"look_ahead": "off"}, shapes=[(10_001, 512)])
    assert_right(run(programs["linpack"], cases(ranks, {"chunk": 2}) + large, ranks))


def test_panels_wider_than_the_inverted_triangles_and_chunks_wider_than_a_stripe(programs):
    shapes = [(3001, 513), (6001, 1500), (20_001, 4096)]
    assert_right(run(programs["linpack"], cases(1, {}, {"chunk": 64}, shapes=shapes), 1))


def test_the_pivots_are_cusolvers(tmp_path):
    [both] = build("gpu", [with_fault("linpack", *OWN_LU, BOTH_LUS, tmp_path)]).values()
    shapes = [(1, 1), (33, 33), (769, 31), (2000, 100), (20_001, 1500)]
    assert_right(run(both, cases(1, {}, shapes=shapes), 1))


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_every_grid_solves_the_system_through_nccl(programs, ranks):
    large = cases(ranks, NCCL | {"chunk": 4}, shapes=[(5_001, 512)])
    chosen = cases(ranks, NCCL | {"chunk": 2}, shapes=[(5, 8), (19, 7), (203, 24)]) + large
    printed = run(programs["linpack"], chosen, ranks, **OVER_SOCKETS)
    assert_right(printed)
    assert printed.ranks[0].communication["nccl_transport"] == "NET/Socket"


def test_nccl_carries_what_the_model_expects(programs):
    solves = [Solve(2001, 128, p, q, 4) for p, q in GRIDS[4]]
    found = counted(programs["linpack"], solves, NCCL, **OVER_SOCKETS)
    for solve, counts in zip(solves, found, strict=True):
        assert_as_modelled(solve, counts)


def test_ranks_that_share_a_gpu_keep_to_mpi(programs):
    case = {"n": 203, "nb": 24, "p": 2, "q": 1}
    printed = run(programs["linpack"], [case, case | NCCL], 2)
    plain, refused = printed.cases
    assert (plain.notes["pivoting"], "gpu_route" in plain.notes) == ("tournament", True)
    assert "share a GPU" in refused.unsupported
    assert "nccl" not in printed.ranks[0].communication


@pytest.mark.skipif(len(MACHINE.gpus) < 2, reason="it needs two GPUs")
def test_ranks_with_their_own_gpus_take_nccl(programs):
    own = ["bash", "-c", 'SHAKEDOWN_GPUS=$OMPI_COMM_WORLD_RANK exec "$@"', "-"]
    chosen = cases(2, {"chunk": 4}, shapes=[(203, 24), (10_001, 512)])
    printed = run(programs["linpack"], chosen, 2, under=own)
    assert_right(printed)
    assert printed.ranks[0].communication["nccl_transport"] != "none"


@pytest.mark.parametrize("ranks", [1, 4])
def test_no_access_is_out_of_bounds(programs, ranks):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    sanitizer = ["compute-sanitizer", "--error-exitcode", "9"]
    chosen = cases(ranks, {"chunk": 2}, shapes=[(75, 16)])
    assert_right(run(programs["linpack"], chosen, ranks, under=sanitizer))


@pytest.mark.parametrize("solver", ["shakedown", "cusolver"])
def test_a_matrix_of_more_than_2_to_the_32_elements(programs, solver):
    if MACHINE.gpus[0].memory_bytes < 40e9:
        pytest.skip("it needs a GPU with 40 GB")
    case = ONE_GPU | {"n": 66_001, "nb": 1024, "solver": solver}
    assert_right(run(programs["linpack"], [case], 1))


def test_a_planted_mistake_fails_the_residual(programs):
    [line] = run(programs["faulty-linpack"], [ONE_GPU | {"n": 1001, "nb": 64}], 1).cases
    assert failed_checks(line) == ["scaled residual"]
