"""Repair and retest on a made-up partition: what is measured again, and what stands."""

from dataclasses import replace

import pytest

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.verdicts import judge
from shakedown.core.errors import InputError, ShakedownError
from shakedown.pipeline.reporting import conclude
from shakedown.pipeline.retesting import NothingToRetestError
from shakedown.store.read import load_dataset
from support.made_up_site import MadeUpSite

NODES = [f"n{number}" for number in range(1, 9)]
EXPERIMENTS = {
    "node": "benchmark: gemm, params: {device: cpu, nodes: each, precision: fp64}",
    "ports": "benchmark: mpi, params: {device: cpu, nodes: all, pairs: all, operation: bandwidth, "
    "bytes: 1MiB}",
    "whole": "benchmark: mpi, params: {device: cpu, nodes: all, operation: allreduce, bytes: 8}",
}


@pytest.fixture(params=["plain", "layers"])
def site(request, tmp_path, monkeypatch):
    made = MadeUpSite(tmp_path / "results", NODES).stand_in(monkeypatch)
    layer = "layer: {}, " if request.param == "layers" else ""
    pairs = "pairs: [few, bisection]" if request.param == "layers" else "pairs: all"
    texts = {name: text.replace("pairs: all", pairs) for name, text in EXPERIMENTS.items()}
    experiments = (f"{{{layer.format(name)}{text}}}" for name, text in texts.items())
    made.study = tmp_path / "ours.yaml"
    made.study.write_text(f"repeats: 2\nexperiments: [{', '.join(experiments)}]")
    return made


plain_only = pytest.mark.parametrize("site", ["plain"], indirect=True)


def troubles(site):
    health = site.health()
    faulty = {host for fault in health["faults"] for host in fault["hosts"]}
    return faulty, {gap["host"] for gap in health["not_tested"]} - faulty


def from_run(site, attempt):
    """The nodes of each result that stands, among those of this run."""
    return [set(row.nodes) for row in site.latest().results if row.run == attempt.run.id]


def whole(site):
    rows = (row for row in site.latest().results if row.params.get("operation") == "allreduce")
    return [(len(row.nodes), row.status) for row in rows]


def test_retesting_all_that_failed_leaves_a_sound_and_whole_machine(site, capsys):
    site.crashing, site.throttled, site.drained = {"n2"}, {"n3"}, {"n4"}
    first = site.run(study=site.study, system="ours")
    assert "n2" in troubles(site)[0]
    site.crashing, site.throttled, site.drained = set(), set(), set()
    site.run(retest="failed")
    said = capsys.readouterr().err
    assert "of ours with the study ours, at size standard" in said
    assert troubles(site) == (set(), set())
    assert whole(site) == [(8, "ok")]
    assert {row.status for row in site.latest().results} == {"ok"}
    assert {"n1"} in from_run(site, first)
    assert "n2 had a fault (crash) before a retest" in " ".join(site.health()["notes"]).lower()
    with pytest.raises(NothingToRetestError):
        site.run(retest="failed")
    assert len(list(site.outdir.glob("raw/*"))) == 2


def test_one_node_is_retested_with_good_partners_and_nothing_else(site):
    site.throttled = {"n3", "n5"}
    site.run(study=site.study)
    assert troubles(site) == ({"n3", "n5"}, set())
    rows = (row for row in site.latest().results if not row.has("bisection"))
    before = {row.key for row in rows if "n3" not in row.nodes and len(row.nodes) < 3}
    site.throttled = {"n5"}
    site.run(retest="n3")
    assert troubles(site) == ({"n5"}, set())
    assert all("n3" in launch and "n5" not in launch for launch in site.launched)
    assert len({launch for launch in site.launched if len(launch) == 3}) == 4
    assert before <= {row.key for row in site.latest().results}


@pytest.mark.parametrize("site", ["layers"], indirect=True)
def test_what_was_made_up_for_stays_so_through_further_retests(site):
    site.nodes, site.crashing, site.drained = NODES[:5], {"n2"}, {"n4"}
    site.run(study=site.study)
    site.crashing, site.drained = set(), set()
    site.run(retest="failed")
    site.run(retest="n5")
    assert max(map(len, site.launched)) == 3  # the node that rested was not lacking
    site.throttled = {"n1"}
    site.run(retest="n1")
    site.throttled = set()
    site.run(retest="n1")
    assert {row.status for row in site.latest().results} == {"ok"}


