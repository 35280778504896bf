"""Staggered starts, and what a long launch leaves."""

import os

from shakedown.config.benchmarks import shipped_benchmark
from shakedown.config.site import Site
from shakedown.measure.agent import Agent
from shakedown.measure.processes import run_together
from shakedown.measure.telemetry import Telemetry, readings_kept
from shakedown.model import Case, Launch, Run, RunInfo, Trace
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs

NOW = ["date", "+%s.%N"]


def test_launchers_start_after_their_delays_and_are_timed_from_then():
    first, second = run_together([NOW, NOW], os.environ, 30, [0, 0.5])
    assert float(second.stdout) - first.arrivals[0][0] > 0.45
    assert second.arrivals[0][0] - first.arrivals[0][0] > 0.45


def test_an_agent_waits_for_its_own_delay(tmp_path, monkeypatch):
    slept = []
    monkeypatch.setattr("shakedown.measure.agent.time.sleep", slept.append)
    (tmp_path / "rank.sh").write_text("echo $1")
    [result] = Agent(2, Site()).launch(str(tmp_path / "rank.sh"), 1, 30, {"0": 0, "2": 7.5})
    assert (slept[0], result.stdout) == (7.5, "2\n")


def test_an_hours_readings_are_thinned_evenly():
    seconds = [n / 10 for n in range(36_000)]
    hour = Telemetry(0, [Trace("GPU-0", "power", "W", seconds, seconds)], moments={"hot": [9.0]})
    [trace] = hour.thinned(300).traces
    assert trace.seconds == trace.values == [12.0 * n for n in range(300)]
    assert hour.thinned(300).moments == {"hot": [9.0]}


def test_a_launch_keeps_fewer_readings_the_more_gpus_it_has():
    kept = [readings_kept(gpus, is_of_set_time=False) for gpus in (0, 8, 256, 4096)]
    assert kept == [300_000, 37_500, 1171, 300]
    assert readings_kept(8, is_of_set_time=True) == 300


def test_one_bad_piece_of_a_long_test_is_not_averaged_away(tmp_path):
    pieces = [{"ecc_errors": [0.0], "peak_temperature": [70.0]}] * 23
    pieces += [{"ecc_errors": [3.0], "peak_temperature": [95.0]}]
    launches = [Launch(n, samples=samples) for n, samples in enumerate(pieces, 1)]
    metrics = shipped_benchmark("burn").metrics
    case = Case("burn-1", "burn", "shakedown", {}, metrics, launches, is_one_test=True)
    run = Run(RunInfo("run", "synthetic", "system", "2025-01-01T00:00:00+00:00"), [case])
    store_runs(tmp_path / "db", [run])
    values = {row.metric: row.value for row in load_dataset(tmp_path / "db").results}
    assert values == {"ecc_errors": 3, "peak_temperature": 95}
