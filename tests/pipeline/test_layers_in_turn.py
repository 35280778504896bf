"""Layers on a synthetic cluster: who is measured again, who is set aside, and what that leaves."""

from dataclasses import replace

import pytest

from shakedown.acceptance.criteria import Criteria, Criterion
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.verdicts import judge
from shakedown.core.estimates import estimate
from shakedown.health.outputs import as_text
from shakedown.measure.agent_client import LostContactError
from shakedown.measure.remaining_nodes import set_aside
from support.layered import CRASH, HANG, STUDY, SyntheticRun

ALL, REST = "n0 n1 n2 n3", "n0 n1 n3"


def on_n2(outcome, repeats=range(99), benchmark="stream"):
    """A fault of n2's second GPU."""
    return lambda *what: (
        outcome if what[:3] == (benchmark, ["n2"], 1) and what[3] in repeats else None
    )


def faults(health):
    return [(*fault.component.hosts, *fault.component.ids) for fault in health.faults]


def whole_machine(run):
    """The statuses of Linpack by its nodes, and the verdict on a clause that names no count."""
    dataset = run.dataset()
    rows = [row for row in dataset.results if (row.benchmark, row.metric) == ("linpack", "rate")]
    result = judge(Criteria([Criterion("linpack", "rate", "1 GFLOP/s")]), Delivery(dataset), "")
    return {row.params["nodes"]: row.status for row in rows}, result.verdict


def row_of(run, benchmark, host, gpu):
    rows = (row for row in run.dataset().results if row.metric in ("triad", "rate"))
    return next(
        r for r in rows if (r.benchmark, r.host, r.params.get("gpu")) == (benchmark, host, gpu)
    )


def test_a_sound_machine_gets_the_planned_launches_layer_by_layer(tmp_path):
    run = SyntheticRun(tmp_path).whole()
    order = [benchmark for benchmark, *_ in run.launches]
    assert order[48:] == 3 * ["linpack"] + 12 * ["gemm"]
    assert run.health().verdict == "healthy"
    # Synthetic values pass no clause, but here none is missing.
    assert whole_machine(run) == ({4: "ok"}, "inconclusive")


def test_a_slow_gpu_is_measured_again_and_its_node_joins_nothing_later(tmp_path, capsys):
    run = SyntheticRun(tmp_path, fault=on_n2(0.7)).whole()
    assert run.count("stream") == {"n0": 6, "n1": 6, "n2": 12, "n3": 6}
    assert run.count("linpack") == {REST: 3}
    assert run.count("gemm") == {"n0": 9, "n1": 9, "n2": 6, "n3": 9}
    assert whole_machine(run) == ({4: "failed", 3: "ok"}, "not measured")
    health, without = run.health(), "without n2, which was found faulty in the layer 'node'"
    assert faults(health) == [("n2", 1)]
    assert f"unfinished: its job went on {without}" in as_text(health)
    assert f"{without}. Cases on the whole machine stay unmeasured." in capsys.readouterr().err
    [smaller] = {
        row.case_id: row for row in run.dataset().results if row.params.get("nodes") == 3
    }.values()
    assert (smaller.flags, smaller.nodes, smaller.resolved["ranks"]) == (
        ["fewer-nodes"],
        REST.split(),
        6,
    )


def test_a_crash_that_does_not_come_back_still_stands(tmp_path):
    run = SyntheticRun(tmp_path, fault=on_n2(CRASH, [1])).whole()
    assert run.count("stream")["n2"] == 3 + 2
    assert row_of(run, "stream", "n2", 1).status == "failed"
    health = run.health()
    assert faults(health) == [("n2", 1)]
    assert "and later passed there" in as_text(health)


@pytest.mark.parametrize(("factor", "repeats"), [(0.88, [1, 2, 3]), (0.7, [2])])
def test_a_slow_spell_is_not_averaged_away(tmp_path, factor, repeats):
    run = SyntheticRun(tmp_path, fault=on_n2(factor, repeats)).whole()
    assert row_of(run, "stream", "n2", 1).n == 9
    assert faults(run.health()) == [("n2", 1)]


def test_a_suspect_whose_further_launches_pass_is_not_named(tmp_path):
    run = SyntheticRun(tmp_path, fault=lambda *w: on_n2(0.955 if w[3] <= 3 else 0.99)(*w)).whole()
    row = row_of(run, "stream", "n2", 1)
    assert (row.n, row.flags) == (9, ["suspected"])
    assert (run.health().verdict, run.count("linpack")) == ("healthy", {ALL: 3})


def test_a_result_close_to_a_criterion_gets_its_second_stage(tmp_path):
    (tmp_path / "limits.csv").write_text("benchmark,metric,min,unit\nstream,triad,2990,GB/s\n")
    study = STUDY + "report: {criteria: limits.csv}"
    run = SyntheticRun(tmp_path, study, fault=lambda *w: on_n2(0.982 + 0.005 * (-1) ** w[3])(*w))
    run.whole()
    row = row_of(run, "stream", "n2", 1)
    assert (row.n, row.flags) == (9, [])
    assert estimate(row.launch_values[:3], 0.975).low < 2990 < row.ci_low
    assert row.ci_low == pytest.approx(estimate(row.launch_values, 0.975).low)
    assert run.count("linpack") == {ALL: 3}


