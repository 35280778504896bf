"""Faults that show only when nodes work together, from the run that finds them to the retest."""

import json
import re
from dataclasses import replace

import pytest

from shakedown.acceptance.criteria import Criteria, Criterion
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.verdicts import judge
from shakedown.bundle.identities import Identities
from shakedown.bundle.pseudonyms import Pseudonyms
from shakedown.measure.records import Outcome
from shakedown.plan.pairing import rounds_of
from shakedown.store.read import load_dataset
from support.layered import CRASH, HANG
from support.made_up_site import NO_START, MadeUpSite

PORTS = """
repeats: 2
experiments:
  - {layer: node, benchmark: gemm, params: {device: cpu, nodes: each, precision: fp64}}
  - layer: ports
    benchmark: mpi
    params: {device: cpu, nodes: all, pairs: few, operation: bandwidth, bytes: 1MiB}
"""
SOAK = """
repeats: 1
soak: 40s
experiments:
  - {layer: node, benchmark: gemm, params: {device: cpu, nodes: each, precision: fp64}}
  - {layer: soak, benchmark: gemm, params: {device: cpu, nodes: each}, duration: 1min}
  - layer: soak
    benchmark: mpi
    params: {device: cpu, nodes: all, operation: allreduce, bytes: 64KiB}
    duration: 1min
"""
WRONG = Outcome("invalid", "wrong answer in 'received bytes': the error is 1, and the tolerance 0")


@pytest.fixture
def site(tmp_path, monkeypatch):
    return MadeUpSite(tmp_path / "results", [f"n{n}" for n in range(1, 7)]).stand_in(monkeypatch)


def start(site, study):
    (file := site.outdir.with_name("ours.yaml")).write_text(study)
    return site.run(study=file)


def faulty(site):
    return [fault["hosts"] for fault in site.health()["faults"]]


def on_the_collectives(site):
    dataset = load_dataset(site.outdir / "results.sqlite")
    runs = {name: replace(run, origin="measured") for name, run in dataset.runs.items()}
    criteria = Criteria([Criterion("soak", "collective_duration", "10 s")])
    [result] = judge(criteria, Delivery(replace(dataset, runs=runs)), "").results
    return result.verdict


def hangs_at_start(site, *launches):
    """Of the launches with n2 and others, those of these numbers."""
    seen = []

    def fault(group, hosts, repeat):
        seen.extend([hosts] if len(hosts) > 1 and "n2" in hosts else [])
        return NO_START if seen[-1:] == [hosts] and len(seen) in launches else None

    site.fault = fault


@pytest.mark.parametrize("outcome", [HANG, WRONG], ids=["hang", "wrong answer"])
def test_a_node_that_ends_the_test_of_all_ports_is_found(site, outcome):
    site.fault = lambda _, hosts, __: outcome if len(hosts) > 1 and "n3" in hosts else None
    start(site, PORTS)
    health = site.health()
    assert [fault["hosts"] for fault in health["faults"]] == [["n3"]]
    assert {gap["host"] for gap in health["not_tested"]} == {"n3"}
    site.fault = None
    site.run(retest="failed")
    assert (faulty(site), site.health()["not_tested"]) == ([], [])


def test_a_retest_clears_the_node_that_rests_in_the_bisection(site):
    site.nodes = site.nodes[:5]
    site.fault = lambda _, hosts, __: HANG if len(hosts) > 1 and resting in hosts else None
    [resting] = set(site.nodes) - {site.nodes[at] for at in sum(rounds_of("bisection", 5)[0], ())}
    start(site, PORTS.replace("few", "bisection"))
    assert faulty(site) == [[resting]]
    site.fault = None
    site.run(retest="failed")
    assert faulty(site) == []


def test_the_journal_keeps_no_nodes_name_that_is_an_ordinary_word(site):
    site.nodes, site.crashing = [*site.nodes[:4], "panel"], {"panel"}
    start(site, PORTS)
    site.run(retest="panel")
    (found := Identities()).add("host", "panel")
    names = Pseudonyms(found, (), ())
    assert names.ordinary_words == ["panel"]
    for path in site.outdir.glob("raw/*/attempt-1/*.json"):
        text = json.dumps(names.data(json.loads(path.read_text())))
        assert not re.search(r'"panel"|without panel|=panel', text), path.name


def test_one_hang_in_starting_is_a_note_and_loses_no_result(site):
    start(site, PORTS)
    hangs_at_start(site, 1)
    site.run(retest="n2")
    health = site.health()
    assert (health["faults"], health["not_tested"]) == ([], [])
    assert "hung while its ranks were starting" in health["notes"][0]


@pytest.mark.parametrize("launches", [(1, 4), range(99)], ids=["twice", "always"])
def test_hangs_in_starting_that_repeat_on_a_node_are_its_fault(site, launches):
    start(site, PORTS)
    hangs_at_start(site, *launches)
    site.run(retest="n2")
    assert faulty(site) == [["n2"]]


@pytest.mark.parametrize(("launches", "faults"), [((1,), 0), ((1, 3), 1)])
def test_the_soak_excuses_one_hang_in_starting(site, launches, faults):
    hangs_at_start(site, *launches)
    start(site, SOAK)
    assert len(faulty(site)) == faults


@pytest.mark.parametrize("absence", ["crashing", "drained"])
def test_the_soaks_collectives_are_done_again_with_a_node_that_they_lacked(site, absence):
    setattr(site, absence, {"n2"})
    start(site, SOAK)
    setattr(site, absence, set())
    site.run(retest="n2", soak="off")
    assert on_the_collectives(site) == "not measured"
    site.run(retest="n2")
    assert ("mpi", *site.nodes) in site.launched
    assert on_the_collectives(site) == "pass"
    site.run(retest="n2")
    assert {host for _, *hosts in site.launched for host in hosts} == {"n2"}


def test_soaking_alone_does_not_clear_a_node_that_fails_collectives(site):
    crash = replace(CRASH, reason=f"{CRASH.reason} (rank 1 on n2)")
    site.fault = lambda _, hosts, __: crash if len(hosts) > 1 and "n2" in hosts else None
    start(site, SOAK)
    site.run(retest="n2")
    assert faulty(site) == [["n2"]]
    site.fault = None
    site.run(retest="n2")
    assert faulty(site) == []


def test_a_soaks_failure_stands_until_a_retest_as_long(site):
    site.fault = lambda group, hosts, _: WRONG if (group.layer, hosts) == ("soak", ["n2"]) else None
    study = start(site, SOAK).header.setup.study.file
    site.fault = None
    for again in [{"retest": "n2", "soak": "10s"}, {"study": study}]:
        site.run(**again)
        assert faulty(site) == [["n2"]]
    site.run(retest="n2")
    assert faulty(site) == []
