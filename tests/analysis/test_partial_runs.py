"""What a run on some of the nodes replaces, on made-up databases."""

from dataclasses import replace

import pytest

from shakedown.health.outputs import as_data
from shakedown.health.verdict import assess
from shakedown.model import Case, FormerFault, Metric, Retest, case_id
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from shakedown.topics.base import evaluate
from support.counters import with_counters, with_rises, with_values
from support.rolls import CRASH, GEMM, WRONG, case, drained, fleet, member, run

HOSTS = ["n1", "n2", "n3", "n4"]
ROLL = [member(host) for host in HOSTS]


@pytest.fixture
def after(tmp_path):
    def latest(*runs):
        store_runs(tmp_path / "db.sqlite", runs)
        return load_dataset(tmp_path / "db.sqlite").latest(strict=True)

    return latest


def health(dataset):
    found = as_data(assess(evaluate(dataset)))
    faulty = {host for fault in found["faults"] for host in fault["hosts"]}
    return faulty, {gap["host"] for gap in found["not_tested"]}, " ".join(found["notes"])


def link(one, other, reason=None):
    return case("mpi", {"src": one, "dst": other}, one, reason)


def spanning(hosts, reason=None):
    params, resolved = {"nodes": len(hosts)}, {"hosts": ",".join(hosts)}
    return replace(case("nccl", params, hosts[0], reason, resolved=resolved), id=nccl(len(hosts)))


def nccl(nodes):
    return case_id("nccl", {"nodes": nodes})


def unplaced(benchmark, params, status="skipped", reason="it needs 2 nodes"):
    what = case_id(benchmark, params), benchmark, "shakedown", params, {"rate": Metric("GFLOP/s")}
    return Case(*what, unlaunched_status=status, unlaunched_reason=reason)


def only(day, host, more=(), machine=None):
    roll = [member(name, None if name == host else "not-chosen") for name in HOSTS]
    node = machine or fleet()[HOSTS.index(host)]
    return run(day, [node], more=more, roll=roll, selection=f"--only node:{host}")


def retest(day, hosts, *cases, machines=None, scope=None, **info):
    nodes = [node for node in machines or fleet() if node.host in hosts]
    return run(day, nodes, more=cases, roll=ROLL, retest=Retest(hosts, **scope or {}), **info)


def standing(dataset, benchmark):
    rows = (row for row in dataset.results if row.benchmark == benchmark)
    return {("-".join(row.nodes), row.run, row.status) for row in rows}


def test_cases_that_one_node_cannot_run_displace_nothing(after):
    first = run(1, fleet(), more=[spanning(HOSTS[:2]), spanning(HOSTS)], roll=ROLL)
    skipped = [unplaced("nccl", {"nodes": count}) for count in (1, 2, 4)]
    dataset = after(first, only(2, "n2", skipped))
    assert standing(dataset, "nccl") == {("n1-n2", "day-1", "ok"), ("n1-n2-n3-n4", "day-1", "ok")}
    assert {row.host for row in dataset.results if row.run == "day-2"} == {"n2"}


def test_nor_do_those_that_a_cap_on_the_nodes_rules_out(after):
    first = run(1, fleet(), more=[spanning(HOSTS[:2])], roll=ROLL)
    capped = {"roll": ROLL, "site": {"slurm": {"max_nodes": 1}}}
    second = run(2, fleet(1), more=[unplaced("nccl", {"nodes": 2})], **capped)
    assert standing(after(first, second), "nccl") == {("n1-n2", "day-1", "ok")}


def test_a_node_without_its_gpus_voids_only_its_own_values(after):
    lost = unplaced("gemm", GEMM | {"gpu": "each"}, reason="no GPU was found")
    bare = replace(fleet()[1], gpus=[])
    dataset = after(run(1, fleet(), roll=ROLL), only(2, "n2", [lost], bare))
    assert {row.host for row in dataset.results if row.value} == {"n1", "n3", "n4"}


def test_a_skip_on_the_whole_machine_still_displaces(after):
    first = run(1, fleet(), more=[spanning(HOSTS[:2])], roll=ROLL)
    second = run(2, fleet(), more=[unplaced("nccl", {"nodes": 2})], roll=ROLL)
    assert standing(after(first, second), "nccl") == {("", "day-2", "skipped")}


def test_one_node_does_not_answer_for_a_case_that_all_lost(after):
    lost = unplaced("stream", {}, "failed", "its job was cancelled")
    again = [only(day, host, [case("stream", {}, host)]) for day, host in enumerate(HOSTS, 2)]
    dataset = after(run(1, fleet(), more=[lost], roll=ROLL), again[0])
    assert ("", "day-1", "failed") in standing(dataset, "stream")
    assert {status for *_, status in standing(after(*again), "stream")} == {"ok"}


