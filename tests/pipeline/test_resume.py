"""One run is looked at while it goes, killed, resumed, and resumed again with another source."""

import shutil
from types import SimpleNamespace

import pytest

from support.bundles import assert_verifies
from support.runs import (
    OWN_BENCHMARKS,
    SHAKEDOWN,
    contents_of,
    is_alive,
    launch_records,
    rows_in,
    run,
    started,
    the,
    wait_until,
)

pytestmark = pytest.mark.slow

STUDY = """
repeats: 2
experiments:
  - benchmark: moody
  - benchmark: moody
    params: {{mood: gated, gate: "{gate}"}}
"""
RUN = [SHAKEDOWN, "run", "--study", "study.yaml", "--site", "site.yaml", "--report", "false"]


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """Killed in its second launch."""
    folder = tmp_path_factory.mktemp("resume")
    gate, outdir = folder / "gate", folder / "results"
    gate.touch()
    shutil.copytree(OWN_BENCHMARKS / "moody", folder / "moody")
    (folder / "study.yaml").write_text(STUDY.format(gate=gate))
    (folder / "site.yaml").write_text(f"benchmarks: moody\ncontainer: {{binds: ['{folder}']}}")
    try:
        with started(RUN, folder) as running:
            running.wait_until(gate.read_text)
            report = [SHAKEDOWN, "report", "--db", outdir / "results.sqlite", "--format", "html"]
            run(report, folder).expect(0)
            program = int(gate.read_text())
            assert is_alive(program), running.output
            running.process.kill()
            left_no_orphan = wait_until(lambda: not is_alive(program), 30)
    finally:
        gate.unlink()
    return SimpleNamespace(
        folder=folder,
        outdir=outdir,
        page=(outdir / "report.html").read_text(),
        records=launch_records(outdir),
        left_no_orphan=left_no_orphan,
    )


@pytest.fixture(scope="module")
def resumed(killed):
    done = run([*RUN, "-resume"], killed.folder).expect(0)
    return SimpleNamespace(
        output=done.output, rows=rows_in(killed.outdir), records=launch_records(killed.outdir)
    )


def test_a_report_of_a_run_that_is_going_says_what_is_still_to_come(killed):
    assert "the run is still going" in killed.page
    assert "fewer launches finished" in killed.page


def test_killing_nextflow_ends_the_launch(killed):
    assert killed.left_no_orphan


def test_resuming_keeps_the_run_and_its_launches_and_does_the_rest(killed, resumed):
    assert len(killed.records) == 1
    assert len(resumed.records) == 4
    assert resumed.records.items() > killed.records.items()
    assert "1 launches were done already" in resumed.output
    assert len({row["run"] for row in resumed.rows}) == 1
    assert [(row["status"], row["value"], row["n"]) for row in resumed.rows] == [("ok", 1, 2)] * 2
    assert not any("incomplete" in row["flags"] for row in resumed.rows)


def test_resuming_after_a_change_of_source_reuses_no_measurement(killed, resumed):
    evidence = contents_of(killed.outdir / "raw")
    source = killed.folder / "moody" / "cpu.cpp"
    source.write_text(source.read_text().replace("edition = 1", "edition = 2"))
    run([*RUN, "-resume"], killed.folder).expect(0)

    rows = rows_in(killed.outdir)
    for mood in ("fine", "gated"):
        row = the(rows, mood=mood)
        assert (row["run"], row["value"], row["n"]) == (resumed.rows[0]["run"], 2, 2)
    assert contents_of(killed.outdir / "raw").items() > evidence.items()


def test_a_moved_bundle_replays_the_source_that_ran_and_not_a_later_edit(killed, resumed, tmp_path):
    source = killed.folder / "moody" / "cpu.cpp"
    source.write_text(source.read_text().replace("edition = ", "edition = 70 + "))
    moved = shutil.copytree(killed.outdir / "raw", tmp_path / "moved" / "raw").parent
    shutil.copy(killed.outdir / "results.sqlite", moved)
    run([SHAKEDOWN, "bundle", moved, "--output", "sent.tar.gz"], tmp_path).expect(0)
    assert_verifies(moved, tmp_path)
    replay = [SHAKEDOWN, "replay", "sent.tar.gz", "--site", killed.folder / "site.yaml"]

    refused = run(replay, tmp_path).expect(2)
    assert "will run the bundle's code" in refused.output
    assert not (tmp_path / "replay").exists()

    done = run([*replay, "--yes", "--system", "elsewhere", "--report", "false"], tmp_path).expect(0)
    original, again = (the(rows_in(each), mood="fine") for each in (moved, tmp_path / "replay"))
    assert (again["system"], again["value"]) == ("elsewhere", original["value"])
    assert "equivalent" in done.output.partition("against the original")[2]
