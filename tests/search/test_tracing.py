"""From a spoilt case on a synthetic cluster, through the search, to `health`."""

import random
from dataclasses import replace

import pytest

from shakedown.health.explanation import Explanation
from shakedown.health.outputs import as_text
from shakedown.health.verdict import assess
from shakedown.machine.cluster import Member
from shakedown.measure.records import Outcome
from shakedown.measure.remaining_nodes import set_aside
from shakedown.model.dataset import Retirement
from shakedown.topics.base import evaluate
from support.layered import CRASH, HANG, SyntheticRun
from support.made_up_site import MadeUpSite

STUDY = """
repeats: 1
experiments:
  - layer: whole
    benchmark: nccl
    params: {nodes: all, gpus: all, operation: all_reduce, bytes: 4GiB}
  - {layer: whole, benchmark: linpack, params: {device: gpu, nodes: all}}
"""
WRONG = Outcome("invalid", "wrong answer: the scaled residual is 3e9, and may be 16")
BUSBW = 90  # of two ports at 400 Gb/s


def ran(folder, spoilt, nodes=8, **cluster):
    """`spoilt(benchmark, hosts)` gives a launch's failure, or a factor on its speed."""

    def fault(benchmark, hosts, _gpu, _repeat):
        outcome = spoilt(benchmark, set(hosts)) or 1
        if isinstance(outcome, Outcome) or benchmark != "nccl":
            return outcome
        noise = random.Random(repr(hosts)).gauss(1, 0.01)
        return Outcome("ok", samples={"busbw": [BUSBW * outcome * noise]})

    return SyntheticRun(folder, STUDY, nodes, fault, **cluster).whole()


def on(hosts, outcome, benchmarks=("nccl", "linpack")):
    return lambda name, used: outcome if name in benchmarks and used & set(hosts.split()) else None


def faults(health):
    return [Explanation(health).fault(fault) for fault in health.faults]


def cases(run):
    return {(row.benchmark, row.params["nodes"], row.status) for row in run.dataset().results}


@pytest.mark.parametrize(
    ("outcome", "benchmark"),
    [(CRASH, "nccl"), (HANG, "nccl"), (WRONG, "nccl"), (WRONG, "linpack")],
)
def test_the_culprit_is_named_once_and_the_rest_run_again(tmp_path, outcome, benchmark):
    run = ran(tmp_path, on("n5", outcome, [benchmark]))
    [fault] = faults(run.health())
    assert (fault.hosts, list(set_aside(run.attempt))) == (["n5"], ["n5"])
    evidence = " ".join(fault.evidence)
    assert "led to n5: 5 of the 5 pairs that used it failed, against 0 of the 15 others" in evidence
    assert outcome.reason in evidence
    assert "Whatever its partners" in fault.cause
    assert "--retest" in fault.action
    other = "linpack" if benchmark == "nccl" else "nccl"
    whole = {(benchmark, 8, outcome.status), (other, 8, "ok")}
    assert cases(run) == whole | {("nccl", 7, "ok"), ("linpack", 7, "ok")}


def test_a_culprit_in_each_half_makes_two_faults(tmp_path):
    health = ran(tmp_path, on("n1 n6", CRASH)).health()
    assert [fault.hosts for fault in faults(health)] == [["n1"], ["n6"]]


def test_the_node_whose_rank_died_is_not_taken_for_the_culprit(tmp_path):
    victim = Outcome("failed", "it crashed with SIGSEGV (rank 0 on n0)")
    assert [fault.hosts for fault in faults(ran(tmp_path, on("n5", victim)).health())] == [["n5"]]


@pytest.mark.parametrize("factor", [0.6, 0.2], ids=["by its peers", "by its limit too"])
def test_a_node_that_slows_a_collective_is_named(tmp_path, factor):
    run = ran(tmp_path, on("n2", factor, ["nccl"]))
    [fault] = faults(run.health())
    assert (fault.hosts, fault.part) == (["n2"], "network")
    assert "pairs that used it were slow" in fault.evidence[0]
    assert ("nccl", 7, "ok") in cases(run)


