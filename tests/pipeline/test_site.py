"""What a real site does to a run: limits, busy and drained nodes, and unshared folders."""

from contextlib import ExitStack

import pytest

from support.bundles import assert_verifies
from support.runs import (
    NEXTFLOW_RUN,
    SHAKEDOWN,
    having,
    health_in,
    launch_records,
    rows_in,
    run,
    started,
    the,
)
from support.slurm import cluster_obstacle, slurm_site

pytestmark = pytest.mark.slow

EACH = "{benchmark: gemm, params: {device: cpu, nodes: each, precision: fp64, n: 256}}"
BOTH = "{benchmark: mpi, params: {device: cpu, nodes: 2, operation: latency, bytes: 8}}"
PAIRS = (
    "{benchmark: mpi, params: {device: cpu, nodes: all, pairs: all, operation: latency, bytes: 8}}"
)


def command(folder, *experiments, site="{}", report=False):
    study = f"{{repeats: 1, report: {{formats: [html]}}, experiments: [{', '.join(experiments)}]}}"
    (folder / "study.yaml").write_text(study)
    (folder / "site.yaml").write_text(site)
    options = ["--study", "study.yaml", "--site", "site.yaml", "--report", str(report)]
    return [SHAKEDOWN, "run", "-profile", "slurm,test", *options]


def statuses(folder, **wanted):
    return {row["host"]: row["status"] for row in having(rows_in(folder / "results"), **wanted)}


def is_planned(running):
    return lambda: " cases in about " in running.output


@pytest.mark.parametrize("size", ["smoke", pytest.param(None, marks=pytest.mark.long)])
def test_the_default_command_passes(cluster, tmp_path, size):
    options = ["--size", size] if size else []
    run(cluster.login([*NEXTFLOW_RUN, "-profile", "slurm", *options]), tmp_path).expect(0)
    assert statuses(tmp_path, benchmark="gemm", device="cpu") == {"n1": "ok", "n2": "ok"}
    rows = having(rows_in(tmp_path / "results"), benchmark="stream", status="ok")
    assert {row["resolved"]["runtime"] for row in rows} == {"container", "native"}
    assert (tmp_path / "results/report.pdf").exists()


def test_a_busy_node_holds_up_neither_the_other_nodes_nor_the_report(cluster, tmp_path):
    with cluster.busy("n2"):
        done = run(cluster.login(command(tmp_path, EACH, BOTH, report=True)), tmp_path).expect(1)
        assert cluster.jobs() == []
    assert "Job 1 goes on with 1 of its 2 nodes, since n2 is busy with another job" in done.output
    assert ": Resources; n2 is busy with another job; expected to start at 20" in done.output
    assert statuses(tmp_path, benchmark="gemm") == {"n1": "ok", "n2": "failed"}
    for row in having(rows_in(tmp_path / "results"), status="failed"):
        assert "cancelled before it started, since n2 is busy with another job" in row["reason"]
    faults, untested = health_in(tmp_path / "results")
    assert faults == {}
    assert "n2 is busy with another job" in untested["n2"]
    assert "n2 is busy" in (tmp_path / "results/report.html").read_text()
    assert_verifies(tmp_path / "results", tmp_path)


@pytest.mark.long
def test_a_node_is_measured_when_it_is_free_and_none_loses_its_results(cluster, tmp_path):
    words = cluster.login(command(tmp_path, EACH, site="slurm: {max_wait: 1h}"))
    with ExitStack() as others:
        others.enter_context(cluster.busy("n2"))
        with started(words, tmp_path) as running:
            running.wait_until(lambda: "Job 1.1 is waiting" in running.output)
            others.close()
            running.finish().expect(0)
    assert statuses(tmp_path, benchmark="gemm") == {"n1": "ok", "n2": "ok"}

    with cluster.busy("n1"):
        run(cluster.login([*command(tmp_path, EACH), "-resume"]), tmp_path).expect(0)
    assert statuses(tmp_path, benchmark="gemm") == {"n1": "ok", "n2": "ok"}
    assert len(launch_records(tmp_path / "results")) == 2
    assert_verifies(tmp_path / "results", tmp_path)


@pytest.mark.long
def test_a_node_that_drains_costs_only_its_own_cases_and_links(cluster, tmp_path):
    site = "slurm: {partition: wide, gpu_request: none}"
    with started(cluster.login(command(tmp_path, EACH, PAIRS, site=site)), tmp_path) as running:
        running.wait_until(is_planned(running))
        with cluster.drained("login", "bad DIMM"):
            running.finish().expect(1)
    assert statuses(tmp_path, benchmark="gemm") == {"n1": "ok", "n2": "ok", "login": "failed"}
    rows = rows_in(tmp_path / "results")
    links = {
        (row["params"]["src"], row["params"]["dst"]): row["status"]
        for row in having(rows, pairs="all", metric="latency")
    }
    assert links == {("n1", "n2"): "ok", ("login", "n1"): "failed", ("login", "n2"): "failed"}
    assert the(rows, pairs="all", status="ok")["resolved"]["ranks"] == 2
    assert all("login is drained (bad DIMM)" in r["reason"] for r in having(rows, status="failed"))
    assert_verifies(tmp_path / "results", tmp_path)


@pytest.mark.long
def test_a_node_with_fewer_gpus_than_its_sibling_is_faulty(cluster, tmp_path):
    with cluster.with_one_gpu("n2"):
        done = run(cluster.login(command(tmp_path, EACH)), tmp_path).expect(0)
    faults, untested = health_in(tmp_path / "results")
    assert list(faults) == ["n2"]
    assert "n2 has 1 GPU where the other nodes have 2" in faults["n2"]
    assert "fewer GPUs than the jobs ask for" in untested["n2"]
    assert faults["n2"] in " ".join(done.output.split())
    assert_verifies(tmp_path / "results", tmp_path)


