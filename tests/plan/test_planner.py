from dataclasses import replace

import pytest

from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.plan.jobs import launch_order
from shakedown.plan.placement import place
from support.machines import experiment, partition, plan_of, planned, server

PING = "device: cpu, operation: latency, bytes: 8"


@pytest.mark.parametrize(
    ("benchmark", "params", "name", "values"),
    [
        ("stream", "device: cpu, threads: sweep", "threads", [1, 2, 4, 8, 16, "all"]),
        ("stream", "device: cpu, numa: 1, threads: sweep", "threads", [1, 2, 4, 8, "all"]),
        ("stream", "device: cpu, numa: each", "numa", [0, 1]),
        ("stream", "device: gpu", "gpu", list(range(8))),
        ("gemm", "device: [cpu, gpu], gpu: 0, threads: [1, 2]", "threads", [1, 2, None]),
        ("mpi", f"{PING}, nodes: sweep", "nodes", [1, 2, 4, 6]),
        ("nccl", "operation: all_reduce, bytes: 1MiB, gpus: sweep", "gpus", [2, 4, 8]),
    ],
)
def test_sweeps_follow_the_machine(tmp_path, benchmark, params, name, values):
    plan = plan_of(tmp_path, experiment(benchmark, params), cluster=partition(6))
    assert (planned(plan, name), plan.skipped) == (values, [])


def test_a_case_is_the_same_on_every_machine_and_its_size_is_not(tmp_path):
    small = server()
    caches = [replace(cache, size_bytes=2**30) for cache in small.cpu.caches]
    large = replace(small, cpu=replace(small.cpu, caches=caches))
    study = experiment("stream", "device: cpu")
    one, other = (plan_of(tmp_path, study, each).groups[0].cases[0] for each in (small, large))
    assert one.params == other.params
    assert 4 * 2 * 2**26 <= 8 * one.resolved["n"] < 4 * 2 * 2**30 <= 8 * other.resolved["n"]


@pytest.mark.parametrize(
    ("benchmark", "params", "reason"),
    [
        ("gemm", "device: gpu, gpu: 9", "there is no GPU 9"),
        ("gemm", "device: gpu, gpu: 0, n: 100000", "224 GiB of GPU memory"),
        ("gemm", "device: cpu, precision: fp16", "BLAS has no fp16"),
        ("stream", "device: cpu, n: 1000", "four times the last-level cache"),
        ("mpi", f"{PING}, nodes: 4", "needs 4 nodes, and a job here can have 2"),
        ("mpi", f"{PING}, nodes: 2, ranks: 3", "do not divide evenly"),
        ("mpi", f"{PING}, nodes: 1, ranks: 64", "64 cores on a node, which has 32"),
        ("nccl", "gpus: 1", "at least 2 GPUs"),
        ("nccl", "gpus: 32", "needs 4 nodes"),
        ("nccl", "nodes: each, gpus: 16", "16 GPUs on a node, which has 8"),
    ],
)
def test_what_cannot_run_is_skipped_with_its_reason(tmp_path, benchmark, params, reason):
    plan = plan_of(tmp_path, experiment(benchmark, params), cluster=partition(2))
    assert plan.groups == plan.jobs == []
    assert reason in plan.skipped[0].reason


def test_two_ranks_share_a_gpu_only_when_the_study_says_so(tmp_path):
    machine = server(gpus=1)
    assert not plan_of(tmp_path, experiment("nccl", "gpus: 2"), machine).groups
    [group] = plan_of(tmp_path, experiment("nccl", "gpus: 2", oversubscribe="yes"), machine).groups
    assert group.layout.gpus == [[0], [0]]


