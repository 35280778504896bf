"""Turns a run's folder, finished or not, into the run that the store takes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from itertools import product

from shakedown.core.decoding import read_json
from shakedown.machine import Machine
from shakedown.machine.readings import Diagnostic
from shakedown.measure.assignments import definition_of
from shakedown.measure.case_assembly import NOT_YET, cases_of
from shakedown.measure.counter_log import with_readings
from shakedown.measure.journal import Attempt, RunFolder, committed_files
from shakedown.measure.mpi_profile import PROFILE_INFO
from shakedown.measure.records import Assignment, JobRecord, LaunchRecord, Placed, in_force
from shakedown.measure.remaining_nodes import set_aside
from shakedown.measure.roll import failed_tries, roll_of
from shakedown.measure.searches import searches_of
from shakedown.measure.soak_cases import SOAK_INFO, soak_cases
from shakedown.measure.soak_log import Tally, tally_of
from shakedown.measure.withholding import without_tags
from shakedown.model import PROFILE, SOAK, Case, Evidence, Run, RunInfo, Status, case_id
from shakedown.plan.types import Group

AUTHOR_FILES = "author-files"


def planned_attempts(run: RunFolder) -> list[Attempt]:
    return [attempt for attempt in run.attempts() if attempt.has("plan.json")]


def collect_run(run: RunFolder, *, finished: bool, groups: Collection[str] | None = None) -> Run:
    """The whole run or, for a look at a layer, only the cases of these groups."""
    attempts = planned_attempts(run)
    attempt, placed = attempts[-1], list(placed_groups(attempts))
    used = list({id(job): job for _, own in placed for job, _ in own}.values())
    if groups is not None:
        used += sorted(attempt.job_records(), key=lambda job: job.turn)
    machines = {machine.host: machine for job in used for machine in job.machines}
    tally, soaked = Tally(), list[Case]()
    if attempt.plan.soak and groups is None:
        tally = tally_of(attempts)
        soaked = list(soak_cases(attempts, tally, finished=finished))
        machines |= {each.host: each for name, each in tally.machines.items() if name in tally.seen}
    machines = _with_diagnostics(machines, attempt, placed)
    searches = list(searches_of(attempt, groups))
    info = replace(
        _info(attempts, used, finished=finished),
        roll=roll_of(attempts),
        failed_tries=list(failed_tries(attempts, [each for _, own in placed for _, each in own])),
        searches=[search for search, _ in searches],
    )
    info = replace(info, builds=tally.builds | info.builds)
    # Only the jobs' names: each record describes all its nodes again, which fills the memory.
    placed = [(group, own) for group, own in placed if not any(each.is_extra for _, each in own)]
    named = [(group, [(job.name, each) for job, each in own]) for group, own in placed]
    named = [(group, own) for group, own in named if groups is None or group.id in groups]
    evidence = [file for _, files in searches for file in files]
    return Run(
        info,
        _JournalCases(
            attempt, named, finished, soaked, {one.host: one.probed_as for one in info.roll}
        ),
        with_readings(machines, attempts) or [attempt.plan.machine],
        author_files(attempt) + _attempts_files(attempts) + evidence if groups is None else [],
    )


def _with_diagnostics(
    machines: dict[str, Machine], attempt: Attempt, placed: list[tuple[Group, list[Placed]]]
) -> dict[str, Machine]:
    """The nodes with the verdicts of the diagnostics that ran there, as an import gives them."""
    found = defaultdict[str, list[Diagnostic]](list)
    for group, own in placed:
        program = attempt.header.setup.benchmarks[group.benchmark].program
        if program and program.passes_or_fails and program.format:
            for (_, assignment), repeat in product(own, range(1, group.repeats + 1)):
                for path in attempt.run.tries(assignment, repeat)[-1:]:
                    [outcome] = read_json(LaunchRecord, path).outcomes
                    found[assignment.hosts[0]] += outcome.diagnostics
    return {host: replace(node, diagnostics=found[host]) for host, node in machines.items()}


@dataclass(frozen=True)
class _JournalCases:
    """A run's cases, read from one group's records on one set of nodes at a time."""

    attempt: Attempt
    placed: list[tuple[Group, list[tuple[str | None, Assignment]]]]
    finished: bool
    soaked: list[Case]
    own_names: dict[str, str | None]  # by the cluster's

    def __iter__(self) -> Iterator[Case]:
        attempt = self.attempt
        jobs = {name: job.name for job in attempt.plan.jobs for name in job.groups}
        ending = cache(self._ending)
        for group, own in self.placed:
            for job, assignment in own:
                yield from cases_of(attempt, group, assignment, ending(job or jobs[group.id]))
            if group.on:
                for missed in self._missed(group, [a for _, a in own], ending(jobs[group.id])):
                    yield from cases_of(attempt, group, missed, None)
            elif not own:
                yield from cases_of(attempt, group, None, ending(jobs[group.id]))
        yield from self.soaked
        for skipped in attempt.plan.skipped:
            benchmark = attempt.header.setup.benchmarks[skipped.benchmark]
            name = case_id(skipped.benchmark, skipped.params)
            metrics = benchmark.metrics_of(skipped.params)
            what = skipped.benchmark, benchmark.program_name, skipped.params, metrics
            yield Case(name, *what, unlaunched_reason=skipped.reason)

    def _missed(
        self, group: Group, assigned: list[Assignment], ended: str | None
    ) -> Iterator[Assignment]:
        """The group's own sets of nodes that got no assignment. No other node is owed anything."""
        reached = {frozenset(each.hosts) for each in assigned}
        for names in group.on:
            hosts = [self.own_names.get(name) or self.attempt.own_name(name) for name in names]
            if frozenset(hosts) not in reached:
                gone = (f"{n}, which was {self._aside[n]}" for n in names if n in self._aside)
                reason = f"its job went on without {why}" if (why := "; ".join(gone)) else ended
                status: Status = "failed" if reason else "skipped"
                yield Assignment(group.id, "", [], hosts, status=status, reason=reason or NOT_YET)

    @cached_property
    def _aside(self) -> dict[str, str]:
        return set_aside(self.attempt)

    def _ending(self, job: str) -> str | None:
        """Why launches of this job are missing, once no more will come."""
        problem = self.attempt.problem(f"job-{job}") or "its job ended before it was measured"
        return problem if self.finished else None


