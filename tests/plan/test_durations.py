"""A time is the time for the whole machine, and heavy loads start one node at a time."""

import pytest

from shakedown.core.errors import InputError
from shakedown.plan.durations import as_launched
from shakedown.plan.jobs import launch_order, seconds_to_request
from support.machines import experiment, partition, plan_of, planned, server

HOUR = 3600
NO_STAGGER = "power: {stagger: 0}"


def hours_of(plan):
    return sum(job.expected_seconds for job in plan.jobs) / HOUR


@pytest.mark.parametrize("nodes", [1, 32, 512])
@pytest.mark.parametrize(
    "study",
    [
        experiment("burn", "nodes: each", seconds="24h"),
        experiment("burn", "nodes: each, gpu: each", seconds="1-00:00:00"),
        experiment("burn", "nodes: each, copies: all", duration="1 day", repeats=7),
        experiment("burn", "nodes: each, gpu: [0, 5], precision: [fp16, fp64]", seconds="24h"),
        experiment("burn", seconds="24h", variants="[container, bare-metal]"),
        experiment("gemm", "nodes: each, precision: [fp64, fp32]", duration="24h"),
        experiment("stream", "device: cpu, nodes: each", duration="24h") + "repeats: 9",
        experiment("nccl", "nodes: all, gpus: all, bytes: 1GiB", duration="24h"),
    ],
)
def test_a_day_is_planned_as_a_day(tmp_path, study, nodes):
    plan = plan_of(tmp_path, study, cluster=partition(nodes), size="full")
    assert not plan.skipped
    assert 24 <= hours_of(plan) < 24.7
    assert all(group.launch_seconds < 1.05 * HOUR for group in plan.groups)


def test_every_gpu_is_stressed_for_the_whole_time(tmp_path):
    [group] = plan_of(tmp_path, experiment("burn", seconds="24h")).groups
    assert (group.layout.copies, group.repeats * group.seconds) == (8, 24 * HOUR)


def test_a_lone_or_chosen_gpu_keeps_a_case_of_its_own(tmp_path):
    study = experiment("burn", seconds="7min")
    assert planned(plan_of(tmp_path, study, server(gpus=1)), "gpu") == [0]
    plan = plan_of(tmp_path, study, skip="gpu:3")
    assert planned(plan, "gpu") == [0, 1, 2, 4, 5, 6, 7]
    assert [group.seconds for group in plan.groups] == pytest.approx([60] * 7)


@pytest.mark.parametrize("limit", [600, HOUR, 4 * HOUR, 24 * HOUR])
@pytest.mark.parametrize("where", ["nodes: each", ""])
def test_a_long_time_is_cut_into_jobs_that_fit(tmp_path, limit, where):
    cluster = partition(32, time_limit=limit)
    plan = plan_of(tmp_path, experiment("burn", where, seconds="24h"), cluster=cluster)
    [group] = plan.groups
    assert group.repeats * group.seconds == pytest.approx(24 * HOUR)
    assert all(1.1 * job.expected_seconds + 120 < limit for job in plan.jobs)
    made = [n for job in plan.jobs for g, n in launch_order([group]) if job.makes(g, n)]
    assert made == list(range(1, group.repeats + 1))
    assert all(job.hosts == ([] if where else ["n0"]) for job in plan.jobs)


def test_sampling_that_no_job_can_hold_points_to_duration(tmp_path):
    study = experiment("gemm", "device: cpu", seconds="24h")
    [skipped] = plan_of(tmp_path, study, cluster=partition(1, time_limit=HOUR)).skipped
    assert "`duration`" in skipped.reason


def test_a_job_asks_for_little_more_than_a_set_time(tmp_path):
    plan = plan_of(tmp_path, experiment("burn", seconds="24h"), cluster=partition(1))
    [job] = plan.jobs
    assert 24 * HOUR < seconds_to_request(job) < 27 * HOUR
    assert HOUR < plan.groups[0].time_limit < 2 * HOUR


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (experiment("gemm", seconds=1, duration=5), "either this or `seconds`"),
        (experiment("hpl", duration="1h"), "as long as its problem takes"),
    ],
)
def test_a_duration_that_cannot_be_kept_is_refused(tmp_path, study, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, study)


@pytest.mark.parametrize(
    ("nodes", "site", "ramp"),
    [(1, None, 0), (32, None, 15.5), (512, None, 30), (32, "power: {stagger: 2 s}", 62)],
)
def test_staggered_nodes_overlap_for_the_stated_time(tmp_path, nodes, site, ramp):
    study, cluster = experiment("burn", "nodes: each", seconds=120), partition(nodes)
    [group] = plan_of(tmp_path, study, cluster=cluster, site=site).groups
    [at_once] = plan_of(tmp_path, study, cluster=cluster, site=NO_STAGGER).groups
    last_start, first_end = (nodes - 1) * group.stagger, as_launched(group, nodes).seconds
    assert (last_start, first_end - last_start) == pytest.approx((ramp, 120))
    assert group.launch_seconds - at_once.launch_seconds == pytest.approx(2 * ramp)
    assert as_launched(group, 1).seconds == 120


def test_only_heavy_loads_on_every_node_are_staggered(tmp_path):
    def gap(benchmark, params):
        plan = plan_of(tmp_path, experiment(benchmark, params), cluster=partition(32))
        return max(group.stagger for group in plan.groups)

    assert gap("linpack", "device: gpu, nodes: each, gpus: all") == 0.5
    assert gap("linpack", "device: gpu, nodes: all, gpus: all") == 0
    assert gap("stream", "nodes: each") == 0