@pytest.mark.long
def test_a_job_that_a_new_limit_keeps_out_is_cancelled_and_the_others_take_turns(cluster, tmp_path):
    limit = ["sacctmgr", "--immediate", "modify", "qos", "normal", "set"]
    alone = "{benchmark: gemm, params: {device: cpu, precision: fp64, n: 256}}"
    with started(cluster.login(command(tmp_path, alone, BOTH)), tmp_path) as running:
        running.wait_until(is_planned(running))
        cluster.administer(*limit, "MaxTRESPerUser=gres/gpu=2", "MaxSubmitJobsPerUser=1")
        try:
            running.finish().expect(1)
        finally:
            cluster.administer(*limit, "MaxTRESPerUser=gres/gpu=-1", "MaxSubmitJobsPerUser=-1")
    rows = rows_in(tmp_path / "results")
    assert the(rows, benchmark="gemm")["status"] == "ok"
    assert "never start it (QOSMaxGRESPerUser)" in the(rows, nodes=2, metric="latency")["reason"]


def test_a_limit_that_sbatch_does_not_check_is_planned_for(cluster, tmp_path):
    command(tmp_path, BOTH, site="slurm: {qos: small}")
    plan = [SHAKEDOWN, "plan", "-profile", "slurm", "--study", "study.yaml", "--site", "site.yaml"]
    output = run(cluster.login(plan), tmp_path).expect(0).output
    assert "may have 1 of the 2 nodes, by the QOS 'small' (MaxTRESPU gres/gpu=2)" in output
    assert "it needs 2 nodes, and a job here can have 1" in output


def test_the_node_that_nextflow_itself_runs_on_is_left_out(cluster, tmp_path):
    plan = ["srun", "--nodelist=n1", "--mem=1G", SHAKEDOWN, "plan", "-profile", "slurm"]
    output = run(cluster.login(plan), tmp_path).expect(0).output
    assert "Leaving out n1: held by job" in output
    assert "--nodes=2" not in output


def test_doctor_looks_at_a_compute_node_and_finds_a_folder_that_it_cannot_see(cluster, tmp_path):
    doctor = [SHAKEDOWN, "doctor", "-profile", "slurm"]
    output = run(cluster.login(doctor), tmp_path).expect(0).output
    for said in ("n1 and n2 with 2 GPUs each", "for 25 min", "by srun (pmix)", "singularity-ce"):
        assert said in output
    assert "cores are ours" not in output
    output = run(cluster.login([*doctor, "--outdir", "/tmp/local"]), tmp_path).expect(1).output
    assert "--outdir (/tmp/local) is not shared with n" in output
    assert cluster.jobs() == []


@pytest.mark.long
def test_doctor_does_not_wait_for_a_node(cluster, tmp_path):
    doctor = [SHAKEDOWN, "doctor", "-profile", "slurm", "--outdir", "/dev/shm/local"]
    with cluster.busy("n1"), cluster.drained("n2", "new fan"):
        output = run(cluster.login(doctor), tmp_path).expect(1).output
        assert cluster.jobs() == []
    for said in ("n2: drained (new fan)", "busy now: n1", "is on tmpfs, which is local"):
        assert said in output


@pytest.mark.long
def test_a_run_in_a_folder_that_the_nodes_cannot_see_says_so(cluster, tmp_path):
    words = [*command(tmp_path, EACH), "--outdir", "/tmp/local"]
    assert (
        "the nodes must share that folder" in run(cluster.login(words), tmp_path).expect(1).output
    )


@pytest.mark.long
def test_without_slurms_pmix_plugin_mpirun_starts_the_ranks(cluster, tmp_path):
    hide = "for f in /usr/lib/*/slurm-wlm/mpi_pmix*.so; do mv $f $f.off; done"
    cluster.administer("sh", "-c", hide)
    try:
        done = cluster.run_in_job(command(tmp_path, BOTH), tmp_path).expect(0)
    finally:
        cluster.administer(
            "sh", "-c", "for f in /usr/lib/*/slurm-wlm/*.off; do mv $f ${f%.off}; done"
        )
    assert "through mpirun on n1 and n2: tcp:eth0" in done.output
    assert the(rows_in(tmp_path / "results"), status="ok")["resolved"]["hosts"] == "n1,n2"


@pytest.mark.long
@pytest.mark.site
def test_slurm_26_orders_ranks_by_switch_and_each_still_gets_its_own_place(tmp_path):
    if obstacle := cluster_obstacle():
        pytest.skip(obstacle)
    with slurm_site(tmp_path, "sid") as cluster:
        assert cluster.ask("sinfo", "--version").split()[1] >= "26.05"
        # MPICH, since Debian builds this Slurm without PMIx.
        words = command(tmp_path, EACH, BOTH, PAIRS, site="mpi: {default: mpich}")
        cluster.run_in_job(words, tmp_path).expect(0)
    assert statuses(tmp_path, benchmark="gemm") == {"n1": "ok", "n2": "ok"}
    records = launch_records(tmp_path / "results").values()
    hosts = [[rank["host"] for rank in each["observed"]] for each in records]
    assert sorted(hosts) == [["n1"], ["n2"], ["n2", "n1"], ["n2", "n1"]]
    link = the(rows_in(tmp_path / "results"), pairs="all", status="ok")
    assert (link["params"]["src"], link["params"]["dst"]) == ("n2", "n1")
    assert_verifies(tmp_path / "results", tmp_path)