@pytest.mark.parametrize("second", [only(2, "n1"), retest(2, ["n1"])])
def test_measuring_one_node_does_not_excuse_another_that_was_never_tested(after, second):
    dataset = after(run(1, fleet(3), roll=[*ROLL[:3], drained("n4")]), second)
    gaps = assess(evaluate(dataset)).not_tested
    assert [part.hosts for gap in gaps for part in gap.components] == [("n4",)]


def test_a_retest_replaces_its_nodes_links_whoever_the_partners_were(after):
    old = [link("n1", "n2"), link("n2", "n3", CRASH), link("n2", "n4"), link("n1", "n3")]
    second = retest(2, ["n2"], link("n2", "n1"), scope={"avoided": ["n4"]})
    assert standing(after(run(1, fleet(), more=old, roll=ROLL), second), "mpi") == {
        ("n2-n1", "day-2", "ok"),
        ("n2-n4", "day-1", "ok"),  # which is still faulty
        ("n1-n3", "day-1", "ok"),
    }


def test_a_retest_that_never_ran_voids_nothing_of_other_nodes(after):
    lost = [unplaced("gemm", GEMM | {"gpu": 0}, "failed", "its job was cancelled")]
    second = run(2, [], more=lost, roll=ROLL, retest=Retest(["n2"]))
    dataset = after(run(1, fleet(), roll=ROLL), second)
    on_first = (row for row in dataset.results if row.value and row.params["gpu"] == 0)
    assert {row.host for row in on_first} == {"n1", "n3", "n4"}


def test_the_whole_machine_replaces_what_stood_in_for_it(after):
    first = run(1, fleet(3), more=[spanning(HOSTS[:2]), spanning(HOSTS[:3])], roll=ROLL)
    second = retest(2, ["n4"], spanning(HOSTS), scope={"again": {nccl(3): HOSTS[:3]}})
    found = standing(after(first, second), "nccl")
    assert found == {("n1-n2", "day-1", "ok"), ("n1-n2-n3-n4", "day-2", "ok")}


@pytest.mark.parametrize("reason", [CRASH, WRONG])
def test_a_failure_is_history_after_its_own_nodes_retest_alone(after, reason):
    first = run(1, fleet(), {("n2", 3): reason, "n3": reason}, roll=ROLL)
    former = {"faults": [FormerFault(["n2"], "gpu", [3], ["crash"])]}
    faulty, _, notes = health(after(first, retest(2, ["n2"], scope=former)))
    assert faulty == {"n3"}
    assert "GPU 3 of n2 had a fault (crash) before a retest on 2026-01-02" in notes
    assert reason in notes
    assert "intermittent" in notes
    assert health(after(run(3, fleet(), roll=ROLL)))[0] == {"n3"}  # which is no word of a repair


def test_a_node_stays_faulty_if_it_fails_in_its_retest_or_after_it(after):
    first = run(1, fleet(), {"n2": CRASH}, roll=ROLL)
    assert health(after(first, retest(2, ["n2"], failing={"n2": CRASH})))[0] == {"n2"}
    assert health(after(retest(3, ["n2"], retried={"n2": CRASH})))[0] == {"n2"}
    assert health(after(retest(4, ["n2"])))[0] == set()
    assert health(after(run(5, fleet(), {"n2": CRASH}, roll=ROLL)))[0] == {"n2"}


def test_counted_errors_end_with_a_retest_under_the_same_load(after):
    good = list(map(with_counters, fleet()))
    dropping = [with_rises(node, "mlx5_0", link_downed=1) for node in good]
    first = run(1, [*good[:2], *dropping[2:]], roll=ROLL)
    assert health(after(first))[0] == {"n3", "n4"}
    assert health(after(retest(2, ["n3"], machines=good, benchmark="stream")))[0] == {"n3", "n4"}
    assert health(after(retest(3, ["n3"], machines=good, finished=False)))[0] == {"n3", "n4"}
    assert health(after(retest(4, ["n3"], machines=dropping)))[0] == {"n3", "n4"}
    assert health(after(retest(5, ["n3"], machines=good)))[0] == {"n4"}
    worn = [with_values(node, 0, remap_failed=1) for node in good]
    assert health(after(retest(6, ["n4"], machines=worn)))[0] == {"n4"}


def test_a_retest_of_most_hosts_of_a_list_does_not_lose_the_rest(after):
    listed = [replace(each, partition=None) for each in ROLL]
    second = run(2, fleet(3), roll=listed, retest=Retest(HOSTS[:3]))
    assert health(after(run(1, fleet(), roll=listed), second))[:2] == (set(), set())
