"""Every change to a bundle is named, also when its checksums were made again."""

import json
import sqlite3
import zlib
from contextlib import closing

import pytest

from shakedown.bundle.annotations import code_digest, write_statements
from shakedown.measure.collect import collect_run
from shakedown.measure.journal import RunFolder
from shakedown.store.write import store_runs
from support.bundles import FORMAT_1, repacked


def edit(db, statement, *values):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(statement, values) if values else connection.executescript(statement)


def problems(shakedown, results, *, checksums=True):
    return shakedown("verify", repacked(results.folder, checksums=checksums), status=1)


def test_repacking_alone_changes_nothing(shakedown, results):
    assert ": verified" in shakedown("verify", repacked(results.folder, checksums=True))


@pytest.mark.parametrize("checksums", [False, True])
def test_a_changed_byte_is_named(shakedown, results, checksums):
    results.log.write_bytes(results.log.read_bytes()[:-1] + b" ")
    said = problems(shakedown, results, checksums=checksums)
    assert f"{results.log.relative_to(results.folder)}: changed" in said


@pytest.mark.parametrize("checksums", [False, True])
@pytest.mark.parametrize("log", ["raw/*/launches/mpi-*/*/2-1.out", "imported/*/*.csv"])
def test_a_missing_log_is_named(shakedown, results, checksums, log):
    [path] = results.folder.glob(log)
    path.unlink()
    said = problems(shakedown, results, checksums=checksums)
    assert f"{path.relative_to(results.folder)}: missing" in said


def test_an_added_file_is_named(shakedown, results):
    (results.folder / "extra").touch()
    assert "extra: not in the manifest" in problems(shakedown, results, checksums=False)


def test_damage_to_the_archive_itself_is_found(shakedown, tmp_path):
    content = FORMAT_1.read_bytes()
    flipped = content[:-5000] + bytes([content[-5000] ^ 1]) + content[-4999:]
    for damaged in (flipped, content[:-5000]):
        (tmp_path / "damaged.tar.gz").write_bytes(damaged)
        said = shakedown("verify", tmp_path / "damaged.tar.gz", status=1)
        assert "the archive is damaged" in said
        assert "results.sqlite: " in said


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("UPDATE figures SET value = value * 1.000001 WHERE metric = 'triad'", "triad (stream "),
        (
            "UPDATE figures SET value = 700 WHERE value = 741",
            "is 700.0, but the evidence gives 741",
        ),
        ("UPDATE figures SET ci_low = value WHERE metric = 'latency'", "ci_low is"),
        ("UPDATE samples SET median = 9 WHERE metric = 'add'", "median is 9.0"),
        ("UPDATE cases SET flags = '[]'", "flags is [], but the evidence gives ['busy-cores']"),
        ("UPDATE cases SET status = 'skipped' WHERE status = 'failed'", "status is 'skipped'"),
        ("DELETE FROM cases WHERE status = 'invalid'", "mood=wrong threads=all) is missing"),
        ("DELETE FROM runs WHERE origin = 'measured'", "the database lacks this run"),
        ("DELETE FROM runs WHERE origin = 'imported'", "runs.import-"),
        ("UPDATE cases SET reason = 'fine' WHERE status = 'failed'", "reason is 'fine'"),
        ("DELETE FROM exclusions", "the cores were busy"),
        ("UPDATE runs SET system = 'ours' WHERE origin = 'measured'", "system is 'ours'"),
        (
            "UPDATE runs SET started = '2001-01-01T00:00:00Z' WHERE origin = 'imported'",
            "started is",
        ),
        ("UPDATE runs SET origin = 'synthetic'; DELETE FROM evidence", "origin is 'synthetic'"),
        (
            "UPDATE machines SET description = json_set(description, '$.virtual', json('false'))",
            "virtual is False",
        ),
        ("UPDATE runs SET details = '[]'", "cannot be checked"),
        (
            "UPDATE evidence SET name = '../../escaped' WHERE name LIKE '%.csv'",
            "outside its folder",
        ),
        ("DROP VIEW results; CREATE VIEW results AS SELECT 1", "definition of 'results'"),
    ],
)
def test_an_edit_of_the_database_is_named(shakedown, results, statement, named):
    edit(results.db, statement)
    assert named in problems(shakedown, results)


