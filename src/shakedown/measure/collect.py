"""Turns a run's folder, finished or not, into the run that the store takes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from shakedown.measure.assignments import definition_of
from shakedown.measure.journal import Attempt, RunFolder
from shakedown.measure.records import Assignment, JobRecord, LaunchRecord, Outcome
from shakedown.model import Case, Evidence, Launch, Params, Run, RunInfo, Trace, case_id
from shakedown.plan.model import Group
from shakedown.schema import read_json

PROGRAM = "shakedown"
AUTHOR_FILES = "author-files"
_SUFFIXES = (".out", ".err", ".sh", ".json")
_NOT_YET = "not measured yet: the run is still going, or was interrupted"


@dataclass(frozen=True)
class _Kept:
    """A record in the journal, with its files."""

    record: LaunchRecord
    evidence: list[Evidence]
    retried: bool


def planned_attempts(run: RunFolder) -> list[Attempt]:
    return [attempt for attempt in run.attempts() if attempt.has("plan.json")]


def collect_run(run: RunFolder, *, finished: bool) -> Run:
    attempts = planned_attempts(run)
    attempt, setup = attempts[-1], attempts[-1].header.setup
    placed = _latest_assignments(attempts)
    jobs = {name: job.name for job in attempt.plan.jobs for name in job.groups}
    cases: list[Case] = []
    records = {}
    for group in attempt.plan.groups:
        ended = attempt.problem(f"job-{jobs[group.id]}") or "its job ended before it was measured"
        job, assignments = placed.get((group.id, definition_of(group, setup)), (None, [None]))
        records[id(job)] = job
        for assignment in assignments:
            cases += _cases(attempt, group, assignment, ended if finished else None)
    for skipped in attempt.plan.skipped:
        metrics = setup.benchmarks[skipped.benchmark].metrics
        name = case_id(skipped.benchmark, skipped.params)
        case = Case(name, skipped.benchmark, PROGRAM, skipped.params, metrics)
        cases.append(replace(case, unlaunched_reason=skipped.reason))
    used = [job for job in records.values() if job]
    machines = {machine.host: machine for job in used for machine in job.machines}
    return Run(
        _info(attempts, used, finished=finished),
        cases,
        list(machines.values()) or [attempt.plan.machine],
        _author_files(attempt),
    )


def _latest_assignments(
    attempts: list[Attempt],
) -> dict[tuple[str, str], tuple[JobRecord | None, list[Assignment | None]]]:
    """Where each group ran last. Launches from before a change of machine or binary drop out."""
    placed: dict[tuple[str, str], tuple[JobRecord | None, list[Assignment | None]]] = {}
    for job in (job for attempt in attempts for job in attempt.job_records()):
        by_group: dict[tuple[str, str], list[Assignment | None]] = defaultdict(list)
        for assignment in job.assignments:
            by_group[assignment.group, assignment.definition].append(assignment)
        placed |= {key: (job, assignments) for key, assignments in by_group.items()}
    return placed


def _info(attempts: list[Attempt], jobs: list[JobRecord], *, finished: bool) -> RunInfo:
    attempt = attempts[-1]
    header, setup = attempt.header, attempt.header.setup
    options = setup.options
    selection = [
        f"--{name} {text}" for name in ("only", "skip") if (text := getattr(options, name))
    ]
    return RunInfo(
        id=attempt.run.id,
        origin="measured",
        system=options.system or setup.site.system or attempt.plan.machine.host,
        started=attempts[0].header.started,
        labels=setup.labels,
        finished=finished,
        command=f"bin/shakedown run {options.as_arguments(without=('outdir', 'report'))}".strip(),
        revision=header.revision,
        version=header.version,
        size=options.size,
        selection=" ".join(selection) or None,
        study={name: value for name, value in asdict(setup.study).items() if name != "file"},
        site=asdict(setup.site),
        benchmarks={name: benchmark.info for name, benchmark in setup.benchmarks.items()},
        builds={name: build for job in jobs for name, build in job.builds.items()},
    )


def _author_files(attempt: Attempt) -> list[Evidence]:
    names = attempt.header.setup.study.report.files
    return [
        Evidence(name, (attempt.folder / AUTHOR_FILES / str(number)).read_bytes())
        for number, name in enumerate(names)
    ]


def _cases(
    attempt: Attempt, group: Group, assignment: Assignment | None, ended: str | None
) -> Iterator[Case]:
    """`ended` says why launches are missing, once no more will come."""
    kept = list(_kept_launches(attempt.run, group, assignment)) if assignment else []
    metrics = attempt.header.setup.benchmarks[group.benchmark].metrics
    for position, planned in enumerate(group.cases):
        outcomes = [each.record.outcomes[position] for each in kept]
        short = outcomes and len(outcomes) < group.repeats
        case = Case(
            id=case_id(group.benchmark, planned.params),
            benchmark=group.benchmark,
            program=PROGRAM,
            params=planned.params,
            metrics=metrics,
            launches=[_launch(each, position) for each in kept],
            resolved=planned.resolved | _notes(outcomes),
            host=assignment.hosts[0] if assignment else None,
            gpu_uuid=assignment.gpu_uuid if assignment else None,
            flags=["incomplete"] if short and all(o.status == "ok" for o in outcomes) else [],
            unlaunched_status="failed" if ended else "skipped",
            unlaunched_reason=ended or _NOT_YET,
            build=group.build if assignment else None,
        )
        if assignment and assignment.reason:
            status, reason = assignment.status, assignment.reason
            case = replace(case, unlaunched_status=status, unlaunched_reason=reason)
        yield case


def _kept_launches(run: RunFolder, group: Group, assignment: Assignment) -> Iterator[_Kept]:
    for repeat in range(1, group.repeats + 1):
        if tries := run.tries(assignment, repeat):
            files = [path.with_suffix(s) for path in reversed(tries) for s in _SUFFIXES]
            evidence = [_evidence(file, run.outdir) for file in files if file.exists()]
            yield _Kept(read_json(LaunchRecord, tries[-1]), evidence, retried=len(tries) > 1)


def _evidence(file: Path, outdir: Path) -> Evidence:
    return Evidence(str(file.relative_to(outdir)), file.read_bytes())


def _notes(outcomes: list[Outcome]) -> Params:
    """What the program said of itself. Where launches differ, all that they said."""
    said = defaultdict(list)
    for outcome in outcomes:
        for name, value in outcome.notes.items():
            said[name].append(value)
    distinct = {name: list(dict.fromkeys(values)) for name, values in said.items()}
    return {
        name: values[0] if len(values) == 1 else " or ".join(sorted(map(str, values)))
        for name, values in distinct.items()
    }


def _launch(kept: _Kept, position: int) -> Launch:
    record, outcome = kept.record, kept.record.outcomes[position]
    return Launch(
        repeat=record.repeat,
        status=outcome.status,
        reason=outcome.reason,
        samples=outcome.samples,
        flags=outcome.flags + (["retried"] if kept.retried else []),
        evidence=kept.evidence,
        command=record.command,
        started=record.started,
        details={"checks": outcome.checks, "regions": outcome.regions, "seconds": record.seconds},
        traces=_traces(record, outcome),
    )


def _traces(record: LaunchRecord, outcome: Outcome) -> list[Trace]:
    """All of a launch's readings, unless it measured other cases too: then this case's part."""
    if len(record.outcomes) == 1:
        return [trace for node in record.telemetry for trace in node.traces]
    times = [time for region in outcome.regions.values() for time in region]
    traces = []
    for node in record.telemetry if times else []:
        first, last = min(times) - node.began, max(times) - node.began
        for trace in node.traces:
            points = zip(trace.seconds, trace.values, strict=True)
            if within := [point for point in points if first <= point[0] <= last]:
                seconds, values = map(list, zip(*within, strict=True))
                traces.append(replace(trace, seconds=seconds, values=values))
    return traces
