"""One run is looked at while it goes, killed, resumed, and resumed again with another source."""

import os
import shutil
from types import SimpleNamespace

import pytest

from support.bundles import assert_verifies
from support.copies import repository_at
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
  - benchmark: flaky
  - benchmark: flaky
    params: {{outcome: gated, gate: "{gate}"}}
    variants: tuned
variants: {{tuned: {{env: {{EDITION: one}}}}}}
"""
TWO_LOCKS = """
repeats: 1
experiments:
  - benchmark: flaky
  - benchmark: mpi
    params: {device: cpu, nodes: 1, operation: latency, bytes: 8}
    variants: mpich
    oversubscribe: true
"""
RUN = [SHAKEDOWN, "run", "--study", "study.yaml", "--site", "site.yaml", "--report", "false"]


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """Killed in its second launch."""
    folder = tmp_path_factory.mktemp("resume")
    gate, outdir = folder / "gate", folder / "results"
    gate.touch()
    shutil.copytree(OWN_BENCHMARKS / "flaky", folder / "flaky")
    (folder / "study.yaml").write_text(STUDY.format(gate=gate))
    (folder / "site.yaml").write_text(f"benchmarks: flaky\ncontainer: {{binds: ['{folder}']}}")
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
    for kind in ("trace", "timeline"):
        assert "REPORT" in next(killed.outdir.glob(f"pipeline_info/{kind}-*")).read_text()
    assert [(row["status"], row["value"], row["n"]) for row in resumed.rows] == [("ok", 1, 2)] * 2
    assert not any("incomplete" in row["flags"] for row in resumed.rows)


def test_resuming_after_a_change_of_source_reuses_no_measurement(killed, resumed):
    evidence = contents_of(killed.outdir / "raw")
    source = killed.folder / "flaky" / "cpu.cpp"
    source.write_text(source.read_text().replace("edition = 1", "edition = 2"))
    run([*RUN, "-resume"], killed.folder).expect(0)

    rows = rows_in(killed.outdir)
    for outcome in ("fine", "gated"):
        row = the(rows, outcome=outcome)
        assert (row["run"], row["value"], row["n"]) == (resumed.rows[0]["run"], 2, 2)
    assert contents_of(killed.outdir / "raw").items() > evidence.items()


def measured_again(folder, command=RUN):
    """The moods of the launches that a resumption makes."""
    before = launch_records(folder / "results")
    run([*command, "-resume"], folder).expect(0)
    after = launch_records(folder / "results")
    assert after.items() >= before.items()
    assert {row["n"] for row in rows_in(folder / "results")} == {2}
    commands = [after[path]["command"] for path in after.keys() - before.keys()]
    return sorted("gated" if '"gated"' in command else "fine" for command in commands)


@pytest.mark.long
def test_a_changed_variant_alone_is_measured_again_even_after_another_run(killed, resumed):
    study = killed.folder / "study.yaml"
    original = study.read_text()
    study.write_text(original.replace("EDITION: one", "EDITION: two"))
    run([*RUN, "--system", "another"], killed.folder).expect(0)
    assert measured_again(killed.folder) == ["gated"] * 2


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes a core away")
@pytest.mark.long
def test_on_a_changed_machine_everything_is_measured_again(killed, resumed):
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    assert measured_again(killed.folder, one_core + RUN) == ["fine"] * 2 + ["gated"] * 2


@pytest.mark.long
def test_a_changed_lock_has_only_its_own_cases_measured_again(tmp_path):
    repository_at(tmp_path / "copy")
    shutil.copytree(OWN_BENCHMARKS / "flaky", tmp_path / "flaky")
    (tmp_path / "study.yaml").write_text(TWO_LOCKS)
    (tmp_path / "site.yaml").write_text("benchmarks: flaky")
    command = [tmp_path / "copy/bin/shakedown", *RUN[1:], "--size", "smoke"]
    run(command, tmp_path).expect(0)
    lock = tmp_path / "copy/containers/cpu-mpich/linux-64.lock"
    lock.write_text("".join(reversed(lock.read_text().splitlines(keepends=True))))
    before = launch_records(tmp_path / "results")
    run([*command, "-resume"], tmp_path).expect(0)
    fresh = [r for path, r in launch_records(tmp_path / "results").items() if path not in before]
    assert len(before) == 2
    assert ["cpu-mpich" in record["command"] for record in fresh] == [True]


@pytest.mark.long
def test_two_runs_at_once_share_a_folder_and_both_are_in_its_report(tmp_path):
    (tmp_path / "study.yaml").write_text("experiments: [{benchmark: flaky}]")
    command = [SHAKEDOWN, "run", "--study", "study.yaml", "--benchmarks", OWN_BENCHMARKS]
    with (
        started([*command, "--system", "castor"], tmp_path) as first,
        started([*command, "--system", "pollux"], tmp_path) as second,
    ):
        first.finish().expect(0)
        second.finish().expect(0)
    page = (tmp_path / "results/report.html").read_text()
    for system in ("castor", "pollux"):
        assert the(rows_in(tmp_path / "results"), system=system)["n"] == 5
        assert system in page


@pytest.mark.long
def test_a_moved_bundle_replays_the_source_that_ran_and_not_a_later_edit(killed, resumed, tmp_path):
    source = killed.folder / "flaky" / "cpu.cpp"
    source.write_text(source.read_text().replace("edition = ", "edition = 70 + "))
    moved = shutil.copytree(killed.outdir / "raw", tmp_path / "moved" / "raw").parent
    shutil.copy(killed.outdir / "results.sqlite", moved)
    run([SHAKEDOWN, "bundle", moved, "--output", "sent.tar.gz"], tmp_path).expect(0)
    assert_verifies(moved, tmp_path)
    replay = [SHAKEDOWN, "replay", "sent.tar.gz", "--site", killed.folder / "site.yaml"]
    replay += ["--run", resumed.rows[0]["run"], "--env", "EDITION=two"]

    refused = run(replay, tmp_path).expect(2)
    assert "will run the bundle's code" in refused.output
    assert not (tmp_path / "replay").exists()

    done = run([*replay, "--yes", "--system", "elsewhere", "--report", "false"], tmp_path).expect(0)
    original = the(rows_in(moved), outcome="fine", run=resumed.rows[0]["run"])
    again = the(rows_in(tmp_path / "replay"), outcome="fine")
    assert (again["system"], again["value"]) == ("elsewhere", original["value"])
    assert "equivalent" in done.output.partition("against the original")[2]