def test_a_forged_log_within_the_database_is_named(shakedown, results):
    forge = (
        "UPDATE contents SET zlib = ? WHERE sha256 IN (SELECT sha256 FROM evidence WHERE name = ?)"
    )
    edit(results.db, forge, zlib.compress(b"forged"), "stfc-namd.csv")
    assert "its copy of stfc-namd.csv" in problems(shakedown, results)


def test_a_record_and_a_database_that_agree_must_still_follow_from_the_log(shakedown, results):
    path = results.log.with_suffix(".json")
    record = json.loads(path.read_text())
    record["outcomes"][0]["samples"]["triad"][0] = 99.0
    path.write_text(json.dumps(record))
    store_runs(results.db, [collect_run(RunFolder(results.run), finished=True)])
    write_statements(results.folder)
    assert "1-1.json: outcomes[1].samples.triad[1] is 99.0" in problems(shakedown, results)


def test_another_revision_may_word_a_failure_otherwise(shakedown, results):
    for path in results.run.glob("launches/moody-*/*/1-1.json"):
        path.write_text(path.read_text().replace("it crashed with", "it died of"))
    store_runs(results.db, [collect_run(RunFolder(results.run), finished=True)])
    write_statements(results.folder)
    assert "it died of SIGSEGV" in shakedown("verify", repacked(results.folder, checksums=True))


def test_findings_must_agree_unless_other_code_worded_them(shakedown, results):
    write_statements(results.folder)
    findings, manifest = (results.folder / name for name in ("findings.json", "manifest.json"))
    findings.write_text(findings.read_text().replace("6.72", "67.2"))
    stated = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(stated | {"code": "other"}))
    assert "67.2" in shakedown("verify", repacked(results.folder, checksums=True))
    manifest.write_text(json.dumps(stated | {"code": code_digest()}))
    assert "findings.json: the evidence does not give" in problems(shakedown, results)


def test_no_code_of_the_bundle_runs_without_consent(shakedown, results, tmp_path):
    source = results.run / "attempt-1" / "source"
    trap = f"#!/usr/bin/env python3\nopen({str(tmp_path / 'ran')!r}, 'w')\n"
    for name in (
        "pipeline/bin/shakedown",
        "pipeline/src/shakedown/__init__.py",
        "benchmarks/moody/sizing.py",
    ):
        (source / name).parent.mkdir(parents=True)
        (source / name).write_text(trap)
    (source / "study.yaml").write_text("experiments: [{benchmark: moody}]")
    store_runs(results.db, [collect_run(RunFolder(results.run), finished=True)])
    bundle, replay = tmp_path / "trap.tar.gz", ["--outdir", tmp_path / "replay"]
    shakedown("bundle", results.folder, "--output", bundle)

    shakedown("verify", bundle)
    shakedown("findings", "--db", bundle)
    assert "add --yes" in shakedown("replay", bundle, *replay, status=2)
    assert not (tmp_path / "ran").exists()
    assert "did not finish" in shakedown("replay", bundle, *replay, "--yes", status=1)
    assert (tmp_path / "ran").exists()


def test_replay_needs_a_sound_bundle_with_its_source(shakedown, results, tmp_path):
    options = ["--yes", "--outdir", tmp_path / "replay"]
    assert "does not hold the source" in shakedown("replay", FORMAT_1, *options, status=2)
    results.log.unlink()
    bundle = repacked(results.folder, checksums=True)
    assert "does not verify" in shakedown("replay", bundle, *options, status=1)
    assert not (tmp_path / "replay").exists()
