"""A planned group, sized anew for another number of nodes."""

from dataclasses import replace

from shakedown.config.setup import Setup
from shakedown.config.study import Experiment
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.model import Params
from shakedown.plan.expansion import Expansion, Runnable
from shakedown.plan.types import Group


def resized(
    group: Group, count: int, setup: Setup, machine: Machine, cluster: Cluster
) -> Group | None:
    """Those of the group's cases that can run on `count` nodes, with as much work on each."""

    def point(params: Params) -> Params:
        own = {name: value for name, value in params.items() if name not in ("variant", "size")}
        for name in ("gpus", "ranks"):
            if isinstance(total := own.get(name), int):
                own[name] = total * count // group.layout.nodes
        return own | {"nodes": count}

    experiment = Experiment(group.benchmark, variants=[group.variant], oversubscribe=True)
    made = Expansion(setup, machine, cluster).cases(
        experiment, [point(c.params) for c in group.cases]
    )
    runnable = [case for case in made if isinstance(case, Runnable)]
    if not runnable:
        return None
    return replace(
        group,
        id=f"{group.id}-on-{count}",
        block=f"{group.block}-on-{count}",
        toolchain=runnable[0].toolchain,
        layout=runnable[0].layout,
        cases=[each.case for each in runnable],
        profile=False,
    )
