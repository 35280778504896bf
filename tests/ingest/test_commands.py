"""import, exclude, merge and export, as a user runs them."""

import csv
import gzip
import io
import json
import os

import pytest

from shakedown.ingest.sources import MAX_FILE_BYTES
from shakedown.store.read import load_dataset, load_evidence


def made_up_log(rate, date=""):
    return f"{date}\nTime: 8.0 1.0 800.0\n(ns/day) (hour/ns)\nPerformance: {rate:.3f} 1.000\n"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my box"
    folder.mkdir()
    (folder / "run1.log").write_text(made_up_log(16, "Job started 2024-06-01T12:00:00"))
    (folder / "run2.log").write_text(made_up_log(4, "Job started 2023-06-01T12:00:00"))
    return folder


def rates(dataset):
    return [row for row in dataset.results if row.metric == "rate"]


def test_logs_are_runs_and_the_logs_own_date_makes_the_latest(cli, folder, db):
    assert "--each launch" in cli("import", folder).out
    dataset = load_dataset(db)
    (latest,) = rates(dataset.latest())
    assert (len(rates(dataset)), latest.value, latest.system) == (2, 16, "my box")
    (kept,) = load_evidence(db, [latest.evidence[0].sha256]).values()
    assert kept == (folder / "run1.log").read_bytes()


def test_logs_can_be_launches_of_one_run(cli, folder, db):
    cli("import", folder, "--each", "launch", "--params", "Nodes=2", "--labels", "bios=b")
    (row,) = rates(load_dataset(db))
    assert (row.value, row.n, row.params, row.labels) == (
        pytest.approx(8),
        2,
        {"nodes": 2},
        {"bios": "b"},
    )


def test_logs_can_be_nodes_of_one_run(cli, folder, db):
    cli("import", folder, "--each", "node")
    assert {row.host: row.value for row in rates(load_dataset(db).latest())} == {
        "run1": 16,
        "run2": 4,
    }


def test_importing_again_adds_nothing_whatever_the_name(cli, folder, db, tmp_path):
    cli("import", folder, folder / "run1.log")
    before = db.read_bytes()
    (tmp_path / "copy.gz").write_bytes(gzip.compress((folder / "run1.log").read_bytes()))
    assert "0 imported, 3 already there" in cli("import", folder, tmp_path / "copy.gz").out
    assert db.read_bytes() == before


def test_bad_files_are_named_and_the_rest_go_in(cli, folder):
    (folder / "notes.txt").write_text("nothing here")
    (folder / "empty").touch()
    (folder / "image.png").write_bytes(bytes(range(256)))
    (folder / "bomb.gz").write_bytes(gzip.compress(bytes(MAX_FILE_BYTES + 1), 1))
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    (folder / os.fsdecode(b"\xff.log")).write_text(made_up_log(3))
    inside = folder / "results.sqlite"
    for _ in range(2):
        errors = cli("import", folder, folder / "absent", status=1, db=inside).err
    causes = ["not recognised", "not text", "64 MiB", "links", "ordinary", "No such"]
    assert [sum(cause in line for line in errors.splitlines()) for cause in causes] == [1] * 6
    assert len(errors.splitlines()) == 6
    assert len(rates(load_dataset(inside))) == 3


def test_nothing_to_import_is_bad_input_and_makes_no_database(cli, folder, db):
    assert "not hpl output" in cli("import", folder, "--format", "hpl", status=2).err
    assert "'gromacs'" in cli("import", folder, "--format", "gromax", status=2).err
    assert not db.exists()


def test_an_exclusion_survives_import_and_merge(cli, folder, db, tmp_path):
    cli("import", folder)
    cli("import", folder, db=tmp_path / "other")
    cli("exclude", "--reason", "busy node", "--file", "run1.log", "--dry-run")
    assert load_dataset(db).exclusions == []
    cli("exclude", "--reason", "busy node", "--file", "run1.log")
    cli("import", folder)
    cli("merge", tmp_path / "other")
    cli("merge", db, db=tmp_path / "other")
    for path in (db, tmp_path / "other"):
        dataset = load_dataset(path)
        assert {row.reason for row in rates(dataset)} == {"excluded: busy node", None}
        assert [row.value for row in rates(dataset.latest())] == [4]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ([], "at least one filter"),
        (["--system", "my bx"], "did you mean 'my box'"),
        (["--metric", "rate", "--params", "gpu=3"], "no result"),
    ],
)
def test_exclude_refuses_to_guess(cli, folder, db, filters, message):
    cli("import", folder)
    assert message in cli("exclude", "--reason", "x", *filters, status=2).err
    assert load_dataset(db).exclusions == []


@pytest.mark.parametrize("form", ["csv", "json"])
def test_an_export_imports_again(cli, folder, db, tmp_path, form):
    cli("import", folder, "--each", "launch", "--system", "=cmd|' /C calc'!A0")
    (folder / "c.log").write_text("(ns/day) (hour/ns)\nPerformance:")
    cli("import", folder / "c.log", "--system", "'quoted", "--labels", "a=b")
    (tmp_path / "export").write_text(cli("export", "--format", form).out)
    cli("import", tmp_path / "export", db=tmp_path / "again")
    first, again = (
        [row | {"run": ""} for row in json.loads(cli("export", "--format", "json", db=d).out)]
        for d in (db, tmp_path / "again")
    )
    assert first == again
    assert [row["status"] for row in first] == ["ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("column", "cell", "status", "said"),
    [
        ("remarks", "checked", 0, "the column 'remarks' is left out"),
        ("started", "2026-03-04 05:00:00+05:30", 0, "1 imported"),
        ("params", None, 2, "line 2: the key 'params' is missing"),
        ("labels", "mine", 2, "line 2: labels: damaged JSON"),
    ],
)
def test_an_export_edited_in_a_spreadsheet(cli, folder, tmp_path, column, cell, status, said):
    cli("import", folder / "run1.log")
    rows = list(csv.DictReader(io.StringIO(cli("export").out)))
    rows = [row | {"started": "2026-03-03T23:30:00+00:00", column: cell} for row in rows]
    with (tmp_path / "edited").open("w") as stream:
        kept = [name for name, value in rows[0].items() if value is not None]
        writer = csv.DictWriter(stream, kept, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    done = cli("import", tmp_path / "edited", db=tmp_path / "again", status=status)
    assert said in done.out + done.err
    if status == 0:
        [run] = load_dataset(tmp_path / "again").runs.values()
        assert run.started == "2026-03-03T23:30:00+00:00"


def test_an_export_holds_no_formula_and_can_be_narrowed_to_a_run(cli, folder, db):
    for system in ("=1+1", "@x", "+x"):
        cli("import", folder / "run1.log", "--system", system)
    rows = list(csv.DictReader(io.StringIO(cli("export").out)))
    assert {row["system"] for row in rows} == {"'=1+1", "'@x", "'+x"}
    assert len(json.loads(cli("export", "--format", "json", "--run", rows[0]["run"]).out)) == 2
