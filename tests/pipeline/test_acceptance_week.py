"""Acceptance week on the test site: four real faults, their repair, and a retest."""

import json
from contextlib import ExitStack

import pytest

from support.bundles import assert_verifies
from support.runs import NEXTFLOW_RUN, SHAKEDOWN, having, health_in, rows_in, run, started
from support.slurm import cluster_obstacle, slurm_site

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.site]

CRITERIA = """
clauses:
  - {benchmark: inventory, metric: nodes, min: 5}
  - {benchmark: coverage, metric: nodes, equals: all}
  - {benchmark: coverage, metric: ports, equals: all}
  - {benchmark: errors, metric: failed launches, max: 0}
  - {benchmark: errors, metric: faults, max: 0}
"""


def test_one_command_names_each_fault_and_a_retest_ends_in_acceptance(tmp_path):
    if obstacle := cluster_obstacle():
        pytest.skip(obstacle)
    (tmp_path / "criteria.yaml").write_text(CRITERIA)
    accept = [SHAKEDOWN, "accept", "--db", "results", "--criteria", "criteria.yaml"]
    study = ["--study", "acceptance", "-profile", "slurm,test", "--report", "false"]
    outdir = tmp_path / "results"
    with slurm_site(tmp_path, nodes=5) as site, ExitStack() as faults:
        faults.enter_context(site.full_scratch("n1"))
        faults.enter_context(site.crashing("n2"))
        faults.enter_context(site.throttled("n3"))
        faults.enter_context(site.drained("n4", "bad DIMM"))
        with started(site.login([SHAKEDOWN, "run", *study]), tmp_path) as running:
            running.wait_until(lambda: "Layer ports" in running.output)
            status = run(site.login([SHAKEDOWN, "status"]), tmp_path).expect(0).output
            running.finish().expect(1)
        assert "Measuring" in status
        assert "n2: found faulty in the layer 'node'" in status
        faulty, untested = health_in(outdir)
        assert faulty.keys() == {"n1", "n2", "n3"}
        assert "is full" in faulty["n1"]
        assert "SIGSEGV" in faulty["n2"] or "139" in faulty["n2"]
        assert "eth0" in faulty["n3"]
        assert "drained (bad DIMM)" in untested["n4"]
        run(accept, tmp_path).expect(1)

        faults.close()
        second = run(site.login([SHAKEDOWN, "run", "--retest", "failed"]), tmp_path)
        assert "Retesting n[1-4] of" in second.expect(0).output
        again = [*NEXTFLOW_RUN, "-profile", "slurm", "--retest", "failed"]
        assert "nothing is run" in run(site.login(again), tmp_path).expect(0).output

    run(accept, tmp_path).expect(0)
    rows = rows_in(outdir)
    assert len({row["run"] for row in having(rows, benchmark="stream", host="n5")}) == 1
    health = json.loads(run([SHAKEDOWN, "health", "--db", outdir, "--format", "json"], "/").output)
    assert not health["faults"]
    assert " ".join(health["notes"]).count("before a retest") == 3
    assert_verifies(outdir, tmp_path)
