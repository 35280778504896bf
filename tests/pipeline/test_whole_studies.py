"""The five studies, whole, at the smoke size: on two cores, and on the two-node Slurm."""

import os

import pytest

from support.runs import SHAKEDOWN, having, rows_in, run

pytestmark = [pytest.mark.slow, pytest.mark.application]

# Of each study: what gives figures on the CPUs of one node, and what spans two.
MEASURED = {
    "gpu-server": ({"stream", "nbody", "wave", "md"}, set()),
    "power-affinity": ({"gromacs", "md", "linpack", "nbody", "gemm"}, set()),
    "gpudirect": ({"md", "hoomd", "mpi-profile"}, {"mpi", "md"}),
    "interconnect": ({"openfoam", "lammps", "mpi-profile"}, {"mpi", "openfoam", "lammps"}),
    "vendor-lab": (
        {"linpack", "cg", "lammps", "md", "gromacs", "openfoam", "training", "stream"},
        {"linpack", "openfoam", "training"},
    ),
}


def reported(folder):
    """The rows that have a figure, of a run that left both its reports."""
    assert (folder / "results/report.pdf").read_bytes().startswith(b"%PDF")
    assert "Synthetic data" not in (folder / "results/report.html").read_text()
    return having(rows_in(folder / "results"), status="ok")


@pytest.mark.parametrize("study", MEASURED)
def test_a_study_runs_on_two_cores(tmp_path, study):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    command = ["taskset", "--cpu-list", cores, SHAKEDOWN, "run", "--study", study]
    run([*command, "--size", "smoke"], tmp_path, CUDA_VISIBLE_DEVICES="").expect(0)
    assert {row["benchmark"] for row in reported(tmp_path)} == MEASURED[study][0]


@pytest.mark.parametrize("study", MEASURED)
def test_a_study_runs_on_two_nodes(cluster, tmp_path, study):
    options, (alone, spanning) = ["--study", study, "--size", "smoke"], MEASURED[study]
    # The cluster has no route out.
    run([SHAKEDOWN, "fetch", *options, "--device", "cpu"], tmp_path).expect(0)
    run(cluster.login([SHAKEDOWN, "run", *options, "-profile", "slurm"]), tmp_path).expect(0)
    rows = reported(tmp_path)
    assert {row["benchmark"] for row in rows} == alone | spanning
    across = [row for row in rows if row["resolved"].get("hosts") == "n1,n2"]
    assert {row["benchmark"] for row in across} == spanning
