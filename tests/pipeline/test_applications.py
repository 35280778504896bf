"""The open applications, from their locks. Each installs its own image."""

import pytest

from support.runs import SHAKEDOWN, having, launch_records, rows_in, run, the

pytestmark = [pytest.mark.slow, pytest.mark.long]

OWN_LAMMPS = """
lattice sc 0.5
region all block 0 10 0 10 0 10
create_box 1 all
create_atoms 1 box
mass 1 1
pair_style lj/cut 2
pair_coeff * * 1 1
fix 1 all nve
run 7
"""


def measured(folder, experiments, site="{}", status=0):
    (folder / "study.yaml").write_text(f"repeats: 1\nexperiments:\n{experiments}")
    (folder / "site.yaml").write_text(site)
    options = ["--study", "study.yaml", "--site", "site.yaml", "--size", "smoke"]
    run([SHAKEDOWN, "run", *options, "--report", "false"], folder).expect(status)
    return having(rows_in(folder / "results"), metric="rate", device="cpu")


def checks_of(folder):
    records = launch_records(folder / "results").values()
    return {check["what"] for each in records for check in each["outcomes"][0]["checks"]}


def test_lammps(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/in.gas").write_text(OWN_LAMMPS)
    rows = measured(
        tmp_path,
        """
        - {benchmark: lammps, params: {ranks: 2}, variants: [default, tcp], oversubscribe: true}
        - {benchmark: lammps, params: {ranks: 2, atoms: 32000}, oversubscribe: true, profile: true}
        - {benchmark: lammps, params: {dataset: gas}}
        """,
        "datasets: {lammps: {gas: own/in.gas}}",
    )
    assert {(row["status"], row["program"]) for row in rows} == {("ok", "LAMMPS")}
    assert the(rows, variant="tcp")["resolved"]["transport"] == "tcp:lo"
    assert the(rows, atoms=32000)["resolved"]["transport"] == "shm"
    assert "atoms" not in the(rows, dataset="gas")["params"]
    assert "the pressure at step 0" in checks_of(tmp_path)
    assert having(rows_in(tmp_path / "results"), of="lammps", call="MPI_Send", status="ok")


def test_openfoam(tmp_path):
    rows = measured(
        tmp_path,
        "- {benchmark: openfoam, params: {ranks: [1, 2]}, oversubscribe: true, profile: true}",
    )
    assert [(row["status"], row["program"]) for row in rows] == [("ok", "OpenFOAM")] * 2
    assert "MPICH" in the(rows, ranks=2)["resolved"]["mpi"]
    assert "the continuity error" in checks_of(tmp_path)
    assert having(rows_in(tmp_path / "results"), of="openfoam", call="MPI_Allreduce", status="ok")


@pytest.mark.parametrize(("name", "program"), [("gromacs", "GROMACS"), ("hoomd", "HOOMD-blue")])
def test_those_that_are_built_without_mpi(tmp_path, name, program):
    rows = measured(
        tmp_path,
        f"""
        - {{benchmark: {name}}}
        - {{benchmark: {name}, params: {{ranks: 2}}, oversubscribe: true}}
        """,
    )
    assert the(rows, status="ok")["program"] == program
    assert f"a CPU build with MPI of {program}" in the(rows, ranks=2)["reason"]
    assert any("temperature" in what for what in checks_of(tmp_path))
