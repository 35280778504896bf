"""How far work scales, and the series that cannot be taken at their word."""

from dataclasses import replace
from itertools import permutations

import pytest

from analysis.synthetic import ELAPSED, PEER, node, result
from shakedown.answers.scaling import KIND
from shakedown.arguments.scaling import judged_series
from shakedown.arguments.scaling_causes import cause_of
from shakedown.model import Metric
from support.communication import assessment, profiled, said

RATE = Metric("atom-steps/s")


def series(values, axis="nodes", *, benchmark="md", metric=RATE, fields=None, **params):
    return [
        result(value, {axis: count, **params}, metric, benchmark=benchmark, **fields or {})
        for count, value in values.items()
    ]


def test_the_worst_is_in_the_summary_and_a_larger_problem_gives_the_cause():
    small = series({1: 10, 2: 18, 4: 24, 8: 20}, atoms=8000)
    large = series({1: 10, 2: 20, 4: 38, 8: 72}, atoms=800000)
    [made] = assessment([*large, *small]).made_by("scaling")
    assert made.claim == "MD keeps 8 nodes busy only if the problem is large"
    assert made.status == "weak"
    assert "25% of the ideal" in made.summary
    assert "slower on 8 nodes than on 4" in made.evidence
    assert "likely has too little work" in made.cause
    assert "1,000 atoms: with 100,000 atoms each the efficiency is 90%" in made.cause
    assert "Stop at 2 nodes" in made.action
    assert [mark.value for mark in made.exhibit.draw().marks] == [70, 2]


def test_weak_scaling_does_not_hide_strong_scaling():
    fixed = series({1: 12, 3: 18}, "gpus", benchmark="mine", scaling="strong")
    growing = series({1: 12, 3: 34.2}, "gpus", benchmark="mine", scaling="weak")
    [made] = assessment([*growing, *fixed]).made_by("scaling")
    assert "only if the problem grows with them" in made.claim
    assert "(50%)" in made.scores[0].result
    assert "(95%)" in made.scores[0].result


@pytest.mark.parametrize(
    ("share", "cause"), [(55, "Speed is lost because"), (5, "less than half of the loss")]
)
def test_the_profile_is_the_cause_only_as_far_as_it_goes(share, cause):
    rows = series({1: 10, 4: 16})
    [made] = assessment([*rows, *profiled(rows[-1], share)]).made_by("scaling")
    assert cause in made.cause


def test_a_variant_that_is_held_back_is_not_the_machines_scaling():
    rows = [*series({1: 10, 4: 38}), *series({1: 10, 4: 8}, variant="tcp")]
    [made] = assessment(rows).made_by("scaling")
    assert (made.status, made.claim) == ("good", "MD keeps 95% efficiency on 4 nodes")


def test_many_programs_and_systems_make_one_argument_of_a_few_lines():
    rows = [
        row
        for system in range(9)
        for name in ("one", "two", "three")
        for row in series(
            {1: 100, 2: 52, 4: 28 + system},
            benchmark=name,
            metric=ELAPSED,
            fields={"system": f"s{system}"},
        )
    ]
    [made] = assessment(rows).made_by("scaling")
    assert len(made.exhibit.draw().lines) <= 7
    assert "on s8" in made.summary


def test_two_gpus_slower_than_one_is_remarked_with_what_else_changed():
    rows = [
        result(value, {"gpus": n, "ranks": n, "threads": 8 // n, "device": "gpu"}, RATE)
        for n, value in {1: 10, 2: 8, 4: 30}.items()
    ]
    found = assessment(rows)
    [made] = found.made_by("anomalies")
    assert made.claim == "Work is slower on 2 GPUs than on 1"
    assert "2 ranks of 4 threads against 4 ranks of 2 threads" in made.cause
    assert not found.made_by("scaling")


def test_a_solver_sized_by_hand_has_a_series_whose_jump_is_remarked():
    rows = [
        result(value, {"gpus": n, "n": order}, Metric("GFLOP/s"), benchmark="hpl")
        for n, order, value in [(1, 1000, 50), (2, 1400, 60), (4, 2000, 300)]
    ]
    [made] = assessment(rows).made_by("anomalies")
    assert "rises from 60% on 2 GPUs to 150% on 4" in made.exhibit.caption
    assert "1,400 and 2,000" in made.cause


def test_a_point_that_says_nothing_is_remarked_and_not_quoted():
    found = assessment(series({1: [10, 10.1], 2: [19, 19.1], 4: [24, 35]}))
    assert "on 2 nodes" in found.made_by("scaling")[0].claim
    [made] = found.made_by("anomalies")
    assert (made.claim, made.status) == ("One result is too uncertain to use", "unknown")


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"size": "smoke"}, "smoke size"),
        ({"fields": {"flags": ["oversubscribed"]}}, "more threads than cores"),
    ],
)
def test_speeds_that_are_not_the_machines_give_no_answer(more, why):
    found = assessment(series({1: 123, 2: 456}, **more))
    [made] = found.made_by("scaling", "anomalies")
    answer = KIND.answer(found)
    assert made.status == "unknown"
    assert why in answer.sentences[0]
    assert not {"123", "456"} & set(said(made).split())
    assert {score.status for score in answer.scores} == {"unknown"}


