"""The dense solver on whatever GPU there is. Several ranks share the first one."""

import shutil

import pytest

from kernels.building import MACHINE, assert_right, build, failed_checks, run, with_fault
from kernels.test_linpack import GRIDS, cases
from shakedown.config.benchmarks import load_benchmarks

pytestmark = [
    pytest.mark.slow,
    pytest.mark.gpu,
    pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU"),
]

# Drops the last term of every large product.
FAULT = ("gpu_backend.hpp", "u.lines, &minus_one, u.data, u.stride, l.data,")
SPOILT = "u.lines - 1, &minus_one, u.data, u.stride, l.data,"
ONE_GPU = {"p": 1, "q": 1}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    faulty = with_fault("linpack", *FAULT, SPOILT, tmp_path_factory.mktemp("faults"))
    return build("gpu", [load_benchmarks()["linpack"], faulty])


@pytest.mark.parametrize("ranks", GRIDS)
def test_every_grid_solves_the_system(programs, ranks):
    # Large enough for the two streams really to overlap.
    large = cases(ranks, {"chunk": 4}, {"look_ahead": "off"}, shapes=[(10_001, 512)])
    assert_right(run(programs["linpack"], cases(ranks, {"chunk": 2}) + large, ranks))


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
