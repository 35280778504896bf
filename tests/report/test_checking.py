"""Misspelt report options are refused before anything is measured."""

import subprocess
import sys

import pytest

from shakedown.answers.base import all_kinds
from shakedown.config.options import read_options
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.pipeline.start import whole_setup
from shakedown.report.checking import answer_kinds


def start(tmp_path, report):
    study = tmp_path / "study.yaml"
    study.write_text(f"experiments: [{{benchmark: stream}}]\nreport: {report}")
    return whole_setup(read_options({"study": str(study)})).study.report


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ("{answer: survy}", "report.answer: there is no 'survy'; did you mean 'survey'?"),
        ("{answer: base}", "there is no 'base'"),
        ("{hide: [fig-straem]}", "report.hide: .* did you mean 'fig-stream'?"),
        ("{headline: gpu-memmory}", "report.headline: .* did you mean 'gpu-memory'?"),
        ("{headline: stream, hide: stream}", "is the headline, and is also under hide"),
        ("{title: '{{value strem triad}}'}", "did you mean 'stream'?"),
        ("{text: {abstract: '{{value stream traid}}'}}", "text.abstract: .*'triad'?"),
        ("{title: '{{vaule stream}}'}", "did you mean 'value'?"),
        ("{names: {a: X, b: x}}", "'a' and 'b' would both be called"),
    ],
)
def test_a_slip_stops_a_run_at_its_start(tmp_path, report, message):
    with pytest.raises(InputError, match=message):
        start(tmp_path, report)


def test_names_that_results_may_yet_bring_are_let_through(tmp_path):
    report = "{hide: [transfers, fig-stream-2], headline: gpu-memory, title: '{{value for money}}'}"
    assert start(tmp_path, report).hide == ["transfers", "fig-stream-2"]


def test_the_kinds_of_answer_are_known_without_importing_them():
    assert answer_kinds() == sorted(all_kinds())
    code = "import sys, shakedown.report.checking as c; c.answer_kinds(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT / "src", text=True)
    assert {"scipy", "shakedown.topics", "shakedown.arguments"}.isdisjoint(loaded.split())