def test_the_answer_says_how_far_and_gives_the_worst():
    rows = [
        *series({1: 10, 2: 19, 4: 32, 8: 40}, atoms=64000, device="gpu"),
        *series({1: 10, 2: 9, 4: 8, 8: 5}, atoms=1000, device="gpu"),
    ]
    first, second, third = KIND.answer(assessment(rows)).sentences
    assert "efficiently up to 4 nodes at most" in first
    assert "(1,000 atoms) is slower on 8 nodes than on 1" in second
    assert third.startswith("At best, MD (64,000 atoms) runs 4.00× as fast on 8 nodes")


def test_a_disturbed_point_is_left_out_of_its_series():
    rows = [*series({1: 10, 2: 19}), *series({4: 11}, fields={"flags": ["busy-cores"]})]
    [made] = assessment(rows).made_by("scaling", "anomalies")
    assert made.claim == "MD keeps 95% efficiency on 2 nodes"


def test_kinds_of_work_that_all_scale_well_share_one_argument():
    rows = [
        *series({1: 10, 4: 36}),
        *series({1: 10, 4: 38}, benchmark="training", metric=Metric("images/s")),
    ]
    [made] = assessment(rows).made_by("scaling")
    assert made.claim == "MD and training keep 90% efficiency or more up to 4 nodes"


def over(fabric, system="a"):
    return {"resolved": {"fabric": fabric}, "system": system}


def test_scaling_on_the_faster_fabric_is_not_said_of_the_slower():
    rows = series({1: 10, 4: 38}, fields=over("roce"))
    rows += series({1: 10, 4: 12}, variant="tcp", fields=over("ethernet"))
    [made] = assessment(rows).made_by("scaling")
    assert made.claim == "Over RoCE, MD keeps 95% efficiency on 4 nodes"
    assert made.evidence.endswith("Over Ethernet, MD keeps 30%.")
    assert sorted(line.label for line in made.exhibit.draw().lines) == ["MD, Ethernet", "MD, RoCE"]


@pytest.mark.parametrize(("on_four", "cause"), [(36, "likely the"), (8, "not the only")])
def test_a_fabric_is_the_limit_only_if_a_faster_one_cures_the_loss(on_four, cause):
    rows = series({1: 10, 4: 4}, fields=over("ethernet"))
    rows += series({1: 10, 4: on_four}, fields=over("roce", "b"))
    [made] = assessment(rows).made_by("scaling")
    assert f"Ethernet is {cause} limit" in made.cause


@pytest.mark.parametrize(("on_four", "is_sooner"), [(15, True), (7, False)])
def test_more_nodes_are_offered_for_haste_only_if_they_are_faster(on_four, is_sooner):
    [made] = assessment(series({1: 10, 4: on_four})).made_by("scaling")
    assert ("unless the time" in made.action) == is_sooner


def test_what_holds_of_the_largest_jobs_is_not_said_of_smaller_ones():
    small = series({1: 10, 2: 19, 8: 16}, atoms=8000)
    [made] = assessment([*small, *series({1: 10, 2: 19, 8: 32}, atoms=9000)]).made_by("scaling")
    assert made.claim == "MD keeps at most 40% efficiency on 8 nodes"
    [made] = assessment([*small, *series({1: 10, 8: 72}, atoms=80000)]).made_by("scaling")
    assert "On 8 nodes, 10,000 atoms a node was enough" in made.action


def test_a_system_that_gains_nothing_from_more_nodes_is_named():
    rows = series({1: 10, 4: 30}, atoms=9000, fields=over("roce", "b"))
    rows += series({1: 10, 4: 8}, atoms=9000, fields=over("ethernet"))
    rows += series({1: 10, 4: 2}, atoms=1000, fields=over("ethernet"))
    answer = KIND.answer(assessment(rows))
    assert answer.sentences[1].startswith("On a, over Ethernet, every ")
    assert answer.sentences[1].endswith("on 4 nodes than on 1, at worst 0.20× as fast.")


def test_a_variant_that_catches_up_only_at_the_end_is_not_the_fastest_way():
    rows = series({1: 10, 2: 19, 4: 36}, variant="free")
    rows += series({1: 10, 2: 8, 4: 36.1}, variant="limited")
    [made] = assessment(rows).made_by("scaling")
    assert [round(point.y) for point in made.exhibit.draw().lines[0].points] == [100, 95, 90]


def test_a_dip_is_quoted_and_does_not_hide_the_efficient_sizes_after_it():
    found = assessment(series({1: 10, 2: 13, 4: 29, 8: 58}))
    assert "On 2 nodes it keeps 65%" in found.made_by("scaling")[0].evidence
    assert KIND.answer(found).recommendations == ["Give jobs like these up to 8 nodes."]