@pytest.mark.parametrize("fault", ["crashing", "throttled"])
def test_an_unrepaired_node_stays_faulty_and_its_partners_sound(site, fault):
    setattr(site, fault, {"n2"})
    site.run(study=site.study)
    site.run(retest="n2")
    assert troubles(site)[0] == {"n2"}
    setattr(site, fault, set())
    site.run(retest="n2")
    assert troubles(site) == (set(), set())
    assert whole(site) == [(8, "ok")]
    assert "each of 2 retests" in " ".join(site.health()["notes"])


def test_a_sound_nodes_retest_needs_no_whole_machine(site):
    site.run(study=site.study)
    site.busy = {"n1"}
    second = site.run(retest="n7")
    assert max(job.nodes for job in second.plan.jobs) == 5
    assert {name for job in second.plan.jobs for name in job.hosts}.isdisjoint(["n1", "n8"])
    assert {row.status for row in site.latest().results} == {"ok"}
    assert whole(site) == [(8, "ok")]


@plain_only
def test_a_list_of_hosts_is_retested_likewise(site, tmp_path):
    (tmp_path / "site.yaml").write_text(f"hosts: [{', '.join(NODES)}]")
    site.scheduler, site.crashing = "local", {"n1"}
    site.run(study=site.study, site=tmp_path / "site.yaml")
    assert troubles(site)[0] == {"n1"}
    site.crashing = set()
    assert site.run(retest="failed").header.setup.retest.hosts == ["n1"]
    assert (troubles(site), whole(site)) == ((set(), set()), [(8, "ok")])
    assert site.run(retest="n8").plan.jobs[0].hosts == ["n1", "n2", "n3", "n4", "n8"]


@plain_only
def test_a_slow_path_is_measured_again_between_its_own_ends(site):
    site.throttled = {("n2", "n8")}
    site.run(study=site.study)
    site.run(retest="n2")
    assert troubles(site)[0] == {"n2", "n8"}
    site.throttled = set()
    site.run(retest="n2")
    assert troubles(site) == (set(), set())


def test_only_one_node_loads_no_other_and_displaces_nothing(site):
    site.run(study=site.study)
    before = {row.case_id for row in site.latest().results}
    site.run(study=site.study, only="node:n7")
    assert {host for _, *hosts in site.launched for host in hosts} == {"n7"}
    assert before <= {row.case_id for row in site.latest().results}
    assert {row.status for row in site.latest().results} == {"ok"}


@plain_only
@pytest.mark.parametrize("again", [{"only": "node:n7"}, {"retest": "n7"}], ids=str)
def test_no_clause_loses_its_measurements_to_one_node(site, tmp_path, again):
    (criteria := tmp_path / "criteria.csv").write_text(
        "benchmark,metric,min,unit\nmpi,bandwidth,1,GB/s\nmpi,latency,0,us\ngemm,rate,1,GFLOP/s"
    )
    site.run(study=site.study)
    site.run(study=site.study, **again)
    clauses = parse_criteria(criteria.read_bytes(), criteria)
    results = judge(
        clauses, Delivery(load_dataset(site.outdir / "results.sqlite")), criteria
    ).results
    assert [(bool(result.checks), result.gaps) for result in results] == [(True, [])] * 3


def test_a_repaired_machine_passes_on_inventory_errors_and_coverage(site, tmp_path):
    (criteria := tmp_path / "criteria.csv").write_text(
        "benchmark,metric,equals\ninventory,nodes,8\nerrors,failed launches,none\n"
        "errors,faults,none\ncoverage,nodes,all\n"
    )

    def results():
        dataset = load_dataset(site.outdir / "results.sqlite")
        runs = {name: replace(run, origin="measured") for name, run in dataset.runs.items()}
        delivery = Delivery(replace(dataset, runs=runs))
        return judge(parse_criteria(criteria.read_bytes(), criteria), delivery, criteria).results

    site.crashing, site.drained = {"n2"}, {"n4"}
    site.run(study=site.study)
    assert [one.verdict for one in results()] == ["not measured", "fail", "fail", "not measured"]
    site.crashing, site.drained = set(), set()
    site.run(retest="failed")
    after = results()
    assert [one.verdict for one in after] == ["pass"] * 4
    assert "n2 had a fault (crash) before a retest" in " ".join(after[2].notes).lower()


