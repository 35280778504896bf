"""What the study `acceptance` plans for its soak."""

import pytest

from shakedown.core.errors import InputError
from shakedown.plan.jobs import seconds_to_request
from support.machines import LOCAL, experiment, partition, plan_of, server

HOUR = 3600


def soak_of(folder, machine=None, cluster=LOCAL, **options):
    options = {"study_file": "acceptance", "only": "soak"} | options
    return plan_of(folder, None, machine, cluster, **options).soak


@pytest.mark.parametrize("nodes", [32, 512])
@pytest.mark.parametrize("limit", [None, 4 * HOUR, 900])
def test_a_full_run_soaks_the_whole_machine_for_a_day_in_jobs_that_fit(tmp_path, nodes, limit):
    soak = soak_of(tmp_path, cluster=partition(nodes, time_limit=limit), size="full")
    assert sum(job.expected_seconds for job in soak.jobs) == pytest.approx(24 * HOUR, abs=1)
    assert {job.nodes for job in soak.jobs} == {nodes}
    assert max(job.expected_seconds for job in soak.jobs) < (limit or 25 * HOUR) - 120
    assert max(map(seconds_to_request, soak.jobs)) < 37 * HOUR
    assert {group.benchmark for group in soak.groups} == {"burn", "gemm", "stream", "nccl", "mpi"}
    assert all(g.stagger and g.layout.copies == 8 for g in soak.groups if g.benchmark == "burn")


def test_without_gpus_the_rest_fills_each_round(tmp_path):
    soak = soak_of(tmp_path, server(gpus=0), partition(8), size="full")
    assert [group.benchmark for group in soak.groups] == ["gemm", "stream", "mpi"]
    assert sum(group.timings * group.seconds for group in soak.groups) == pytest.approx(600)
    assert all(group.time_limit > 1.3 * group.launch_seconds for group in soak.groups)


@pytest.mark.parametrize(
    ("stated", "options", "seconds"),
    [
        ("", {}, None),
        ("", {"size": "full"}, 24 * HOUR),
        ("", {"size": "full", "soak": "off"}, None),
        ("", {"size": "full", "skip": "soak"}, None),
        ("", {"size": "full", "only": "gemm"}, None),
        ("", {"soak": "90 min"}, 5400),
        ("soak: 2h", {}, 2 * HOUR),
        ("soak: {full: 3d}", {"size": "full"}, 72 * HOUR),
        ("soak: 2h", {"soak": "1-00"}, 24 * HOUR),
    ],
)
def test_the_time_is_the_options_the_studys_or_the_sizes(tmp_path, stated, options, seconds):
    study = f"""
    {stated}
    experiments: [{{layer: node, benchmark: gemm}}, {{layer: Soak, benchmark: gemm}}]
    """
    plan = plan_of(tmp_path, study, server(gpus=0), **options)
    assert (plan.soak and plan.soak.seconds) == seconds
    assert len(plan.groups) == 1


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (experiment("gemm"), {"soak": "1h"}, "no experiment with `layer: soak`"),
        (experiment("gemm", layer="soak"), {}, "give one, as --soak 8h"),
        (experiment("gemm", layer="soak"), {"soak": "a while"}, "--soak"),
        (experiment("mpi", "nodes: 2", layer="soak"), {"soak": "1h"}, "would leave nodes idle"),
        (experiment("burn", layer="soak"), {"soak": "1h"}, "nothing in the soak can run here"),
    ],
)
def test_a_soak_that_cannot_be_is_refused(tmp_path, study, options, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, study, server(gpus=0), partition(4), **options)
