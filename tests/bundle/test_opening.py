"""Bundles that open, and archives that never may."""

import gzip
import json
import tarfile
import time

import pytest

from support.bundles import FORMAT_1, repacked
from support.runs import rows_in

FORMAT_1_DATABASE = FORMAT_1.with_name("database-1.sqlite")


def test_format_1_verifies(shakedown):
    said = shakedown("verify", FORMAT_1)
    assert "runs: 2, measured launches: 11, results: 31" in said
    assert "results excluded: 1 (the cores were busy)" in said


def test_a_database_a_folder_and_a_bundle_read_alike(shakedown, results):
    for command in (["export", "--format", "json"], ["findings"]):
        [said] = {
            shakedown(*command, "--db", each)
            for each in (FORMAT_1_DATABASE, FORMAT_1, results.folder)
        }
        assert "6.72" in said


def test_bundles_merge_but_take_no_writes(shakedown, results, tmp_path):
    said = shakedown("merge", FORMAT_1, FORMAT_1_DATABASE, "--db", tmp_path / "results.sqlite")
    assert "2 added" in said
    assert "2 already there" in said
    assert rows_in(tmp_path) == rows_in(results.folder)
    bundle = repacked(results.folder, checksums=False)
    before = bundle.read_bytes()
    assert "cannot be changed" in shakedown("merge", results.db, "--db", bundle, status=2)
    assert bundle.read_bytes() == before


@pytest.mark.slow
def test_the_report_comes_from_the_bundle_alone(shakedown, results):
    bundle = repacked(results.folder, checksums=False)
    shakedown("report", "--db", bundle, "--format", "html")
    page = (bundle.with_name("repacked-report") / "report.html").read_text()
    assert "6.72" in page
    assert "SHAKEDOWN case" in page


@pytest.mark.parametrize("command", [["verify"], ["replay"], ["export", "--db"]])
def test_a_newer_format_is_refused(shakedown, results, command):
    (results.folder / "manifest.json").write_text(json.dumps({"format": 99, "seals": []}))
    said = shakedown(*command, repacked(results.folder, checksums=False), status=2)
    assert "newer Shakedown (bundle format 99" in said


def test_a_damaged_bundle_gives_no_results(shakedown, results):
    results.log.write_text("nothing")
    said = shakedown("export", "--db", repacked(results.folder, checksums=False), status=2)
    assert f"{results.log.relative_to(results.folder)}: changed" in said


def header(name, kind=tarfile.REGTYPE, size=0, link=""):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size, entry.linkname = kind, size, link
    return entry.tobuf()


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([("../escaped",)], "outside the folder"),
        ([("shakedown-bundle/../../escaped",)], "outside the folder"),
        ([("{folder}/escaped",)], "outside the folder"),
        ([("shakedown-bundle/raw", tarfile.SYMTYPE, 0, "..")], "is a link"),
        ([("shakedown-bundle/raw", tarfile.LNKTYPE, 0, "escaped")], "is a link"),
        ([("shakedown-bundle/pipe", tarfile.FIFOTYPE)], "not a plain file"),
        ([("shakedown-bundle/a",), ("shakedown-bundle/./a",)], "twice"),
        ([("shakedown-bundle/a",), ("shakedown-bundle/a/b",)], "both a file and a folder"),
        ([("shakedown-bundle/a", tarfile.REGTYPE, 2**30 + 1)], "limit of 1,024 MiB"),
    ],
)
def test_an_unsafe_archive_is_refused(shakedown, tmp_path, monkeypatch, entries, reason):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    headers = [header(name.format(folder=tmp_path), *rest) for name, *rest in entries]
    (tmp_path / "bad.tar.gz").write_bytes(gzip.compress(b"".join(headers) + bytes(10240)))
    assert reason in shakedown("verify", tmp_path / "bad.tar.gz", status=2)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["bad.tar.gz", "scratch"]


def test_endless_entries_and_headers_are_refused_quickly(shakedown, tmp_path):
    folders = header("shakedown-bundle/a", tarfile.DIRTYPE) * 40_000
    long_header = header("pax", tarfile.XHDTYPE, 2**32) + bytes(2**22)
    for content, reason in ((folders, "past the limit"), (long_header, "header is too long")):
        (tmp_path / "bad.tar.gz").write_bytes(gzip.compress(content, 1))
        began = time.process_time()
        assert reason in shakedown("verify", tmp_path / "bad.tar.gz", status=2)
        assert time.process_time() - began < 5


def test_other_files_are_not_bundles(shakedown, tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"a log\n" * 200))
    assert "not a bundle" in shakedown("verify", tmp_path / "log.gz", status=2)
    assert "not a bundle" in shakedown("verify", FORMAT_1_DATABASE, status=2)
    assert "no such bundle" in shakedown("verify", tmp_path / "absent", status=2)
