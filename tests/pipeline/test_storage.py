"""Storage, DCGM and a site's checks through the pipeline, with real faults and a real kill."""

import json
import os
import signal
from contextlib import suppress

import pytest

from shakedown.core.paths import PROJECT
from shakedown.measure.processes import owner_of, process_ids
from shakedown.software.prefixes import install_prefix
from support.bundles import assert_verifies, unpacked
from support.exposure import everything_in
from support.hosts import site_software, write_program
from support.runs import SHAKEDOWN, having, health_in, rows_in, run, started, the

pytestmark = [pytest.mark.slow, pytest.mark.long]

DRIVER = """
import sys
from support.nvml import FakeNvml
sys.modules[__name__] = FakeNvml(2)
"""
PCIE = [
    {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},
    {
        "entity_group": "GPU",
        "entity_id": 1,
        "status": "Fail",
        "warnings": [{"warning": "Too slow"}],
    },
]
DIAGNOSIS = {
    "DCGM Diagnostic": {"test_categories": [{"tests": [{"name": "pcie", "results": PCIE}]}]}
}


def command(folder, experiments, site, *options):
    (folder / "study.yaml").write_text(f"experiments: [{experiments}]")
    (folder / "site.yaml").write_text(json.dumps(site))
    files = ["--study", "study.yaml", "--site", "site.yaml"]
    return [SHAKEDOWN, "run", *files, "--size", "smoke", "--report", "false", *options]


def kill_run(outdir):
    """Every process that works in this folder or for its run, all at once."""
    [name] = (path.name for path in (outdir / "raw").iterdir())
    pids = [pid for pid in process_ids() if (owner_of(pid) or "").startswith(name)]
    for request in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, request)


def test_the_next_run_removes_what_a_kill_left(tmp_path):
    (scratch := tmp_path / "a: b, c").mkdir()
    (theirs := scratch / "fio.0").write_text("theirs")
    site = {"storage": {"local": scratch.name}}
    endless = "{benchmark: storage, params: {operation: randread}, seconds: 10min}"
    with started(command(tmp_path, endless, site, "--runtime", "native"), tmp_path) as running:
        running.wait_until(lambda: list(scratch.glob("*/fio.0/*")))
        kill_run(tmp_path / "results")
    assert len(list(scratch.iterdir())) == 3

    again = command(tmp_path, "{benchmark: storage}", site, "--outdir", "again")
    run(again, tmp_path).expect(0)
    assert (list(scratch.iterdir()), theirs.read_text()) == ([theirs], "theirs")
    rows = having(rows_in(tmp_path / "again"), status="ok")
    assert {(row["params"]["operation"], row["metric"]) for row in rows} == {
        *(("write", "bandwidth"), ("read", "bandwidth"), ("create", "rate")),
        *(("randread", metric) for metric in ("iops", "latency", "latency_p99")),
    }
    assert {row["resolved"]["scratch_folder"] for row in rows} == {str(scratch)}


def test_wrong_data_and_dcgms_verdict_are_faults_with_the_sites_own_software(tmp_path):
    variables = site_software(tmp_path, {"PATH": "/usr/bin"})
    spoil = "printf spoilt | dd of=disk/fio.0/0.0 bs=1 seek=5000 conv=notrunc,fsync status=none"
    real = install_prefix("storage") / "bin/fio"
    fio = f'case "$*" in *name=verify*) {spoil} ;; esac; exec {real} "$@"'
    write_program(tmp_path / "bin/fio", fio)
    asked = '[ "$*" = "diag -r 1 -i 0,1 -j" ] || exit 2'
    write_program(tmp_path / "bin/dcgmi", f"{asked}; echo '{json.dumps(DIAGNOSIS)}'; exit 226")
    (tmp_path / "pynvml.py").write_text(DRIVER)
    variables["PYTHONPATH"] = f"{tmp_path}:{PROJECT}/tests"
    experiments = "{benchmark: storage, params: {operation: [write, read]}}, {benchmark: dcgm}"
    site = {"storage": {"local": "."}, "programs": {"dcgm": {"path": "dcgmi"}}}
    run(command(tmp_path, experiments, site, "--runtime", "host"), tmp_path, **variables).expect(1)

    rows = rows_in(tmp_path / "results")
    assert the(rows, operation="write")["status"] == "invalid"
    assert the(rows, operation="read")["status"] == "ok"
    assert the(rows, benchmark="dcgm")["value"] == 1
    said = run([SHAKEDOWN, "health", "--db", "results", "--format", "json"], tmp_path).expect(1)
    faults = {
        f["component"].split(" (")[0]: f["evidence"] for f in json.loads(said.output)["faults"]
    }
    assert faults.keys() == {"GPU 1", "its scratch disk"}
    assert "DCGM's pcie test failed: “Too slow”" in faults["GPU 1"]
    assert "other data than it wrote" in faults["its scratch disk"]
    assert not list(tmp_path.glob("shakedown-storage-*"))


def test_what_a_check_printed_is_not_in_an_anonymized_bundle(tmp_path):
    (tmp_path / "mounts").write_text(f"{tmp_path.name[::-1]}:/ on /homes type nfs\n")
    site = {"checks": {"a": "cat mounts; false", "b": "cat mounts >&2; exit 127"}}
    run(command(tmp_path, "{benchmark: check}", site, "--runtime", "native"), tmp_path).expect(1)
    assert tmp_path.name[::-1] in everything_in(tmp_path / "results/raw")
    run([SHAKEDOWN, "bundle", "results", "--output", "b.gz", "--anonymize"], tmp_path).expect(0)
    folder = unpacked(tmp_path / "b.gz", tmp_path)
    assert tmp_path.name[::-1] not in everything_in(folder)
    assert [row["status"] for row in rows_in(folder)] == ["ok", "failed"]


def test_a_full_disk_and_a_failed_check_are_named_and_their_nodes_go_on(cluster, tmp_path):
    (tmp_path / "shared").mkdir()
    site = {"storage": {"shared": "shared"}, "checks": {"name": "hostname; [ $(hostname) = n1 ]"}}
    experiments = (
        "{layer: a, benchmark: check, max_repeats: 1},"
        "{layer: a, benchmark: storage, params: {operation: write}, max_repeats: 1},"
        "{layer: b, benchmark: storage, params: {scratch: shared, operation: [read, create]}}"
    )
    words = cluster.login(command(tmp_path, experiments, site, "-profile", "slurm"))
    with cluster.full_scratch("n1"):
        run(words, tmp_path).expect(1)

    faults, _ = health_in(tmp_path / "results")
    assert "/scratch, on ext4" in faults["n1"]
    assert "is full" in faults["n1"]
    assert "'name' failed: “n2”" in faults["n2"]
    rows = rows_in(tmp_path / "results")
    assert the(rows, scratch="local", host="n2")["resolved"]["scratch_folder"] == "/scratch"
    together = having(rows, scratch="shared")
    assert [(row["status"], row["resolved"]["hosts"]) for row in together] == [("ok", "n1,n2")] * 2
    assert not list((tmp_path / "shared").iterdir())
    assert_verifies(tmp_path / "results", tmp_path)
