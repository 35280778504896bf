"""Page 1 and the body on acceptance, which must agree with `shakedown accept`."""

import pytest

from health.fleets import Fleet
from shakedown.config.report_options import ReportOptions
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs
from shakedown.topics.base import evaluate
from support.counters import with_rises
from support.deliveries import delivered
from support.documents import body_words, front_words, section, words
from support.rolls import drained

CONTRACT = "[{name: Memory, benchmark: stream, metric: triad, params: {device: gpu}, min: LEAST}]"


def report(fleet, least=None, answer="acceptance"):
    """By a contract on the GPUs' memory, or else by the known-good limits."""
    options = ReportOptions(answer=answer, criteria=least and "c.yaml")
    files = {"c.yaml": CONTRACT.replace("LEAST", least or "").encode()}
    return compose(evaluate(delivered(fleet).dataset), ReportInputs(options, files=files))


def test_a_sound_server_is_accepted_by_the_known_good_limits():
    front = report(Fleet(1)).front
    assert front.answer[0].startswith("The delivery is accepted: it meets all")
    assert set(front.scorecard.statuses) == {"good"}
    assert front.recommendations[0].startswith("Sign")
    assert "hours of load, which was not done" in front.recommendations[1]


def test_a_failed_clause_names_its_node_and_what_to_ask_for():
    front = report(Fleet(4).slow(0.8, "n3", 2, "stream"), "2.9 TB/s").front
    assert front.answer[0].startswith("Do not accept the delivery: ")
    assert front.answer[0].endswith("(“Memory”) on n3.")
    assert "repair or replace n3" in front.recommendations[0]
    assert front.scorecard.body[0][-2:] == ["≥ 2.9 TB/s", "Fail"]
    failing = {(c.column, c.row) for c in front.chart.draw().cells if c.status == "fault"}
    assert ("n3", "Acceptance clauses") in failing
    assert {node for node, _ in failing} == {"n3"}


def test_a_clause_is_asked_only_of_the_nodes_that_fail_it():
    fleet = Fleet(4).fail("on n1, the job found 7 of 8 GPUs", "n1", benchmarks="gemm")
    [advice, *_] = report(
        fleet.change("n2", with_rises, 6, ecc_uncorrected=2)
    ).front.recommendations
    assert "to repair the fault, to reach the limit for “No failed launch” on n1, and" in advice


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("benchmarks", [None, "gemm"])
def test_software_that_did_not_install_is_the_operators_to_mend(count, benchmarks):
    fleet = Fleet(count).fail("cannot install the 'cuda' environment", benchmarks=benchmarks)
    document = report(fleet)
    front = document.front
    assert front.answer[0].startswith("Do not accept the delivery yet")
    assert "the test software could not be installed or built" in front.answer[0]
    assert "mend the installation" in front.recommendations[0]
    assert "fault" not in front.scorecard.statuses
    assert "vendor" not in front_words(document) + words(section(document, "acceptance"))


def test_a_contract_that_asks_too_much_is_not_blamed_on_a_fault():
    document = report(Fleet(2), "3.3 TB/s")
    assert document.front.answer[0].startswith("Do not accept")
    assert "pass every check of health" in words(section(document, "acceptance"))
    assert "repair" not in document.front.recommendations[0]


def test_a_contract_that_misses_a_fault_does_not_hide_it():
    front = report(Fleet(2).change("n2", with_rises, 6, ecc_uncorrected=2), "2.9 TB/s").front
    assert front.answer[0].startswith("The delivery is accepted")
    assert "GPU 6 of n2 has failing memory" in front.answer[1]
    assert not front.recommendations[0].startswith("Sign")


def test_a_missing_node_is_not_accepted():
    front = report(Fleet(4).leave_out(drained("n3")), "2.9 TB/s").front
    assert front.answer[0].startswith("Do not accept the delivery yet")
    assert "n3" in front.answer[0]


def test_a_single_launch_at_the_limit_is_inconclusive():
    fleet = Fleet(1, gpus=1)
    [triad] = (r for r in fleet.dataset().results if r.benchmark == "stream" and "gpu" in r.params)
    answer = report(fleet, f"{triad.value * 0.995:.0f} GB/s").front.answer[0]
    assert answer.startswith("The acceptance test is inconclusive")
    assert "too near the limit" in answer


@pytest.mark.parametrize("answer", ["acceptance", "health", "survey"])
@pytest.mark.parametrize(
    ("least", "said"), [("3.3 TB/s", "Do not accept"), ("3 TFLOP/s", "could not be applied")]
)
def test_the_verdict_reaches_page_1_of_any_study(answer, least, said):
    assert said in " ".join(report(Fleet(1), least, answer).front.answer)


def test_a_faulty_part_that_meets_its_clause_is_not_a_plain_pass():
    card = report(Fleet(4).slow(0.905, "n3", 2, "stream")).front.scorecard
    assert {row[0]: row[-1] for row in card.body}["GPU memory bandwidth"] == "Pass, but faulty"


def test_a_node_out_of_service_is_named_and_is_the_only_reason_given():
    document = report(Fleet(4).slow(0.8, "n2", 2, "stream").leave_out(drained("n3")))
    assert "did not reach n3" in document.front.answer[2]
    assert "no healthy one" not in words(section(document, "acceptance-open"))
    assert "nodes on" not in words(document.front.blocks)


def test_a_contract_is_not_blamed_for_speeds_under_the_healthy_range():
    document = report(Fleet(2).slow(0.92, benchmarks="stream"), "2.9 TB/s")
    assert "more than this hardware" not in words(section(document, "acceptance"))
    assert "none shows the failing results to be normal" in document.front.answer[1]


def test_speeds_that_only_pass_the_margin_are_raised_before_signing():
    front = report(Fleet(1).slow(0.92, benchmarks="stream")).front
    assert front.answer[0].startswith("The delivery is accepted")
    assert front.recommendations[0].endswith("less than healthy ones in GPU memory.")
    assert "≥ 2,670 GB/s" in words(front.blocks)


def test_only_a_speed_under_the_healthy_range_lacks_a_cause():
    names = "gpu-memory", "gpu-arithmetic"
    sound, slow = report(Fleet(1)), report(Fleet(1).slow(0.92, benchmarks="stream gemm"))
    assert "No second measurement" not in body_words(sound)
    assert "ask the vendor" not in body_words(sound)
    assert all("ask the vendor why it is less" in words(section(slow, name)) for name in names)


def test_the_body_counts_a_drained_node_as_the_title_does():
    document = report(Fleet(4).leave_out(drained("n3")))
    assert "4-node" in document.title
    assert "has 4 nodes; the results describe 3, each with" in body_words(document)
    assert "Nodes described 3 (n1, n2 and n4)" in words(document.blocks)


def test_one_fault_on_every_node_is_no_reason_to_replace_them_all():
    document = report(Fleet(3).slow(0.8, benchmarks="stream"))
    assert "a cause that all the nodes share" in document.front.recommendations[0]
    assert "good node" not in body_words(document)


def test_a_node_that_was_never_tested_is_not_tested_again():
    front = report(Fleet(4).leave_out(drained("n3")), "2.9 TB/s").front
    assert front.recommendations[0] == "Have n3 put into service and tested before signing."
