"""`shakedown status` and `collect` before, during and after runs on a made-up partition."""

import json
import os
import re
import socket

import pytest

from shakedown.pipeline.slurm_jobs import SlurmJob
from shakedown.store.read import load_dataset
from support.made_up_site import MadeUpSite
from support.runs import contents_of

STUDY = """
repeats: 2
experiments:
  - {layer: node, benchmark: gemm, params: {device: cpu, nodes: each, precision: fp64}}
  - layer: whole
    benchmark: mpi
    params: {device: cpu, nodes: all, operation: allreduce, bytes: 8}
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    made = MadeUpSite(tmp_path / "results", [f"n{number}" for number in range(1, 9)])
    made.study = tmp_path / "ours.yaml"
    made.study.write_text(STUDY)
    monkeypatch.setenv("SHAKEDOWN_NEXTFLOW", f"{os.getpid()}@{socket.gethostname()}")
    monkeypatch.setattr("shakedown.cli.status_command._PATIENCE_SECONDS", 0)
    return made.stand_in(monkeypatch)


@pytest.fixture
def status(site, shakedown):
    def shown(*words):
        text = shakedown("status", "--outdir", site.outdir, *words)
        return json.JSONDecoder().raw_decode(text)[0] if words else re.sub(" +", " ", text)

    return shown


def nextflow_ends(attempt):
    starter = json.loads((attempt.folder / "starter.json").read_text())
    attempt.save("starter.json", starter | {"process": f"{os.getpid()}:0"})  # its id, used again


def test_before_there_is_a_plan(site, status, shakedown):
    assert "holds no run" in shakedown("status", "--outdir", site.outdir, status=2)
    (site.outdir / "pipeline_info").mkdir(parents=True)
    assert "No run has begun" in status()
    attempt = site.begin(study=site.study)
    assert "Probing, planning and building." in status()
    nextflow_ends(attempt)
    assert "Interrupted" in status()


def test_a_waiting_job_has_its_reason(site, status, monkeypatch):
    site.plan(attempt := site.begin(study=site.study))
    site.busy = {"n3"}
    job = SlurmJob("41", "PENDING", "", "Resources", "N/A", "8", "", f"{attempt.owner}/1", "")
    monkeypatch.setattr("shakedown.pipeline.watchdog.users_jobs", lambda: [job])
    text = status()
    assert "Waiting in Slurm's queue." in text
    assert "n[1-8] (8) 0/2 0/2" in text
    assert re.search(r"Slurm's 41.*Resources; n3 is busy with another job", text)


def test_during_a_run_and_after_it(site, status):
    site.crashing, site.drained, seen = {"n2"}, {"n4"}, []
    site.after_launch = lambda: seen.append((status(), status("--format", "json")))
    attempt = site.run(study=site.study)
    (first, early), (last, late) = seen[0], seen[-1]
    assert "n[1,3,5-8] (6) 1/2 0/2" in first
    assert "n2 FAILED 0/2" in first
    assert "n4: drained" in first
    assert "n2, gemm: it crashed" in first
    assert early["grid"]["n1"]["gemm"] == {
        "done": 1,
        "planned": 2,
        "failed": False,
        "missed": False,
    }
    assert "n[1,3,5-8] (6) done 1/2" in last
    assert "n2 FAILED missed" in last
    assert "n2: found faulty in the layer 'node'" in last
    assert [fault["hosts"] for fault in late["faults"]] == [["n2"]]
    assert early["seconds_left"] > late["seconds_left"] == 10
    nextflow_ends(attempt)
    before = contents_of(site.outdir)
    assert "Finished.\n" in status()
    assert "n[1,3,5-8] (6) done done" in status()
    assert contents_of(site.outdir) == before


def test_after_a_kill_and_in_a_retest(site, status):
    def kill():
        raise KeyboardInterrupt

    site.after_launch = kill
    with pytest.raises(KeyboardInterrupt):
        site.run(study=site.study)
    nextflow_ends(site.attempt)
    text = status()
    assert "Interrupted; repeat its command with -resume.\n" in text
    assert "n[1-8] (8) 1/2 0/2" in text
    site.after_launch = None
    site.run(study=site.study, resume=True)
    assert "n[1-8] (8) done done" in status()
    site.plan(site.begin(retest="n7"))
    assert status("--format", "json")["grid"].keys() == {"n7"}


def test_collect_stores_what_a_stopped_run_measured_and_it_can_still_be_resumed(site, shakedown):
    def collect(*words, status=0):
        return shakedown("collect", "--outdir", site.outdir, *words, status=status)

    def products():
        results = load_dataset(site.outdir / "results.sqlite").results
        return {(r.n, "incomplete" in r.flags) for r in results if r.benchmark == "gemm"}

    def kill():
        raise KeyboardInterrupt

    assert "holds no run" in collect(status=2)
    site.after_launch = kill
    with pytest.raises(KeyboardInterrupt):
        site.run(study=site.study)
    assert "still going" in collect("--stopped", status=2)
    starter = json.loads((site.attempt.folder / "starter.json").read_text())
    site.attempt.save("starter.json", starter | {"host": "elsewhere"})
    assert "add --stopped" in collect(status=2)
    assert "is stored in" in collect("--stopped")
    assert products() == {(1, True)}
    nextflow_ends(site.attempt)
    assert "already" in collect()
    site.after_launch = None
    site.run(study=site.study, resume=True)
    assert products() == {(2, False)}


def test_collect_leaves_a_run_that_measured_nothing(site, shakedown):
    nextflow_ends(site.begin(study=site.study))
    assert "before it measured" in shakedown("collect", "--outdir", site.outdir, status=2)
