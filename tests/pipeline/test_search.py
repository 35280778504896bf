"""On four real nodes, a fault that only launches between nodes can show is traced to its node."""

import json

import pytest

from shakedown.store.read import load_dataset
from support.bundles import assert_verifies
from support.runs import SHAKEDOWN, having, health_in, rows_in, run, the

pytestmark = [pytest.mark.slow, pytest.mark.long]

STUDY = """
repeats: 1
time_limit: 15s
experiments:
  - {layer: node, benchmark: mpi, params: {device: cpu, nodes: each, operation: latency, bytes: 8}}
  - layer: whole
    benchmark: mpi
    params: {device: cpu, nodes: all, operation: allreduce, bytes: 8}
    variants: [tcp]
    max_repeats: 1
"""


def test_a_firewall_on_one_node_is_found(four_nodes, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    options = ["--study", "study.yaml", "--size", "smoke", "--report", "false"]
    command = four_nodes.login([SHAKEDOWN, "run", "-profile", "slurm", *options])
    with four_nodes.firewalled("n3"):
        run(command, tmp_path).expect(1)

    outdir = tmp_path / "results"
    rows = having(rows_in(outdir), metric="latency")
    assert [row["status"] for row in having(rows, nodes=1)] == 4 * ["ok"]
    assert the(rows, nodes=4)["status"] == "failed"
    rest = the(rows, nodes=3)
    assert (rest["status"], rest["resolved"]["hosts"]) == ("ok", "n1,n2,n4")
    assert len(rows) == 6
    faults, _ = health_in(outdir)
    assert list(faults) == ["n3"]
    assert "led to n3: 8 of the 8 pairs that used it failed, against 0 of the 8" in faults["n3"]

    anonymized = assert_verifies(outdir, tmp_path)
    [info] = load_dataset(anonymized / "results.sqlite").runs.values()
    [search] = info.searches
    assert search.switches.keys() == set(search.hosts)
    assert not any(name in json.dumps(search.switches) for name in ("n3", "leaf"))
    [(culprit, evidence)] = health_in(anonymized)[0].items()
    assert f"led to {culprit}: 8 of the 8 pairs" in evidence
