"""Launches on several sets of nodes at once, through stand-ins for srun and taskset."""

import os
from types import SimpleNamespace

import pytest

from shakedown.build.program import Program
from shakedown.measure import ranks
from shakedown.measure.external_launch import Workspace
from shakedown.measure.mpi_start import MpiStart
from shakedown.measure.rank_script import Invocation, Setting
from shakedown.plan.placement import place
from shakedown.plan.planner import make_plan
from support.hosts import write_program
from support.machines import experiment, partition, plan_of, server, setup_of

SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do
  case $1 in --nodelist=*) nodes=${1#*=} ;; --ntasks-per-node=*) tasks=${1#*=} ;; esac; shift
done
for node in ${nodes//,/ }; do
  for ((n = 0; n < tasks; n++)); do SLURMD_NODENAME=$node SLURM_LOCALID=$n "$@" || exit; done
done
"""
ALL_REDUCE = "nodes: each, gpus: all, operation: all_reduce, bytes: 1MiB"


SOLVER = """
{title: Made up, method: It says where it is., devices: [cpu], parallel: mpi,
 metrics: {rate: {unit: steps/s}}, program: {success: ".", patterns: {rate: (1)}}}
"""
ADAPTER = """
from shakedown.measure.recipes import Recipe

def recipe(case):
    say = f"echo $SLURMD_NODENAME {case.machine.host} $(wc -l <mesh) $(uniq hostfile) >>met"
    mesh = [["sh", "-c", "echo >>mesh"]]
    return Recipe(["sh", "-c", f"{say}; tail -1 met; wc -l <met"], prepare_on_all_ranks=mesh)
"""


@pytest.fixture
def start(tmp_path):
    for name, text in {"srun": SRUN, "taskset": '#!/bin/sh\nshift 2; exec "$@"\n'}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    return MpiStart("pmix", "mpirun", False, None, {"PATH": f"{tmp_path}:{os.defpath}"})


@pytest.mark.parametrize("nodes", [[0, 1, 2], [2]])
def test_each_node_gets_a_launcher_and_a_log_of_its_own(tmp_path, monkeypatch, start, nodes):
    [group] = plan_of(tmp_path, experiment("nccl", ALL_REDUCE), cluster=partition(3)).groups
    study = SimpleNamespace(variants={group.variant: SimpleNamespace(rails=None)})
    header = SimpleNamespace(cluster=partition(3), setup=SimpleNamespace(study=study))
    attempt = SimpleNamespace(header=header, programs={group.build: SimpleNamespace(image=None)})
    names = SimpleNamespace(names=["a", "b", "c"])
    runner = ranks.Runner(attempt, names, [server()] * 3, {(group.build, False): start})
    monkeypatch.setattr(ranks, "_most_launchers", lambda: 2)

    command = ["sh", "-c", "echo $SLURMD_NODENAME$SHAKEDOWN_GPUS"]
    invocation = Invocation({ranks.OWNER: "us"}, command, None, has_ranks=True)
    slots = dict.fromkeys(nodes, place(group.layout, server()))
    ran = runner.run(group, invocation, slots, tmp_path)
    assert [[each.stdout.split() for each in one.results] for one in ran] == [
        [[f"{'abc'[node]}{gpu}" for gpu in range(8)]] for node in nodes
    ]


@pytest.mark.parametrize(
    ("params", "places"),
    [("nodes: each, ranks: 2", [[1], [2], [3]]), ("nodes: 2, ranks: 4", [[3, 0], [1, 2]])],
)
def test_an_external_programs_ranks_have_a_folder_for_each_place(tmp_path, start, params, places):
    write_program(tmp_path / "solver/adapter.py", ADAPTER)
    (tmp_path / "solver/benchmark.yaml").write_text(SOLVER)
    setup = setup_of(tmp_path, experiment("solver", params), "benchmarks: solver")
    [group] = make_plan(setup, server(), partition(4)).groups
    attempt = SimpleNamespace(
        header=SimpleNamespace(cluster=partition(4), setup=setup),
        programs={group.build: Program(None, folder=str(tmp_path))},
        probed=SimpleNamespace(engine=None),
        vault=SimpleNamespace(revealed=dict, with_checks=lambda site: site),
    )
    machines = [server(host=host) for host in "abcd"]
    starts = {(group.build, group.layout.nodes > 1): start}
    runner = ranks.Runner(attempt, SimpleNamespace(names="abcd"), machines, starts)
    slots = {node: place(group.layout, machines[node]) for own in places for node in own}
    (tmp_path / "work").mkdir()
    workspace = Workspace(runner, tmp_path / "work", group, Setting({ranks.OWNER: "us"}))
    workspace.lay_out(places, slots, machines, seed=1)
    workspace.prepare(tmp_path)

    for nodes, ran in zip(places, workspace.run(profiled=False), strict=True):
        hosts, count = ["abcd"[node] for node in nodes], group.layout.ranks
        lines = ran.results[0].stdout.splitlines()[: 2 * count]
        wanted = [f"{host} {host} {count} {' '.join(hosts)}" for host in hosts for _ in range(2)]
        assert lines[::2] == wanted
        assert lines[1::2] == [str(rank + 1) for rank in range(count)]