def test_a_sound_machine_costs_one_round_and_a_low_linpack_none(tmp_path):
    run = ran(tmp_path, on("n2", 0.1, ["linpack"]))
    assert sorted(len(hosts.split()) for hosts in run.count("nccl").elements()) == [2, 2, 2, 2, 8]
    assert list(run.count("linpack").values()) == [1]
    assert run.health().faults == []
    assert "search" not in as_text(run.health())
    assert cases(run) == {("nccl", 8, "ok"), ("linpack", 8, "ok")}


def test_a_failure_that_all_share_names_no_node(tmp_path):
    run = ran(tmp_path, lambda name, _: CRASH if name == "nccl" else None)
    health = run.health()
    assert (health.verdict, set_aside(run.attempt)) == ("unknown", {})
    assert "every pair of nodes that was tried did the same" in " ".join(as_text(health).split())


def test_a_machine_too_large_for_a_limit_is_held_to_that_of_its_pairs(tmp_path):
    run = ran(tmp_path, lambda name, _: 0.2 if name == "nccl" else None, nodes=34)
    [fault] = faults(run.health())
    assert (len(fault.hosts), set_aside(run.attempt)) == (34, {})
    assert fault.evidence[0].endswith("68 of the 68 pairs that used it were below their limit.")


def test_a_pair_that_fails_while_nodes_are_compared_is_not_passed_over(tmp_path):
    health = ran(tmp_path, lambda _, hosts: CRASH if hosts == {"n0", "n1"} else None).health()
    assert health.faults == []
    assert "NCCL on 8 nodes passed, but failed on fewer" in " ".join(as_text(health).split())


def test_a_bad_uplink_is_laid_on_its_switch_and_sets_no_node_aside(tmp_path):
    members = [Member(f"n{n}", switches=[f"leaf{n % 3}", "spine"]) for n in range(9)]
    behind = {"n1", "n4", "n7"}

    def spoilt(_, hosts):
        return HANG if hosts & behind and hosts - behind else None

    run = ran(tmp_path, spoilt, nodes=9, members=members)
    [fault] = faults(run.health())
    assert (fault.name, set_aside(run.attempt)) == ("the uplinks of switch leaf1", {})


def test_a_resumed_run_blames_no_partner_of_the_culprit(tmp_path):
    run = ran(tmp_path, on("n5", CRASH)).whole()
    assert [fault.hosts for fault in faults(run.health())] == [["n5"]]


def test_a_conclusion_lapses_when_the_node_passes_or_is_retired(tmp_path):
    dataset = ran(tmp_path, on("n2", 0.6, ["nccl"])).dataset()
    [first] = dataset.runs.values()

    def named(changed):
        return [fault.hosts for fault in faults(assess(evaluate(changed.latest(strict=True))))]

    def after(nodes):
        rows = [replace(r, run="later") for r in dataset.results if r.params["nodes"] == nodes]
        runs = dataset.runs | {"later": replace(first, id="later", searches=[])}
        return replace(dataset, runs=runs, results=dataset.results + rows)

    assert named(after(7)) == [["n2"]]
    assert named(after(8)) == []
    retired = Retirement(first.system, "n2", "sent back", "2999-01-01", [first.id])
    assert named(replace(dataset, retirements=[retired])) == []


@pytest.mark.long
def test_repaired_culprits_are_cleared_by_a_retest(tmp_path, monkeypatch):
    nodes, culprits = [f"n{number}" for number in range(1, 9)], ["n2", "n7"]
    site = MadeUpSite(tmp_path / "results", nodes, crashing=set(culprits)).stand_in(monkeypatch)
    params = "{device: cpu, nodes: all, operation: allreduce, bytes: 8}"
    study = tmp_path / "study.yaml"
    study.write_text(f"experiments: [{{layer: whole, benchmark: mpi, params: {params}}}]")
    site.run(study=study)
    assert [fault["hosts"] for fault in site.health()["faults"]] == [[host] for host in culprits]

    site.run(retest="failed")
    assert [fault["hosts"] for fault in site.health()["faults"]] == [[host] for host in culprits]

    site.crashing.clear()
    site.run(retest="failed")
    assert site.health()["faults"] == []
    assert [(len(row.nodes), row.status) for row in site.latest().results] == [(8, "ok")]
