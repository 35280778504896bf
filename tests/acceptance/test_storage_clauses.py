"""Clauses on storage and on the site's checks, on made-up fleets."""

from dataclasses import replace

import pytest

from health.fleets import Fleet
from shakedown.acceptance.known_good import known_good_criteria
from shakedown.acceptance.verdicts import judge
from support import parts
from support.deliveries import delivered, verdict_on

HOSTS = ("n1", "n2", "n3")


def disk(host, value=5.0, benchmark="storage", resolved=None, **params):
    params = {"device": "cpu", "operation": "write", "scratch": "local"} | params
    return replace(parts.speed(benchmark, value, host, (), resolved, **params), program="theirs")


def verdict(rows, clause):
    return verdict_on(delivered(Fleet(3).add(*rows)), clause)


@pytest.mark.parametrize(
    ("least", "expected"),
    [
        ("400000 IOPS", "pass"),
        ("400k IOPS", "pass"),
        ("600 kIOPS", "fail"),
        ("1M IOPS", "fail"),
        ("400000 ops/s", "pass"),
    ],
)
def test_operations_as_a_tender_counts_them(least, expected):
    reads = (disk(host, 5e5, operation="randread") for host in HOSTS)
    rows = [replace(row, metric="iops", unit="operations/s") for row in reads]
    assert verdict(rows, f"benchmark: storage, metric: iops, min: {least}")[0] == expected


@pytest.mark.parametrize(("benchmark", "ranks"), [("storage", 1), ("ior", 64)])
def test_a_disk_without_a_result_is_not_measured(benchmark, ranks):
    rows = [disk(host, 5, benchmark, {"ranks": ranks}) for host in HOSTS]
    clause = f"benchmark: {benchmark}, metric: bandwidth, min: 4 GB/s"
    assert verdict(rows, clause)[0] == "pass"
    assert verdict(rows[:2], clause)[1].startswith("never measured on node n3")


def test_every_node_needs_each_listed_value():
    rows = [disk(host, operation=name) for name in ("write", "read") for host in HOSTS]
    clause = "benchmark: storage, metric: bandwidth, min: 4 GB/s, params: {operation: write | read}"
    assert verdict(rows, clause)[0] == "pass"
    assert verdict(rows[:-1], clause)[0] == "not measured"
    assert verdict(rows[:-1], f"{clause}, min_nodes: 2 of 3")[0] == "pass"


@pytest.mark.parametrize(("count", "expected"), [(3, "pass"), (2, "not measured")])
def test_the_shared_file_system_is_loaded_by_every_node(count, expected):
    row = disk("n1", 50, resolved={"hosts": ",".join(HOSTS[:count])}, scratch="shared", nodes=count)
    clause = "benchmark: storage, metric: bandwidth, min: 40 GB/s, params: {nodes: all}"
    assert verdict([row], clause)[0] == expected


@pytest.mark.parametrize(
    ("failures", "expected"), [([0, 0, 0], "pass"), ([0, 1, 0], "fail"), ([0, 0], "not measured")]
)
def test_the_sites_checks_hold_on_every_node_also_by_default(failures, expected):
    counts = zip(HOSTS, failures, strict=False)
    rows = [parts.speed("check", n, host, device="cpu", check="home") for host, n in counts]
    assert verdict(rows, "benchmark: check, metric: failures, equals: pass")[0] == expected
    delivery = delivered(Fleet(3).add(*rows))
    results = judge(known_good_criteria(delivery), delivery, "").results
    assert [one.verdict for one in results if one.criterion.benchmark == "check"] == [expected]