def test_a_result_close_to_the_known_good_limit_gets_its_second_stage(tmp_path):
    def unsteady(benchmark, hosts, gpu, repeat):
        return 1 + 0.05 * (-1) ** repeat if (benchmark, gpu) == ("stream", 1) else None

    run = SyntheticRun(tmp_path, fault=unsteady).whole()
    assert set(run.count("stream").values()) == {3 + 9}
    assert run.health().verdict == "healthy"


def test_a_fault_that_all_share_sets_only_the_worse_node_aside(tmp_path):
    crash = on_n2(CRASH, benchmark="gemm")
    run = SyntheticRun(tmp_path, fault=lambda *w: 0.5 if w[0] == "stream" else crash(*w)).whole()
    assert list(set_aside(run.attempt)) == ["n2"]
    assert run.count("linpack") == {REST: 3}


def test_the_only_node_goes_through_every_layer_with_its_fault(tmp_path):
    run = SyntheticRun(
        tmp_path, nodes=1, fault=lambda *w: 0.5 if w[0] == "stream" else None
    ).whole()
    assert (run.health().verdict, whole_machine(run)[0]) == ("faulty", {1: "ok"})


def test_a_node_with_a_port_down_is_measured_alone_and_then_left_out(tmp_path):
    run = SyntheticRun(tmp_path)
    *sound, last = run.machines["n2"].nics
    run.machines["n2"] = replace(run.machines["n2"], nics=[*sound, replace(last, active=False)])
    run.whole()
    assert (run.count("stream")["n2"], run.count("linpack")) == (6, {REST: 3})


def test_the_others_wait_for_a_node_that_hangs_only_twice(tmp_path):
    run = SyntheticRun(
        tmp_path, fault=lambda _, hosts, *__: HANG if "n2" in hosts else None
    ).whole()
    assert sum("n2" in hosts for _, hosts, *_ in run.launches) == 2
    assert "after 2 launches hung" in row_of(run, "gemm", "n2", 0).reason
    assert whole_machine(run)[0] == {4: "failed", 3: "ok"}
    assert {host for host, *_ in faults(run.health())} == {"n2"}


@pytest.mark.parametrize("during", ["gemm", "linpack"])
def test_a_node_that_dies_costs_the_others_one_launch(tmp_path, during):
    def dies(benchmark, hosts, gpu, repeat):
        run.dead |= {"n2"} if (benchmark, repeat) == (during, 2) else set()

    run = SyntheticRun(tmp_path, fault=dies)
    run.whole()
    assert set_aside(run.attempt) == {"n2": "lost during the job"}
    assert sum(hosts == ["n0"] for _, hosts, *_ in run.launches) == 15 + (during == "gemm")
    assert whole_machine(run) == ({4: "failed", 3: "ok"}, "not measured")
    health = run.health()
    assert health.verdict == "unknown"
    assert {node.hosts[0] for node in health.fine_nodes} == set(REST.split())


def test_a_job_that_loses_every_node_stops(tmp_path):
    run = SyntheticRun(tmp_path).begin()
    run.dead |= set(ALL.split())
    with pytest.raises(LostContactError):
        run.job()


def test_a_node_that_slurm_withheld_is_named_and_joins_no_later_job(tmp_path):
    run = SyntheticRun(tmp_path, time_limit=400).begin()
    run.attempt.note_problem("nodes-1", "n2 is drained (bad DIMM)")
    run.job(1, without=["n2"]).job(len(run.plan.jobs))
    assert not any("n2" in hosts for _, hosts, *_ in run.launches)
    assert run.count("gemm") == dict.fromkeys(REST.split(), 9)
    assert whole_machine(run) == ({4: "failed", 3: "ok"}, "not measured")
    assert "without n2, which was not available (n2 is drained (bad DIMM))" in as_text(run.health())


def cut_short_once(run, benchmark, repeat, fault=lambda *_: None):
    def cut(*what):
        if (what[0], what[3]) == (benchmark, repeat):
            run.fault = fault
            run.launches.pop()
            raise SystemExit(143)
        return fault(*what)

    run.fault = cut


def test_a_job_takes_up_what_the_one_before_it_left(tmp_path):
    whole, run = (SyntheticRun(tmp_path, time_limit=400) for _ in range(2))
    run.run = replace(run.run, folder=tmp_path / "raw" / "cut")
    cut_short_once(run, "stream", 2)
    assert len(run.whole().plan.jobs) > 2
    assert sorted(run.launches) == sorted(whole.whole().launches)
    assert [what[0] for what in run.launches][48:51] == 3 * ["linpack"]


@pytest.mark.parametrize("at", [("gemm", 2), ("stream", 6), ("linpack", 2)])
def test_resuming_within_the_layers_repeats_no_launch(tmp_path, at):
    run = SyntheticRun(tmp_path)
    cut_short_once(run, *at, on_n2(0.88, [1, 2, 3]))
    run.whole().whole()
    assert run.count("stream") == {"n0": 6, "n1": 6, "n2": 12, "n3": 6}
    assert (run.count("linpack"), run.count("gemm")["n0"]) == ({REST: 3}, 9)
    assert faults(run.health()) == [("n2", 1)]


def test_resuming_with_the_missing_node_measures_the_whole_machine(tmp_path):
    run = SyntheticRun(tmp_path).begin().job(without=["n2"]).whole()
    assert run.count("stream") == dict.fromkeys(ALL.split(), 6)
    assert whole_machine(run)[0] == {4: "ok"}
    assert run.health().verdict == "healthy"
