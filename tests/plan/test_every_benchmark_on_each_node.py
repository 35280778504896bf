"""`nodes: each` gives every node the case that one node alone would run."""

from dataclasses import replace

import pytest

from shakedown.config.benchmarks import load_benchmarks
from support.machines import experiment, partition, plan_of

SHIPPED = load_benchmarks()


def site_for(benchmark, folder):
    """A site that supplies the program, since not all of ours have MPI on each device."""
    if benchmark.name == "check":
        return "checks: {mounts: mountpoint /scratch}"
    if not benchmark.program or not (benchmark.program.supplied or benchmark.has_ranks):
        return None
    site = f"programs: {{{benchmark.name}: {{path: /opt/program}}}}\n"
    if "dataset" in benchmark.params and not benchmark.params["dataset"].words:
        site += f"datasets: {{{benchmark.name}: {{own: '{folder}'}}}}"
    return site


@pytest.mark.parametrize(
    ("name", "device"),
    [(name, device) for name, benchmark in SHIPPED.items() for device in benchmark.devices],
)
def test_a_benchmark_plans_on_each_node_as_on_one(tmp_path, name, device):
    benchmark = SHIPPED[name]
    params = f"device: {device}"
    if device == "gpu" and benchmark.parallel != "none":
        params += ", gpus: all"
    elif benchmark.has_ranks:
        params += ", ranks: all"
    options = {"site": site_for(benchmark, tmp_path)}
    alone = plan_of(tmp_path, experiment(name, params), cluster=partition(1), **options)
    each = plan_of(
        tmp_path, experiment(name, f"{params}, nodes: each"), cluster=partition(5), **options
    )

    assert alone.groups
    assert [s.reason for s in each.skipped] == [s.reason for s in alone.skipped]
    for one, every in zip(alone.groups, each.groups, strict=True):
        assert every.layout == replace(one.layout, each_node=True)
        assert [case.arguments for case in every.cases] == [case.arguments for case in one.cases]
    assert {job.nodes for job in each.jobs} == {5}
