"""Criteria as people save them."""

import io
import re
from pathlib import Path

import openpyxl
import pytest

from shakedown.acceptance.reading import parse_criteria
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT

HEADER = "benchmark,metric,min,max,unit,device\n"
PLAIN = HEADER + "stream,triad,2900.5,,GB/s,gpu\n"


def limit_of(clause):
    return f"{clause.requirement or clause.limit}" + (f", {clause.quorum}" if clause.quorum else "")


def read(content, name="criteria.csv"):
    content = content.encode() if isinstance(content, str) else content
    clauses = parse_criteria(content, Path(name)).clauses
    return [(one.benchmark, one.metric, limit_of(one), *map(str, one.filters)) for one in clauses]


def workbook(*sheets):
    """A cell is a value, or a value and its number format."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for y, row in enumerate(rows, 1):
            for x, cell in enumerate(row, 1):
                value, form = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(y, x, value).number_format = form
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "sep=;\nBenchmark;Metric;Min;Max;Unit;Device\nstream;triad;2.900,5;;GB/s;gpu\n",
        "Annex B,,\n\n Benchmark ,Metric,Minimum,Maximum,Units,device,Comments\n,,,\n"
        'Memory,,,\nstream,triad,"≥ 2,900.5",-,GB/s,gpu,"agreed, in May"\n',
        "benchmark,metric,min,device\nstream,triad,2900.5 GB/s,gpu",
        workbook(
            [["Notes"]],
            [HEADER.strip().split(","), ["stream", "triad", 2900.5, None, "GB/s", "gpu"]],
        ),
    ],
    ids=["mark", "unicode-text", "german", "annex", "own-unit", "workbook"],
)
def test_a_spreadsheet_however_it_was_saved(content):
    assert read(content) == [("stream", "triad", "≥ 2,900.5 GB/s", "device = gpu")]


def test_yaml_says_the_same():
    text = "Clauses:\n- {Benchmark: stream, metric: triad, min: 2900.5 GB/s, params: {device: gpu}}"
    assert read(text, "criteria.YML") == read(PLAIN)


def test_a_cell_that_is_formatted_as_a_percentage_means_what_it_shows():
    content = workbook(
        [
            HEADER.strip().split(","),
            ["stream", "triad", (0.85, "0%"), None, "% of peak"],
            ["stream", "triad", (85, '0"%"'), None, "% of peak"],
            ["stream", "triad", None, (0.005, "0.0%"), "spread between nodes"],
        ]
    )
    assert [one[2] for one in read(content, "criteria.xlsx")] == [
        "≥ 85% of ceiling",
        "≥ 85% of ceiling",
        "spread ≤ 0.5% between nodes",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row has the columns"),
        (HEADER, "no clauses"),
        ("benchmark,metric,unit\nstream,triad,GB/s\n", "lacks the column min or max or equals"),
        (HEADER + "stream,triad,,,GB/s,\n", "line 2: there is neither a min nor a max"),
        (HEADER + ",triad,1,,GB/s,\n", "line 2: the cell 'benchmark' is missing"),
        (HEADER + "stream,triad,TBD,,GB/s,\n", "line 2: min: 'TBD' is not a number"),
        (HEADER + "stream,triad,9,5,GB/s,\n", "above the max"),
        (HEADER + 'stream,triad,"2,900",,GB/s,\n', "'2,900' is ambiguous"),
        (HEADER.replace(",", ";") + "stream;triad;2,900;;GB/s;\n", "'2,900' is ambiguous"),
        (HEADER + "stream,triad,0.85,,% of ceiling,\n", "write 85% or 0.85%"),
        (HEADER + "stream,triad,85%,,GB/s,\n", "mixes a percentage with a unit"),
        (HEADER + "stream,triad,85,,% of celing,\n", "is not a unit"),
        (HEADER + "stream,triad,3,,% spread,\n", "a spread has a max"),
        (HEADER + "stream,triad,≤ 3,,GB/s,\n", "is not a number"),
        (HEADER + "stream,triad,1,,GB/s,gpu\nstream,triad,29", "cut off"),
        (b"%PDF-1.7", "it is a PDF"),
    ],
)
def test_what_could_be_misread_is_refused(content, message):
    with pytest.raises(InputError, match=f"^criteria.csv: .*{message}"):
        read(content)


def test_a_sheet_with_a_misspelt_heading_is_not_passed_over():
    good = [["benchmark", "metric", "min", "unit"], ["stream", "triad", 1, "GB/s"]]
    with pytest.raises(InputError, match="lacks the column metric"):
        read(workbook(good, [["benchmark", "metirc", "min", "unit"], good[1]]), "criteria.xlsx")


def test_a_misspelt_key_is_refused():
    with pytest.raises(InputError, match=r"clauses\[1\]: unknown key 'mn'; did you mean 'min'"):
        read("- {benchmark: stream, metric: triad, mn: 1 GB/s, max: 2 GB/s}", "criteria.yaml")


@pytest.mark.parametrize(
    ("row", "limit"),
    [
        ("Inventory;GPUs per node;;;8 × H100 SXM;", "8 × H100 SXM"),
        ("inventory;Number of GPUs;8;;;H100 SXM", "≥ 8 × H100 SXM"),
        ("inventory;gpus;;;8x H100 GPUs;per node", "8 × H100"),
        ("inventory;InfiniBand ports;;;at least 8 x NDR;", "≥ 8 × 400 Gb/s"),
        ("inventory;ports;8 ports at 400 Gbit/s;;;", "≥ 8 × 400 Gb/s"),
        ("inventory;Port speed;400;;;Gb/s", "≥ 400 Gb/s"),
        ("inventory;link speed;;;400G;", "400 Gb/s"),
        ("inventory;Node count;32;;;nodes", "≥ 32"),
        ("inventory;RAM per node;1,5;;;TB", "≥ 1.5 TB"),
        ("inventory;memory;;;≥ 2 TB;", "≥ 2 TB"),
        ("inventory;Driver version;550.90.07;;;", "≥ 550.90.07"),
        ("inventory;driver;;;550.90 or later;", "≥ 550.90"),
        ("inventory;driver;;;550 or 570;", "550 or 570"),
        ("Counters;Xid errors;;;none;", "0"),
        ("counter;link drops;;0;;", "≤ 0"),
        ("errors;Failed tests;;;no more than 2;", "≤ 2"),
        ("coverage;GPUs tested;100;;;%", "all"),
        ("coverage;GPUs;9,95E+01;;;%", "at least 99.5%"),
        ("ｃｏｖｅｒａｇｅ;nodes;31/32;;;", "at least 31 of 32"),
        ("coverage;nodes;;;at least 31 of 32 nodes;", "at least 31 of 32"),
        ("stream;triad;95;;;% of the fleet's median", "≥ 95% of median"),
        ("stream;triad;;;at least 2.900,5;GB/s", "≥ 2,900.5 GB/s"),
        ("check;failures;;;pass;", "≤ 0"),
    ],
)
def test_the_words_of_a_tender(row, limit):
    assert read(f"Benchmark;Metric;Min;Max;Must be;Unit\n{row}\n")[0][2] == limit


@pytest.mark.parametrize("column", ["min_nodes", "Nodes passing", "nodes", "min_devices"])
def test_31_of_32_is_understood_under_any_likely_heading(column):
    text = f"benchmark,metric,min,{column}\nstream,triad,1 GB/s,At least 31 of 32 nodes\n"
    assert read(text) == [("stream", "triad", "≥ 1 GB/s, at least 31 of 32")]


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("benchmark: inventory, metric: GPSu, min: 8", "inventory has no 'GPSu'"),
        ("benchmark: inventory, metric: memory, min: 2048", "needs a unit"),
        ("benchmark: inventory, metric: ports, min: 8 x 400 GB/s", "not a port's speed"),
        ("benchmark: inventory, metric: GPUs, min: 7.5", "whole numbers"),
        ("benchmark: inventory, metric: GPU model, min: H100", "under equals"),
        ("benchmark: inventory, metric: GPUs, min: 8, params: {precision: fp64}", "does not apply"),
        ("benchmark: counters, metric: link drops, min: 0", "need a max"),
        ("benchmark: counters, metric: port errors, max: 10 per hour", "cannot be in 'per hour'"),
        ("benchmark: coverage, metric: nodes, min: 0.95", "not a number of nodes"),
        ("benchmark: coverage, metric: nodes, min: 1", "is ambiguous"),
        ("benchmark: coverage, metric: nodes, min: 0.95, unit: '%'", "is ambiguous"),
        ("benchmark: inventry, metric: GPUs, equals: 8", "one of inventory"),
        ("benchmark: stream, metric: triad, equals: 3 TB/s", "give a min or a max"),
        ("benchmark: stream, metric: triad, min: 3 TB/s, min_nodes: 33 of 32", "more than all"),
        ("benchmark: stream, metric: triad, min: 3 TB/s, min_nodes: 250 of 256 GPUs", "of nodes"),
        ("benchmark: stream, metric: triad, max: 5% spread, min_nodes: 31", "% of median"),
    ],
)
def test_a_clause_that_could_mean_something_else_is_refused(clause, message):
    with pytest.raises(InputError, match=message):
        read(f"- {{{clause}}}", "criteria.yaml")


@pytest.mark.parametrize("fact", ["driver", "port firmware", "kernel"])
def test_a_version_that_a_spreadsheet_made_a_number_is_refused(fact):
    rows = [["benchmark", "metric", "min"], ["inventory", fact, 28.40]]
    with pytest.raises(InputError, match=rf"row 2: .*format the {fact}'s version as text"):
        read(workbook(rows), "criteria.xlsx")


def test_the_manual_s_table_and_its_yaml_are_the_same_criteria():
    page = (PROJECT / "docs" / "acceptance.md").read_text(encoding="utf-8")
    texts = {kind: re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("csv", "yaml")}
    assert read(texts["csv"]) == read(texts["yaml"], "criteria.yaml")
    table, listed = (
        [
            (one.name, one.min_devices)
            for one in parse_criteria(text.encode(), Path(f"c.{kind}")).clauses
        ]
        for kind, text in texts.items()
    )
    assert table == listed
    assert len(table) == texts["csv"].count("\n") - 1
