"""The cases of one group on one set of nodes, from its records in the journal."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.measure.journal import Attempt, RunFolder
from shakedown.measure.meter_cases import meter_cases
from shakedown.measure.profiles import PROFILE, PROFILE_METRICS, profile_figures
from shakedown.measure.records import Assignment, LaunchRecord, Outcome
from shakedown.model import OUR_PROGRAM, Case, Evidence, Launch, Params, Trace, case_id
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.model import Group
from shakedown.schema import read_json

_SUFFIXES = (".out", ".err", ".sh", ".json")
_DRAWN = ("power", "temperature", "sm_clock")
_MOST_POINTS = 2000
_NOT_YET = "not measured yet: the run is still going, or was interrupted"


@dataclass(frozen=True)
class _Kept:
    """A record in the journal, with its files: the last try's output first."""

    record: LaunchRecord
    evidence: list[Evidence]
    retried: bool


def cases_of(
    attempt: Attempt, group: Group, assignment: Assignment | None, ended: str | None
) -> Iterator[Case]:
    """`ended` says why launches are missing, once no more will come."""
    repeats = range(1, group.repeats + 1)
    kept = [each for repeat in repeats if (each := _kept(attempt.run, assignment, repeat))]
    host = assignment.hosts[0] if assignment else None
    benchmark = attempt.header.setup.benchmarks[group.benchmark]
    for position, planned in enumerate(group.cases):
        outcomes = [each.record.outcomes[position] for each in kept]
        all_ok = outcomes and all(outcome.status == "ok" for outcome in outcomes)
        resolved = planned.resolved | _notes(outcomes)
        program = str(resolved.pop("program", benchmark.program_name))
        if assignment and group.layout.nodes > 1:
            resolved["hosts"] = ",".join(assignment.hosts)
        case = Case(
            id=case_id(group.benchmark, planned.params, host if group.layout.each_node else None),
            benchmark=group.benchmark,
            program=program,
            params=planned.params,
            metrics=benchmark.metrics,
            launches=[_launch(each, position) for each in kept],
            resolved=resolved,
            host=host,
            gpu_uuid=assignment.gpu_uuid if assignment else None,
            flags=["incomplete"] if all_ok and len(outcomes) < group.repeats else [],
            unlaunched_status="failed" if ended else "skipped",
            unlaunched_reason=ended or _NOT_YET,
            build=group.build if assignment else None,
        )
        if assignment and assignment.reason:
            yield replace(
                case, unlaunched_status=assignment.status, unlaunched_reason=assignment.reason
            )
        elif all_ok and outcomes[0].pairs:
            yield from _pair_cases(case, outcomes, [slot.host for slot in kept[0].record.planned])
        else:
            yield case
            if all_ok:
                yield from _copy_cases(case, group, outcomes, kept[0].record)
                records = [
                    (each.record, outcome) for each, outcome in zip(kept, outcomes, strict=True)
                ]
                yield from meter_cases(case, records, benchmark.info.headline, asked=group.energy)
    if group.profile and (profiled := _kept(attempt.run, assignment, PROFILE_REPEAT)):
        yield from _profile_cases(group, profiled, host)


def _kept(run: RunFolder, assignment: Assignment | None, repeat: int) -> _Kept | None:
    tries = run.tries(assignment, repeat) if assignment else []
    if not tries:
        return None
    files = [path.with_suffix(suffix) for path in reversed(tries) for suffix in _SUFFIXES]
    evidence = [
        Evidence(str(file.relative_to(run.outdir)), file.read_bytes())
        for file in files
        if file.exists()
    ]
    return _Kept(read_json(LaunchRecord, tries[-1]), evidence, retried=len(tries) > 1)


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
        details={
            "checks": outcome.checks,
            "regions": outcome.regions,
            "step_seconds": outcome.step_seconds,
            "seconds": record.seconds,
        },
        traces=_traces(record, outcome),
    )


