"""Statements about the measured runs in examples/ claim no more than their data shows."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from shakedown.analysis.energy import energy_results
from shakedown.core.paths import PROJECT
from shakedown.report.compose import compose
from shakedown.report.inputs import evaluation_for, stored_inputs
from shakedown.store.read import load_dataset
from support.documents import body_words, front_words

SERVER = "h100-server", "20261225-113203-58fcc8"
POWER = "h100-server", "20261229-034949-24bbaf"
SOLVERS = "h100-server", "20261229-034127-b7fb17"
QUICK = "h100", "20270101-070149-06cfc8"
AI = "h100", "20270101-073708-c795db"
LINPACK = "h100", "20270101-074748-ccdd52"


@pytest.fixture
def report(tmp_path):
    def make(example, run=None, change=""):
        database = tmp_path / f"{example}.sqlite"
        shutil.copy(PROJECT / "examples" / example / "results.sqlite", database)
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(change)
        dataset = load_dataset(database)
        dataset = dataset.of_runs([run]) if run else dataset.latest()
        inputs = stored_inputs(database, dataset)
        context = evaluation_for(inputs, dataset, database)
        return compose(context, inputs), context

    return make


def test_a_peak_of_power_is_the_highest_launchs_and_not_their_mean(report):
    document, context = report(*SOLVERS)
    assert round(max(one.peak_watts for own in energy_results(context) for one in own)) == 932
    assert "peaks of at least 932 W" in body_words(document)


def test_a_supply_must_bear_the_untimed_start_and_a_small_solve_is_no_full_load(report):
    body = body_words(report(*POWER)[0])
    assert "peaks of at least 865 W" in body
    assert "494 W (Shakedown's Linpack, small problem)" in body


def test_a_run_is_not_vouched_for_by_a_range_that_it_set(report):
    front = front_words(report(*SERVER)[0])
    assert "624–745 TFLOP/s (Shakedown's own tests, this one among them)" in front
    assert "53.4–58.4 TFLOP/s (Shakedown's own tests) " in front
    assert "arithmetic are as fast" not in front


def test_a_claim_is_kept_to_the_cases_and_the_direction_that_show_it(report):
    body = body_words(report(*SERVER)[0])
    assert "From device to host the link can do more" in body
    assert "Of the cases drawn, prefix sum" in body
    assert "Plan on at most 3,080 GB/s" in body


def test_page_1_names_the_case_of_a_bar_and_calls_a_rating_one(report):
    document, _ = report(*SOLVERS)
    labels = [one.label for one in document.front.chart.draw().bars]
    assert "Shakedown's Linpack (cuSOLVER)" in labels
    assert "a rating of 666 GFLOP/s a GPU (no HPCG result" in front_words(document)
    assert "490" not in front_words(document)  # a code that was not metered draws less


def test_the_share_of_one_case_is_not_given_as_its_codes(report):
    front = front_words(report(*LINPACK)[0])
    assert "as little as 61% in Shakedown's Linpack (cuSOLVER)," in front


def test_two_models_are_compared_with_their_memory_their_ties_and_whose_range_it_is(report):
    document, _ = report("h100-h200")
    assert "if it fits in a GPU's 80 GiB (h200 has 140)" in front_words(document)
    assert "Ahead or close" in front_words(document)
    assert "(Shakedown's own tests of the H100 SXM)" in body_words(document)


def test_a_pass_below_the_range_shows_its_limit(report):
    slower_links = """
        UPDATE figures SET value = 0.9 * value, ci_low = 0.9 * ci_low, ci_high = 0.9 * ci_high
        WHERE case_row IN (SELECT id FROM cases WHERE benchmark = 'transfer')"""
    front = front_words(report(*QUICK, slower_links)[0])
    assert "51–55.4 GB/s, limit 45.9 GB/s Within margin" in front


def test_a_rate_of_serving_and_the_time_of_a_checkpoint_say_what_they_are(report):
    front = front_words(report(*AI)[0])
    assert "the time to read the prompts is not counted" in front
    assert "Checkpoint to the local disk, estimated" in front


def test_a_rate_of_matrix_products_is_not_called_the_gpus_arithmetic(report):
    document, _ = report(*SERVER)
    assert "GPU matrix products, double precision 55.5 TFLOP/s" in front_words(document)
    assert "GPU arithmetic" not in front_words(document)
    assert "large matrix products on tensor cores run at 55.5" in body_words(document)


def test_a_quick_check_claims_only_the_checks_made_and_the_part_drawn(report):
    front = front_words(report(*QUICK)[0])
    assert "is healthy: it failed no check." in front
    assert "The GPU reaches from 67% of peak" in front


def test_a_burst_over_the_power_limit_is_told_from_a_rate_at_it(report):
    assert "over the limit, so a long run may be slower" in body_words(report(*QUICK)[0])
    for metered in (AI, POWER):
        assert "over the limit" not in body_words(report(*metered)[0])


def test_a_split_of_losses_that_assumes_the_fastest_products_gives_bounds(report):
    front = front_words(report(*AI)[0])
    assert "33% or more to slower matrix products and 24% or less to other work" in front


def test_advice_names_the_slow_setting_and_whose_default_avoids_it(report):
    body = body_words(report(*SOLVERS)[0])
    assert "Avoid running with PyTorch's eager mode. The default is this study's" in body


def test_nothing_is_claimed_of_precisions_and_settings_that_were_not_tried(report):
    document, _ = report("h100-h200")
    assert "the speed per GPU of h100." in front_words(document)
    assert "at its best" not in body_words(document)
