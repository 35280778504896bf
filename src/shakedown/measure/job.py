"""Works through the launches of one job, leaving out those that the journal has."""

import statistics
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from shakedown.core.decoding import from_data, read_json
from shakedown.core.errors import ShakedownError
from shakedown.core.messages import say
from shakedown.core.wording import digits
from shakedown.machine import Machine
from shakedown.measure.agent_client import Nodes
from shakedown.measure.assignments import assign, on_nodes
from shakedown.measure.counter_log import CounterLog
from shakedown.measure.journal import Attempt
from shakedown.measure.launch import Launcher
from shakedown.measure.preflight import preflight
from shakedown.measure.records import Assignment, JobRecord, LaunchRecord
from shakedown.plan.compute_ports import with_compute_ports
from shakedown.plan.jobs import PROFILE_REPEAT, launch_order
from shakedown.plan.types import Group, Job, describe


def measure_job(attempt: Attempt, job: Job, nodes: Nodes) -> None:
    machines = from_data(list[Machine], nodes.ask("probe", range(len(nodes.names))), "an agent")
    machines = with_compute_ports(machines, attempt.header.setup.site)
    counters = CounterLog(attempt, job.name, nodes, machines)
    counters.take()
    with tempfile.TemporaryDirectory(prefix=".prepared-", dir=attempt.folder) as staging:
        _work_through(job, Launcher(attempt, nodes, machines, Path(staging)), counters)
    with suppress(ShakedownError):  # losing a node now costs no measurement
        counters.take()


def _work_through(job: Job, launcher: Launcher, counters: CounterLog) -> None:
    attempt, machines = launcher.attempt, launcher.machines
    by_id = {group.id: group for group in attempt.plan.groups}
    groups = [by_id[name] for name in job.groups]
    setup, planned = attempt.header.setup, attempt.plan.machine
    assignments = list(assign(groups, machines, attempt.programs, setup, planned))
    groups = [on_nodes(group, len(machines)) for group in groups]
    assignments = _preflighted(launcher, {group.id: group for group in groups}, assignments, job)
    builds = {group.build: attempt.programs[group.build].info for group in groups}
    attempt.save(f"job-{job.name}.json", JobRecord(machines, builds, assignments, job.name))

    live = defaultdict(list)
    for assignment in assignments:
        if assignment.fingerprint:
            live[assignment.group].append(assignment)
    launches, kept = [(g, r) for g, r in launch_order(groups) if job.makes(g, r)], 0
    prefix = f"job {job.name}: " if len(attempt.plan.jobs) > 1 else ""
    for number, (group, repeat) in enumerate(launches, 1):
        here = live[group.id]
        records = {n: _finished(attempt, assignment, repeat) for n, assignment in enumerate(here)}
        if due := [n for n, record in records.items() if record is None]:
            fresh = launcher.launch(group, repeat, [here[n].nodes for n in due])
            for n, launched in zip(due, fresh, strict=True):
                attempt.run.commit(here[n], launched.record, launched.logs)
                records[n] = launched.record
            progress = _progress(attempt, group, repeat, [launched.record for launched in fresh])
            say(f"[{prefix}{number}/{len(launches)}] {progress}")
            if counters.is_due or not all(launched.record.has_figures for launched in fresh):
                counters.take()
        kept += bool(here) and not due
        # A case that has failed once has no figure, whatever its other repeats would give.
        live[group.id] = [here[n] for n, record in records.items() if record and record.has_figures]
    if kept:
        say(f"{kept} launches were done already, and are kept")


def _preflighted(
    launcher: Launcher, groups: dict[str, Group], assignments: list[Assignment], job: Job
) -> list[Assignment]:
    """The assignments, with those that cannot start withdrawn. Finished ones need no preflight."""
    unfinished = {
        each.group: groups[each.group]
        for each in assignments
        if each.fingerprint and not _finished(launcher.attempt, each, groups[each.group].repeats)
    }
    blocked = preflight(launcher, list(unfinished.values()), job.name)
    return [
        replace(each, fingerprint=None, status=verdict.status, reason=verdict.reason)
        if (verdict := blocked.get(each.group))
        else each
        for each in assignments
    ]


def _finished(attempt: Attempt, assignment: Assignment, repeat: int) -> LaunchRecord | None:
    """The launch's record, unless it crashed and is to be tried again. A wrong answer stands."""
    tries = attempt.run.tries(assignment, repeat)
    record = read_json(LaunchRecord, tries[-1]) if tries else None
    return None if record is None or record.failed else record


def _progress(attempt: Attempt, group: Group, repeat: int, records: list[LaunchRecord]) -> str:
    benchmark = attempt.header.setup.benchmarks[group.benchmark]
    outcomes = [outcome for record in records for outcome in record.outcomes]
    what = describe(group.benchmark, group.shared_params)
    what += ", profiled" if repeat == PROFILE_REPEAT else f", launch {repeat}"
    bad = [outcome for outcome in outcomes if outcome.status in ("failed", "invalid")]
    if bad or not any(record.has_figures for record in records):
        return f"{what}: {(bad or outcomes)[0].status}: {(bad or outcomes)[0].reason}"
    medians = defaultdict(list)
    for outcome in outcomes:
        pairs = [(pair.metric, pair.samples) for pair in outcome.pairs]
        for name, samples in [*outcome.samples.items(), *pairs]:
            medians[name].append(statistics.median(samples))
    metric = benchmark.info.headline if benchmark.info.headline in medians else next(iter(medians))
    span = " to ".join(dict.fromkeys(digits(end(medians[metric])) for end in (min, max)))
    flags = sorted({f" [{flag}]" for outcome in outcomes for flag in outcome.flags})
    return f"{what}: {metric} {span} {benchmark.metrics[metric].unit}{''.join(flags)}"
