"""The rounds in which ports are tested, and Slurm's switches, which order them."""

from collections import Counter

import pytest

from shakedown.plan.pairing import RESTING, paired, rounds_of
from shakedown.plan.placement import Slot
from shakedown.probe import slurm_topology
from shakedown.probe.slurm_topology import parse_topology

COUNTS = [*range(2, 20), 32, 511, 512]


def partners_of(rounds):
    for pairs in rounds:
        seats = [seat for pair in pairs for seat in pair]
        assert len(seats) == len(set(seats))
    met = [frozenset(pair) for pairs in rounds for pair in pairs]
    assert len(met) == len(set(met))
    return Counter(seat for pair in met for seat in pair)


@pytest.mark.parametrize("count", COUNTS)
def test_few_rounds_give_every_node_several_partners(count):
    few, once = rounds_of("few_pairs", count), rounds_of("one_pair", count)
    assert len(few) <= 5
    assert min(partners_of(few)[seat] for seat in range(count)) >= min(count - 1, 2)
    assert len(once) == 1 + count % 2
    assert set(partners_of(once)) == set(range(count))


@pytest.mark.parametrize("count", COUNTS)
def test_the_bisection_pairs_one_half_with_the_other(count):
    [pairs] = rounds = rounds_of("bisection", count)
    assert len(partners_of(rounds)) == count - count % 2
    assert all(one < count // 2 <= other for one, other in pairs)


def test_each_leaf_meets_many_others():
    [pairs] = rounds_of("bisection", 512)
    for leaf in range(8):
        assert len({other // 32 for one, other in pairs if one // 32 == leaf}) == 8


def test_neighbours_are_those_of_a_switch_and_ranks_keep_to_their_rail():
    slots = {node: [Slot(f"n{node}", [rail], 1, []) for rail in range(2)] for node in range(5)}
    switches = {node: [f"leaf{node % 2}", "spine"] for node in slots}
    seated = [slot for own in paired("few_pairs", slots, switches).values() for slot in own]
    by_seat = {slot.seat: slot for slot in seated}
    for slot in seated:
        for turn, seat in enumerate(slot.partners):
            if seat != RESTING:
                assert (by_seat[seat].partners[turn], by_seat[seat].cpus) == (slot.seat, slot.cpus)
    assert [slot.host for slot in seated[::2]] == ["n0", "n2", "n4", "n1", "n3"]


TREE = """\
SwitchName=core Level=2 LinkSpeed=1 Nodes=g[01-05] Switches=spine[1-2]
SwitchName=rail1 Level=0 LinkSpeed=1 Nodes=g[01-02]
SwitchName=rail2 Level=0 LinkSpeed=1 Nodes=g[01-02]
SwitchName=top Level=0 LinkSpeed=1 Nodes=g[03,05]
SwitchName=empty Level=0 LinkSpeed=1 Nodes=(null)
SwitchName=spine1 Level=1 LinkSpeed=1 Nodes=g[01-02] Switches=rail[1-2]
SwitchName=spine2 Level=1 LinkSpeed=1 Nodes=g[03,05] Switches=top
"""
BLOCKS = """\
BlockName=b1 BlockIndex=0 Nodes=g[1-2] BlockSize=2
BlockName=b2 BlockIndex=1 Nodes=g[3-4] BlockSize=2
BlockName=b3 BlockIndex=2 BlockSize=2
AggregatedBlock=b[1-2] BlockIndex=3 Nodes=g[1-4] BlockSize=4
"""


def test_trees_and_blocks_give_each_nodes_switches_leaf_first():
    tree = parse_topology(TREE)
    assert tree["g02"] == ["rail[1-2]", "spine1", "core"]
    assert tree["g05"] == ["top", "spine2", "core"]
    assert parse_topology(BLOCKS)["g3"] == ["b2", "b[1-2]"]
    assert parse_topology("BlockName=b1 BlockIndex=0 Nodes=g1\n") == {"g1": ["b1"]}
    assert parse_topology("RingName=r Nodes=g[1-4] RingSize=4\n") == parse_topology("") == {}


def test_a_partition_may_have_a_topology_of_its_own(monkeypatch):
    answers = {"partition gpu": "PartitionName=gpu\n   Topology=racks", "topology racks": BLOCKS}
    monkeypatch.setattr(
        slurm_topology, "output_if_any", lambda words, *_: answers.get(" ".join(words[2:]))
    )
    assert slurm_topology.switches_by_node("gpu")["g1"][0] == "b1"
    assert slurm_topology.switches_by_node("cpu") == {}
