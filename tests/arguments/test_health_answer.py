"""Page 1 and the body on health, which must agree with `shakedown health`."""

import re
from dataclasses import replace

import pytest

from health.fabrics import Fabric
from health.fleets import Fleet
from health.test_planted_faults import FAULTS, NO_FAULTS, ON_GPU, link, nodes
from health.test_storage import WRONG, lost, written
from health.test_storage import fleet as with_disks
from shakedown.arguments.node_grid import node_evidence, node_grid
from shakedown.core.hostlists import expanded
from shakedown.document.blocks import Table
from shakedown.machine import Declared, DeclaredDimms
from support.counters import with_rises, with_values
from support.documents import assessed, body_words, composed, section, words
from support.rolls import CRASH, drained
from support.soaks import CRASH as SOAK_CRASH
from support.soaks import Soak, once

JARGON = re.compile(r"shakedown \w|--\w|declared\.|robust z|SIG[A-Z]{3}|\bh2d\b|\(flag ")


def report(fleet, answer="health"):
    return composed(fleet.dataset().latest(), answer=answer)


def argued(fleet, *modules):
    return assessed(fleet.dataset().latest(), answer="health").made_by(*modules)


def statuses(grid, status):
    return {(cell.column, cell.row) for cell in grid.draw().cells if cell.status == status}


def hosts_in(text):
    return {host for found in re.findall(r"\bn(?:\[.*?]|\d+)", text) for host in expanded(found)}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FAULTS if "512" not in name])
def test_every_planted_fault_is_on_page_1_and_named_in_the_body(name):
    plant, expected = FAULTS[name]
    document = report(plant())
    answer, sections = document.front.answer, [s for s in document.body if "fault-" in s.name]
    assert "is not healthy" in answer[0]
    counted = f"There are {len(expected)} faults: " if len(expected) > 1 else "There is one fault: "
    assert answer[1].startswith(counted)
    assert "fault" in document.front.scorecard.statuses
    text = " ".join(f"{one.title} {words(one.blocks)}" for one in sections)
    for fault in map(str.split, expected):
        hosts = [word for word in fault if re.fullmatch(r"n\d+", word)]
        ids = fault[len(hosts) + 1 :]
        if len(hosts) <= 2:
            assert hosts_in(text) >= set(hosts)
        if len(ids) == 1:
            assert re.search(rf"\b{ids[0]}\b", " ".join(one.title for one in sections))
    assert not JARGON.search(" ".join([*answer, *document.front.recommendations, text]))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NO_FAULTS if "512" not in name])
def test_page_1_gives_the_verdict_of_health_where_there_is_no_fault(name):
    plant, verdict = NO_FAULTS[name]
    front = report(plant()).front
    assert f"is {verdict}" in front.answer[0]
    assert "fault" not in front.scorecard.statuses
    assert front.recommendations
    if verdict == "unknown":
        assert "no fault" not in " ".join(front.answer).lower()
        assert "into service" not in " ".join(front.recommendations)


def test_a_slow_gpu_is_set_against_its_peers_and_its_cause_is_a_second_measurement():
    [fault] = argued(link(Fleet(4), "n2", 1, width=8), "faults")
    assert fault.claim == "GPU 1 of n2 has a degraded link to the host"
    assert "because on GPU 1 of n2, the PCIe link runs at x8 instead of x16" in fault.cause
    sound, slow = (bar.value for bar in fault.exhibit.draw().bars)
    assert (sound, slow) == pytest.approx((55, 27.5), rel=0.04)
    assert fault.action.endswith("SN-n2-1.")


def test_a_reading_that_slows_nothing_is_not_given_as_the_cause_of_slowness():
    fleet = Fleet(4).slow(0.7, "n2", 1, ON_GPU).change("n2", with_values, 1, remap_failed=1)
    [fault] = argued(fleet, "faults")
    assert "because" not in fault.cause
    assert "remapping" in fault.evidence


def test_one_gpus_narrow_link_is_not_why_all_of_them_are_slow():
    fleet = link(Fleet(1), "n1", 2, width=4).slow(0.7, None, None, "stream")
    narrow, slow = argued(fleet, "faults")
    assert narrow.claim.startswith("GPU 2 of n1")
    assert slow.claim.startswith("The GPUs of n1 are")
    assert "PCIe" not in slow.cause


def test_many_faults_make_few_sections_and_the_appendix_drops_none():
    fleet = Fleet(64, gpus=2)
    for number in range(1, 25):
        fleet.change(f"n{number}", with_rises, number % 2, ecc_uncorrected=number)
    document = report(fleet.slow(0.7, nodes(41, 46), 0, ON_GPU))
    titles = [one.title for one in document.body if one.name.startswith("fault-")]
    assert titles[0] == "24 GPUs in 24 nodes have failing memory"
    assert [title[:21] for title in titles[1:]] == ["6 GPUs in 6 nodes are"]
    [appendix] = (one for one in document.appendix if one.name == "health")
    listed = words(block for block in appendix.blocks if not isinstance(block, Table))
    faulty = {*nodes(1, 24).split(), *nodes(41, 46).split()}
    assert hosts_in(listed.partition("Checked:")[0]) == faulty


