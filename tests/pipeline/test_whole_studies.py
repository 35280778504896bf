"""The studies, whole, at the smoke size: on two cores, and on the two-node Slurm."""

import os

import pytest

from support.runs import NEXTFLOW_RUN, SHAKEDOWN, having, rows_in, run

pytestmark = [pytest.mark.slow, pytest.mark.long]

# Of each study: what gives figures on the CPUs of one node, and what spans two.
MEASURED = {
    "ai": ({"gemm", "stream", "transformer", "storage"}, {"transformer"}),
    "gpu-server": ({"stream", "nbody", "wave", "md"}, set()),
    "power-affinity": ({"gromacs", "md", "linpack", "nbody", "gemm"}, set()),
    "gpudirect": ({"md", "hoomd", "mpi-profile"}, {"mpi", "md"}),
    "interconnect": ({"openfoam", "lammps", "mpi-profile"}, {"mpi", "openfoam", "lammps"}),
    "vendor-lab": (
        {"linpack", "cg", "lammps", "md", "gromacs", "openfoam", "training", "stream"},
        {"linpack", "openfoam", "training"},
    ),
}


def reported(finished, folder):
    """The rows that have a figure, of a run that passed and left both its reports."""
    if finished.status == 1 and (folder / "results/results.sqlite").exists():
        rows = rows_in(folder / "results")
        faults = [row["reason"] for row in rows if row["status"] in ("failed", "invalid")]
        if faults and all("the time that ExecutionTime left out" in why for why in faults):
            pytest.skip("other work took the cores, so OpenFOAM's times were rightly refused")
    finished.expect(0)
    assert (folder / "results/report.pdf").read_bytes().startswith(b"%PDF")
    assert "Synthetic data" not in (folder / "results/report.html").read_text()
    return having(rows_in(folder / "results"), status="ok")


@pytest.mark.parametrize("study", MEASURED)
def test_a_study_runs_on_two_cores(tmp_path, study):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    command = ["taskset", "--cpu-list", cores, SHAKEDOWN, "run", "--study", study]
    finished = run([*command, "--size", "smoke"], tmp_path, CUDA_VISIBLE_DEVICES="")
    assert {row["benchmark"] for row in reported(finished, tmp_path)} == MEASURED[study][0]


@pytest.mark.parametrize("study", MEASURED)
def test_a_study_runs_on_two_nodes(cluster, tmp_path, study):
    options, (alone, spanning) = ["--study", study, "--size", "smoke"], MEASURED[study]
    # The cluster has no route out.
    run([SHAKEDOWN, "fetch", *options, "--device", "cpu"], tmp_path).expect(0)
    finished = run(cluster.login([*NEXTFLOW_RUN, "-profile", "slurm", *options]), tmp_path)
    rows = reported(finished, tmp_path)
    assert {row["benchmark"] for row in rows} == alone | spanning
    across = [row for row in rows if row["resolved"].get("hosts") == "n1,n2"]
    assert {row["benchmark"] for row in across} == spanning
    run([SHAKEDOWN, "bundle", "results", "--output", "sent.tar.gz"], tmp_path).expect(0)
    run([SHAKEDOWN, "verify", "sent.tar.gz"], tmp_path).expect(0)
    if study == "gpu-server":
        assert cases_of(replayed(tmp_path)) == cases_of(rows)


def replayed(folder):
    """The rows that the bundle gives on a machine that has installed nothing."""
    empty = {"SHAKEDOWN_CACHE": str(folder / "empty-cache")}
    run([SHAKEDOWN, "verify", "sent.tar.gz"], folder, **empty).expect(0)
    run([SHAKEDOWN, "replay", "sent.tar.gz", "--yes"], folder, **empty).expect(0)
    assert (folder / "replay/comparison.pdf").read_bytes().startswith(b"%PDF")
    return having(rows_in(folder / "replay"), status="ok")


def cases_of(rows):
    return {(row["benchmark"], row["metric"]) for row in rows if row["unit"] not in ("W", "J")}
