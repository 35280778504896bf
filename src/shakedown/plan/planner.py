"""Turns a study into the groups to launch, the cases to skip, and the jobs."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice

from shakedown.config.benchmarks import Benchmark
from shakedown.config.setup import Setup
from shakedown.config.study import Experiment
from shakedown.core.errors import InputError
from shakedown.core.files import digest_of
from shakedown.core.wording import duration
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.model import SOAK, case_id
from shakedown.plan.compute_ports import with_compute_ports
from shakedown.plan.durations import completed, lasting, pieces_of
from shakedown.plan.expansion import Expansion, Runnable
from shakedown.plan.jobs import blocks_of, expected_seconds, jobs_for
from shakedown.plan.layers import jobs_in_turn
from shakedown.plan.retesting import nodes_to_soak, on_their_nodes, retested_groups
from shakedown.plan.soak import soak_of
from shakedown.plan.types import Group, Plan, Skipped, Soak

MAX_CASES = 100_000
MAX_LAUNCHES = 1_000_000
_REPEATS = {"smoke": 2, "standard": 5, "full": 7, "source": 5}
_START_SECONDS = {"cpu": 0.3, "gpu": 1.5}
_MPI_START_SECONDS = 2
# Enough for the chips' own sensors. Larger sizes suit wall meters.
_METERED_SECONDS = {"standard": 3}


def make_plan(setup: Setup, machine: Machine, cluster: Cluster) -> Plan:
    setup.selection.check_gpus(machine.gpus)
    [machine] = with_compute_ports([machine], setup.site)
    kept = list(filter(setup.keeps, setup.study.experiments))
    once = [experiment for experiment in kept if experiment.layer != SOAK]
    cases = _distinct_cases(once, setup, Expansion(setup, machine, cluster))
    mix, soaked = [each for each in kept if each.layer == SOAK], nodes_to_soak(setup, cluster)
    soak = _soak(mix, setup, machine, soaked) if soaked.most_nodes else None
    if not (cases or soak):
        raise InputError("--only and --skip leave nothing to measure")
    skipped = [case for case in cases if isinstance(case, Skipped)]
    groups = []
    runnables = [case for case in cases if isinstance(case, Runnable)]
    for block in blocks_of(_groups(runnables, setup, cluster)):
        # Launches of a set time can be spread over several jobs.
        seconds = expected_seconds(block) / (block[0].repeats if block[0].timings else 1)
        if cluster.time_limit and seconds > cluster.time_limit:
            limit = duration(cluster.time_limit)
            reason = f"its launches take about {duration(seconds)}, and a job may take {limit}"
            if block[0].seconds >= 60 and not setup.benchmarks[block[0].benchmark].program:
                reason += "; `duration`, in place of `seconds`, is a total that is cut to fit"
            skipped += [
                Skipped(g.benchmark, case.params, reason) for g in block for case in g.cases
            ]
        else:
            groups += block
    if sum(group.most_launches for group in groups) > MAX_LAUNCHES:
        raise InputError(f"{setup.study.file}: more than the limit of {MAX_LAUNCHES:,} launches")
    if layers := setup.study.layers:
        groups.sort(key=lambda group: layers.index(group.layer))
    if setup.retest:  # what it skips was skipped before, and is none of its business
        groups, skipped = retested_groups(groups, setup, machine, cluster), []
        if not (groups or soak):
            raise InputError(f"--retest: '{setup.study.name}' has none of the failed cases")
    jobs = (jobs_in_turn if layers else jobs_for)(groups, cluster)
    return Plan(machine, groups, skipped, on_their_nodes(jobs, groups, cluster), soak)


def _soak(mix: list[Experiment], setup: Setup, machine: Machine, cluster: Cluster) -> Soak | None:
    """The soak, with those of its cases that can run here."""
    cases = _distinct_cases(mix, setup, Expansion(setup, machine, cluster))
    runnables = [case for case in cases if isinstance(case, Runnable)]
    reasons = [f"{case.benchmark}: {case.reason}" for case in cases if isinstance(case, Skipped)]
    if reasons and not runnables:
        raise InputError(f"{setup.study.file}: nothing in the soak can run here ({reasons[0]})")
    return soak_of(_groups(runnables, setup, cluster), setup, cluster) if runnables else None


def _distinct_cases(
    experiments: list[Experiment], setup: Setup, expansion: Expansion
) -> list[Runnable | Skipped]:
    """The study's cases. The first mention counts, unless a later one runs on every node."""
    cases: dict[str, Runnable | Skipped] = {}
    _check_count(sum(math.prod(map(len, each.params.values())) for each in experiments), setup)
    swept, count = [], 0
    for experiment in experiments:  # all are counted first, since placing a case is slow
        points = list(islice(expansion.points(experiment), MAX_CASES + 1))
        _check_count(count := count + len(points) * len(experiment.variants), setup)
        swept.append((experiment, points))
    if experiments and not count:
        raise InputError(f"{setup.study.file}: no combination of its parameters is a case")
    for experiment, points in swept:
        for case in expansion.cases(experiment, points):
            name = case_id(experiment.benchmark, case.params)
            if name not in cases or _reach(case) > _reach(cases[name]):
                cases[name] = case
    return list(cases.values())


