"""What a report holds, checked before it is rendered."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis.synthetic import MEMORY, Bench, info, node, result, server
from shakedown.config.report_options import ReportOptions
from shakedown.document.blocks import Bullets, Figure, Paragraph, Table
from shakedown.document.plots import picture
from shakedown.model import Case, Metric, Run
from shakedown.model.dataset import Dataset, Exclusion
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from shakedown.topics.base import evaluate


def composed(dataset, **options):
    return compose(evaluate(dataset), ReportInputs(ReportOptions(**options)))


def stored(tmp_path, *runs):
    store_runs(tmp_path / "results.sqlite", runs)
    return load_dataset(tmp_path / "results.sqlite").latest()


def section(document, name):
    return next(one for one in document.sections if one.name == name).blocks


def words(blocks):
    texts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            texts += [part for part in block.parts if isinstance(part, str)]
        elif isinstance(block, Bullets):
            texts += block.items
        elif isinstance(block, Table):
            texts += [block.caption, *(cell for row in block.body for cell in row)]
    return " ".join(texts)


def test_figures_follow_from_the_shape_of_the_data(tmp_path):
    document = composed(stored(tmp_path, server()))
    captions = " ".join(block.caption for block in document.blocks if isinstance(block, Figure))
    for shape in ("Topology", "each core with each GPU", "each pair", "Strong scaling", "by nb"):
        assert shape in captions
    assert "PCIe link runs at x4 instead of x16" in words(document.abstract)
    assert "Reseat the card" in words(section(document, "conclusion"))
    assert "DIMMs (declared)" in words(section(document, "system"))


def test_a_section_without_data_is_one_line(tmp_path):
    skipped = Case("x", "gemm", "shakedown", {}, {"rate": MEMORY}, unlaunched_reason="no GPU")
    document = composed(stored(tmp_path, Run(info(), [skipped])))
    for name in ("system", "gemm", "energy", "comparison"):
        assert len(section(document, name)) == 1
    assert "no GPU" in words(section(document, "gemm"))
    assert "The verdict on health is unknown" in words(document.abstract)


def test_flags_and_an_unfinished_run_are_shown(tmp_path):
    bench = Bench()
    bench.add("stream", {"device": "gpu"}, {"triad": (MEMORY, 3000)}, flags=["thermal-throttle"])
    document = composed(stored(tmp_path, Run(info(finished=False), bench.cases, [node()])))
    assert "Unfinished" in document.notice
    assert "had not finished" in words(document.abstract)
    assert "Flagged thermal-throttle" in words(section(document, "stream"))
    assert "because of its temperature" in words(section(document, "limits"))


def test_an_exclusion_is_listed_and_is_no_failure():
    row = result(1, status="invalid", reason="excluded: a loose cable", value=None)
    exclusion = Exclusion("a loose cable", "2026-02-03T00:00:00Z", [row.key], [row])
    document = composed(Dataset({"a": info()}, [row, result(2, {"n": 1})], {}, [exclusion]))
    assert "a loose cable" in words(section(document, "limits"))
    assert "attention" not in words(document.abstract)


def test_chosen_sections_come_first_and_none_is_lost(tmp_path):
    dataset = stored(tmp_path, server(2))
    usual = [one.name for one in composed(dataset).sections]
    chosen = [one.name for one in composed(dataset, sections=["conclusion", "nbody"]).sections]
    first = ["health", "conclusion", "nbody"]  # no order may bury the verdict
    assert chosen == [*first, *(name for name in usual if name not in first)]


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
def test_every_exhibit_of_any_report_is_referred_to(dataset):
    blocks = composed(dataset).blocks
    exhibits = [block.label for block in blocks if isinstance(block, Figure | Table)]
    parts = [part for block in blocks if isinstance(block, Paragraph) for part in block.parts]
    assert {part.label for part in parts if not isinstance(part, str)} == set(exhibits)


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(odd_datasets())
def test_every_figure_of_any_report_can_be_drawn(dataset):
    for block in composed(replace(dataset, machines={})).blocks:
        if isinstance(block, Figure):
            assert b"<svg" in picture(block.draw(), ["svg"])["svg"]
