"""Synthetic soaks of a day, with planted faults."""

import json
import math
import re
from dataclasses import replace

import pytest

from shakedown.bundle.identities import Identities
from shakedown.bundle.pseudonyms import Pseudonyms
from shakedown.document.blocks import Figure, Table
from shakedown.measure.journal import committed_files
from shakedown.topics.soak import SoakSummary, SoakUnfinished
from support.soaks import CRASH, HANG, HOUR, Soak, once

DAY = 24 * HOUR
NODES = ["n0", "n1", "n2", "n3"]


@pytest.fixture
def soak(tmp_path, monkeypatch):
    return Soak(tmp_path, monkeypatch)


@pytest.fixture
def in_short_jobs(tmp_path, monkeypatch):
    return Soak(tmp_path, monkeypatch, limit=4 * HOUR)


def others(soak, metric, *hosts):
    return {value for host, value in soak.values(metric).items() if host not in (None, *hosts)}


def test_a_job_ends_before_slurm_would_refuse_its_steps(soak):
    soak.cluster = replace(soak.cluster, max_steps=100)
    soak.attempt()
    assert (len(soak.jobs), soak.health().faults) == (3, [])  # for 144 collectives
    assert min(others(soak, "duration")) >= DAY


def test_a_healthy_day_raises_nothing_and_the_queue_does_not_count(in_short_jobs):
    soak = in_short_jobs
    # Each GPU loses 8% as it warms up, and the room's day and night move it by 1% either way.
    soak.speed = lambda host, gpu, h: (
        1 + 0.08 * math.exp(-6 * h) + 0.01 * math.cos(h * math.pi / 18)
    )
    soak.attempt()
    [seconds] = others(soak, "duration")
    assert DAY <= seconds < DAY + 600
    assert len(soak.jobs) == 7
    assert soak.longest_job < 4 * HOUR - 100
    assert (others(soak, "availability"), set(soak.values("failures").values())) == ({100}, {0})
    health = soak.health()
    assert not health.faults
    assert not health.context.found(SoakUnfinished)
    assert {c.name: len(c.components) for c in health.checks if c.name in ("soak", "drift")} == {
        "soak": 4,
        "drift": 4,
    }


def test_one_crash_is_laid_on_its_gpu_and_the_node_goes_on(soak):
    soak.fault = once(lambda name, hosts, h: hosts == ["n2"] and h > 3 and f"copy 6: {CRASH}")
    soak.attempt()
    assert soak.values("failures") == {"n0": 0, "n1": 0, "n2": 1, "n3": 0, None: 0}
    assert soak.values("availability")["n2"] == pytest.approx(100 - 100 / 144, abs=0.02)
    assert min(others(soak, "duration", "n2")) >= DAY
    assert soak.faults() == {("n2", "gpu", 5): {"soak-failures"}}
    [said] = [s.text for s in soak.health().context.statements if s.kind == "soak-failures"]
    assert "SIGSEGV" in said
    assert (soak.database.parent / said.rpartition("See ")[2].rstrip(".")).is_file()


def test_the_report_has_one_table_with_the_troubled_node_first(soak):
    soak.fault = once(lambda name, hosts, hours: hosts == ["n2"] and hours > 3 and CRASH)
    context = soak.attempt().health().context
    layouts = [topic.benchmark_blocks for topic in context.by_topic if topic.benchmark_blocks]
    blocks = [block for layout in layouts for block in layout("soak", context)]
    [table] = [block for block in blocks if isinstance(block, Table | Figure)]
    assert table.body[0][:4] == ["n2", "23.8 h", "99.29%", "1"]  # one of 142 rounds is lost


def test_a_node_that_goes_down_is_taken_back_when_it_is_up(soak):
    soak.fault = once(lambda name, hosts, h: h > 6 and "its job lost a node (n1 is down)")
    soak.outages = lambda hours: {"n1": "down (no power)"} if 6 < hours < 12 else {}
    soak.attempt()
    assert [job.hosts for job in soak.jobs] == [NODES, ["n0", "n2", "n3"], NODES]
    assert soak.values("availability")["n1"] == pytest.approx(75, abs=1)
    assert soak.values("failures") == {"n0": 0, "n1": 1, "n2": 0, "n3": 0, None: 0}
    assert others(soak, "availability", "n1") == {100}
    assert soak.faults() == {("n1", "node"): {"soak-failures"}}


def test_a_job_that_names_no_lost_node_is_laid_on_the_one_found_down(soak):
    soak.fault = once(
        lambda n, hosts, h: h > 6 and "its job stopped: lost contact with n0, n1, n2, n3"
    )
    soak.outages = lambda hours: {"n3": "down"} if hours > 6 else {}
    assert soak.attempt().faults() == {("n3", "node"): {"soak-failures"}}


def test_a_node_drained_between_jobs_is_unavailable(in_short_jobs):
    soak = in_short_jobs
    soak.outages = lambda hours: {"n0": "drained (fan)"} if 3 < hours < 8 else {}
    assert soak.attempt().faults() == {("n0", "node"): {"soak-availability"}}


def test_a_node_that_others_hold_is_not_unavailable_but_not_wholly_soaked(in_short_jobs):
    soak = in_short_jobs
    soak.busy = lambda hours: {"n3"} if 3 < hours < 9 else set()
    health = soak.attempt().health()
    assert others(soak, "availability") == {100}
    assert not health.faults
    [gap] = health.context.found(SoakUnfinished)
    assert [part.hosts for part in gap.components] == [("n3",)]


