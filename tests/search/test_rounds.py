"""The search for a culprit, on made-up machines with seeded faults."""

import random

import pytest

from shakedown.model import Search, SearchLaunch
from shakedown.search.conclusion import conclusion_of
from shakedown.search.evidence import Evidence
from shakedown.search.rounds import most_rounds, next_round, searched

SIZES = [3, 4, 5, 7, 8, 13, 32, 33, 127, 512]


def machine(count):
    return [f"n{number}" for number in range(count)]


def tree(hosts, per_leaf):
    """Leaves whose nodes are not neighbours by name, and four leaves under a switch."""
    leaves = -(-len(hosts) // per_leaf)
    return {h: [f"leaf{n % leaves}", f"mid{n % leaves // 4}", "top"] for n, h in enumerate(hosts)}


def under(switches, switch):
    return {host for host, above in switches.items() if switch in above}


def found(hosts, fails=None, speed=None, symptom="failed", **facts):
    """The conclusion and the number of rounds, every one of which had equal, disjoint groups."""

    def launch(number, groups):
        assert len({len(group) for group in groups}) == 1
        assert len({host for group in groups for host in group}) == len(groups) * len(groups[0])
        for group in groups:
            failure = "it crashed" if fails and fails(set(group)) else None
            yield SearchLaunch(number, group, failure, speed and speed(set(group)))

    search = searched(Search(hosts, symptom, **facts), launch)
    assert next_round(search) == []
    rounds = search.launches[-1].round
    assert rounds <= most_rounds(len(hosts))
    return conclusion_of(Evidence(search)), rounds


def named(conclusion):
    return sorted((one.kind, one.switch or sorted(one.hosts)) for one in conclusion.named)


def seeds(count, most=12):
    return map(random.Random, range(max(1, min(most, 300 // count))))


def test_the_rounds_grow_with_the_logarithm():
    assert most_rounds(1024) - most_rounds(512) == most_rounds(8) - most_rounds(4) == 2


@pytest.mark.parametrize("per_leaf", [None, 2, 5])
@pytest.mark.parametrize("count", SIZES)
def test_one_culprit_is_named_wherever_it_is(count, per_leaf):
    hosts = machine(count)
    switches = tree(hosts, per_leaf) if per_leaf else {}
    for culprit in hosts if count < 40 else [hosts[0], hosts[77], hosts[-1]]:
        conclusion, rounds = found(hosts, {culprit}.intersection, switches=switches)
        assert named(conclusion) == [("node", [culprit])]
        assert rounds <= (4 if count >= 32 else 15)


def test_two_nodes_cannot_be_told_apart():
    conclusion, rounds = found(machine(2), {"n1"}.intersection)
    assert (conclusion.named, conclusion.pattern, rounds) == ([], "every-pair", 3)


@pytest.mark.parametrize("count", SIZES[1:])
def test_a_culprit_in_each_half(count):
    hosts = machine(count)
    for draw in seeds(count):
        culprits = {draw.choice(hosts[: count // 2]), draw.choice(hosts[count // 2 :])}
        assert set(found(hosts, culprits.intersection)[0].culprits) == culprits


@pytest.mark.parametrize("share", [0.1, 0.25, 0.5])
@pytest.mark.parametrize("count", [13, 32, 512])
def test_many_culprits(count, share):
    hosts = machine(count)
    for draw in seeds(count):
        culprits = set(draw.sample(hosts, round(share * count)))
        assert set(found(hosts, culprits.intersection)[0].culprits) == culprits


@pytest.mark.parametrize("count", SIZES)
def test_a_slow_node_is_found_among_noisy_speeds(count):
    hosts = machine(count)
    for draw in seeds(count):
        slow = draw.choice(hosts)

        def speed(group, draw=draw, slow=slow):
            return draw.lognormvariate(0, 0.04) * (200 if slow in group else 370)

        assert found(hosts, speed=speed, symptom=None)[0].culprits == [slow]


@pytest.mark.parametrize("count", SIZES)
def test_equal_nodes_cost_few_rounds(count):
    draw = random.Random(count)
    conclusion, rounds = found(machine(count), speed=lambda _: draw.uniform(90, 100), symptom=None)
    assert (conclusion.named, rounds) == ([], 3 if count < 8 else 1 + count % 2)


def test_an_oversubscribed_fabric_hides_no_culprit_and_makes_none():
    hosts = machine(64)
    switches = tree(hosts, 16)

    def speed(group):
        return 100 if len({switches[host][0] for host in group}) > 1 else 400

    assert named(found(hosts, speed=speed, switches=switches)[0]) == []
    conclusion, _ = found(hosts, {"n9"}.intersection, speed, switches=switches)
    assert named(conclusion) == [("node", ["n9"])]


@pytest.mark.parametrize("count", SIZES[3:])
def test_stray_failures_neither_hide_the_culprit_nor_add_one(count):
    hosts = machine(count)
    for draw in seeds(count):
        culprit = draw.choice(hosts)
        conclusion, _ = found(
            hosts, lambda group, d=draw, c=culprit: c in group or d.random() < 0.01
        )
        assert named(conclusion) == [("node", [culprit])]


@pytest.mark.parametrize("count", [8, 33, 128])
def test_an_intermittent_culprit_is_mostly_found_and_never_mistaken(count):
    hosts, right = machine(count), 0
    for draw in map(random.Random, range(20)):
        culprit = draw.choice(hosts)
        conclusion, _ = found(
            hosts, lambda group, d=draw, c=culprit: c in group and d.random() < 0.6
        )
        assert named(conclusion) in ([], [("node", [culprit])])
        right += bool(conclusion.named)
    assert right >= 17


@pytest.mark.parametrize("chance", [0.05, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("count", [3, 4, 7, 32, 128])
def test_failures_that_strike_every_group_alike_name_no_node(count, chance):
    for draw in seeds(count, most=10):
        assert not found(machine(count), lambda _, d=draw: d.random() < chance)[0].named


@pytest.mark.parametrize("count", [2, *SIZES])
def test_a_fault_that_all_share_and_one_that_never_returns(count):
    hosts = machine(count)
    assert found(hosts, lambda _: True)[0].pattern == "every-pair"
    assert named(found(hosts, speed=lambda _: 50, least_speed=60)[0]) == [("all", sorted(hosts))]
    assert found(hosts, lambda _: False)[0].pattern == "not-again"


@pytest.mark.parametrize(
    ("count", "per_leaf", "switch"),
    [(9, 3, "leaf1"), (32, 8, "leaf0"), (33, 5, "leaf6"), (512, 32, "leaf7"), (512, 32, "mid2")],
)
def test_a_switch_or_its_uplinks_are_named_and_none_of_its_nodes(count, per_leaf, switch):
    hosts = machine(count)
    switches = tree(hosts, per_leaf)
    behind, draw = under(switches, switch), random.Random(count)

    def leaves(group):
        return group & behind and group - behind

    assert named(found(hosts, leaves, switches=switches)[0]) == [("uplinks", switch)]
    assert named(found(hosts, behind.intersection, switches=switches)[0]) == [("switch", switch)]
    assert named(found(hosts, leaves)[0]) == [("set", sorted(behind))]
    at_times, _ = found(hosts, lambda g: leaves(g) and draw.random() < 0.6, switches=switches)
    assert not at_times.culprits
    assert all(behind.issuperset(one.hosts) for one in at_times.named)
    culprit = min(set(hosts) - behind)
    both, _ = found(hosts, lambda group: leaves(group) or culprit in group, switches=switches)
    assert named(both) == [("node", [culprit]), ("uplinks", switch)]


@pytest.mark.parametrize(("count", "per_leaf"), [(4, 2), (7, 4), (32, 8), (512, 32)])
def test_what_fails_between_any_two_switches_is_the_fabric(count, per_leaf):
    hosts = machine(count)
    switches = tree(hosts, per_leaf)

    def crosses(group):
        return len({switches[host][0] for host in group}) > 1

    assert [one.kind for one in found(hosts, crosses, switches=switches)[0].named] == ["fabric"]
    assert not found(hosts, crosses)[0].culprits


@pytest.mark.parametrize("count", [7, 8, 33, 127, 512])
def test_a_culprit_that_shows_only_in_large_groups_is_found_by_halving(count):
    hosts = machine(count)
    for culprit in (hosts[0], hosts[5], hosts[-1]):
        conclusion, _ = found(hosts, lambda group, c=culprit: c in group and len(group) > 2)
        assert conclusion.culprits == [culprit]


@pytest.mark.parametrize(("least", "pattern"), [(3, "large-groups"), (32, "whole-only")])
def test_a_failure_that_comes_with_size_names_no_node(least, pattern):
    conclusion, _ = found(machine(32), lambda group: len(group) >= least)
    assert (conclusion.named, conclusion.pattern) == ([], pattern)
