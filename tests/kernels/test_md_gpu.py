"""The liquid on whatever GPU there is, against the CPU's. Several ranks share the first GPU."""

import shutil

import pytest

from kernels.building import APART, MACHINE, assert_right, build, failed_checks, run, with_fault
from kernels.test_md import BOTH, SMALL, assert_same_liquids
from shakedown.config.benchmarks import load_benchmarks

pytestmark = [
    pytest.mark.slow,
    pytest.mark.gpu,
    pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU"),
]

# The last has more cells than the scan takes at a time.
CASES = [*BOTH, {"atoms": 108_000, "setting": "lammps"}]
# Leaves out half of each list.
FAULT = ("gpu.cu", "apart > 0; apart /= 2", "apart > 1; apart /= 2")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    faulty = with_fault("md", *FAULT, tmp_path_factory.mktemp("faults"))
    return build("gpu", [load_benchmarks()["md"], faulty])


@pytest.fixture(scope="module")
def on_the_cpu():
    return run(build("cpu", [load_benchmarks()["md"]])["md"], CASES, 1)


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_it_gives_the_liquid_of_the_cpu(programs, on_the_cpu, ranks):
    assert_same_liquids(run(programs["md"], CASES, ranks), on_the_cpu)


def test_halos_through_nccl(programs, on_the_cpu):
    cases = [SMALL | {"halo": "nccl"}]
    printed = run(programs["md"], cases, 4, under=APART, NCCL_SOCKET_IFNAME="lo")
    assert_same_liquids(printed, on_the_cpu)
    assert printed.ranks[0].communication["nccl_transport"] == "NET/Socket"


def test_no_access_is_out_of_bounds(programs):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    sanitizer = ["compute-sanitizer", "--error-exitcode", "9"]
    assert_right(run(programs["md"], BOTH, 2, under=sanitizer))


def test_lists_of_more_than_2_to_the_31_entries(programs):
    if MACHINE.gpus[0].memory_bytes < 30e9:
        pytest.skip("it needs a GPU with 30 GB")
    assert_right(run(programs["md"], [{"atoms": 32_000_000, "setting": "lammps"}], 1))


def test_a_wrong_force_has_no_figure(programs):
    (line,) = run(programs["faulty-md"], [SMALL], 1).cases
    assert "the forces" in failed_checks(line)
