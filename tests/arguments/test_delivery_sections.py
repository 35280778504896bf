"""Storage, soak, ports and absent nodes in a report, against `health` and `accept`."""

from dataclasses import replace

from health.fabrics import Fabric
from health.fleets import Fleet
from shakedown.answers.base import Answer
from shakedown.arguments.base import Score
from shakedown.config.report_options import ReportOptions
from shakedown.health.outputs import faulty_hosts
from shakedown.report.compose import compose
from shakedown.report.front import _with_the_worst_score
from shakedown.report.inputs import ReportInputs
from shakedown.topics.base import evaluate
from support import parts
from support.counters import with_rises
from support.deliveries import delivered
from support.documents import assessed, body_words, composed, section, words
from support.rolls import drained
from support.soaks import CRASH, HANG, Soak, once

CONTRACT = b"""
- {name: Shared, benchmark: storage, metric: bandwidth, params: {scratch: shared}, min: 60 GB/s}
- {name: Local, benchmark: storage, metric: bandwidth, params: {scratch: local}, min: 4 GB/s}
"""


def report(fleet, contract=None):
    options = ReportOptions(answer="acceptance", criteria=contract and "c.yaml")
    inputs = ReportInputs(options, files={"c.yaml": contract or b""})
    return compose(evaluate(delivered(fleet).dataset), inputs)


def with_disks(*rates):
    """A node for each rate, and a shared file system that gives 40 GB/s."""

    def written(rate, host, facts, **params):
        facts |= {"scratch_folder": "/scratch", "file_system": "xfs", "mount_point": "/scratch"}
        row = parts.speed(
            "storage", rate, host, (), facts, device="cpu", operation="write", **params
        )
        return replace(row, program="fio")

    fleet = Fleet(len(rates), gpus=2)
    for host, rate in zip(fleet.nodes, rates, strict=True):
        fleet.add(written(rate, host, {}, scratch="local"))
    everywhere = {"hosts": ",".join(fleet.nodes), "nodes": len(rates)}
    return fleet.add(written(40, "n1", everywhere, scratch="shared", nodes=len(rates)))


def test_a_failed_clause_on_shared_storage_never_reads_as_a_pass():
    document = report(with_disks(5, 5.1, 4.9), CONTRACT)
    front = document.front
    assert "failed no check" not in " ".join(front.answer)
    assert front.chart.caption.startswith("The machine as a whole fails")
    cells = [cell for cell in front.chart.draw().cells if cell.row == "Acceptance clauses"]
    assert {cell.status for cell in cells} == {"weak"}
    assert "“Shared”" in front.recommendations[0]
    assert "until it meets “Shared”" in words(section(document, "storage"))


def test_storage_without_a_healthy_value_is_not_cleared_by_the_checks_of_health():
    document = report(with_disks(3, 3.1, 2.9), CONTRACT)
    assert "more than this hardware" not in body_words(document)
    assert "none shows the failing results to be normal" in document.front.answer[1]


def test_a_slow_disk_does_not_answer_for_the_shared_file_system():
    document = report(with_disks(5, 2, 4.9, 5.1), CONTRACT)
    assert document.front.answer[0].endswith("on n2 and on the machine as a whole.")
    assert "replace n2, to reach the limit for “Shared”" in document.front.recommendations[0]
    where = {row[1]: row[-1] for row in section(document, "acceptance")[0].body}
    assert where == {"Local": "n2", "Shared": "the whole machine"}


def test_an_oversubscribed_fabric_is_on_page_1_before_anyone_signs():
    front = report(Fabric(8, parts.H100, 2, leaf=4, taper=3)).front
    assert "only 33%" in front.answer[1]
    assert not front.recommendations[0].startswith("Sign")
    assert "weak" in front.scorecard.statuses


def test_clauses_that_wait_for_a_drained_node_share_a_row():
    card = report(Fabric(4, parts.H100, 2).leave_out(drained("n4"))).front.scorecard
    assert (card.body[0][1], card.body[0][-1]) == ("no result on n4", "Open")
    assert "Not measured" not in [row[-1] for row in card.body]


def test_a_fault_that_fails_only_the_clause_on_health_is_no_miss_of_a_limit():
    document = report(Fleet(1).change("n1", with_rises, 6, ecc_uncorrected=2))
    assert "which any fault fails" in words(section(document, "acceptance"))


def test_page_1_takes_out_of_service_the_nodes_that_health_drains():
    fleet = Fleet(6, gpus=2).slow_pair(0.5, "n2", "n5")
    assert faulty_hosts(fleet.health()) == "n[2,5]"
    front = composed(fleet.dataset().latest(), answer="health").front
    assert front.recommendations[0].startswith("Take n2 and n5 out of service")


def test_a_faulty_gpu_is_not_the_slowest_of_the_sound_ones():
    fleet = Fleet(4).slow(0.85, "n3", 2, "stream gemm")
    [spread] = assessed(fleet.dataset().latest(), answer="health").made_by("uniformity")
    assert "GPU 2 of n3" not in spread.evidence


def test_a_soak_whose_collective_hung_blames_no_node(tmp_path, monkeypatch):
    soak = Soak(tmp_path, monkeypatch, soak="2h")
    soak.fault = once(lambda name, _, hours: HANG if name == "nccl" and hours > 1 else None)
    document = composed(soak.attempt().health().context.dataset, answer="acceptance")
    assert "no single node is faulty" in document.front.chart.caption
    assert "but the jobs across them had 1 failure" in body_words(document)
    assert "no test of their memory" in body_words(document)
    assert "≤ 0" not in body_words(document)


def test_a_miss_of_the_shared_file_system_is_not_laid_on_the_first_node():
    verdicts = report(with_disks(5, 5, 5), CONTRACT).appendix[0]
    assert "3 nodes together" in words(verdicts.blocks)
    assert "n1 gives 40" not in words(verdicts.blocks)


def test_a_crash_in_the_soak_is_a_failed_launch(tmp_path, monkeypatch):
    soak = Soak(tmp_path, monkeypatch, soak="2h")
    soak.fault = once(lambda name, hosts, _: CRASH if (name, hosts) == ("burn", ["n2"]) else None)
    contract = b"[{name: No crash, benchmark: errors, metric: failed launches, max: 0}]"
    inputs = ReportInputs(ReportOptions(criteria="c.yaml"), files={"c.yaml": contract})
    front = compose(evaluate(soak.attempt().health().context.dataset), inputs).front
    assert front.answer[0].startswith("Do not accept")
    assert front.answer[0].endswith("(“No crash”) on n2.")


def test_nodes_that_a_study_did_not_use_are_a_gap_only_where_health_is_asked():
    dataset = Fleet(3, gpus=2).dataset()
    dataset = replace(dataset, results=[r for r in dataset.results if list(r.nodes) == ["n1"]])
    text = body_words(composed(dataset.latest(), answer="server"))
    assert "used 1 of the 3 nodes" in text
    assert "not tested" not in text
    assert "2 of the 3 nodes were not tested" in body_words(composed(dataset, answer="health"))


def test_a_short_scorecard_is_not_filled_with_one_program_twice():
    def score(measure, benchmark):
        return Score(measure, "fine", rows=[parts.speed(benchmark, 1.0, "n1", device="gpu")])

    answer = Answer([], [score("N-body", "nbody")], None, [])
    others = [score("Scaling of N-body", "nbody"), score("MD", "md"), score("MD again", "md")]
    filled = _with_the_worst_score(answer, others)
    assert [one.measure for one in filled.scores] == ["N-body", "MD"]
