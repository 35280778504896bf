"""`mpi` in its image over real verbs, between two emulated hosts. It proves no speed."""

import json
from types import SimpleNamespace

import pytest

from support.bundles import assert_verifies
from support.rdma import rdma_obstacle, two_rdma_hosts
from support.runs import SHAKEDOWN, having, launch_records, rows_in, started, the

pytestmark = [pytest.mark.slow, pytest.mark.long]

STUDY = """
repeats: 1
time_limit: 10min
variants:
  no-verbs: {env: {UCX_TLS: "tcp,self"}}
experiments:
  - benchmark: mpi
    params: {device: cpu, nodes: 2, operation: latency, bytes: 8}
    variants: [no-verbs]
  - benchmark: mpi
    params: {device: cpu, nodes: 2, socket: [near, far], operation: latency, bytes: 8}
  - benchmark: mpi
    params: {device: cpu, nodes: 1, socket: far, operation: latency, bytes: 8}
    variants: [ucx]
  - benchmark: mpi
    params: {device: cpu, nodes: 2, pairs: few, rail: 1, operation: bandwidth, bytes: 1KiB}
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    if obstacle := rdma_obstacle():
        pytest.skip(obstacle)
    folder = tmp_path_factory.mktemp("rdma")
    with two_rdma_hosts(folder) as hosts:
        site = {"hosts": ["r1", "r2"], "remote_shell": [str(hosts.remote_shell())]}
        (folder / "site.yaml").write_text(json.dumps(site | {"cpu_target": "x86-64-v2"}))
        (folder / "study.yaml").write_text(STUDY)
        options = ["--study", "study.yaml", "--site", "site.yaml", "--size", "smoke"]
        command = hosts.login([SHAKEDOWN, "run", *options, "--report", "false"])
        with started(command, folder) as running:
            running.process.wait(1800)
            done = running.finish().expect(1)
    outdir = folder / "results"
    records = list(launch_records(outdir).values())
    return SimpleNamespace(output=done.output, outdir=outdir, rows=rows_in(outdir), records=records)


def latency(measured, **wanted):
    return the(measured.rows, metric="latency", **wanted)


def ranks_of(measured, transport):
    """Of each launch that used it, the host and the CPUs that each rank reported."""
    return sorted(
        [(rank["host"], rank["cpus"]) for rank in record["observed"]]
        for record in measured.records
        if record["observed"][0]["communication"]["transport"] == transport
    )


def test_the_default_goes_over_verbs_from_the_image(measured):
    assert "on r1 and r2: rdma:rxe0" in measured.output
    for row in having(measured.rows, metric="latency", nodes=2, variant=None):
        assert row["status"] == "ok", row["reason"]
        said = [row["resolved"][name] for name in ("transport", "fabric", "runtime", "hosts")]
        assert said == ["rdma:rxe0", "roce", "container", "r1,r2"]


def test_a_launch_that_fell_back_to_tcp_is_invalid(measured):
    row = latency(measured, variant="no-verbs")
    assert (row["status"], row["value"]) == ("invalid", None)
    assert "fell back to TCP (tcp:eth0" in row["reason"]
    assert "although an RDMA port is active" in row["reason"]


def test_ranks_run_on_the_adapters_socket_and_on_the_other(measured):
    assert ranks_of(measured, "rdma:rxe0") == [[("r1", [cpu]), ("r2", [cpu])] for cpu in (0, 1)]
    near = [each for each in measured.records if each["planned"][0]["cpus"] == [1]]
    [samples] = filter(None, (each["outcomes"][0]["samples"].get("latency") for each in near))
    assert min(samples) <= latency(measured, nodes=2, socket="near")["value"] <= max(samples)


def test_a_rail_goes_over_its_own_port_and_says_so(measured):
    links = having(measured.rows, pairs="few", rail=1, status="ok")
    assert sorted(row["params"]["src"] for row in links) == ["r1", "r2"]
    for row in links:
        said = [row["resolved"][name] for name in ("src_port", "dst_port", "transport")]
        assert said == ["rxe1", "rxe1", "rdma:rxe1"]
    assert ranks_of(measured, "rdma:rxe1") == [[("r1", [1]), ("r2", [1])]]


def test_two_sockets_of_a_host_share_memory(measured):
    row = latency(measured, nodes=1)
    assert (row["status"], row["resolved"]["transport"]) == ("ok", "shm")
    assert ranks_of(measured, "shm") == [[("r1", [0]), ("r1", [1])]]


def test_roots_containers_keep_cma(measured):
    assert not any("^cma" in record["command"] for record in measured.records)


def test_the_verdicts_follow_again_from_the_logs(measured, tmp_path):
    assert_verifies(measured.outdir, tmp_path)
