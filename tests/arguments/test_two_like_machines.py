"""Two machines that differ in one thing: an H100 and an H200 as measured, and variations."""

from dataclasses import replace
from pathlib import Path

import pytest

from golden.corpus import build
from shakedown.cli.main import main
from shakedown.report.body import fitting
from shakedown.store.read import load_dataset
from support.documents import assessed, body_words, composed, section, stored, words
from support.rivals import PRODUCT, dynamics, one_gpu
from support.verdicts import answer, case, database, measured, run

TABLE = Path(__file__).with_name("h100-h200.csv").read_text().splitlines()
NAMES = {"transformer": "language model"}


def imported(tmp_path, lines=TABLE):
    (tmp_path / "table.csv").write_text("\n".join(lines))
    assert main(["import", str(tmp_path / "table.csv"), "--db", str(tmp_path / "db")]) == 0
    return load_dataset(tmp_path / "db").latest()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return composed(imported(tmp_path_factory.mktemp("example")), names=NAMES)


def test_training_and_inference_follow_their_own_limits(example):
    assert example.front.answer == [
        "H200 SXM's memory is 1.41× as fast as H100 SXM's and its arithmetic is the same, so "
        "memory-bound codes gain and the others do not: 1.37× to 1.38× in sparse solve and "
        "language model (inference), against 1.01× to 1.04× in Linpack and language model "
        "(training)."
    ]
    assert "mixture" not in body_words(example)


def test_page_1_goes_from_the_widest_gap_down_and_advises_only_on_the_choice(example):
    measures = [row[0] for row in example.front.scorecard.body]
    inference = "Language model (inference), batch 64"  # the body also quotes batch 1
    assert measures[:3] == ["Memory: STREAM", inference, "Sparse solve"]
    assert example.front.scorecard.body[0][1] == "H200 SXM: 4,390 GB/s"  # the table has 4,392
    assert example.front.recommendations == [
        "Choose H200 SXM for memory-bound work if it costs less than 1.37× as much; for "
        "arithmetic-bound work, take the cheaper."
    ]


def test_each_section_of_the_body_speaks_of_both_and_has_a_cause(example):
    for one in example.body:
        text = words(one.blocks)
        assert "H100 SXM" in text
        assert "H200 SXM" in text
    assert "No second measurement" not in body_words(example)
    assert "introduction" not in [one.name for one in example.body]


def test_the_rows_and_not_the_words_show_that_a_section_is_of_one_system(tmp_path):
    assessment = assessed(imported(tmp_path))
    [both] = [one for one in assessment.arguments if one.name == "gpu-memory"]
    both = replace(both, evidence="The memory of H200 SXM is the faster.")
    alone = replace(both.exhibit, rows=both.exhibit.rows[:1])
    one = replace(both, name="one", exhibit=alone, scores=[], covers=[])
    assessment.arguments = [both, replace(one, evidence="H100 SXM and H200 SXM were tested.")]
    assert [one.name for one in fitting(assessment, ())] == ["gpu-memory"]


def test_one_healthy_figure_is_not_given_as_a_range(example):
    assert "healthy parts give about 4,150 GB/s" in body_words(example)


def test_the_appendix_ranks_once_and_knows_the_peaks_that_it_quotes(example):
    [ranks] = section(example, "comparison")
    assert ranks.caption.startswith("GPU for GPU")
    assert "No ceiling" not in words(section(example, "limits"))


def test_captions_set_one_system_against_the_other_in_the_same_work(example):
    assert "Each in its fastest case, H200 SXM is 1.38× as fast as H100 SXM." in body_words(example)
    assert "H100 SXM gives 73% of the rate of H200 SXM." in body_words(example)
    assert "Batch requests" not in body_words(example)


def test_precisions_and_systems_are_not_crossed_and_no_rate_is_said_twice(tmp_path):
    more = [
        f"{name},gemm,rate,{rate},TFLOP/s,gpu,1,1,bf16,,,"
        for name, rate in (("H100 SXM", 700), ("H200 SXM", 665))
    ]
    made = {one.name: one for one in assessed(imported(tmp_path, TABLE + more)).arguments}
    caption = made["gpu-arithmetic"].exhibit.caption
    assert caption.startswith("BF16 on H100 SXM runs at 1.05× the rate of BF16 on H200 SXM.")
    assert "trains at 595 TFLOP/s, which is 89% of" in made["training-share"].evidence