def placed_groups(attempts: list[Attempt]) -> Iterator[tuple[Group, list[Placed]]]:
    """Where each group ran last. Launches from before a change of machine or binary drop out."""
    placed: dict[tuple[str, str], list[Placed]] = {}
    definitions, groups = {}, {}
    for attempt in attempts:
        # Not the digests on record, which another version of Shakedown may have made otherwise.
        setup, records = attempt.header.setup, attempt.job_records()
        groups = attempt.groups_of(records)
        definitions = {name: definition_of(group, setup) for name, group in groups.items()}
        for name, own in in_force(records, groups.values()).items():
            key = name, definitions[name]
            if own:
                once = _once_each(own) if groups[name].timings else own
                placed[key] = _updated(placed.get(key, []), once, groups[name], attempt.run)
    planned = {group.id for group in attempts[-1].plan.groups}
    for name, group in groups.items():
        own = placed.get((name, definitions[name]), [])
        if name in planned:
            yield group, own
        elif launched := [one for one in own if attempts[-1].run.tries(one[1], 1)]:
            yield group, launched  # nothing is owed of a group that the plan lacks


def _once_each(placed: list[Placed]) -> list[Placed]:
    """The placements of a group that several jobs shared. One that was launched is preferred."""
    ordered = sorted(placed, key=lambda each: bool(each[1].fingerprint))
    return list({tuple(each.hosts): (job, each) for job, each in ordered}.values())


def _updated(
    earlier: list[Placed], now: list[Placed], group: Group, run: RunFolder
) -> list[Placed]:
    """The newer placement, but with what an earlier attempt measured on nodes that it missed."""
    if group.layout.each_node:
        measured = {each.hosts[0]: (job, each) for job, each in earlier if each.fingerprint}
        return [measured.get(a.hosts[0], (j, a)) if a.is_missed else (j, a) for j, a in now]
    was_whole = earlier and all(run.tries(each, group.repeats) for _, each in earlier)
    return earlier if was_whole and any(each.is_missed for _, each in now) else now


def _info(attempts: list[Attempt], jobs: list[JobRecord], *, finished: bool) -> RunInfo:
    attempt = attempts[-1]
    header, setup = attempt.header, attempt.header.setup
    options = setup.options
    selection = [
        f"--{name} {text}" for name in ("only", "skip") if (text := getattr(options, name))
    ]
    benchmarks = {name: benchmark.info for name, benchmark in setup.benchmarks.items()}
    if any(group.profile for group in attempt.plan.groups):
        benchmarks[PROFILE] = PROFILE_INFO
    if attempt.plan.soak:
        benchmarks[SOAK] = SOAK_INFO
    command = f"bin/shakedown run {options.as_arguments(without=('outdir', 'report'))}".strip()
    study = without_tags(asdict(setup.study))
    return RunInfo(
        id=attempt.run.id,
        origin=header.origin,
        system=system_of(attempt),
        started=attempts[0].header.started,
        labels=setup.labels,
        finished=finished,
        command=command if header.origin == "measured" else None,
        revision=header.revision,
        version=header.version,
        size=options.size,
        selection=" ".join(selection) or None,
        study={name: value for name, value in study.items() if name != "file"},
        site=without_tags(asdict(setup.site)),
        benchmarks=benchmarks,
        retest=setup.retest,
        builds={name: build for job in jobs for name, build in job.builds.items()},
    )


def system_of(attempt: Attempt) -> str:
    """By default the cluster's name, which must not hang on which node was probed."""
    setup, cluster = attempt.header.setup, attempt.header.cluster
    return setup.options.system or setup.site.system or cluster.name or attempt.plan.machine.host


def author_files(attempt: Attempt) -> list[Evidence]:
    names = attempt.header.setup.study.report.files
    return [
        Evidence(name, (attempt.folder / AUTHOR_FILES / str(number)).read_bytes())
        for number, name in enumerate(names)
    ]


def _attempts_files(attempts: list[Attempt]) -> list[Evidence]:
    """The attempts' own files, with which the database alone can verify and replay the run."""
    return [
        Evidence(str(path.relative_to(attempt.run.outdir)), path.read_bytes())
        for attempt in attempts
        for path in committed_files(attempt.folder)
        if path.name != "aggregated.json"  # which is written after the database
    ]
