"""`acceptance` on real Slurm, while a node and then the one with the job's script go down."""

import pytest

from support.runs import SHAKEDOWN, having, health_in, rows_in, started

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_the_nodes_that_stay_up_go_through_every_layer(four_nodes, tmp_path):
    command = [SHAKEDOWN, "run", "--study", "acceptance", "--size", "smoke", "--report", "false"]
    with started(four_nodes.login([*command, "-profile", "slurm"]), tmp_path) as running:
        running.wait_until(lambda: "[node 1/" in running.output)
        with four_nodes.down("n3"):
            running.wait_until(lambda: "Layer node, on 3 nodes" in running.output)
            with four_nodes.down("n1"):
                output = running.finish().expect(1).output
    assert "Going on without n3, which was lost during the job" in output
    assert output.count("process > LAYERS") == 2, output
    assert "Layer storage, on 2 nodes" in output
    assert "Not accepted" in output
    rows = rows_in(tmp_path / "results")
    whole = {row["host"] for row in having(rows, benchmark="gemm") if row["n"] == 2}
    assert whole == {"n2", "n4"}
    assert "n3, which was lost" in having(rows, benchmark="linpack", nodes=4)[0]["reason"]
    smaller = having(rows, benchmark="linpack", nodes=2, status="ok")[0]
    assert (smaller["resolved"]["hosts"], "fewer-nodes" in smaller["flags"]) == ("n2,n4", True)
    faults, untested = health_in(tmp_path / "results")
    assert not faults, output
    assert {"n1", "n3"} <= untested.keys()
