"""A low `linpack` across nodes is never held against the machine. All results are synthetic."""

from dataclasses import replace

import pytest

from health.fabrics import Fabric
from shakedown.acceptance.known_good import judge_named
from shakedown.arguments.base import Assessment
from shakedown.config.report_options import BY_KNOWN_GOOD, ReportOptions
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs
from shakedown.topics.base import evaluate
from support.deliveries import delivered
from support.parts import speed

RPEAK = 66_908  # of one H100


def solve(nodes, *shares, first=1):
    """On so many nodes, with a launch at each share of Rpeak."""
    gpus, hosts = 8 * nodes, [f"n{first + at}" for at in range(nodes)]
    resolved = {"hosts": ",".join(hosts), "n": round(92160 * gpus**0.5), "nb": 1024, "ranks": gpus}
    rates = [share * gpus * RPEAK for share in shares]
    params = {"nodes": nodes, "gpus": gpus, "n": "auto", "precision": "fp64"}
    row = speed("linpack", min(rates), hosts[0], (), resolved, **params)
    return replace(row, launch_values=rates, n=len(rates))


def delivery_with(*rows):
    return delivered(Fabric(4).add(*rows))


def problems(delivery):
    return [one.kind for one in evaluate(delivery.dataset).findings if one.severity == "problem"]


def front(delivery, answer):
    return compose(evaluate(delivery.dataset), ReportInputs(ReportOptions(answer=answer))).front


LOW = {
    "alone": [solve(4, 0.1)],
    "in a sweep": [solve(1, 0.7), solve(2, 0.3), solve(4, 0.03)],
    "in one launch": [solve(4, 0.6, 0.1)],
    "on some nodes": [solve(2, 0.6), solve(2, 0.6, first=2), solve(2, 0.1, first=3)],
}


@pytest.mark.parametrize("rows", LOW.values(), ids=LOW)
def test_the_machine_is_healthy_and_accepted_and_has_no_weak_point(rows):
    delivery = delivery_with(*rows)
    assert (delivery.health.verdict, problems(delivery)) == ("healthy", [])
    assert judge_named(BY_KNOWN_GOOD, {}, delivery).verdict == "pass"
    made = Assessment(evaluate(delivery.dataset), ReportOptions(), {}).arguments
    assert not [one.claim for one in made if one.status in ("weak", "fault")]
    assert any("gives only a lower bound" in one.claim for one in made)


@pytest.mark.parametrize("case", ["alone", "in a sweep"])
def test_page_1_says_whose_limit_it_may_be_and_concludes_nothing_from_it(case):
    delivery, without = delivery_with(*LOW[case]), delivery_with(*LOW[case][:-2])
    for answer in ("acceptance", "server"):
        said, usual = front(delivery, answer), front(without, answer)
        assert said.answer == usual.answer
    scaling = front(delivery, "scaling")
    assert "may be the solver's limit" in scaling.answer[0]
    assert "vendor's HPL" in scaling.recommendations[0]


def test_a_solve_that_scales_well_is_credited():
    scaling = front(delivery_with(solve(1, 0.7), solve(4, 0.62)), "scaling")
    assert "scales well" in scaling.answer[0]


def test_the_same_rate_on_one_node_or_from_hpl_is_a_problem():
    assert "shortfall" in problems(delivery_with(solve(1, 0.1)))
    assert "shortfall" in problems(delivery_with(replace(solve(4, 0.1), program="NVIDIA HPL")))