@pytest.mark.parametrize("reason", [f"{CRASH} (rank 9 on n1)", "it exited with status 1", HANG])
def test_a_collective_that_one_node_spoils_is_laid_on_that_node(soak, reason):
    soak.fault = lambda name, hosts, h: name == "nccl" and "n1" in hosts and h > 21 and reason
    soak.attempt()
    assert (others(soak, "failures", "n1"), soak.values("failures")[None]) == ({0}, 0)
    assert others(soak, "availability", "n1") == {100}
    assert soak.faults() == {("n1", "node"): {"soak-failures"}}


def test_a_collective_that_fails_once_is_charged_to_no_node(soak):
    told = "it exited with status 1 (rank 0 on n0): the remote process has gone"
    soak.fault = once(lambda name, hosts, hours: name == "nccl" and hours > 5 and told)
    soak.attempt()
    assert soak.values("failures") == dict.fromkeys(NODES, 0) | {None: 1}
    assert others(soak, "availability") == {100}
    assert soak.faults() == {("network",): {"soak-failures"}}


def test_a_node_that_always_hangs_does_not_hold_the_others_up(soak):
    soak.fault = lambda name, hosts, hours: hosts == ["n0"] and HANG
    soak.attempt()
    assert soak.values("availability")["n0"] == 0
    assert DAY <= min(others(soak, "duration", "n0")) < DAY + 600
    assert soak.hours < 29
    assert soak.faults() == {("n0", "node"): {"soak-failures"}}


@pytest.mark.parametrize("loss", [lambda h: 0.12 * h / 24, lambda h: 0.08 * (h > 15)])
def test_a_gpu_that_slows_down_is_named(soak, loss):
    soak.speed = lambda host, gpu, hours: 1 - loss(hours) if (host, gpu) == ("n3", 2) else 1
    assert soak.attempt().faults() == {("n3", "gpu", 2): {"soak-drift"}}
    assert soak.values("drift")["n3"] == pytest.approx(8.5, abs=1.5)
    assert others(soak, "drift", "n3") == {0}


def test_a_program_that_runs_nowhere_blames_no_node_and_passes_nothing(soak):
    soak.fault = lambda name, hosts, hours: name == "burn" and "it exited with status 127"
    health = soak.attempt().health()
    assert (health.faults, health.verdict) == ([], "unknown")
    assert "never passed" in health.context.text(health.context.found(SoakUnfinished)[0]).whole


def test_nor_does_it_blame_any_once_it_is_mended(soak):
    soak.fault = lambda name, hosts, hours: name == "burn" and "it exited with status 127"
    soak.attempt()
    soak.fault = lambda name, hosts, hours: None
    soak.setup = replace(soak.setup, site=replace(soak.setup.site, env={"OMP_PLACES": "cores"}))
    health = soak.attempt().health()
    assert (health.faults, health.context.found(SoakUnfinished)) == ([], [])
    assert others(soak, "availability") == {100}


def test_a_soak_in_which_nothing_passes_any_more_ends(soak):
    soak.fault = lambda name, hosts, hours: hours > 1 and CRASH
    assert soak.attempt().health().context.found(SoakUnfinished)
    assert len(soak.jobs) == 5


def test_an_interrupted_soak_is_not_whole_until_it_is_resumed(soak):
    soak.fault = once(lambda name, hosts, hours: hours > 10 and "its job was cancelled")
    health = soak.attempt().health()
    assert all("in-progress" in row.flags for row in health.context.dataset.results)
    assert "soak" not in [check.name for check in health.checks]
    [summary] = health.context.found(SoakSummary)
    assert "of an unfinished soak" in health.context.text(summary).whole
    assert set(soak.values("failures").values()) == {0}

    health = soak.attempt().health()
    assert not health.context.found(SoakUnfinished)
    assert DAY <= min(others(soak, "duration")) < DAY + 600


def test_a_resumed_soak_starts_again_on_changed_nodes_and_keeps_their_failures(soak):
    crash = once(lambda name, hosts, hours: hosts == ["n1"] and hours > 1 and CRASH)
    cancel = once(lambda name, hosts, hours: hours > 10 and "its job was cancelled")
    soak.fault = lambda *launch: crash(*launch) or cancel(*launch)
    soak.attempt()
    soak.machines["n1"] = replace(soak.machines["n1"], gpu_driver="another")
    [gap] = soak.attempt().health().context.found(SoakUnfinished)
    assert [part.hosts for part in gap.components] == [("n1",)]
    assert soak.values("duration")["n1"] == pytest.approx(14 * HOUR, abs=600)
    assert soak.values("failures")["n1"] == 1


@pytest.mark.long
def test_a_day_on_512_nodes_leaves_tens_of_megabytes_and_no_false_drift(tmp_path, monkeypatch):
    soak = Soak(tmp_path, monkeypatch, nodes=512)
    soak.speed = lambda host, gpu, hours: 1 - 0.005 * hours if (host, gpu) == ("n300", 7) else 1
    assert soak.attempt().faults() == {("n300", "gpu", 7): {"soak-drift"}}
    assert others(soak, "drift", "n300") == {0}
    files = committed_files(soak.run.folder)
    assert len(files) < 400
    assert sum(path.stat().st_size for path in files) < 30e6


def test_its_records_can_be_anonymized(soak):
    soak.fault = once(lambda name, hosts, h: h > 20 and "its job lost a node (n1 is down)")
    soak.outages = lambda hours: {"n1": "down (ask Ada)"} if hours > 20 else {}
    found = Identities()
    for host in NODES:
        found.add("host", host)
    names = Pseudonyms(found, (), ())
    for path in soak.attempt().run.folder.glob("*/soak-2-*.json"):
        assert not re.search(r'"n\d"|Ada', json.dumps(names.data(json.loads(path.read_text()))))