@pytest.mark.parametrize(
    "params",
    [
        "nodes: 2, gpus: all",
        "gpus: 16",
        "gpu_set: 0+4",
        "nodes: 2, gpu_set: 0+1",
        "gpus: 2, copies: 4",
        "gpu_set: 0+1, copies: 2",
    ],
)
def test_every_planned_rank_has_a_place(tmp_path, params):
    plan = plan_of(tmp_path, experiment("nccl", params), cluster=partition(2))
    assert plan.groups or plan.skipped
    for group in plan.groups:
        assert len(place(group.layout, server())) == group.layout.ranks_per_node


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        ({"only": "gemm"}, [("gemm", None), ("gemm", 0), ("gemm", 1)]),
        ({"only": "gpu:1"}, [("gemm", 1), ("stream", 1)]),
        ({"only": "Stream, GPU-00000001"}, [("stream", 1)]),
        ({"skip": "gemm,gpu:0"}, [("stream", None), ("stream", 1)]),
    ],
)
def test_only_and_skip(tmp_path, options, cases):
    study = "experiments: [{benchmark: gemm}, {benchmark: stream}]"
    plan = plan_of(tmp_path, study, server(gpus=2), **options)
    assert [(group.benchmark, group.cases[0].params.get("gpu")) for group in plan.groups] == cases
    whole = plan_of(tmp_path, study, server(gpus=2))
    assert all(group in whole.groups for group in plan.groups)


def test_only_a_gpu_that_is_not_there_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no GPU '8'; found: gpu:0, gpu:1"):
        plan_of(tmp_path, experiment("gemm"), only="gpu:8")


def test_a_case_that_is_named_twice_runs_once(tmp_path):
    study = """
    experiments:
      - {benchmark: gemm, params: {device: cpu}}
      - {benchmark: gemm, params: {device: cpu, precision: [fp64, fp32], nodes: each}}
    """
    plan = plan_of(tmp_path, study, cluster=partition(3))
    assert planned(plan, "precision") == ["fp64", "fp32"]
    assert [job.nodes for job in plan.jobs] == [3]


@pytest.mark.parametrize("study", ["quick", "cluster"])
def test_a_study_of_health_tests_every_nodes_gpus_and_links(tmp_path, study):
    text = (PROJECT / "params" / "studies" / f"{study}.yaml").read_text()
    groups = plan_of(tmp_path, text, cluster=partition(3)).groups
    for name in ("stream", "gemm", "transfer", "p2p", "nccl"):
        own = [group.layout for group in groups if group.benchmark == name]
        gpus = {gpu for layout in own if layout.each_node for rank in layout.gpus for gpu in rank}
        assert gpus == set(range(8)), name


def test_variants_are_interleaved_and_swap_their_order(tmp_path):
    params = "device: cpu, n: [64, 128]"
    study = experiment("gemm", params, variants="[container, bare-metal]", repeats=2)
    order = [
        (repeat, group.cases[0].params["n"], group.toolchain.runtime)
        for group, repeat in launch_order(plan_of(tmp_path, study).groups)
    ]
    assert order == [
        *[(1, n, runtime) for n in (64, 128) for runtime in ("container", "native")],
        *[(2, n, runtime) for n in (64, 128) for runtime in ("native", "container")],
    ]


def test_jobs_fit_the_time_limit_and_never_part_variants(tmp_path):
    params = "device: cpu, n: 16..2048"
    study = experiment("gemm", params, variants="[container, bare-metal]", seconds=20, repeats=3)
    assert len(plan_of(tmp_path, study, cluster=partition(2)).jobs) == 1

    plan = plan_of(tmp_path, study, cluster=partition(2, time_limit=1200))
    sizes = {group.id: group.cases[0].params["n"] for group in plan.groups}
    assert 1 < len(plan.jobs) < 8
    assert sorted(name for job in plan.jobs for name in job.groups) == sorted(sizes)
    for job in plan.jobs:
        assert job.expected_seconds < 1200 / 2
        assert len(job.groups) == 2 * len({sizes[name] for name in job.groups})

    too_short = plan_of(tmp_path, study, cluster=partition(2, time_limit=60))
    assert not too_short.jobs
    assert "a job may take 60 s" in too_short.skipped[0].reason


def test_cuda_is_needed_only_with_a_gpu(tmp_path):
    for gpus, locks in ((0, {"cpu"}), (1, {"cpu", "cuda"})):
        plan = plan_of(tmp_path, None, server(gpus), study_file="quick")
        assert {toolchain.environment for toolchain in plan.toolchains.values()} == locks
