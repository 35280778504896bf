"""What synthetic tests of ports show beside faults: gaps, the bisection, and later runs."""

from dataclasses import replace

import pytest

from health.fabrics import Fabric
from health.fleets import named, scaled
from shakedown.health.outputs import as_data, as_text
from shakedown.health.verdict import assess
from shakedown.machine import Machine, Nic
from shakedown.model.dataset import Dataset
from shakedown.topics.base import evaluate
from support import parts


def statements(health, kind):
    return [one for one in health.context.statements if one.kind == kind]


def test_checked_counts_the_ports():
    health = Fabric(4).health()
    checked = {(one["name"], one["basis"]): one["ports"] for one in as_data(health)["checked"]}
    assert checked["port bandwidth", "reference"] == checked["port bandwidth", "peers"] == 32
    assert checked["port bandwidth from GPU memory", "design"] == 32
    assert "Ports measured one by one: 32." in as_text(health)


def without(dataset, unwanted):
    return replace(dataset, results=[row for row in dataset.results if not unwanted(row)])


def of_port(host, rail):
    return lambda row: row.params.get("rail") == rail and host in row.nodes


def test_a_port_that_was_not_tested_is_named():
    health = assess(evaluate(without(Fabric(4).dataset(), of_port("n3", 6))))
    assert health.verdict == "unknown"
    assert [(one["host"], one["reason"]) for one in as_data(health)["not_tested"]] == [
        ("n3", "No link was measured on port mlx5_6 of n3."),
        ("n3", "No link was measured from GPU memory on port mlx5_6 of n3."),
    ]


@pytest.mark.parametrize(("taper", "share"), [(1, 0.95), (2, 0.5), (4, 0.25)])
def test_the_bisection_is_stated_with_its_oversubscription(taper, share):
    health = Fabric(16, leaf=4, taper=taper).health()
    [found] = statements(health, "bisection")
    assert found.data["bisection"] == pytest.approx(8 * 8 * 48.5 * share, rel=0.01)
    assert found.data["share"] == pytest.approx(share, rel=0.02)
    assert (health.verdict, len(health.notes)) == ("healthy", taper > 1)
    assert (f"oversubscription of about {taper}.0:1" in as_text(health)) == (taper > 1)


def test_a_sound_port_between_two_bad_ones_is_not_blamed_for_the_loaded_fabric():
    health = Fabric(16, leaf=4, taper=2).slow_port(0.2, "n2 n4", 1).health()
    assert named(health) == ["n2 port mlx5_1", "n4 port mlx5_1"]
    assert [one["host"] for one in as_data(health)["not_tested"]] == ["n3"]


def test_a_switch_is_worded_with_its_rail():
    [fault] = as_data(Fabric(12, leaf=4).slow_switch(0.5, "leaf2", 3).health())["faults"]
    assert fault["component"] == "switch leaf2 on rail 3"
    assert fault["hosts"] == ["n5", "n6", "n7", "n8"]


def one_after_another(first, second):
    run = replace(second.runs["a"], id="b", started="2026-02-01T00:00:00Z")
    rows = first.results + [replace(row, run="b") for row in second.results]
    both = Dataset(first.runs | {"b": run}, rows, first.machines | {"b": second.machines["a"]})
    return assess(evaluate(both.latest(strict=True)))


def test_a_port_stands_by_its_last_run_whoever_its_partners_were():
    good, bad = Fabric(9).dataset(), Fabric(9).slow_port(0.4, "n2", 1).dataset()
    assert named(one_after_another(bad, Fabric(11).dataset())) == []
    again = Fabric(11).slow_port(0.4, "n2", 1).dataset()
    assert named(one_after_another(good, again)) == ["n2 port mlx5_1"]


def over_tcp(count, slow, flags=(), rate=1.5):
    """At the smoke size, where the links for which `slow(src, dst)` give a share of the rate."""
    hosts = [f"n{number}" for number in range(1, count + 1)]
    nodes = [Machine(host, nics=[Nic("eth0", "ethernet", active=True)]) for host in hosts]
    ends = {"src_port": "eth0", "dst_port": "eth0", "transport": "tcp:eth0", "partner": "near"}
    case = {"device": "cpu", "pairs": "few", "rail": 0, "bytes": 2**16, "size": "smoke"}
    rows = [
        scaled(parts.speed("mpi", rate, src, flags, ends, src=src, dst=dst, **case), slow(src, dst))
        for src in hosts
        for dst in hosts
        if src != dst
    ]
    return named(assess(parts.evaluated(nodes, rows)))


@pytest.mark.parametrize("flags", [(), ["oversubscribed"]])
def test_at_the_smoke_size_only_a_gross_shortfall_is_a_fault(flags):
    assert over_tcp(3, lambda *ends: 0.05 if "n2" in ends else 1, flags) == ["n2 port eth0"]
    assert over_tcp(4, lambda src, _: 0.05 if src == "n4" else 1, flags) == ["n4 port eth0"]
    assert over_tcp(4, lambda *ends: 0.2 if "n2" in ends else 1, flags) == []


def test_of_two_nodes_both_are_named():
    assert over_tcp(2, lambda src, _: 0.05 if src == "n1" else 1) == ["n1 n2 network"]
    assert over_tcp(2, lambda *_: 1, rate=0.012) == ["n1 n2 network"]
    assert over_tcp(2, lambda *_: 1, ["busy-cores"], rate=0.012) == []
    assert over_tcp(2, lambda *_: 1, rate=0.1) == []
