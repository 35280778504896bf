"""What the analysis makes of the measured runs in examples/h100-server."""

import shutil
from pathlib import Path

import pytest

from shakedown.analysis.energy import energy_results
from shakedown.core.paths import PROJECT
from shakedown.health.outputs import as_data
from shakedown.health.verdict import assess
from shakedown.store.read import load_dataset
from shakedown.topics.base import evaluate
from shakedown.topics.top500 import linpack_results


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    copy = shutil.copy(
        PROJECT / "examples/h100-server/results.sqlite", tmp_path_factory.mktemp("h100")
    )
    return evaluate(load_dataset(Path(copy)))


def test_a_sound_gpu_falls_short_of_no_ceiling(evaluation):
    assert [one.text for one in evaluation.statements if one.kind in ("shortfall", "suspect")] == []


def test_its_own_checks_pass_and_its_slow_virtual_host_link_is_noted(evaluation):
    verdict = as_data(assess(evaluation))
    [note] = verdict["notes"]
    assert (verdict["verdict"], verdict["faults"]) == ("healthy", [])
    assert "host link is slow" in note
    assert "the limit is 45.9 GB/s" in note


def test_a_time_beside_an_energy_is_that_of_the_same_work(evaluation):
    timed = [use for alike in energy_results(evaluation) for use in alike if use.elapsed]
    assert timed
    for use in timed:
        assert use.elapsed.value * use.watts == pytest.approx(use.joules, rel=0.02)


def test_a_variant_is_set_against_the_default(evaluation):
    of_training = (one for one in evaluation.statements if one.benchmark == "training")
    [eager] = [one for one in of_training if "energy_ratio" in one.data]
    assert "the speed of the default case" in eager.text


def test_cusolver_is_given_no_block_size(evaluation):
    sizes = {
        solve.row.params.get("solver", "shakedown"): solve.block_size
        for solve in linpack_results(evaluation)
        if solve.row.settings["n"] == 92160
    }
    assert sizes == {"shakedown": 2048, "cusolver": None}
