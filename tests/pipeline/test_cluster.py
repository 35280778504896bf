"""Runs on a real two-node Slurm, and on its nodes as a plain list of hosts."""

import json
from types import SimpleNamespace

import pytest

from shakedown.store.read import load_dataset
from support.bundles import assert_verifies
from support.runs import (
    NEXTFLOW_RUN,
    SHAKEDOWN,
    having,
    health_in,
    launch_records,
    rows_in,
    run,
    the,
)

pytestmark = pytest.mark.slow

EVALUATION = """
repeats: 1
report: {formats: [html]}
experiments:
  - benchmark: gemm
    params: {device: cpu, nodes: each, n: 256}
  - benchmark: mpi
    params: {device: cpu, nodes: 2, operation: [latency, bandwidth], bytes: 8}
    variants: [openmpi, mpich, tcp, ipoib, shm, two-rails]
  - benchmark: mpi
    params: {device: cpu, nodes: 1, operation: latency, bytes: 8}
    variants: [openmpi, mpich]
    oversubscribe: true
  - benchmark: mpi
    params: {device: cpu, nodes: all, pairs: all, operation: latency, bytes: 8}
  - benchmark: mpi
    params: {device: cpu, nodes: 2, operation: allreduce, bytes: 1KiB}
    profile: true
"""
PING_PONG = """
repeats: 1
experiments:
  - benchmark: mpi
    params: {device: cpu, nodes: [1, 2], operation: latency, bytes: 8}
    oversubscribe: true
"""
OPTIONS = ["--study", "study.yaml", "--size", "smoke"]
WITH_SITE = [SHAKEDOWN, "run", *OPTIONS, "--site", "site.yaml", "--report", "false"]


def prepare(folder, study, site):
    (folder / "study.yaml").write_text(study)
    (folder / "site.yaml").write_text(site)


@pytest.fixture(scope="module")
def evaluated(cluster, tmp_path_factory):
    """With no site file, and started from a job that has one core and little memory."""
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "study.yaml").write_text(EVALUATION)
    done = cluster.run_in_job([*NEXTFLOW_RUN, "-profile", "slurm", *OPTIONS], folder).expect(0)
    outdir = folder / "results"
    return SimpleNamespace(outdir=outdir, output=done.output, rows=rows_in(outdir))


def test_a_clusters_results_verify_and_lose_their_nodes_names(evaluated, tmp_path):
    anonymized = assert_verifies(evaluated.outdir, tmp_path)
    links = having(rows_in(anonymized), pairs="all")
    assert all(row["params"]["src"].startswith("host-") for row in links)


@pytest.mark.parametrize(("variant", "library"), [("openmpi", "Open MPI"), ("mpich", "MPICH")])
def test_each_mpi_runs_in_containers_within_and_between_nodes(evaluated, variant, library):
    rows = having(evaluated.rows, variant=variant, status="ok")
    for row in rows:
        assert library in row["resolved"]["mpi"]
        assert (row["resolved"]["runtime"], row["resolved"]["ranks"]) == ("container", 2)
    within = the(rows, nodes=1, metric="latency")
    assert within["resolved"]["transport"] == "shm"
    for metric in ("latency", "bandwidth"):
        between = the(rows, nodes=2, metric=metric)["resolved"]
        assert (between["hosts"], between["transport"]) == ("n1,n2", "tcp:eth0")


def test_ranks_themselves_report_two_hosts(evaluated):
    records = launch_records(evaluated.outdir).values()
    spanning = [record for record in records if "--nodes=2" in record["command"]]
    assert len(spanning) == 6
    assert all([rank["host"] for rank in each["observed"]] == ["n1", "n2"] for each in spanning)


def test_variants_run_as_named_or_not_at_all(evaluated):
    tcp = the(evaluated.rows, variant="tcp", operation="latency", status="ok")
    assert (tcp["resolved"]["transport"], tcp["resolved"]["fabric"]) == ("tcp:eth0", "ethernet")
    for variant in ("ipoib", "shm", "two-rails"):
        assert {row["status"] for row in having(evaluated.rows, variant=variant)} == {"skipped"}