def _traces(record: LaunchRecord, outcome: Outcome) -> list[Trace]:
    """What figures draw, thinned; the record keeps every reading.

    A launch that measured several cases gives each the part from its own timed region.
    """
    times = [time for region in outcome.regions.values() for time in region]
    if not times:
        return []
    begin, end = (min(times), max(times)) if len(record.outcomes) > 1 else (0, math.inf)
    traces = []
    for node in record.telemetry:
        for trace in node.traces:
            points = zip(trace.seconds, trace.values, strict=True)
            within = [point for point in points if begin <= node.began + point[0] <= end]
            if within and trace.quantity in _DRAWN:
                kept = within[:: math.ceil(len(within) / _MOST_POINTS)]
                seconds, values = map(list, zip(*kept, strict=True))
                traces.append(replace(trace, seconds=seconds, values=values))
    return traces


def _copy_cases(
    whole: Case, group: Group, outcomes: list[Outcome], record: LaunchRecord
) -> Iterator[Case]:
    """With a copy on each of several GPUs, each GPU's own figure under that full load."""
    layout = group.layout
    gpus = [index for own in layout.gpus for index in own]
    if not (1 < layout.copies == len(gpus) == len(set(gpus))):
        return
    shared = {name: value for name, value in whole.params.items() if name != "copies"}
    for copy, (index, slot) in enumerate(zip(gpus, record.planned, strict=True)):
        params = shared | {"gpu": index, "concurrent": layout.copies}
        launches = [
            replace(
                launch,
                samples=outcome.copies[copy],
                traces=[trace for trace in launch.traces if trace.source in slot.gpus],
            )
            for launch, outcome in zip(whole.launches, outcomes, strict=True)
        ]
        name = case_id(whole.benchmark, params, whole.host if layout.each_node else None)
        yield replace(whole, id=name, params=params, launches=launches, gpu_uuid=slot.gpus[0])


def _pair_cases(whole: Case, outcomes: list[Outcome], hosts: list[str]) -> Iterator[Case]:
    """An all-pairs launch measured every link; each is a case of its own."""
    resolved = {name: value for name, value in whole.resolved.items() if name != "hosts"}
    # Without the size of the job, so that measuring two nodes again supersedes their link.
    of_link = {name: value for name, value in whole.params.items() if name != "nodes"}
    for series in zip(*(outcome.pairs for outcome in outcomes), strict=True):
        source = hosts[series[0].src]
        params = of_link | {"src": source, "dst": hosts[series[0].dst]}
        launches = [
            replace(launch, samples={pair.metric: pair.samples})
            for launch, pair in zip(whole.launches, series, strict=True)
        ]
        name = case_id(whole.benchmark, params)
        yield replace(
            whole, id=name, params=params, resolved=resolved, launches=launches, host=source
        )


def _profile_cases(group: Group, kept: _Kept, host: str | None) -> Iterator[Case]:
    worst = min(kept.record.outcomes, key=lambda outcome: outcome.status in ("ok", "skipped"))
    launch = replace(_launch(kept, 0), repeat=1, status="ok", reason=None, traces=[], details={})

    def case(own: Params, metric: str, launch: Launch) -> Case:
        params = {"of": group.benchmark} | group.shared_params | own
        metrics = {metric: PROFILE_METRICS[metric]}
        name, resolved = case_id(PROFILE, params), {"ranks": group.layout.ranks}
        return Case(
            name,
            PROFILE,
            OUR_PROGRAM,
            params,
            metrics,
            [launch],
            {**resolved},
            host,
            build=group.build,
        )

    if worst.status in ("failed", "invalid"):
        yield case(
            {}, "time_share", replace(launch, status=worst.status, reason=worst.reason, samples={})
        )
        return
    for own, metric, value in profile_figures(kept.evidence[0].content.decode()):
        yield case(own, metric, replace(launch, samples={metric: [value]}))