def test_an_answer_on_health_says_how_the_two_differ(tmp_path):
    front = composed(imported(tmp_path), answer="health").front
    assert "healthy" in front.answer[0]
    assert front.answer[-1].startswith("H200 SXM's memory is 1.41× as fast")


def test_the_gap_in_memory_is_traced_to_the_peaks(example):
    text = words(section(example, "gpu-memory"))
    assert "It sustains 3,110 GB/s of a peak of 3,350 GB/s on H100 SXM" in text
    assert "the memory on H200 SXM has 1.43× the peak of that on H100 SXM" in text


def test_many_works_of_one_benchmark_are_drawn_by_their_limits(tmp_path):
    more = [line.replace("1.7b", "8b") for line in TABLE if "training" in line]
    bars = composed(imported(tmp_path, TABLE + more), names=NAMES).front.chart.draw().bars
    ratios = {bar.label: round(bar.value, 2) for bar in bars}
    assert ratios["Language model (inference)"] == 1.38
    assert ratios["Language model (training)"] == 1.03


def test_the_slower_side_can_be_the_subject(tmp_path):
    front = composed(imported(tmp_path), baseline="H200 SXM").front
    assert "H100 SXM's memory is 0.71× as fast" in front.answer[0]
    assert "memory-bound codes lose and the others do not" in front.answer[0]
    assert front.recommendations[0].startswith("Choose H200 SXM for memory-bound work if it costs")


def test_without_a_code_nothing_is_said_to_gain(tmp_path):
    tests = [line for line in TABLE[1:] if ",stream," in line or ",gemm," in line]
    front = composed(imported(tmp_path, TABLE[:1] + tests)).front
    assert front.answer[0].endswith("1.41× as fast as H100 SXM's and its arithmetic is the same.")
    assert front.recommendations[0].startswith("Time a memory-bound code of your own")


def test_a_single_copy_on_a_gpu_is_ranked_and_several_are_not(tmp_path):
    def product(system, rate):
        cases = (
            case(rate * copies, "gemm", "rate", PRODUCT, device="gpu", copies=copies)
            for copies in (1, 2)
        )
        return run(1, *cases, system=system)

    dataset = stored(tmp_path, product("a", 100), product("b", 150))
    [argument] = assessed(dataset, baseline="a").made_by("systems")
    assert "1.50× as fast" in argument.summary
    assert {row.params["copies"] for row in argument.exhibit.rows} == {1}


def test_compare_calls_another_machine_behind_and_says_why(tmp_path, capsys):
    fast = database(tmp_path / "fast.sqlite", one_gpu("fast", memory=1.6))
    slow = database(tmp_path / "slow.sqlite", one_gpu("slow"))
    status, data = answer(capsys, "compare", fast, slow)
    assert (status, data["summary"]) == (1, "Regression: 3 results are worse.")
    assert main(["compare", fast, slow]) == 1
    text = " ".join(capsys.readouterr().out.split())
    assert text.endswith("slow is behind fast in 3 of 6 results.")
    assert "and its arithmetic is the same, so memory-bound codes lose" in text


def test_compare_speaks_of_no_regression_where_another_machine_is_ahead(tmp_path, capsys):
    old = database(tmp_path / "old.sqlite", measured(1, dynamics(2, 20), system="old"))
    new = database(tmp_path / "new.sqlite", measured(2, dynamics(10, 96), system="new"))
    assert main(["compare", old, new]) == 0
    assert capsys.readouterr().out.endswith("No result shows new to be behind old.\n")


def test_no_choice_is_advised_against_a_machine_that_a_fault_slows(tmp_path):
    document = composed(load_dataset(build("faults-server", tmp_path)).latest())
    [advice] = document.front.recommendations
    assert advice.endswith("repaired, and test again before choosing.")
    assert "may come from the fault in slow" in body_words(document)
    assert "better buy" not in body_words(document)
