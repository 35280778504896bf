import contextlib
import io
import random
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

from shakedown.core.errors import InputError
from shakedown.ingest.discovery import parse_file
from shakedown.ingest.importer import import_paths
from shakedown.store.read import load_dataset

HEADER = "system,benchmark,metric,value,unit"
CLEAN = f"""\
{HEADER},device,bytes,repeat
zürich,mpi,latency,1234.5,us,cpu,1048576,1
zürich,mpi,latency,987.25,us,cpu,1048576,2
zürich,mpi,bandwidth,12.5,GB/s,cpu,4096,1
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **options):
    parts = parse_file(content.encode() if isinstance(content, str) else content, **options)
    return [(part.system, part.outcome.measurements) for part in parts]


def workbook(text):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Results")
    for line in ["Our results", "", *text.splitlines()]:
        sheet.append([None, *(float(c) if c[:1].isdigit() else c for c in line.split(","))])
    book.save(stream)
    return stream.getvalue()


SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian utf-16": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "windows": GERMAN.replace(";us;", ";µs;").replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "sep=;\nResults, 2025;;\n;;;\n" + GERMAN.replace("\n", "\n;;;;\n\n"),
    "case": CLEAN.upper().replace("ZÜRICH", "zürich", 1),
    "spaces": CLEAN.replace(",", " ,\u00a0 "),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1048576", '"1,048,576"'),
    "german thousands": GERMAN.replace("1234,5", "1.234,5").replace("4096", "4.096"),
    "units": CLEAN.replace("12.5,GB/s", "100,Gbit/s").replace("1234.5,us", "1.2345,ms"),
    "sizes": CLEAN.replace("4096", "4 KiB"),
    "colours and padding": CLEAN.replace("cpu", "\x1b[32mcpu\x1b[0m\0"),
    "xlsx": workbook(CLEAN),
}


@pytest.mark.parametrize("way", SAVED)
def test_any_way_of_saving_gives_the_clean_result(way):
    assert read(SAVED[way]) == read(CLEAN)


def test_rows_become_cases_with_launches_and_meanings(tmp_path, db):
    (tmp_path / "t.csv").write_text(
        CLEAN
        + "b,namd,rate,0.25,days/ns,gpu,,\nb,namd,energy,2,kJ,gpu,,\nb,hpl,rate,n/a,TFlops,,,\n"
        "b,stream,triad,9,GB/s,gpu,,\nb,stream,triad,9,GB/s,,,\n"
    )
    import_paths([tmp_path / "t.csv"], db)
    rows = load_dataset(db).results
    assert [(r.metric, r.launch_values, r.unit, r.better, r.ceiling_kind) for r in rows] == [
        ("latency", [1234.5, 987.25], "us", "lower", None),
        ("bandwidth", [12.5], "GB/s", "higher", "network"),
        ("rate", [4], "ns/day", "higher", None),
        ("energy", [2000], "J", "lower", None),
        ("rate", [], "GFLOP/s", "higher", None),
        ("triad", [9], "GB/s", "higher", "memory"),
        ("triad", [9], "GB/s", "higher", None),  # on which device?
    ]
    assert (rows[0].params, rows[4].status) == ({"device": "cpu", "bytes": 1048576}, "skipped")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{HEADER}\na,b,c,"1,234",s\n', "line 2: '1,234' is ambiguous"),
        (f"{HEADER}\na,b,c,1.234,s\n".replace(",", ";"), "ambiguous"),
        (f'{HEADER}\na,b,c,"1,5",s\na,b,d,2.5,s\n', "decimal comma"),
        (f"{HEADER}\na,b,c,1,5,s\n", "line 2: 's' stands under no heading"),
        (f"{HEADER}\na,b,c,fast,s\n", "line 2: 'fast' is not a number"),
        (f"{HEADER}\na,b,c,5 ms,s\n", "not a number of s"),
        (f"{HEADER}\na,b,c,-1,s\n", "not a possible result"),
        (f"{HEADER}\na,b,c,1,\n", "unit is missing"),
        (f"{HEADER},gpus\na,b,c,1,s,-1\n", "line 2: gpus cannot be -1"),
        (f"{HEADER}\na,b,c,1,s\na,b,c,2,s\n", "line 3 has the same case and metric as line 2"),
        (f"{HEADER}\na,b,c,1,s\na;b;d;2;s\n", "line 3: .* separator"),
        (f'{HEADER},x\na,b,c,1,s,"open\na,b,d,2,s,y\n', "quote is not closed"),
        (f"{HEADER},x,y\na,b,c,1,s,1", "cut off"),
        (f"{HEADER},Unit\n", "'unit' twice"),
        ("system,benchmark,metric,unit\n", "lacks the column value"),
        (f"{HEADER}\n", "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(("decimal", "value"), [("point", 1234), ("comma", 1.234)])
def test_the_decimal_option_settles_an_ambiguous_table(decimal, value):
    ((_, (found,)),) = read(f'{HEADER}\na,b,c,"1,234",s\n', decimal=decimal)
    assert found.figures["c"].value == value


def test_a_workbook_that_unpacks_to_too_much_is_refused():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(129 * 2**20))
    with pytest.raises(InputError, match="128 MiB"):
        read(stream.getvalue())


@pytest.mark.parametrize("way", ["windows", "utf-16", "xlsx"])
def test_a_damaged_table_is_read_or_refused_without_a_traceback(way):
    chance, refused = random.Random(3), 0
    for _ in range(300):
        content = bytearray(SAVED[way])
        content[chance.randrange(len(content))] = chance.randrange(256)
        with contextlib.suppress(InputError):
            refused += 1
            read(bytes(content[: chance.choice([len(content), chance.randrange(len(content))])]))
            refused -= 1
    assert 0 < refused < 300


def test_the_published_tables(logs, db):
    assert not import_paths(sorted((logs.parent / "published").glob("*.csv")), db).refused
    dataset = load_dataset(db).latest()
    assert len(dataset.results) == 18 + 32 + 9 + 6 + 14 + 256
    assert {row.value for row in dataset.results if row.metric == "energy"} == {353e3, 254e3, 230e3}


@pytest.fixture
def imported(tmp_path, db):
    def rows(text):
        (tmp_path / "t.csv").write_text(text)
        assert not import_paths([tmp_path / "t.csv"], db).refused
        return load_dataset(db).latest().results

    return rows


def test_a_column_that_is_fixed_for_each_host_describes_it(imported):
    rows = imported(
        f"{HEADER},host,cage,note,n,kernel,repeat\n"
        "c,gemm,rate,1,GF,n1,A,,64,x,1\nc,gemm,rate,1,GF,n1,A,reseated,64,x,2\n"
        "c,gemm,rate,2,GF,n1,A,again,64,y,1\nc,gemm,rate,3,GF,n2,B,,32,x,1\n"
    )
    assert [(row.params, row.resolved, row.n) for row in rows] == [
        ({"n": 64, "kernel": "x"}, {"cage": "A", "note": "reseated"}, 2),
        ({"n": 64, "kernel": "y"}, {"cage": "A", "note": "again"}, 1),
        ({"n": 32, "kernel": "x"}, {"cage": "B"}, 1),
    ]


def test_a_column_that_alone_tells_two_rows_apart_stays_a_parameter(imported):
    rows = imported(f"{HEADER},host,note\nc,app,rate,1,GF,n1,\nc,app,rate,2,GF,n1,tuned\n")
    assert [row.params for row in rows] == [{}, {"note": "tuned"}]


def test_a_status_says_whether_a_row_counts(imported):
    rows = imported(
        f"{HEADER},host,Status,reason\nc,hpl,rate,0,GF,n1,PASSED,\nc,hpl,rate,5,GF,n2,FAILED,\n"
        "c,hpl,rate,5,GF,n3,invalid,residual\nc,hpl,rate,5,GF,n4,,\n"
    )
    assert [(row.value, row.status, row.reason, row.params) for row in rows] == [
        (0, "ok", None, {}),
        (None, "failed", "the table says 'FAILED'", {}),
        (None, "invalid", "residual", {}),
        (5, "ok", None, {}),
    ]
    with pytest.raises(InputError, match="line 2: the status 'amber'"):
        read(f"{HEADER},status\nc,hpl,rate,5,GF,amber\n")


@pytest.mark.parametrize(
    ("metric", "better"),
    [
        ("packet_loss,1,%,", "lower"),
        ("ecc_errors,1,1/h,", "lower"),
        ("rate,1,retransmits/s,", "lower"),
        ("power,1,W/node,", "lower"),
        ("duration,1,days,", "lower"),
        ("power_efficiency,1,1,", "higher"),
        ("decode,1,tokens/s,", "higher"),
        ("timesteps,1,1,", None),
        ("migrations,1,1/s,", None),
        ("timesteps,1,1,higher", "higher"),
    ],
)
def test_a_direction_is_stated_or_plain_or_unknown(imported, metric, better):
    [row] = imported(f"{HEADER},better\nc,app,{metric}\n")
    assert (row.better if row.has_direction else None) == better


def test_units_that_differ_only_in_letter_case_are_one(imported):
    imported(f"{HEADER},repeat\na,llm,rate,1,tokens/s,1\na,llm,rate,1,TOKENS/S,2\n")
    assert {row.unit for row in imported(f"{HEADER}\nb,llm,rate,1,Tokens/s\n")} == {"tokens/s"}


def saved(book):
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in [HEADER.split(","), *rows]:
        book.active.append(row)
    return book


def test_a_merged_cell_covers_its_rows():
    book = book_of(["a", "x", "one", 1, "s"], [None, "x", "two", 2], ["b", "x", "one", 3])
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("E2:E9")
    assert [(system, len(rows)) for system, rows in read(saved(book))] == [("a", 2), ("b", 1)]


def test_a_formula_without_a_value_is_named():
    with pytest.raises(InputError, match="row 2: the formula in cell D2 has no value"):
        read(saved(book_of(["a", "x", "one", "=2*3", "s"])))


def test_sheets_that_are_not_read_are_named():
    book = book_of(["a", "x", "one", 1, "s"])
    book.create_sheet("Rack 2").append(["system", "benchmark", "metric", "result", "unit"])
    book.create_sheet("Prices").append(["node", 5])
    book.create_sheet("Blank")
    [part] = parse_file(saved(book))
    assert part.unread == ("the sheet 'Rack 2' lacks the column value",)
    assert [note.split("'")[1] for note in part.outcome.notes] == ["Prices"]


@pytest.mark.parametrize("is_old", [False, True])
def test_the_view_gives_an_unknown_direction_as_unknown(cli, db, tree, is_old):
    if is_old:
        shutil.copy(Path(__file__).parents[1] / "formats/database-1.sqlite", db)
    rows = "s,mine,wobble,3,things\ns,mine,elapsed,3,s\ns,mine,rate,3,GB/s\n"
    cli("import", tree({"t.csv": f"system,benchmark,metric,value,unit\n{rows}"}))
    with closing(sqlite3.connect(db)) as connection:
        found = connection.execute("SELECT metric, better FROM results WHERE benchmark = 'mine'")
        assert dict(found) == {"wobble": "unknown", "elapsed": "lower", "rate": "higher"}


@pytest.mark.parametrize("column", ["host", "node", "gpu", "repeat"])
@pytest.mark.parametrize(
    ("label", "value"),
    [("Average", 15), ("MEAN:", 15), ("Std. dev.", 5), ("Total (all nodes)", 30), ("Max", 20)],
)
def test_a_row_that_summarises_the_others_is_left_out_and_named(column, label, value):
    table = f"{HEADER},{column}\nc,app,rate,10,GF,1\nc,app,rate,20,GF,2\n"
    [part] = parse_file(f"{table}c,app,rate,{value},GF,{label}\n".encode())
    assert [(part.system, part.outcome.measurements)] == read(table)
    assert f"left out: line 4 ('{label}')" in part.outcome.notes[0]


def test_a_host_may_be_called_max():
    [(_, rows)] = read(f"{HEADER},host\nc,app,rate,10,GF,moritz\nc,app,rate,20,GF,max\n")
    assert [row.host for row in rows] == ["moritz", "max"]
