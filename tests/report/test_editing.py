"""The authors' headline, and what they hide."""

import re

import pytest

from analysis.synthetic import cluster, node, server
from shakedown.arguments.base import Assessment
from shakedown.config.report_options import ReportOptions
from shakedown.document.blocks import Figure, Paragraph, Table
from shakedown.model import Run
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs
from shakedown.report.labels import labelled
from shakedown.topics.base import evaluate
from support.documents import front_words, stored, words

TERMS = b"""
- {benchmark: linpack, metric: rate, min: 900 TFLOP/s}
- {benchmark: nbody, metric: rate, min: 1 GFLOP/s}
"""


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """GPU 2 has a narrow link, which is its one fault."""
    return evaluate(stored(tmp_path_factory.mktemp("server"), server(4)))


@pytest.fixture(scope="module")
def arguments(context):
    return Assessment(context, ReportOptions(), {}).arguments


def report(context, **options):
    inputs = ReportInputs(ReportOptions(**options), files={"terms.yaml": TERMS})
    return labelled(compose(context, inputs))


def names(document):
    sections = [one.name for one in [*document.body, *document.appendix]]
    return [*sections, *(one.label for one in document.blocks if isinstance(one, Figure | Table))]


def assert_nothing_dangles(document):
    cited = [part for one in document.blocks if isinstance(one, Paragraph) for part in one.parts]
    assert {part.label for part in cited if not isinstance(part, str)} <= set(names(document))
    assert "that is not shown" not in words(document.blocks)


def test_whatever_argument_is_hidden_is_gone_and_the_verdict_stays(context, arguments):
    verdict = report(context, answer="health").front.answer[0]
    assert "not healthy" in verdict
    for one in arguments:
        document = report(context, answer="health", hide=[one.name])
        text = words(document.blocks) + " ".join(section.title for section in document.body)
        own = [one.claim, one.summary, one.evidence, one.exhibit and one.exhibit.caption]
        assert [part for part in own if part and part in text] == []
        assert document.front.answer[0] == verdict
        assert len(document.front.answer) <= 3
        assert one.status != "fault" or "The authors have hidden" in document.front.answer[-1]
        assert_nothing_dangles(document)


@pytest.mark.parametrize("answer", ["health", "survey", "server"])
@pytest.mark.parametrize("hidden", ["health", "transfer"])
def test_hiding_a_fault_is_stated_with_the_verdict(context, answer, hidden):
    said = report(context, answer=answer, hide=[hidden]).front.answer[-1]
    assert re.fullmatch(r"The authors have hidden .* 1 fault; the verdict is still “faulty”.", said)


@pytest.mark.parametrize("hidden", ["acceptance", "linpack"])
def test_hiding_a_failed_clause_is_stated_with_the_verdict(context, hidden):
    whole = report(context, criteria="terms.yaml").front.answer
    answer = report(context, criteria="terms.yaml", hide=[hidden]).front.answer
    assert answer[0] == whole[0]
    assert "1 unmet clause" in answer[-1]
    assert "not accepted" in answer[-1]


def test_the_statement_does_not_push_a_shown_fault_off_page_1(tmp_path):
    context = evaluate(stored(tmp_path, cluster(8)))
    whole = report(context, answer="health").front.answer
    answer = report(context, answer="health", hide=["stream"]).front.answer
    assert "n003" in whole[1]
    assert answer[:2] == whole[:2]
    assert "The authors have hidden" in answer[2]


def test_hiding_what_is_sound_needs_no_statement(context):
    document = report(context, criteria="terms.yaml", hide=["p2p"])
    assert "hidden" not in front_words(document)
    shown = (one for one in document.blocks if isinstance(one, Figure | Table) and one.rows)
    assert all({row.benchmark for row in one.rows} != {"p2p"} for one in shown)


def test_a_first_sentence_goes_only_if_it_quotes_what_is_hidden(tmp_path):
    run = server(16)
    cases = [one for one in run.cases if one.benchmark in ("stream", "p2p", "nbody")]
    context = evaluate(stored(tmp_path, Run(run.info, cases, [node(gpus=16)])))
    first = report(context, answer="server").front.answer[0]
    assert "N-body keeps" in first
    assert first in report(context, answer="server", hide=["p2p"]).front.answer
    assert "N-body" not in front_words(report(context, answer="server", hide=["nbody"]))


def test_page_1_has_another_chart_in_place_of_one_with_a_hidden_benchmark(context):
    def charted(**options):
        chart = report(context, answer="server", **options).front.chart
        return {row.benchmark for row in chart.rows}

    assert {"stream", "nbody"} <= charted()
    assert "stream" not in charted(hide=["stream"])


def test_a_hidden_figure_takes_its_references_and_renames_no_other(context):
    whole = report(context)
    figures = [one.label for one in whole.blocks if isinstance(one, Figure)]
    for label in [*figures[:3], figures[-1]]:
        document = report(context, hide=[f"#{label}"])
        assert [one.label for one in document.blocks if isinstance(one, Figure)] == [
            other for other in figures if other != label
        ]
        assert_nothing_dangles(document)


def test_the_headline_leads_page_1_and_the_verdict_and_fault_follow(context, arguments):
    whole = report(context, answer="health").front
    lead = next(one for one in arguments if one.section == "nbody" and one.summary and one.exhibit)
    front = report(context, answer="health", headline=lead.name).front
    assert front.answer == [lead.summary, *whole.answer[:2]]
    assert front.chart.caption == lead.exhibit.caption


def test_an_unknown_name_is_told_with_those_there_are(context, capsys):
    assert names(report(context, hide=["fig-nbodie"], headline="soak")) == names(report(context))
    said = capsys.readouterr().err
    assert re.search(r"hide: this report has no 'fig-nbodie'; did you mean .* linpack, ", said)
    assert re.search(r"headline: the body has no section 'soak'.* transfers", said)
