"""The bytes and bus factors of `nccl`, worked out by the rules of NVIDIA/nccl-tests@a0b82b2."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from shakedown.build.shells import shell_for
from shakedown.config.site import Site
from shakedown.core.paths import PROJECT
from shakedown.plan.types import Toolchain
from support.machines import experiment, plan_of, server

pytestmark = pytest.mark.slow

MIB, GIB = 2**20, 2**30
THIRD = 349_520  # of a MiB, rounded down to 16 bytes


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("nccl"), Path(__file__).with_name("nccl_counting.cpp")
    words = [f"-I{PROJECT}/benchmarks/nccl", str(source), "-o", f"{folder}/counting"]
    shell = shell_for(Toolchain("native", "cpu", "cpu"), None, Site())
    shell.run(["c++", "-std=c++20", *words], folder, "compile it")
    return folder / "counting"


@pytest.mark.parametrize(
    ("case", "sent", "received", "rated", "factor"),
    [
        (("all_reduce", 8 * GIB, 8), 8 * GIB, 8 * GIB, 8 * GIB, 1.75),
        (("all_gather", 16 * GIB, 8), 2 * GIB, 16 * GIB, 16 * GIB, 0.875),
        (("reduce_scatter", 16 * GIB, 8), 16 * GIB, 2 * GIB, 16 * GIB, 0.875),
        (("alltoall", 8 * GIB, 8), 8 * GIB, 8 * GIB, 8 * GIB, 0.875),
        (("all_reduce", MIB, 3), MIB, MIB, MIB, 4 / 3),
        (("all_gather", MIB, 3), THIRD, 3 * THIRD, 3 * THIRD, 2 / 3),
        (("reduce_scatter", MIB, 3), 3 * THIRD, THIRD, 3 * THIRD, 2 / 3),
        (("alltoall", MIB, 3), 3 * THIRD, 3 * THIRD, 3 * THIRD, 2 / 3),
        (("broadcast", MIB, 3), MIB, MIB, MIB, 1),
        (("sendrecv", MIB, 3), MIB, MIB, MIB, 1),
    ],
)
def test_a_collective_is_counted_as_nccl_tests_does(program, case, sent, received, rated, factor):
    *counts, bus = subprocess.check_output([program, *map(str, case)], text=True).split()
    assert list(map(int, counts)) == [sent, received, rated]
    assert float(bus) == pytest.approx(factor)


def test_the_sweep_reaches_8_gib_where_memory_allows(tmp_path):
    def sizes(gibibytes):
        machine = server(gpus=2)
        gpus = [replace(gpu, memory_bytes=gibibytes * GIB) for gpu in machine.gpus]
        study = experiment("nccl", "gpus: all, operation: all_reduce")
        plan = plan_of(tmp_path, study, replace(machine, gpus=gpus), size="standard")
        return [case.arguments["bytes"] for group in plan.groups for case in group.cases]

    assert sizes(80)[-3:] == [256 * MIB, 4 * GIB, 8 * GIB]
    assert sizes(16)[-1] == 4 * GIB
