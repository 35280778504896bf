"""What a report holds, checked before it is rendered."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.synthetic import MEMORY, Bench, info, node, result, server
from shakedown.document.blocks import Figure, Paragraph, Table
from shakedown.document.plots import picture
from shakedown.model import Case, Metric, Run
from shakedown.model.dataset import Dataset, Exclusion
from support.documents import assessed, body_words, composed, front_words, section, stored, words
from support.verdicts import case, run


def test_charts_follow_from_the_shape_of_the_data_and_a_fault_reaches_page_1(tmp_path):
    document = composed(stored(tmp_path, server()), answer="server")
    figures = [block for block in document.blocks if isinstance(block, Figure)]
    for names in ({"core", "gpu"}, {"src", "dst"}, {"gpus"}, {"nb"}):
        assert any(one.rows and names <= one.rows[0].params.keys() for one in figures), names
    assert "fault" in " ".join(document.front.answer)
    assert "fault" in document.front.scorecard.statuses
    assert "x4 instead of x16" in body_words(document)
    assert "Reseat the card" in body_words(document)
    assert "DIMMs (declared)" in words(section(document, "system"))


def test_a_benchmark_without_data_has_no_section_and_its_reason_is_in_the_appendix(tmp_path):
    skipped = Case("x", "gemm", "shakedown", {}, {"rate": MEMORY}, unlaunched_reason="no GPU")
    document = composed(stored(tmp_path, Run(info(), [skipped])))
    assert {one.name for one in document.appendix}.isdisjoint({"gemm", "energy", "comparison"})
    assert "no GPU" in words(section(document, "limits"))
    assert "no GPU" not in body_words(document)
    assert "good" not in (document.front.scorecard.statuses if document.front.scorecard else [])
    assert "1 of 1 test could not run" in document.front.caveat


def test_flags_and_an_unfinished_run_are_shown(tmp_path):
    bench = Bench()
    bench.add("stream", {"device": "gpu"}, {"triad": (MEMORY, 3000)}, flags=["thermal-throttle"])
    document = composed(stored(tmp_path, Run(info(finished=False), bench.cases, [node()])))
    assert "Unfinished" in document.notice
    assert "had not finished" in document.front.caveat
    assert "thermal-throttle" in words(section(document, "stream"))
    assert "because of its temperature" in words(section(document, "limits"))
    assert "thermal-throttle" not in front_words(document) + body_words(document)


def test_an_exclusion_is_listed_and_is_no_failure():
    row = result(1, status="invalid", reason="excluded: a loose cable", value=None)
    exclusion = Exclusion("a loose cable", "2026-02-03T00:00:00Z", [row.key], [row])
    document = composed(Dataset({"a": info()}, [row, result(2, {"n": 1})], {}, [exclusion]))
    assert "a loose cable" in words(section(document, "limits"))
    assert "authors excluded 1 test" in document.front.caveat
    assert "fail" not in front_words(document)


def test_superseded_results_are_listed(tmp_path):
    document = composed(stored(tmp_path, run(1, case(700)), run(2, case(710)), run(3, case(720))))
    [earlier] = (one for one in section(document, "limits") if isinstance(one, Table))
    assert [line[-2:] for line in earlier.body] == [["2", "2"]]
    assert "none was excluded" not in words(section(document, "limits"))


def test_chosen_sections_come_first_and_none_is_lost(tmp_path):
    dataset = stored(tmp_path, server(2))
    usual, chosen = composed(dataset), composed(dataset, sections=["nbody", "method"])
    names = [one.name for one in usual.appendix]
    first = ["health", "nbody", "method"]  # no order may bury the verdict
    assert [one.name for one in chosen.appendix] == [*first, *(n for n in names if n not in first)]
    assert {one.name for one in chosen.body} == {one.name for one in usual.body}


def test_arguments_without_room_go_to_the_appendix_and_faults_never_do(tmp_path, monkeypatch):
    dataset = stored(tmp_path, server())
    monkeypatch.setattr("shakedown.report.body._PAGE_MM", 40)
    document, arguments = composed(dataset), assessed(dataset).arguments
    in_body = {one.name for one in document.body}
    moved = [one for one in arguments if one.name not in in_body]
    assert len(moved) > 3
    assert all(one.status != "fault" for one in moved)
    appendix = words(block for one in document.appendix for block in one.blocks)
    assert all(one.evidence in appendix for one in moved)


@pytest.mark.parametrize("ran", [["wave"], ["wave", "specfem3d"]])
def test_a_stand_in_is_named_only_where_the_original_did_not_run(tmp_path, ran):
    dataset = stored(tmp_path, run(1, *(case(10, name) for name in ran)))
    opening = words(
        section(composed(dataset, follows="X", stand_ins={"wave": ["specfem3d"]}), "introduction")
    )
    assert ("stand in" in opening) == (len(ran) == 1)


PARAMS = st.dictionaries(
    st.sampled_from(
        ["gpus", "ranks", "nodes", "threads", "gpu", "core", "src", "dst", "bytes", "nb", "variant"]
    ),
    st.sampled_from([0, 1, 2, 4, -1, 2.5, True, "all", ""]),
    max_size=3,
)
METRICS = [MEMORY, Metric("s", "lower"), Metric("us", "lower"), Metric("W", "lower"), Metric("")]


@st.composite
def odd_datasets(draw):
    """Parameters that mean something to analysis, with values that no benchmark would give."""
    base, metric = draw(PARAMS), draw(st.sampled_from(METRICS))
    rows = {}
    for _ in range(draw(st.integers(0, 8))):
        changes = draw(
            st.dictionaries(
                st.sampled_from([*base, "device"]),
                st.sampled_from([0, 1, 2, 8, "gpu", "cpu"]),
                max_size=2,
            )
        )
        values = draw(
            st.lists(st.sampled_from([0.0, 1e-9, 1.0, 1.01, 3e12, -2.0]), min_size=1, max_size=3)
        )
        row = result(values, base | changes, metric, system=draw(st.sampled_from("ab")))
        rows[row.key] = row
    return Dataset({name: info(name) for name in "ab"}, list(rows.values()), {"a": [node(gpus=2)]})


@settings(
    max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(odd_datasets())
def test_any_report_has_an_answer_no_empty_section_and_no_loose_reference(dataset):
    document = composed(dataset)
    assert 1 <= len(document.front.answer) <= 3
    assert all(one.blocks for one in [*document.body, *document.appendix])
    names = [one.name for one in document.body]
    assert len(names) == len(set(names))
    exhibits = [block.label for block in document.blocks if isinstance(block, Figure | Table)]
    parts = [part for one in document.blocks if isinstance(one, Paragraph) for part in one.parts]
    assert {part.label for part in parts if not isinstance(part, str)} <= set(exhibits)
    assert len(exhibits) == len(set(exhibits))


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(odd_datasets())
def test_every_figure_of_any_report_can_be_drawn(dataset):
    for block in composed(replace(dataset, machines={})).blocks:
        if isinstance(block, Figure):
            assert b"<svg" in picture(block.draw(), ["svg"])["svg"]