def test_every_node_is_probed_and_measured_and_the_login_node_is_not(evaluated):
    measured = having(evaluated.rows, benchmark="gemm", status="ok")
    assert sorted(row["host"] for row in measured) == ["n1", "n2"]
    assert len({row["case_id"] for row in measured}) == 2
    [machines] = load_dataset(evaluated.outdir / "results.sqlite").machines.values()
    assert sorted(machine.host for machine in machines) == ["n1", "n2"]
    assert {row["system"] for row in evaluated.rows} == {"testbed-main"}


def test_all_pairs_names_both_ends_of_a_link(evaluated):
    link = the(evaluated.rows, pairs="all", status="ok")
    assert (link["params"]["src"], link["params"]["dst"]) == ("n1", "n2")


def test_the_profile_is_an_extra_launch(evaluated):
    profile = having(evaluated.rows, benchmark="mpi-profile", status="ok")
    shares = [the(profile, rank=rank)["value"] for rank in (0, 1)]
    assert all(0 < share <= 100 for share in shares)
    assert "allreduce" in the(profile, message_bytes=1024)["params"]["call"].lower()
    records = launch_records(evaluated.outdir).values()
    assert [record["repeat"] for record in records if "LD_PRELOAD" in record["command"]] == [0]
    assert the(evaluated.rows, benchmark="mpi", operation="allreduce", status="ok")["n"] == 1


def test_cases_share_a_job_for_one_node_for_two_and_for_each(evaluated):
    assert len(list(evaluated.outdir.glob("raw/*/attempt-1/job-*.json"))) == 3


def test_a_launch_has_its_whole_node_whatever_the_run_was_started_from(evaluated):
    [machines] = load_dataset(evaluated.outdir / "results.sqlite").machines.values()
    for machine in machines:
        assert machine.usable_cores == machine.cpu.cores
        assert machine.allowed_memory_bytes in (None, 6000 << 20)
        assert not machine.limits.keys() & {"as", "cpu"}
        assert machine.limits["nofile"] > 512
    cores = len(machines[0].cpu.cores)
    for row in having(evaluated.rows, benchmark="gemm"):
        assert row["resolved"]["threads"] == cores
        assert not {"confined", "off-plan"} & set(json.loads(row["flags"]))
    records = launch_records(evaluated.outdir).values()
    ranks = [record["observed"][0] for record in records if "/gemm" in record["command"]]
    assert [(len(rank["cpus"]), rank["threads"]) for rank in ranks] == [(cores, cores)] * 2


def test_the_sites_own_singularity_runs_the_images_within_the_qos(evaluated):
    assert "Containers: singularity-ce" in evaluated.output
    assert "A job may take 25 min, by the QOS 'normal'" in evaluated.output


def test_the_report_shows_both_hosts_and_the_link(evaluated):
    page = (evaluated.outdir / "report.html").read_text()
    for text in ("MPI communication", "Time in MPI", "n1,n2", "tcp:eth0"):
        assert text in page


def test_a_drained_node_a_case_too_large_and_the_wrong_launcher_are_named(cluster, tmp_path):
    site = """
    slurm: {partition: narrow, constraint: "test|test", time_limit: 20min}
    inventory: [{nodes: "n[1-2]", gpus: 2}, {nodes: n2, gpus: 3}]
    mpi: {openmpi: {launcher: pmi2}}
    """
    prepare(tmp_path, PING_PONG, site)
    with cluster.drained("n1", "bad DIMM"):
        done = run(cluster.login([*WITH_SITE, "-profile", "slurm"]), tmp_path).expect(1)

    faults, untested = health_in(tmp_path / "results")
    assert faults == {"n2": "Node n2 has 2 GPUs where the site's inventory has 3."}
    assert "n1: drained (bad DIMM)" in untested["n1"]
    assert "n1: drained (bad DIMM)" in done.output

    rows = rows_in(tmp_path / "results")
    large = the(rows, nodes=2, metric="latency")
    assert large["status"] == "skipped"
    assert "needs 2 nodes, and a job here can have 1" in large["reason"]
    posing = the(rows, nodes=1, metric="latency")
    assert (posing["status"], posing["value"], posing["host"]) == ("invalid", None, "n2")
    assert "2 processes ran in jobs of 1" in posing["reason"]
    assert "Set mpi.openmpi.launcher" in done.output


