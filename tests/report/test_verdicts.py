"""The acceptance section, the history, and the report of a comparison."""

import html
import re
from dataclasses import replace

import pytest

from analysis.synthetic import node
from shakedown.cli.main import main
from shakedown.config.report_options import ReportOptions
from shakedown.core.errors import InputError
from shakedown.document.blocks import Figure
from shakedown.document.plots import picture
from shakedown.report.author_files import author_files
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs
from shakedown.topics.base import evaluate
from support.documents import front_words, stored, words
from support.rolls import drained
from support.verdicts import as_measured, case, database, run

CRITERIA = "name,benchmark,metric,min,max,unit\n<b>Memory</b>,stream,triad,2.9,,TB/s\n"


def on_day(day, triad, driver="580", rate=100):
    machine = replace(node(gpus=1), gpu_driver=driver)
    cases = case(triad, device="gpu", gpu=0, host="n0"), case(rate, "gemm", "rate", host="n0")
    return run(day, *cases, machines=[machine])


def composed(dataset, criteria=None, **options):
    options = ReportOptions(criteria=criteria and "contract.csv", **options)
    files = {"contract.csv": criteria.encode()} if criteria else {}
    return compose(evaluate(dataset), ReportInputs(options, files=files))


def section(document, name):
    return next(one for one in document.appendix if one.name == name).blocks


def visible(path):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", path.read_text())).split())


def test_one_run_has_no_history_and_no_criteria_no_acceptance(tmp_path):
    document = composed(stored(tmp_path, on_day(1, 3000)))
    names = {one.name for one in [*document.body, *document.appendix]}
    assert names.isdisjoint({"history", "acceptance"})


def test_the_history_says_when_a_result_changed_and_what_else_did(tmp_path):
    runs = on_day(1, 3000), on_day(2, 3003), on_day(3, 2700, "590", rate="failed")
    blocks = section(composed(stored(tmp_path, *runs)), "history")
    text = words(blocks)
    assert "In run 3, STREAM triad (GPU 0) was 10% slower" in text
    assert "2 equivalent nothing recorded" in text
    assert "1 slower; 1 case without a value GPU driver 580 → 590" in text
    (figure,) = (block for block in blocks if isinstance(block, Figure))
    assert len(figure.rows) == 6
    assert b"no value" in picture(figure.draw(), ["svg"])["svg"]


def test_the_body_has_what_is_slower_than_before_and_what_else_changed(tmp_path):
    document = composed(stored(tmp_path, on_day(1, 3000), on_day(2, 2700, "590")))
    [history] = (one for one in document.body if one.name == "history")
    assert history.title == "1 result is slower than when last measured"
    assert "2,700 GB/s, against 3,000 GB/s on 2026-01-01" in words(history.blocks)
    assert "GPU driver 580 → 590" in words(history.blocks)


def test_the_verdict_leads_whatever_the_order_of_the_sections(tmp_path):
    document = composed(stored(tmp_path, on_day(1, 2700)), CRITERIA, sections=["system"])
    assert next(one.name for one in document.body if one.name != "introduction") == "acceptance"
    assert front_words(document).startswith("Do not accept")
    assert "≥ 2.9 TB/s FAIL 2.7 TB/s -6.9% GPU 0 of n0" in words(section(document, "acceptance"))


def test_the_section_names_a_drained_node_and_passes_no_synthetic_value(tmp_path):
    first = on_day(1, 3000)
    first = replace(first, info=replace(first.info, roll=[drained("n1")]))
    text = words(section(composed(stored(tmp_path, first), CRITERIA), "acceptance"))
    assert "NOT MEASURED" in text
    assert "the value is synthetic" in text
    assert "Missing or not tested: There is no current result for n1: drained (bad DIMM)" in text


def test_a_study_may_ask_for_the_known_good_limits(tmp_path):
    options = ReportOptions(criteria="known-good")
    assert author_files(options, tmp_path) == []
    document = compose(evaluate(stored(tmp_path, on_day(1, 3000))), ReportInputs(options))
    text = words(section(document, "acceptance"))
    assert text.startswith("Inconclusive")
    assert "Every part has a reference all INCONCLUSIVE" in text


def test_criteria_that_do_not_fit_cost_no_report(tmp_path):
    document = composed(stored(tmp_path, on_day(1, 3000)), CRITERIA.replace("TB/s", "TFLOP/s"))
    assert "could not be applied" in front_words(document)


def test_a_studys_criteria_are_checked_before_anything_is_measured(tmp_path):
    (tmp_path / "contract.csv").write_text(CRITERIA.replace("2.9", "lots"))
    with pytest.raises(InputError, match="line 2: min: 'lots' is not a number"):
        author_files(ReportOptions(criteria="contract.csv"), tmp_path)


@pytest.mark.slow
def test_the_report_takes_criteria_and_keeps_them(tmp_path):
    (tmp_path / "contract.csv").write_text(CRITERIA)
    path = database(tmp_path / "results.sqlite", as_measured(on_day(1, 3000)))
    command = ["report", "--db", path, "--format", "html"]
    assert main([*command, "--criteria", str(tmp_path / "contract.csv")]) == 0
    assert "<b>Memory</b> ≥ 2.9 TB/s PASS" in visible(tmp_path / "report.html")
    (tmp_path / "contract.csv").unlink()
    database(tmp_path / "results.sqlite", on_day(2, 2000))
    assert main(command) == 0
    assert "<b>Memory</b> ≥ 2.9 TB/s FAIL" in visible(tmp_path / "report.html")


@pytest.mark.slow
def test_a_comparison_renders_with_the_logs_of_both_sides(tmp_path):
    old = database(tmp_path / "old", on_day(1, 3000), on_day(2, 3001))
    new = database(tmp_path / "new", on_day(3, 2700, "590", rate="failed"))
    assert main(["compare", old, new, "--outdir", str(tmp_path / "out")]) == 1
    text = visible(tmp_path / "out" / "comparison.html")
    for expected in (
        "Regression: 1 result is worse and 1 case no longer gives a value",
        "GPU driver 580 590",
        "lists the 3 runs of a",
        "Synthetic data",
        "gave 3001",
        "gave 2700",
    ):
        assert expected in text
    assert (tmp_path / "out" / "comparison.pdf").read_bytes().startswith(b"%PDF")