def test_a_fault_reaches_page_1_of_another_study():
    fleet = Fleet(2).slow(0.5, "n2", 7, "gemm").slow_pair(0.6, 2, 5, hosts="n1")
    answer = " ".join(report(fleet, "survey").front.answer)
    assert "GPU 7 of n2" in answer
    assert "GPUs 2 and 5 of n1" in answer


def test_the_grid_marks_the_failed_test_of_the_faulty_node_and_the_missing_node():
    fleet = Fleet(4).slow(0.8, "n2", 5, "stream").leave_out(drained("n4"))
    assessment = assessed(fleet.dataset().latest())
    grid, evidence = node_grid(assessment), node_evidence(assessment)
    assert statuses(grid, "fault") == {("n2", "Health of the node"), ("n2", "GPU memory")}
    rows = {cell.row for cell in grid.draw().cells}
    assert statuses(grid, "unknown") == {("n4", row) for row in rows}
    assert {cell.anchor for cell in grid.draw().cells} == set(evidence.anchors)
    assert (evidence.body[0][0], evidence.statuses[0]) == ("n2", "fault")


def test_a_test_of_all_pairs_gives_every_node_its_cell_and_the_scorecard_its_worst_link():
    fleet = Fleet(8).slow_pair(0.4, "n2", "n6")
    front = report(fleet).front
    links = {c.column: c.status for c in front.chart.draw().cells if c.row == "Network links"}
    assert links == {host: "fault" if host in ("n2", "n6") else "good" for host in fleet.nodes}
    [score] = (row for row in front.scorecard.body if row[0].startswith("Network"))
    assert float(re.search(r"worst (\S+) GB/s", score[1])[1]) == pytest.approx(0.4 * 46, rel=0.03)


def test_nodes_without_a_reference_are_not_green_in_the_grid():
    grid = node_grid(assessed(NO_FAULTS["a part with design facts alone"][0]().dataset().latest()))
    assert statuses(grid, "unknown") == {("n1", "Health of the node"), ("n2", "Health of the node")}


def test_one_server_has_a_chart_of_its_speeds_and_five_to_eight_scores():
    front = report(Fleet(1, gpus=1)).front
    memory = next(bar for bar in front.chart.draw().bars if bar.label == "GPU memory bandwidth")
    assert memory.value == pytest.approx(91.9, rel=0.02)
    assert memory.limit is None  # the least that healthy parts give would lie hidden in the bar
    assert 5 <= len(front.scorecard.body) <= 8


def test_a_drained_node_is_why_the_verdict_is_unknown():
    front = report(Fleet(4).leave_out(drained("n3"))).front
    assert "4-node H100 SXM cluster is unknown: 3 of 4 nodes are fine" in front.answer[0]
    assert front.scorecard.body[0][1] == "3 of 4"
    assert front.answer[1] == "The tests did not reach n3 (out of service)."


def test_a_program_that_crashes_everywhere_is_told_without_its_message():
    [failed] = argued(Fleet(4).fail(CRASH, None, None, "gemm"), "untested")
    assert failed.claim == "128 cases of GEMM gave no result"  # 4 nodes × 8 GPUs × 4 precisions
    assert "128 crashed" in failed.evidence
    assert CRASH not in failed.evidence + failed.cause + failed.summary


def test_a_crash_that_is_a_fault_is_told_once_and_without_its_message():
    document = report(Fleet(2).fail(CRASH, "n2", 1, "gemm"))
    assert [one.title for one in document.body if re.search("crash|fail", one.title, re.I)] == [
        "GPU 1 of n2 crashed under test"
    ]
    assert CRASH not in body_words(document)


def test_a_fault_of_the_shared_file_system_clears_no_node_for_work():
    shared = replace(written("n1", scratch="shared", hosts="n1,n2", nodes=2), host=None)
    front = report(with_disks(lost(shared, WRONG, "invalid"), count=2)).front
    assert "is not healthy" in front.answer[0]
    assert "the shared file system" in front.answer[1]
    assert "take work" not in " ".join(front.recommendations)


def test_the_smoke_size_gives_no_verdict_and_no_speed():
    fleet = Fleet(2)
    fleet.info["size"] = "smoke"
    document = report(fleet)
    assert "is unknown" in document.front.answer[0]
    assert "B/s" not in words(document.front.blocks) + body_words(document)


@pytest.mark.parametrize("answer", ["health", "server"])
def test_the_body_says_once_that_the_smoke_size_shows_nothing(answer):
    fleet = Fleet(1)
    fleet.info["size"] = "smoke"
    titles = [one.title for one in report(fleet, answer).body]
    assert len([title for title in titles if "judge" in title]) == 1, titles