def test_one_problems_reach_is_not_lent_to_another():
    found = assessment([*series({1: 10, 2: 19}, atoms=1000), *series({4: 9, 32: 70}, atoms=9000)])
    answer = KIND.answer(found)
    assert "up to 2 nodes in one case and 32 nodes in another" in answer.sentences[0]
    assert "32" not in found.made_by("scaling")[0].claim + answer.recommendations[0]
    assert "from the smallest job that ran" in answer.caveat


def test_the_answer_names_the_fastest_size_if_larger_ones_lose():
    [sentence] = KIND.answer(assessment(series({4: 10, 8: 18, 16: 25, 32: 20}))).sentences
    assert sentence.endswith("25% of the ideal, and is fastest on 16.")


def test_messages_are_not_blamed_where_no_speed_was_lost():
    rows = series({1: 10, 4: 41})
    [made] = assessment([*rows, *profiled(rows[-1], 30)]).made_by("scaling")
    assert made.cause == ""


def test_gpus_of_one_node_need_no_row_on_the_network():
    answer = KIND.answer(assessment(series({1: 13, 2: 9}, "gpus")))
    assert [score.status for score in answer.scores] == ["weak"]


@pytest.mark.parametrize(("packed", "advice"), [(36, "1.20× as fast on one"), (20, "one GPU each")])
def test_a_full_node_is_advised_if_it_beats_as_many_gpus_spread_out(packed, advice):
    rows = [
        result(value, {"nodes": n, **gpus}, RATE, benchmark="md", resolved=used)
        for gpus, each, values in (
            ({"variant": "gpudirect-on"}, 1, {1: 10, 4: 30, 8: 35}),
            ({"gpus": "all"}, 4, {1: packed, 8: 40}),
        )
        for n, value in values.items()
        for used in [{"gpus": each * n}]
    ]
    machine = replace(node(), gpus=node().gpus[:1] * 4)
    answer = KIND.answer(assessment(rows, [machine]))
    assert "8 nodes with one GPU each" in answer.sentences[2]
    assert advice in answer.recommendations[0]


def test_a_smooth_superlinear_gain_is_remarked_and_not_called_unreliable():
    answer = KIND.answer(assessment(series({1: 10, 2: 21.5, 4: 46, 8: 94})))
    assert "more than its nodes can explain, with 118%" in answer.sentences[2]
    assert "weak" not in {score.status for score in answer.scores}
    assert answer.scores[0].measure == "Scaling of MD"


def test_the_cause_names_its_case_where_the_evidence_ends_on_another():
    rows = series({1: 10, 4: 16}, fields=over("roce"))
    slow = series({1: 10, 4: 4}, variant="tcp", fields=over("ethernet"))
    [made] = assessment([*rows, *slow, *profiled(rows[-1], 55)]).made_by("scaling")
    assert made.cause.startswith("Take MD over RoCE. Speed is lost because the ranks spend 55%")


def test_efficiency_is_not_a_share_of_peak():
    score = KIND.answer(assessment(series({1: 10, 4: 16}))).scores[0]
    assert (score.result, score.of_peak) == ("1.60× on 4 nodes, 40% of ideal", "")


def test_several_programs_on_several_systems_are_scored_as_a_range():
    rows = series({1: 10, 4: 16}, benchmark="one")
    rows += series({1: 10, 4: 38}, benchmark="two", fields={"system": "b"})
    [made] = assessment(rows).made_by("scaling")
    assert made.scores[0].result == "40% to 95% of ideal, lowest in one on 4 nodes"


def test_initials_keep_their_spelling_at_the_start_of_a_sentence():
    [made] = assessment(series({1: 10, 4: 38}, benchmark="wrf")).made_by("scaling")
    assert made.claim == "wrf keeps 95% efficiency on 4 nodes"


def test_an_uncertain_result_is_told_from_the_same_job_with_other_threads():
    rows = series({4: [24, 35]}, threads=1) + series({1: [9, 9.1]}, threads=1)
    rows += series({1: [10, 10.1], 4: [21, 21.1]}, threads=2)
    [made] = assessment(rows).made_by("anomalies")
    assert "on 4 nodes with 1 thread a process is given as" in made.evidence


@pytest.mark.parametrize(("elsewhere", "is_blamed"), [(19, False), (36, True)])
def test_slow_links_are_not_blamed_if_fast_ones_scale_no_better(elsewhere, is_blamed):
    rows = []
    for system, slowest, on_four in (("a", 20, 20), ("b", 100, elsewhere)):
        rows += series({1: 10, 4: on_four}, "gpus", fields={"system": system}, device="gpu")
        for src, dst in permutations(range(4), 2):
            rate, ends = 100 if src // 2 == dst // 2 else slowest, {"src": src, "dst": dst}
            rows.append(result(rate, ends, PEER, benchmark="p2p", name="bandwidth", system=system))
    found = assessment(rows)
    [own] = [one for one in judged_series(found.context) if one.last.row.system == "a"]
    assert ("links between the GPUs" in (cause_of(own, found.context) or "")) == is_blamed