def test_the_partitions_own_limit_is_found(cluster, tmp_path):
    prepare(tmp_path, PING_PONG, "slurm: {partition: narrow}")
    plan = [SHAKEDOWN, "plan", *OPTIONS, "--site", "site.yaml", "-profile", "slurm"]
    assert "a job here can have 1" in run(cluster.login(plan), tmp_path).expect(0).output
    prepare(tmp_path, PING_PONG, "slurm: {partition: narow}")
    assert "did you mean 'narrow'?" in run(cluster.login(plan), tmp_path).expect(2).output


@pytest.mark.long
def test_a_host_list_needs_no_slurm_and_a_variant_beats_the_sites_env(cluster, tmp_path):
    site = """
    hosts: [n1, n2]
    env: {OMPI_MCA_btl_tcp_if_include: eth0}
    """
    prepare(tmp_path, f"{PING_PONG}    variants: [default, tcp]", site)
    run(cluster.login(WITH_SITE), tmp_path).expect(0)

    rows = having(rows_in(tmp_path / "results"), status="ok")
    assert the(rows, nodes=1, variant=None)["host"] == "n1"
    assert the(rows, nodes=1, variant="tcp")["resolved"]["transport"] == "tcp:lo"
    between = the(rows, nodes=2, variant=None)["resolved"]
    assert (between["hosts"], between["transport"]) == ("n1,n2", "tcp:eth0")
    for record in launch_records(tmp_path / "results").values():
        assert record["command"].split()[0].endswith("/mpirun")


@pytest.mark.long
@pytest.mark.parametrize(
    ("site", "options"), [("", ["-profile", "slurm"]), ("hosts: [n1, n2]", [])]
)
def test_ranks_run_within_each_node_at_once(cluster, tmp_path, site, options):
    prepare(tmp_path, PING_PONG.replace("[1, 2]", "each"), site or "{}")
    run(cluster.login([*WITH_SITE, *options]), tmp_path).expect(0)

    rows = having(rows_in(tmp_path / "results"), status="ok")
    assert sorted(row["host"] for row in rows) == ["n1", "n2"]
    records = launch_records(tmp_path / "results").values()
    observed = sorted([rank["host"] for rank in record["observed"]] for record in records)
    assert observed == [["n1", "n1"], ["n2", "n2"]]


OWN_LAUNCHER = """
title: A program that starts its own ranks
method: It counts its ranks that are on the node which its hostfile names.
devices: [cpu]
parallel: mpi
params: {start: {kind: text}}
metrics: {here: {unit: steps/s}}
program:
  command: [sh, -c, "{start} -n {ranks} hostname | grep -cxf {hostfile}"]
  starts_ranks: true
  success: '\\d'
  patterns: {here: '^(\\d+)'}
"""


@pytest.mark.long
def test_each_node_is_a_job_of_its_own_whatever_another_suffers(cluster, tmp_path):
    study = """
    repeats: 1
    experiments:
      - {benchmark: own, params: {nodes: each, ranks: 2, start: [srun, mpirun --oversubscribe]}}
      - benchmark: mpi
        params: {device: cpu, nodes: each, operation: allreduce, bytes: 8}
        profile: true
    """
    prepare(tmp_path, study, "benchmarks: own")
    (tmp_path / "own").mkdir()
    (tmp_path / "own/benchmark.yaml").write_text(OWN_LAUNCHER)
    command = cluster.login(["env", "-u", "OPAL_PREFIX", *WITH_SITE, "-profile", "slurm"])
    with cluster.crashing("n1"):  # where the preflight is tried first
        run(command, tmp_path).expect(1)

    rows = rows_in(tmp_path / "results")
    own = having(rows, benchmark="own")
    assert sorted((row["host"], row["value"]) for row in own) == 2 * [("n1", 2)] + 2 * [("n2", 2)]
    assert the(rows, benchmark="mpi", metric="latency", status="failed")["host"] == "n1"
    assert the(rows, benchmark="mpi", status="ok")["host"] == "n2"
    assert {row["host"] for row in having(rows, benchmark="mpi-profile", status="ok")} == {"n2"}