@pytest.mark.parametrize(
    ("size", "flag", "how"),
    [
        ("smoke", "busy-cores", "at the standard size and with the hardware to themselves"),
        ("standard", "foreign-gpu-process", "with the hardware to themselves"),
        ("standard", "stopped-early", "in full"),
    ],
)
def test_the_advice_removes_every_reason_that_voids_a_speed(size, flag, how):
    fleet = Fleet(1).flag(flag)
    fleet.info["size"] = size
    assert f"Repeat the tests on n1 {how}." in report(fleet).front.recommendations


def test_uniformity_leaves_out_the_faulty_device():
    [spread] = argued(Fleet(4).slow(0.5, "n1", 0, "stream"), "uniformity")
    lags = {bar.label: bar.value for bar in spread.exhibit.draw().bars}
    assert 0 < lags["GPU memory bandwidth"] < 3  # the cards scatter by 0.7%


def test_oversubscription_is_a_weak_point_of_a_healthy_cluster():
    front = report(Fabric(17, taper=3, is_known=False)).front
    share = re.search(r"gets only (\d+)%", " ".join(front.answer))
    assert "is healthy" in front.answer[0]
    assert 30 <= int(share[1]) <= 50


def test_storage_gives_the_median_disk():
    [storage] = argued(with_disks(), "storage")
    rate = re.search(r"disk delivers (\S+) GB/s", storage.claim)[1]
    assert float(rate) == pytest.approx(5, abs=0.4)


def test_a_soak_counts_the_nodes_that_came_through(tmp_path, monkeypatch):
    soak = Soak(tmp_path, monkeypatch, soak="2h")
    soak.fault = once(lambda _, hosts, hours: SOAK_CRASH if hosts == ["n1"] and hours > 1 else None)
    document = composed(soak.attempt().health().context.dataset, answer="health")
    titles = [one.title for one in document.body]
    assert "n1 failed under long load" in titles
    assert any(title.startswith("Only 3 of 4 nodes came through") for title in titles)
    assert "SIGSEGV" not in body_words(document)
    guess = "No second measurement shows why. Most likely, a part that fails under long load"
    assert guess in body_words(document)
    assert f"Cause: {guess}" in words(document.blocks)


def test_unbalanced_memory_that_nothing_varies_keeps_the_verdict_open():
    uneven = Declared(dimms=DeclaredDimms(count=12, channels=16, speed_mts=4800, size_gb=64))
    document = report(Fleet(1).change(None, replace, declared=uneven))
    assert "is unknown" in document.front.answer[0]
    assert "fitted unevenly" in document.front.answer[1]
    assert "12 × 64 GB" in words(section(document, "unbalanced-memory"))


def test_a_speed_below_the_healthy_range_is_neither_normal_nor_plainly_passed():
    fleet = Fleet(2).slow(0.93, benchmarks="stream")
    front = report(fleet).front
    assert front.answer[1].endswith("though healthy parts usually give more in GPU memory.")
    notes = {cell.note for cell in front.chart.draw().cells if cell.row == "GPU memory"}
    assert notes == {"Below the healthy range, but within the limit"}


def test_a_sound_node_is_not_given_its_faulty_partners_speed():
    fleet = Fleet(6).slow(0.5, "n3", benchmarks="mpi-cpu")
    table = node_evidence(assessed(fleet.dataset().latest(), answer="health"))
    rates = {row[0]: float(row[2].split()[0]) for row in table.body if row[1] == "Network link"}
    assert {node for node, rate in rates.items() if rate < 40} == {"n3"}
    assert "Even its best link gives" in body_words(report(fleet))


def test_nothing_is_more_than_its_peak():
    document = report(Fleet(2))
    text = f"{words(document.front.blocks)} {body_words(document)}"
    assert "switches do part of the work" in text
    assert not re.search(r"\b10[1-9]%", text)


def test_a_subject_with_a_wrong_answer_is_not_called_normal():
    answer = report(Fleet(1).fail("wrong answer", "n1", 3, "gemm")).front.answer
    assert "GPU memory" in answer[2]
    assert "arithmetic" not in answer[2]


def test_uneven_memory_leaves_only_its_own_node_in_doubt():
    uneven = Declared(dimms=DeclaredDimms(count=12, channels=16, speed_mts=6400, size_gb=64))
    front = report(Fleet(4).change("n2", replace, declared=uneven)).front
    assert "3 of 4 nodes are fine" in front.answer[0]
    assert statuses(front.chart, "weak") == {("n2", "Hardware checks")}


def only(fleet, benchmark):
    dataset = fleet.dataset().latest()
    return replace(dataset, results=[row for row in dataset.results if row.benchmark == benchmark])


def test_one_faulty_system_without_a_study_is_asked_about_its_health():
    front = composed(only(Fleet(1).slow(0.7, "n1", 3), "gemm")).front
    assert front.question == "Is this machine healthy?"
    assert "is not healthy" in front.answer[0]


def test_a_short_scorecard_is_not_filled_with_a_speed_that_it_has():
    front = composed(only(Fleet(2).slow(0.7, "n1", 3), "stream"), answer="health").front
    assert sum("GPU memory" in row[0] for row in front.scorecard.body) == 1
    assert front.scorecard.statuses.count("fault") == 1
