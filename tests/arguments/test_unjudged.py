"""Results that show no speed of the machine, and nodes that a report does not describe."""

from dataclasses import replace

import pytest

from health.fleets import Fleet
from shakedown.arguments.unjudged import unjudged
from shakedown.topics.system import outline
from support.documents import assessed
from support.rolls import member


@pytest.mark.parametrize("is_main", [False, True])
def test_a_disturbed_smoke_test_gets_both_remedies(is_main):
    fleet = Fleet(1).flag("busy-cores")
    fleet.info["size"] = "smoke"
    context = assessed(fleet.dataset()).context
    [found] = unjudged("scaling", "scaling", context.dataset.primary, context, is_main=is_main)
    both = "at the standard size and with the hardware to themselves"
    assert both in found.action
    assert (both in found.advice) == is_main


def test_a_node_that_the_study_did_not_use_is_not_counted_as_tested():
    fleet = Fleet(2).change(None, replace, gpus=[], readings=[])
    fleet.roll["n1"] = member("n1", gpus=0)
    dataset = fleet.dataset()
    dataset = replace(dataset, results=[row for row in dataset.results if row.nodes == ["n2"]])
    claims = [one.claim for one in assessed(dataset, answer="placement").made_by("untested")]
    assert claims[0].startswith("The study used 1 of the 2 nodes")
    assert claims[1] == "1 node was not fully tested"


def test_one_machine_that_acts_as_several_nodes_does_not_shorten_the_roll():
    nodes = [replace(node, boot_id="same") for node in Fleet(4).nodes.values()]
    assert outline(nodes, 4).startswith("is one machine that acts as 4 nodes,")
    assert outline(nodes, 5).startswith("has 5 nodes; the results describe one machine that acts")
