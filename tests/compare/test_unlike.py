"""Comparing systems that ran the same work in different ways, and the comparison's report."""

from pathlib import Path

import pytest

from shakedown.cli.main import main
from shakedown.compare.comparison import compare
from shakedown.compare.matching import Selection, select_results
from shakedown.machine import Cpu, Machine
from shakedown.report.comparison import compose_comparison
from shakedown.store.read import load_dataset
from support.documents import body_words, front_words
from support.rivals import dynamics, on_gpus
from support.verdicts import answer, case, database, measured


@pytest.fixture
def sides(tmp_path):
    def store(old, new, names=("old", "new")):
        return [
            database(tmp_path / f"{day}.sqlite", measured(day, *cases, system=name))
            for day, cases, name in zip((1, 2), (old, new), names, strict=True)
        ]

    return store


OLD = [dynamics(1.6, 20), dynamics(2, 20, threads=2), dynamics(3.8, 40, 2)]


def test_unlike_nodes_face_each_other_at_their_best(sides, capsys):
    old, new = sides(OLD, [dynamics(10, 96)])
    status, data = answer(capsys, "compare", old, new)
    [result] = data["results"]
    assert (status, result["verdict"], result["by"]) == (0, "faster", "node")
    assert result["ratio"] == pytest.approx(5)
    assert "96 processes, against 20 processes of 2 threads" in result["notes"][0]
    assert data["summary"].startswith("Node for node, new is 5.00× as fast as old.")
    assert len(data["only_in_baseline"]) == 2
    assert answer(capsys, "compare", new, old)[0] == 1


def test_other_work_is_still_no_case_in_common(sides):
    assert main(["compare", *sides(OLD, [dynamics(10, 96, dataset="peptide")])]) == 2


def test_the_unit_decides(sides, tmp_path, capsys):
    both = sides([on_gpus(100, 2)], [on_gpus(240, 8)])
    study = tmp_path / "prices.yaml"
    study.write_text("report: {currency: EUR, systems: {old: {price: 10}, new: {price: 12}}}")
    for by, status, ratio in (("node", 0, 2.4), ("gpu", 1, 0.6), ("cost", 0, 2)):
        got, data = answer(capsys, "compare", *both, "--by", by, "--study", study)
        assert (got, data["results"][0]["ratio"]) == (status, pytest.approx(ratio))
    assert main(["compare", *both, "--by", "density", "--study", str(study)]) == 2
    assert "rack_units" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--by", "node"]])
def test_a_better_best_hides_no_regression_of_one_system(sides, capsys, options):
    both = sides(OLD, [dynamics(1, 20), dynamics(3, 10, threads=4)], ("a", "a"))
    status, data = answer(capsys, "compare", *both, *options)
    worse = [one["ratio"] for one in data["results"] if one["regression"]]
    assert (status, worse) == (1, [pytest.approx(1 / 1.6)])


def test_a_better_best_hides_no_lost_case(sides, capsys):
    both = sides(OLD, [dynamics("failed", 20), dynamics(10, 96)])
    status, data = answer(capsys, "compare", *both, "--by", "node")
    assert (status, len(data["lost"])) == (1, 1)


def test_one_system_that_ran_other_cases_is_left_in_doubt(sides, capsys):
    both = sides([case(100), *OLD], [case(100), dynamics(2, 16)], ("a", "a"))
    assert answer(capsys, "compare", *both)[0] == 3
    assert answer(capsys, "compare", *both, "--by", "node")[0] == 3


def reported(old, new):
    selections = (Selection(path, load_dataset(Path(path))) for path in (old, new))
    return compose_comparison(compare(*select_results(*selections), 0.02), [])


def test_page_1_of_a_regression(sides):
    before = [case(100), dynamics(2, 20), dynamics(4, 40, 2)]
    after = [case(80), dynamics(2, 20), dynamics("failed", 40, 2)]
    document = reported(*sides(before, after, ("a", "a")))
    assert document.front.answer[0].startswith("Regression: 1 result is worse and 1 case")
    assert [line[-1] for line in document.front.scorecard.body] == [
        "Lost",
        "Worse",
        "No regression",
    ]
    assert [bar.value for bar in document.front.chart.draw().bars] == pytest.approx([0.8, 1])
    assert [one.title for one in document.body] == [
        "The candidate has lost results of GROMACS",
        "The candidate is worse in STREAM",
    ]
    assert "method" in [one.name for one in document.appendix]


def test_page_1_of_unlike_systems(sides):
    document = reported(*sides(OLD, [dynamics(10, 96), dynamics(15.2, 192, 2)]))
    assert front_words(document).startswith("Node for node, new is 5.00× as fast as old.")
    assert "with 20 processes of 2 threads" in body_words(document)


def test_a_slower_machine_is_a_choice_and_has_nothing_to_undo(sides):
    document = reported(*sides([dynamics(10, 96)], OLD))
    assert document.front.answer == ["Node for node, new is 0.20× as fast as old."]
    assert document.front.recommendations[0].startswith("Choose old")
    assert [one.title for one in document.body] == ["Node for node, new is behind old"]


@pytest.mark.parametrize(("cpu", "is_other"), [("First CPU", False), ("Second", True)])
def test_nodes_of_one_name_but_other_processors_are_two_machines(tmp_path, cpu, is_other):
    def side(name, model):
        node = Machine(host="n1", cpu=Cpu(model=model))
        made = measured(1, dynamics(2, 20, host="n1"), system=name, machines=[node])
        path = database(tmp_path / name, made)
        return Selection(path, load_dataset(Path(path)))

    both = select_results(side("old", "First"), side("new", cpu))
    assert bool(compare(*both, 0.02).two_machines) == is_other


def test_a_case_on_all_gpus_says_how_many_the_baseline_had(sides):
    def on_all(rate, count):
        return dynamics(rate, "all", device="gpu", gpus="all", resolved={"gpus": count})

    document = reported(*sides([on_all(80, 8)], [on_all(40, 4)], ("a", "a")))
    assert "(against 8 GPUs)" in document.front.scorecard.body[0][0]


def test_the_cpus_of_gpu_machines_have_a_mean_of_their_own(sides):
    old, new = [on_gpus(80, 8), dynamics(2, 16)], [on_gpus(40, 4), dynamics(4, 32)]
    front = reported(*sides(old, new)).front
    assert front.answer[0] == (
        "Node for node, new (4 GPUs) is 0.50× as fast as old (8 GPUs). "
        "Node for node on the CPUs alone, new is 2.00× as fast as old."
    )
    assert front.scorecard.body[0][0].endswith("(4 GPUs against 8)")
