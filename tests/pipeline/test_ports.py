"""A link of the test site is throttled, and the test of ports names its node."""

import pytest

from shakedown.store.read import load_dataset
from support.bundles import assert_verifies
from support.runs import SHAKEDOWN, having, health_in, rows_in, run

pytestmark = [pytest.mark.slow, pytest.mark.long]

STUDY = """
repeats: 1
experiments:
  - layer: ports
    max_repeats: 2
    benchmark: mpi
    params: {device: cpu, nodes: all, pairs: [few, bisection], operation: bandwidth, bytes: 64KiB}
"""


def test_a_throttled_link_is_laid_on_its_node_at_the_smoke_size(four_nodes, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    command = [SHAKEDOWN, "run", "--study", "study.yaml", "--size", "smoke", "--report", "false"]
    command += ["-profile", "slurm", "--skip", "node:n4"]  # an odd number, and the fewest that do
    with four_nodes.throttled("n3", rate="100mbit"):
        run(four_nodes.login(command), tmp_path).expect(0)
    outdir = tmp_path / "results"
    faults, _ = health_in(outdir)
    assert list(faults) == ["n3"]
    assert "port eth0 of n3" in faults["n3"]
    # The even nodes are on one switch, and the odd ones on the other.
    halves = having(rows_in(outdir), pairs="bisection", status="ok")
    assert [sum(int(r["params"][end][1]) for end in ("src", "dst")) % 2 for r in halves] == [1, 1]
    [anonymous] = load_dataset(assert_verifies(outdir, tmp_path) / "results.sqlite").runs.values()
    leaves = {member.switches[0] for member in anonymous.roll}
    assert len(leaves) == 2
    assert leaves.isdisjoint(["leaf1", "leaf2"])
