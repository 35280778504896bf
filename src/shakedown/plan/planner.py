"""Expands a study into the groups to launch and the cases to skip."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.config.benchmarks import Benchmark
from shakedown.config.setup import Setup
from shakedown.config.study import DEFAULT_VARIANT, Experiment
from shakedown.errors import InputError
from shakedown.files import digest_of
from shakedown.machine import Machine
from shakedown.model import Params, case_id
from shakedown.plan.jobs import jobs_for
from shakedown.plan.layouts import concrete_points, layout_of
from shakedown.plan.model import Group, Layout, Plan, PlannedCase, Skipped, Toolchain
from shakedown.plan.placement import gpu_at, last_caches, place
from shakedown.plan.sizing import Needs, Target, UnsuitableError, expanded, needs_of
from shakedown.plan.toolchains import toolchain_for

MOST_CASES = 100_000
_REPEATS = {"smoke": 2, "standard": 5, "full": 7, "source": 5}
_START_SECONDS = {"cpu": 0.3, "gpu": 1.5}
_USABLE_MEMORY = 0.95


@dataclass(frozen=True)
class _Runnable:
    experiment: Experiment
    variant: str
    toolchain: Toolchain
    layout: Layout
    case: PlannedCase
    needs: Needs


def make_plan(setup: Setup, machine: Machine) -> Plan:
    setup.selection.check_against([machine.host], machine.gpus)
    outcomes: dict[str, _Runnable | Skipped] = {}
    for experiment in setup.study.experiments:
        if experiment.benchmark in setup.benchmarks and setup.selection.keeps_node(machine.host):
            for params, outcome in _cases(experiment, setup, machine):
                outcomes.setdefault(case_id(experiment.benchmark, params), outcome)
                _check_count(len(outcomes), setup)
    if not outcomes:
        raise InputError("--only and --skip leave nothing to measure")
    groups = _groups([each for each in outcomes.values() if isinstance(each, _Runnable)], setup)
    skipped = [each for each in outcomes.values() if isinstance(each, Skipped)]
    return Plan(machine, groups, skipped, jobs_for(groups))


def _check_count(cases: int, setup: Setup) -> None:
    if cases > MOST_CASES:
        raise InputError(f"{setup.study.file}: more than the limit of {MOST_CASES:,} cases")


def _cases(
    experiment: Experiment, setup: Setup, machine: Machine
) -> Iterator[tuple[Params, _Runnable | Skipped]]:
    benchmark = setup.benchmarks[experiment.benchmark]
    _check_count(math.prod(map(len, experiment.params.values())), setup)
    for values in itertools.product(*experiment.params.values()):
        swept = dict(zip(experiment.params, values, strict=True))
        for point in concrete_points(swept, machine):
            for variant in experiment.variants:
                yield from _cases_at(point, variant, experiment, benchmark, setup, machine)


def _cases_at(
    point: Params,
    variant: str,
    experiment: Experiment,
    benchmark: Benchmark,
    setup: Setup,
    machine: Machine,
) -> Iterator[tuple[Params, _Runnable | Skipped]]:
    def skipped(point: Params, why: UnsuitableError) -> tuple[Params, Skipped]:
        params = _params(point, variant, setup)
        return params, Skipped(benchmark.name, params, str(why))

    used = []
    try:
        layout = layout_of(point, machine)
        used = [gpu for gpu in machine.gpus if any(gpu.index in own for own in layout.gpus)]
        target = _target(layout, machine, setup)
        toolchain = toolchain_for(point, setup.study.variants[variant], setup)
    except UnsuitableError as why:
        if setup.selection.keeps_case_on(used):
            yield from (skipped(each, why) for each in expanded(benchmark.folder, point, machine))
        return
    if not setup.selection.keeps_case_on(used):
        return
    for each in expanded(benchmark.folder, point, machine):
        try:
            needs = _checked_needs(benchmark, each, target)
        except UnsuitableError as why:
            yield skipped(each, why)
            continue
        arguments = {name: each[name] for name in benchmark.params if name in each}
        resolved = needs.resolved | {"runtime": toolchain.runtime}
        if each.get("threads") == "all":
            resolved["threads"] = target.threads
        case = PlannedCase(_params(each, variant, setup), resolved, arguments | needs.resolved)
        yield case.params, _Runnable(experiment, variant, toolchain, layout, case, needs)


def _params(point: Params, variant: str, setup: Setup) -> Params:
    """What identifies the case. Defaults are left out, so that imported results match ours."""
    params = {name: value for name, value in point.items() if (name, value) != ("nodes", "each")}
    if variant != DEFAULT_VARIANT:
        params["variant"] = variant
    if setup.options.size != "standard":
        params["size"] = setup.options.size
    return params


def _target(layout: Layout, machine: Machine, setup: Setup) -> Target:
    slot = place(layout, machine)[0]
    gpu = gpu_at(machine, layout.gpus[0][0]) if layout.gpus else None
    if gpu:
        memory = (gpu.memory_bytes or 0) // sum(own.count(gpu.index) for own in layout.gpus)
    else:
        local = [node.memory_bytes for node in machine.numa if node.index == layout.numa]
        memory = (next(iter(local), None) or machine.memory_bytes or 0) // layout.ranks_per_node
    caches = [cache for cache in last_caches(machine) if set(cache.cpus) & set(slot.cpus)]
    return Target(
        size=setup.options.size,
        machine=machine,
        threads=slot.threads,
        memory_bytes=memory,
        last_cache_bytes=sum(cache.size_bytes for cache in caches) or None,
        gpu=gpu,
        gpus=layout.nodes * sum(map(len, layout.gpus)),
        ranks=layout.nodes * layout.ranks_per_node,
        nodes=layout.nodes,
    )


def _checked_needs(benchmark: Benchmark, point: Params, target: Target) -> Needs:
    needs = needs_of(benchmark.folder, point, target)
    if target.memory_bytes and needs.memory_bytes > _USABLE_MEMORY * target.memory_bytes:
        raise UnsuitableError(
            f"it needs {needs.memory_bytes / 1e9:,.1f} GB of {'GPU' if target.gpu else 'host'} "
            f"memory, and has {target.memory_bytes / 1e9:,.1f} GB"
        )
    return needs


def _groups(runnables: list[_Runnable], setup: Setup) -> list[Group]:
    members = defaultdict(list)
    for runnable in runnables:
        benchmark = setup.benchmarks[runnable.experiment.benchmark]
        varying = {"variant"} | {name for name, p in benchmark.params.items() if p.together}
        fixed = {name: v for name, v in runnable.case.params.items() if name not in varying}
        rules = replace(runnable.experiment, params={}, variants=[])
        block = digest_of([repr(rules), fixed, runnable.layout.each_node])
        members[block, runnable.variant].append(runnable)
    return [_group(block, launch, setup) for (block, _), launch in members.items()]


def _group(block: str, launch: list[_Runnable], setup: Setup) -> Group:
    first, study, size = launch[0], setup.study, setup.options.size
    experiment = first.experiment
    benchmark = setup.benchmarks[experiment.benchmark]
    seconds = experiment.seconds or benchmark.seconds
    min_samples = 3 if size == "smoke" else 5
    # Warm-up, set-up and checking take a third as long again, and a few steps more.
    expected = _START_SECONDS[first.toolchain.device] + len(benchmark.metrics) * sum(
        max(4 / 3 * seconds, min_samples * each.needs.step_seconds) + 4 * each.needs.step_seconds
        for each in launch
    )
    return Group(
        id=f"{benchmark.name}-{digest_of([block, first.variant])}",
        block=block,
        benchmark=benchmark.name,
        variant=first.variant,
        toolchain=first.toolchain,
        layout=first.layout,
        cases=[each.case for each in launch],
        repeats=experiment.repeats or benchmark.repeats or study.repeats or _REPEATS[size],
        seconds=seconds,
        min_samples=min_samples,
        launch_seconds=expected,
        time_limit=experiment.time_limit or study.time_limit or math.ceil(120 + 10 * expected),
    )