def _reach(case: Runnable | Skipped) -> int:
    return 0 if isinstance(case, Skipped) else 1 + case.layout.each_node


def _check_count(cases: int, setup: Setup) -> None:
    if cases > MAX_CASES:
        raise InputError(f"{setup.study.file}: more than the limit of {MAX_CASES:,} cases")


def _groups(runnables: list[Runnable], setup: Setup, cluster: Cluster) -> list[Group]:
    members = defaultdict(list)
    for runnable in runnables:
        benchmark = setup.benchmarks[runnable.experiment.benchmark]
        varying = {"variant"} | {name for name, p in benchmark.params.items() if p.together}
        fixed = {name: v for name, v in runnable.params.items() if name not in varying}
        rules = replace(runnable.experiment, params={}, variants=[], repeats=None, time_limit=None)
        rules = replace(rules, max_repeats=None)
        block = digest_of([repr(rules), fixed, runnable.layout.each_node])
        members[block, runnable.variant].append(runnable)
    cases = Counter(id(each.experiment) for each in runnables)
    return [
        _group(block, launch, len(launch) / cases[id(launch[0].experiment)], setup, cluster)
        for (block, _), launch in members.items()
    ]


def _group(
    block: str, launch: list[Runnable], share: float, setup: Setup, cluster: Cluster
) -> Group:
    """The group of these cases, which are that share of their experiment's."""
    first, study, size = launch[0], setup.study, setup.options.size
    experiment = first.experiment
    benchmark = setup.benchmarks[experiment.benchmark]
    seconds = experiment.seconds or benchmark.seconds
    if experiment.energy and not experiment.seconds and size != "smoke":
        seconds = max(seconds, _METERED_SECONDS.get(size, 15))
    min_samples = 3 if size in ("smoke", "standard") else 5
    expected = _START_SECONDS[first.toolchain.device] + (
        _MPI_START_SECONDS if benchmark.has_ranks else 0
    )
    # Warm-up, set-up and checking take a third as long again, and a few steps more.
    factor = 1 if benchmark.endurance else 4 / 3
    is_timed = bool(experiment.duration or benchmark.endurance)
    for needs in (each.needs for each in launch):
        least = 0 if is_timed else min_samples * needs.step_seconds
        timing = max(factor * seconds, least) + 4 * needs.step_seconds
        if benchmark.is_read_from_log:  # its one step is the whole run
            timing = 4 / 3 * (needs.step_seconds or seconds)
        expected += needs.timings * timing
    repeats = experiment.repeats or benchmark.repeats or study.repeats or _REPEATS[size]
    is_staged = experiment.layer and not is_timed  # a set time is not prolonged unasked
    group = Group(
        id=f"{benchmark.name}-{digest_of([block, first.variant])}",
        block=block,
        benchmark=benchmark.name,
        variant=first.variant,
        toolchain=first.toolchain,
        layout=first.layout,
        cases=[each.case for each in launch],
        repeats=repeats,
        seconds=seconds,
        min_samples=min_samples,
        launch_seconds=expected,
        time_limit=0,
        energy=experiment.energy,
        profile=experiment.profile and _can_be_profiled(benchmark, first),
        trial=first.needs.trial,
        any_nodes=all(each.needs.any_nodes for each in launch),
        timings=factor * sum(each.needs.timings for each in launch) if is_timed else 0,
        layer=experiment.layer or "",
        max_repeats=experiment.max_repeats or (3 * repeats if is_staged else 0),
    )
    if is_timed:
        whole = share * experiment.duration if experiment.duration else seconds * group.repeats
        # The study's repeats are for intervals, and would only chop up a set time.
        asked = (experiment.repeats or benchmark.repeats or 1) if experiment.duration else 0
        pieces = pieces_of(whole, cluster, len(experiment.variants))
        repeats = max(asked or group.repeats, pieces)
        group = lasting(replace(group, repeats=repeats), whole / repeats)
    group = replace(group, time_limit=experiment.time_limit or study.time_limit or 0)
    # The soak has yet to give its groups their times.
    return group if experiment.layer == SOAK else completed(group, setup, cluster)


def _can_be_profiled(benchmark: Benchmark, case: Runnable) -> bool:
    """Whether the profiler can be in every rank of one MPI job."""
    starts_ranks = benchmark.program and benchmark.program.starts_ranks
    is_one_job = case.toolchain.mpi is not None and case.layout.copies == 1
    return benchmark.parallel == "mpi" and is_one_job and not starts_ranks
