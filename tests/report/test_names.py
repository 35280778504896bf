"""Display names change the words of a report, and nothing else."""

import re

import pytest

from analysis.synthetic import MEMORY, Bench, info
from shakedown.config.report_options import ReportOptions
from shakedown.document.results import subject
from shakedown.model import Run
from shakedown.report.inputs import ReportInputs, evaluation_for
from support.documents import composed, stored, words

NAMES = {"sysa": "Old rack", "sysb": "New rack", "wrk": "Solver", "vrt": "Tuned", "dts": "Wing"}


def run(system, speed, **fields):
    bench = Bench()
    for params in ({"dataset": "dts"}, {"dataset": "dts", "variant": "vrt"}):
        bench.add("wrk", params, {"rate": (MEMORY, speed * len(params))})
    return Run(info(system, **fields), bench.cases)


def evaluated(dataset, names):
    return evaluation_for(ReportInputs(ReportOptions(names=names)), dataset, None)


def test_no_stored_name_is_left_and_no_number_moves(tmp_path):
    dataset = stored(tmp_path, run("sysa", 10, id="r1"), run("sysb", 30, id="r2"))
    named, plain = composed(dataset, names=NAMES), composed(dataset)
    runs = next(one for one in named.blocks if "The runs behind" in getattr(one, "caption", ""))
    assert runs.header[1:3] == ["System", "Stored as"]
    assert [line[1:3] for line in runs.body] == [["Old rack", "sysa"], ["New rack", "sysb"]]
    assert "Stored as" not in words(plain.blocks)
    sections = [one for one in [*named.body, *named.appendix] if one.name != "reproduce"]
    texts = (f"{one.title} {words(one.blocks)}" for one in sections)
    text = " ".join([named.title, words(named.front.blocks), *texts])
    assert [name for name in NAMES if name in text] == []
    assert all(shown in text for shown in NAMES.values())
    numbers = [sorted(re.findall(r"\d[\d.]*", words(one.blocks))) for one in (named, plain)]
    assert numbers[0] == numbers[1]


def test_labels_still_tell_configurations_apart(tmp_path):
    runs = [run("sysa", 10, id=dimms, labels={"dimms": dimms}) for dimms in ("8", "12")]
    context = evaluated(stored(tmp_path, *runs), {"sysa": "Rack", "sysa (dimms=8)": "Balanced"})
    assert {context.name(one) for one in context.configurations} == {"Balanced", "Rack (dimms=12)"}


def test_two_things_cannot_be_given_one_name():
    with pytest.raises(ValueError, match="'a' and 'b' would both be called 'the  rack'"):
        ReportOptions(names={"a": "The rack", "b": "the  rack"})


def test_a_name_that_another_system_has_is_refused_aloud(tmp_path, capsys):
    dataset = stored(tmp_path, run("sysa", 10), run("sysb", 30))
    context = evaluated(dataset, {"sysa": "SYSB", "wrk": "Solver", "dst": "Wing"})
    assert [context.name(one) for one in ("sysa", "sysb")] == ["sysa", "sysb"]
    assert subject(context.dataset.results[0]).startswith("Solver")
    said = capsys.readouterr().err
    assert "'sysa' keeps its name, or it could not be told from 'sysb'" in said
    assert "no result has 'dst', so it is not used; did you mean 'dts'?" in said


def test_two_systems_may_swap_names(tmp_path):
    dataset = stored(tmp_path, run("sysa", 10), run("sysb", 30))
    assert evaluated(dataset, {"sysa": "sysb", "sysb": "sysa"}).name("sysa") == "sysb"
