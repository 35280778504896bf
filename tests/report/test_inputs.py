"""Whose options a report uses, as runs and --study follow one another."""

import tarfile
from dataclasses import asdict

import pytest

from analysis.synthetic import MEMORY, Bench, info
from shakedown.cli.report_options import given_inputs
from shakedown.config.report_options import ReportOptions
from shakedown.config.study import load_study, study_names
from shakedown.core.paths import PROJECT
from shakedown.model import Run
from shakedown.report.inputs import keep, kept_or, stored_inputs, usual_inputs
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs


class Folder:
    def __init__(self, path):
        self.path, self.database, self.runs = path, path / "results.sqlite", 0

    def run(self, name, options=None, question=None):
        """A run of a shipped study, or with `options` of the user's own."""
        self.runs += 1
        bench = Bench()
        bench.add(name, {}, {"rate": (MEMORY, 10)})
        if options is None:
            options, question, given = load_study(name).report, load_study(name).question, name
        else:
            given = f"{name}.yaml"
        study = {"name": name, "question": question, "report": asdict(options)}
        fields = {"id": f"new-{self.runs}", "command": f"bin/shakedown run --study {given}"}
        store_runs(self.database, [Run(info(study=study, **fields), bench.cases)])

    def give(self, text):
        (self.path / "edits.yaml").write_text(text)
        dataset = load_dataset(self.database).latest()
        inputs = given_inputs(str(self.path / "edits.yaml"), dataset)
        keep(inputs, stored_inputs(self.database, dataset), self.path)
        return inputs

    def inputs(self, *runs):
        dataset = load_dataset(self.database)
        dataset = (dataset.of_runs(list(runs)) if runs else dataset).latest()
        return kept_or(stored_inputs(self.database, dataset), self.path)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def released(tmp_path):
    """Written by the first release: an authored run, a plain one, and then `report --study`."""
    with tarfile.open(PROJECT / "tests/formats/kept-study-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Folder(tmp_path / "results")


def test_options_kept_by_the_release_last_until_a_run_brings_others(released):
    assert released.inputs().options.title == "Kept title"
    released.run("ours", ReportOptions(title="Stored title"))
    released.run("gpu-server")
    assert released.inputs().options.text == {"conclusion": "Buy {it} at {{once}}."}
    released.run("ours", ReportOptions(title="Another title"))
    assert released.inputs().options.title == "Another title"


def test_the_defaults_that_the_release_stored_displace_nothing(released):
    (released.path / "report-study/study.json").unlink()
    assert released.inputs().options.title == "Stored title"


@pytest.mark.parametrize("shipped", study_names())
def test_a_shipped_study_displaces_no_authors_text(folder, shipped):
    folder.run("ours", ReportOptions(text={"introduction": "Ours."}))
    folder.run(shipped)
    assert folder.inputs().options.text == {"introduction": "Ours."}
    assert folder.inputs().options.criteria == load_study(shipped).report.criteria
    folder.give("report: {title: Given}")
    folder.run(shipped)
    assert folder.inputs().options.title == "Given"


def test_several_studies_have_no_one_question(folder):
    folder.run("quick")
    folder.run("quick")
    asked = load_study("quick").question
    assert (folder.inputs().question, folder.inputs().options.answer) == (asked, "health")
    folder.run("vendor-lab")
    both = folder.inputs()
    assert (both.name, both.question, both.options.answer) == (None, None, None)
    assert both.options.chapters == []
    assert folder.inputs("new-2").question == asked


def test_an_authors_question_is_not_put_over_another_studys_results(folder):
    folder.run("ours", ReportOptions(title="Ours", answer="survey"), "Is it quiet?")
    assert folder.inputs().question == "Is it quiet?"
    folder.run("quick")
    both = folder.inputs()
    assert (both.options.title, both.question, both.options.answer) == ("Ours", None, None)


def test_a_file_of_edits_leaves_the_studys_question_while_it_is_the_only_one(folder):
    folder.run("quick")
    given = folder.give("report: {title: Given}")
    assert (given.question, given.options.answer) == (load_study("quick").question, "health")
    assert folder.inputs() == given
    folder.run("cluster")
    assert (folder.inputs().options.title, folder.inputs().question) == ("Given", None)


def test_a_shipped_study_that_was_stored_without_an_answer_gets_its_own():
    dataset = load_dataset(PROJECT / "examples/h100-server/results.sqlite")
    usual = usual_inputs(dataset.of_runs(["20261225-113203-58fcc8"]))
    assert (usual.options.answer, usual.options.text) == ("server", {})
