"""Works through the launches of one job, leaving out those that the journal has."""

import statistics
from collections import defaultdict

from shakedown.machine import Machine
from shakedown.measure.assignments import assign
from shakedown.measure.journal import Attempt
from shakedown.measure.launch import Launcher
from shakedown.measure.nodes import Nodes
from shakedown.measure.records import Assignment, JobRecord, LaunchRecord
from shakedown.messages import figure, say
from shakedown.plan.jobs import launch_order
from shakedown.plan.model import Group, Job, describe
from shakedown.schema import from_data, read_json


def measure_job(attempt: Attempt, job: Job, nodes: Nodes) -> None:
    by_id = {group.id: group for group in attempt.plan.groups}
    groups = [by_id[name] for name in job.groups]
    machines = from_data(list[Machine], nodes.ask("probe", range(len(nodes.names))), "an agent")
    assignments = list(assign(groups, machines, attempt.programs, attempt.header.setup))
    builds = {group.build: attempt.programs[group.build].info for group in groups}
    attempt.save(f"job-{job.name}.json", JobRecord(machines, builds, assignments))

    live = defaultdict(list)
    for assignment in assignments:
        if assignment.fingerprint:
            live[assignment.group].append(assignment)
    launcher, launches, kept = Launcher(attempt, nodes, machines), list(launch_order(groups)), 0
    for number, (group, repeat) in enumerate(launches, 1):
        records = [_finished(attempt, each, repeat) for each in live[group.id]]
        due = [each for each, record in zip(live[group.id], records, strict=True) if not record]
        if due:
            fresh = launcher.launch(group, repeat, due)
            counter = f"{number:>{len(str(len(launches)))}}/{len(launches)}"
            prefix = f"job {job.name} " if len(attempt.plan.jobs) > 1 else ""
            say(f"[{prefix}{counter}] {_progress(attempt, group, repeat, fresh)}")
            filling = iter(fresh)
            records = [record or next(filling) for record in records]
        kept += bool(records) and not due
        # A case that has failed once has no figure, whatever its other repeats would give.
        live[group.id] = [
            each
            for each, record in zip(live[group.id], records, strict=True)
            if record and record.has_figures
        ]
    if kept:
        say(f"{kept} launches were done already, and are kept")


def _finished(attempt: Attempt, assignment: Assignment, repeat: int) -> LaunchRecord | None:
    """A crash is tried again on resuming. A wrong answer is not: it is a finding."""
    tries = attempt.run.tries(assignment, repeat)
    record = read_json(LaunchRecord, tries[-1]) if tries else None
    return None if record is None or record.failed else record


def _progress(attempt: Attempt, group: Group, repeat: int, records: list[LaunchRecord]) -> str:
    benchmark = attempt.header.setup.benchmarks[group.benchmark]
    outcomes = [outcome for record in records for outcome in record.outcomes]
    what = f"{describe(group.benchmark, group.shared_params)}, launch {repeat}"
    if bad := [outcome for outcome in outcomes if outcome.status != "ok"]:
        return f"{what}: {bad[0].status}: {bad[0].reason}"
    headline = benchmark.info.headline
    metric = headline if headline in outcomes[0].samples else next(iter(outcomes[0].samples))
    values = [
        statistics.median(each.samples[metric]) for each in outcomes if metric in each.samples
    ]
    span = " to ".join(dict.fromkeys(figure(value) for value in (min(values), max(values))))
    flags = sorted({flag for outcome in outcomes for flag in outcome.flags})
    return " ".join(
        [f"{what}: {metric} {span}", benchmark.metrics[metric].unit, *map("[{}]".format, flags)]
    )
