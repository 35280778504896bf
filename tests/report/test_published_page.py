"""From the published tables, page 1 reaches their sources' conclusions, and the body the rest.

The values are worked out by hand from the tables.
"""

import pytest

from shakedown.cli.main import main
from shakedown.cli.report_options import given_inputs
from shakedown.core.paths import PROJECT
from shakedown.report.compose import compose
from shakedown.report.inputs import evaluation_for
from shakedown.store.read import load_dataset
from support.documents import body_words, front_words

EXAMPLE = PROJECT / "examples" / "published"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    database = tmp_path_factory.mktemp("published") / "results.sqlite"
    assert main(["import", *map(str, sorted(EXAMPLE.glob("*.csv"))), "--db", str(database)]) == 0
    dataset = load_dataset(database).latest()
    inputs = given_inputs(str(EXAMPLE / "study.yaml"), dataset)
    return compose(evaluation_for(inputs, dataset, database), inputs)


CONCLUSIONS = {
    "binding": ["even cores near GPUs 0–3", "odd near 4–7", "43%"],
    "GPU over CPU": ["ApoA1", "7.48×", "falling", "4.16×"],  # 741 / 99 and 104 / 25
    "scaling": ["5.02×", "63%", "96%"],  # 1094 / 218, and 2402 / 1257 from 4 ranks
    "energy": ["8 GPUs", "2.75×", "1.53×", "4 GPUs", "1.77×", "1.39×"],
    "equal GPUs": ["STMV", "33 s", "38 s"],
    "PCIe pairs": ["SL270s", "two tiers", "6.22", "5.37", "GPUs 0–3 not measured"],
    "NVLink": ["uniform at 47.9", "two tiers", "2.61× slower than C4130 V100", "96% and 91%"],
}


@pytest.mark.parametrize("conclusion", CONCLUSIONS)
def test_each_conclusion_has_a_row_on_page_1(report, conclusion):
    rows = [" | ".join(row) for row in report.front.scorecard.body]
    assert any(all(part in row for part in CONCLUSIONS[conclusion]) for row in rows), rows


def test_the_comparison_leads_with_its_worst_row(report):
    first, second = (result for _, result in report.front.scorecard.body[:2])
    assert first.startswith("Behind")
    assert second.startswith("Close")


def test_page_1_has_no_nearly_empty_columns(report):
    assert list(report.front.scorecard.header) == ["Measure", "Result"]


def test_unrelated_papers_are_not_set_against_each_other(report):
    assert "8.9" not in front_words(report) + body_words(report)


@pytest.mark.parametrize(
    "words",
    [
        "“pageable, host to device” shows no split",
        "7.48×, 6.64×, 5.41× and 4.16×",
        "6.47× and 5.77×",
        "the CPUs have no result with 1 and 2",
        "airs 4–5 and 6–7 reach 6.22 GB/s (12.2 both ways)",
        "5.37 GB/s (10.2 both ways)",
        "pairs 0–3 and 1–2",
        "144 GB/s, 96% of their 150 GB/s",
        "73.1 GB/s, 91% of their 80 GB/s",
        "is no link",
        "within 2%",
    ],
)
def test_the_body_has_the_rest(report, words):
    assert words in body_words(report)


def test_the_body_draws_the_mean_of_each_kind_of_copy_near_and_far(report):
    [figure] = [one for one in report.blocks if "A far core" in getattr(one, "caption", "")][:1]
    means = [round(1000 * bar.value) for bar in figure.draw().bars]
    assert means == pytest.approx([3264, 1873, 2880, 1807, 5750, 4709, 3716, 3702], abs=1)
