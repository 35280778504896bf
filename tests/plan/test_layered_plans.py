"""Plans of studies with layers, and of `acceptance` on large machines."""

import pytest

from shakedown.cli.main import main
from shakedown.core.errors import InputError
from shakedown.machine.cluster import Cluster
from shakedown.plan.jobs import most_steps, seconds_to_request
from shakedown.plan.layers import layer_seconds
from shakedown.plan.resizing import resized
from support.layered import STUDY, h100_node
from support.machines import LOCAL, experiment, partition, plan_of, planned, server, setup_of

HOUR = 3600


def acceptance(folder, cluster, gpus=8, **options):
    return plan_of(folder, None, h100_node("n0", gpus), cluster, study_file="acceptance", **options)


@pytest.mark.parametrize(("nodes", "hours"), [(32, 2), (512, 4)])
def test_acceptance_takes_the_whole_machine_once_within_its_hours(tmp_path, nodes, hours):
    plan = acceptance(tmp_path, partition(nodes, max_steps=40_000))
    [job] = plan.jobs
    assert (job.nodes, job.layers[:3]) == (nodes, ["node", "ports", "collectives"])
    measuring = sum(group.repeats * group.launch_seconds for group in plan.groups)
    assert measuring + 2 * job.launches < job.expected_seconds <= hours * HOUR
    per_node = [group for group in plan.groups if group.layer == "node"]
    assert all(group.layout.each_node for group in per_node)
    tests = {"stream", "gemm", "transfer", "p2p", "nccl", "linpack", "burn"}
    assert tests <= {group.benchmark for group in per_node}
    assert {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8"} <= set(
        planned(plan, "precision")
    )
    whole = {(g.benchmark, g.layout.ranks) for g in plan.groups if g.layer == "collectives"}
    assert {("nccl", 8 * nodes), ("linpack", 8 * nodes)} <= whole


@pytest.mark.parametrize("nodes", [32, 512])
def test_a_large_machine_has_room_for_all_of_the_full_size(tmp_path, nodes):
    plan = acceptance(tmp_path, partition(nodes, max_steps=40_000), size="full")
    assert (plan.skipped, len(plan.jobs)) == ([], 1)


@pytest.mark.parametrize("layer", ["", "layer: node, "])
def test_launches_on_each_node_stay_within_slurms_steps_for_a_job(tmp_path, layer):
    experiments = (
        f"{{{layer}benchmark: {name}, repeats: 15, params: {{nodes: each, {params}}}}}"
        for name, params in [("linpack", "nb: [256, 512, 1024]"), ("gemm", "device: gpu")]
    )
    study = f"experiments: [{', '.join(experiments)}]"
    study = study.replace("repeats: 15", "repeats: 5") if layer else study  # and a second stage
    cluster = partition(512, max_steps=40_000)
    plan = plan_of(tmp_path, study, cluster=cluster)
    steps = {group.id: most_steps(group, cluster) for group in plan.groups}
    assert set(steps.values()) == {0, 15 * 512}
    assert sum(steps.values()) > 20_000
    assert max(sum(map(steps.get, job.groups)) for job in plan.jobs) == 2 * 15 * 512


def test_on_one_h100_the_nodes_own_layer_takes_about_four_minutes(tmp_path):
    plan = acceptance(tmp_path, LOCAL, gpus=1)
    expected = {layer: seconds for layer, seconds, _ in layer_seconds(plan.groups, LOCAL)}
    assert expected["node"] < 280


def test_a_time_limit_cuts_the_layers_into_jobs_in_their_order(tmp_path):
    plan = acceptance(tmp_path, partition(32, time_limit=HOUR))
    assert 1 < len(plan.jobs) < 8
    assert [name for job in plan.jobs for name in job.groups] == [g.id for g in plan.groups]
    assert all(job.nodes == 32 and job.expected_seconds < HOUR / 2 for job in plan.jobs)
    assert all(seconds_to_request(job) <= HOUR + 600 for job in plan.jobs)


def test_jobs_on_some_of_the_nodes_all_get_the_same_ones(tmp_path):
    cluster = Cluster("slurm", ["a", "b", "c"], 2, time_limit=300)
    assert {tuple(job.hosts) for job in plan_of(tmp_path, STUDY, cluster=cluster).jobs} == {
        ("a", "b")
    }


def test_layers_run_in_the_order_of_first_mention(tmp_path):
    study = """
    experiments:
      - {layer: B, benchmark: stream, params: {device: cpu}}
      - {layer: a, benchmark: gemm, params: {device: cpu}, max_repeats: 6}
      - {layer: b, benchmark: transfer, params: {gpu: 0}}
    """
    plan = plan_of(tmp_path, study, cluster=Cluster("hosts", ["a", "b"], 2))
    found = [(group.layer, group.benchmark, group.max_repeats) for group in plan.groups]
    assert found == [("b", "stream", 15), ("b", "transfer", 15), ("a", "gemm", 6)]
    assert [(job.nodes, job.layers) for job in plan.jobs] == [(2, ["b", "a"])]


def test_a_set_time_beyond_the_limit_is_spread_over_jobs_in_its_layer(tmp_path):
    study = STUDY.replace(
        "  - {layer: coll", "  - {layer: heat, benchmark: burn, duration: 3h}\n  - {layer: coll"
    )
    plan = plan_of(tmp_path, study, cluster=partition(4, time_limit=HOUR))
    [burn] = [group for group in plan.groups if group.layer == "heat"]
    reached = [max(job.repeats[burn.id]) for job in plan.jobs if job.layers == ["heat"]]
    assert (reached, burn.most_launches) == ([*range(1, burn.repeats + 1)], burn.repeats)
    assert plan.jobs[-1].layers[-1] == "last"


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (STUDY.replace("layer: last, ", ""), r"experiments\[4\]: it names no layer"),
        (experiment("gemm", layer="'../x'"), "layer: expected one word"),
        (experiment("gemm", max_repeats=9), "max_repeats: only a study with layers"),
    ],
)
def test_a_study_that_misuses_layers_is_refused(tmp_path, study, message):
    with pytest.raises(InputError, match=message):
        setup_of(tmp_path, study)


@pytest.mark.parametrize(("gpus", "device"), [(0, "cpu"), (2, "gpu")])
def test_auto_is_the_gpus_where_there_are_any(tmp_path, gpus, device):
    plan = plan_of(tmp_path, experiment("linpack", "device: auto"), server(gpus))
    assert (planned(plan, "device"), plan.skipped) == ([device], [])


def test_a_resized_group_is_as_it_would_have_been_planned(tmp_path):
    study = experiment("linpack", "device: gpu, nodes: all")
    [whole], [smaller] = (plan_of(tmp_path, study, cluster=partition(n)).groups for n in (8, 7))
    made = resized(whole, 7, setup_of(tmp_path, study), server(), partition(8))
    assert (made.cases, made.layout) == (smaller.cases, smaller.layout)


def test_the_plan_command_shows_the_layers(capsys):
    assert main(["plan", "--study", "acceptance", "--size", "smoke", "--nodes", "32"]) == 0
    table = capsys.readouterr().out.partition("time with start-up")[2].splitlines()
    assert [line.split()[0] for line in table[2:6]] == ["inventory", "node", "ports", "collectives"]
