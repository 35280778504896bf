"""A real soak on two Slurm nodes, of which one crashes, then goes down, and then comes back."""

import pytest

from support.runs import SHAKEDOWN, health_in, rows_in, run, started, the

pytestmark = [pytest.mark.slow, pytest.mark.long]

STUDY = """
experiments:
  - {layer: soak, benchmark: gemm, params: {device: cpu, nodes: each}}
  - {layer: soak, benchmark: mpi, params: {device: cpu, nodes: all, operation: allreduce, bytes: 8}}
"""


def test_a_soak_goes_on_through_a_crash_and_a_lost_node(cluster, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    options = ["-profile", "slurm,test", "--study", "study.yaml", "--soak", "30s"]
    command = cluster.login([SHAKEDOWN, "run", *options, "--report", "false"])
    with started(command, tmp_path) as running:
        running.wait_until(lambda: "[soak]" in running.output)
        with cluster.crashing("n2", "gemm"):
            running.wait_until(lambda: "failed on n2" in running.output)
        with cluster.down("n2"):
            running.wait_until(lambda: "[soak]" in running.output.partition("without n2")[2])
        output = running.finish().expect(0).output
    print(output)
    assert "failures" in output.rpartition("Soak, job")[2]
    assert "without" not in output.rpartition("Soak, job")[2].splitlines()[0]

    rows = rows_in(tmp_path / "results")
    good, bad = (
        {
            m: the(rows, host=host, metric=m)["value"]
            for m in ("duration", "availability", "failures")
        }
        for host in ("n1", "n2")
    )
    assert good["duration"] >= 30
    assert (good["availability"], good["failures"]) == (100, 0)
    assert 0 < bad["availability"] < 100
    assert bad["failures"] >= 2
    faults, _ = health_in(tmp_path / "results")
    assert list(faults) == ["n2"]
    assert "SIGSEGV" in faults["n2"]

    run(
        cluster.login([SHAKEDOWN, "bundle", "results", "--anonymize", "--output", "soak.tar.gz"]),
        tmp_path,
    ).expect(0)
    run(cluster.login([SHAKEDOWN, "verify", "soak.tar.gz"]), tmp_path).expect(0)
