"""Results quoted in authors' text."""

import pytest

from analysis.synthetic import ELAPSED, MEMORY, Bench, info, node
from shakedown.arguments.base import Assessment
from shakedown.config.report_options import ReportOptions
from shakedown.model import Case, Launch, Run
from shakedown.report.live_values import with_live_values
from support.documents import assessed, stored


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    runs = []
    for system, speed, gpus in (("old", 1, 4), ("new", 2, 8)):
        bench = Bench()
        for gpu, value in enumerate((838, 400, 900)):
            figures = {"triad": (MEMORY, value * speed)}
            bench.add("stream", {"device": "gpu", "gpu": gpu}, figures, noise=0)
        bench.add("solve", {"bytes": 2**26}, {"elapsed": (ELAPSED, 300 / speed)}, noise=0)
        bench.add("wide", {"gpus": gpus}, {"elapsed": (ELAPSED, 50)}, noise=0)
        bench.add("busy", {}, {"elapsed": (ELAPSED, 7)}, noise=0, flags=["busy-cores"])
        bench.add("split", {"gpu": 0}, {"elapsed": (ELAPSED, 7)}, noise=0)
        bench.add("both", {}, {"elapsed": (ELAPSED, 7), "rate": (MEMORY, 7)})
        crash = [Launch(1, "failed", "it crashed")]
        bench.cases.append(Case("x", "split", "shakedown", {"gpu": 1}, {"elapsed": ELAPSED}, crash))
        runs.append(Run(info(system), bench.cases, [node(gpus=3)]))
    return stored(tmp_path_factory.mktemp("live"), *runs)


def title(dataset, text):
    return with_live_values(assessed(dataset, title=text)).title


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("value stream triad system=old gpu=0", "838 GB/s"),
        (" Value  STREAM triad\nsystem = old, gpu = 1 ", "400 GB/s"),
        ("value solve elapsed bytes=64 MiB system='new'", "150 s"),
        ("value lowest stream triad system=new", "800 GB/s"),
        ("value median stream triad system=old", "838 GB/s"),
        ("value highest stream triad system=old gpu<=1", "838 GB/s"),
        ("share stream triad system=new gpu=0", "50%"),  # of an H100's 3,352 GB/s
        ("ratio solve elapsed system=old vs system=new", "2.00×"),
        ("speedup solve elapsed system=new vs system=old", "2.00×"),
        ("speedup median stream triad system=new vs system=old", "2.00×"),
        ("value busy elapsed system=old", "7 s (disturbed)"),
        ("value solve system=old", "300 s"),
        ("verdict", "faulty"),
    ],
)
def test_a_result_is_quoted(dataset, capsys, typed, printed):
    assert title(dataset, f"It is {{{{{typed}}}}}.") == f"It is {printed}."
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("value stream triad gpu=0", "2 results match; choose by system (old and new)"),
        ("value stream triad system=old", "gpu (0, 1 and 2), or put lowest or median or highest"),
        ("value median stream triad", "6 results match"),
        ("value strem triad", "did you mean 'stream'?"),
        ("value stream traid", "did you mean 'triad'?"),
        ("value strem", "did you mean 'stream'?"),
        ("value both system=old", "name one of its metrics: elapsed and rate"),
        ("vaule stream triad", "did you mean 'value'?"),
        ("value stream triad gpu=7", "no result has gpu = 7"),
        ("value stream triad sytem=old", "did you mean 'system'?"),
        ("value stream triad system=old gpu=0 gpu=1", "one setting twice"),
        ("value split elapsed system=old", "2 results match"),
        ("value lowest split elapsed system=old", "it crashed"),
        ("share solve elapsed system=old", "its peak is not known"),
        ("ratio solve elapsed system=old", "need it"),
        ("ratio solve elapsed system=old vs new", "need it"),
        ("value solve elapsed system=old vs system=new", "only ratio and speedup"),
        ("ratio solve elapsed system=old vs system=old", "the same result"),
        ("speedup wide elapsed system=new vs system=old", "also differ in gpus"),
        ("verdict acceptance", "no criteria"),
    ],
)
def test_one_in_doubt_gives_no_number(dataset, capsys, typed, message):
    assert title(dataset, f"{{{{{typed}}}}}") == f"{{{{{typed}}}}}"
    said = capsys.readouterr().err
    assert f"title: {{{{{typed}}}}} is printed as typed" in said
    assert message in said


def test_other_braces_and_code_are_text(dataset, capsys):
    text = "{a} {{}} {{ name }} {{< env X >}} {{7*7}} {% if %} `{{verdict}}`\n```\n{{verdict}}\n```"
    assert with_live_values(assessed(dataset, text={"x": text})).text == {"x": text}
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("most", "verdict"), [(100, "not accepted"), (400, "inconclusive")])
def test_with_criteria_the_verdict_is_on_them(dataset, most, verdict):
    clauses = f"clauses: [{{benchmark: solve, metric: elapsed, max: {most} s}}]".encode()
    options = ReportOptions(title="{{verdict}}, {{verdict health}}", criteria="terms.yaml")
    assessment = Assessment(assessed(dataset).context, options, {"terms.yaml": clauses})
    assert with_live_values(assessment).title == f"{verdict}, faulty"