@plain_only
def test_a_study_with_criteria_ends_with_their_verdict(site, capsys):
    site.study.write_text(site.study.read_text() + "\nreport: {criteria: known-good}")
    site.drained = {"n4"}
    conclude(site.run(study=site.study, report=False))
    *_, last = said = capsys.readouterr().err.strip().splitlines()
    assert "Not accepted: of " in last
    assert any("Every node is tested: not measured" in line for line in said)


def test_busy_nodes_are_named_and_then_retested(site):
    site.busy = {"n2", "n6"}
    first = site.run(study=site.study, only="node:idle")
    assert first.header.cluster.excluded == ["n2", "n6"]
    gaps = {gap["host"]: gap["reason"] for gap in site.health()["not_tested"]}
    assert gaps.keys() == {"n2", "n6"}
    assert "busy with another job" in gaps["n2"]
    site.busy = {"n6"}
    assert site.run(retest="failed", only="node:idle").header.setup.retest.hosts == ["n2"]
    assert troubles(site) == (set(), {"n6"})
    site.busy = set()
    assert site.run(retest="failed").header.setup.retest.hosts == ["n6"]
    assert (troubles(site), whole(site)) == ((set(), set()), [(8, "ok")])


@plain_only
def test_a_node_that_a_later_run_found_busy_is_retested_too(site):
    site.run(study=site.study)
    site.busy = {"n2"}
    site.run(study=site.study, only="node:idle")
    site.busy = set()
    assert site.begin(retest="failed").header.setup.retest.hosts == ["n2"]


@plain_only
def test_a_retest_takes_the_options_of_the_run_that_covered_most(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.yaml").write_text("labels: {cooling: air}")
    given = {"study": "ours.yaml", "site": "site.yaml", "size": "smoke", "labels": "bios=2"}
    site.run(**given, skip="node:n[7,8]", report="false")
    site.run(**given, only="gemm,node:n1")
    monkeypatch.chdir("/")
    setup = site.begin(retest="n[1-2], n7").header.setup
    assert (setup.study.name, setup.options.size, setup.options.report) == ("ours", "smoke", False)
    assert setup.labels == {"cooling": "air", "bios": "2"}
    assert (setup.retest.hosts, setup.selection.skip.nodes) == (["n1", "n2", "n7"], ["n8"])
    told = site.begin(retest="n1", size="full", skip="mpi").header.setup
    assert (told.options.size, list(told.benchmarks)) == ("full", ["gemm"])


@plain_only
def test_a_resumed_retest_keeps_its_nodes_and_launches(site):
    site.throttled = {"n3"}
    site.run(study=site.study)
    site.throttled = set()
    second = site.run(retest="failed")
    third = site.run(retest="failed", resume=True)
    assert (third.run.id, third.header.setup.retest.hosts) == (second.run.id, ["n3"])
    assert (site.launched, troubles(site)) == ([], (set(), set()))


@plain_only
def test_what_cannot_be_retested_is_refused(site):
    with pytest.raises(InputError, match="holds no run; give the --outdir"):
        site.begin(retest="n1")
    site.drained = {"n4"}
    site.run(study=site.study)
    for given, message in [
        ({"retest": "n11"}, "there is no node 'n11'; did you mean 'n1'"),
        ({"retest": "n[1-"}, "is not a node list"),
        ({"retest": "failed,n1"}, "either nodes"),
        ({"retest": "n4"}, "n4 is still drained"),
        ({"retest": "n1", "only": "node:n2"}, "both choose nodes"),
        ({"retest": "n1", "only": "gpu:0"}, "whole nodes"),
        ({"retest": "n1", "skip": "node:n1"}, "--skip leaves it out"),
        ({"retest": "n1", "nodes": "n[2-3]"}, "n1 is outside the nodes"),
        ({"retest": "n1", "system": "other"}, "no run of the system 'other'"),
        ({"retest": "n1", "labels": "bios=3"}, "has no results of"),
        ({"skip": "node:idle"}, "goes with --only"),
        ({"only": "node:idle", "scheduler": "local"}, "needs -profile slurm"),
    ]:
        with pytest.raises(InputError, match=message):
            site.begin(**given)
    with pytest.raises(ShakedownError, match="n4 is still drained") as refusal:
        site.begin(retest="failed")
    assert refusal.value.exit_status == 1
