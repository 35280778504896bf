"""The cases of one group on one set of nodes, from its records in the journal."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from shakedown.core.decoding import from_json
from shakedown.core.errors import InputError
from shakedown.measure.journal import Attempt
from shakedown.measure.meter_cases import is_long_enough_to_meter, meter_cases
from shakedown.measure.mpi_profile import PROFILE_METRICS, profile_values
from shakedown.measure.records import Assignment, LaunchRecord, Outcome, brief_record, case_key
from shakedown.model import (
    INTERMITTENT,
    OUR_PROGRAM,
    PROFILE,
    SUSPECTED,
    Case,
    Evidence,
    Launch,
    Params,
    Status,
    Trace,
    case_id,
)
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.pairing import are_neighbours
from shakedown.plan.types import Group

_DRAWN = ("power", "temperature", "sm_clock")
_MAX_POINTS = 2000
_MAX_TRACED_NODES = 4
_MAX_LINKS_IN_FULL = 500
NOT_YET = "not measured yet: the run is still going, or was interrupted"


@dataclass(frozen=True)
class _Kept:
    """A record in the journal, with its files: the last try's output first."""

    record: LaunchRecord
    traces: list[list[Trace]]  # by case
    evidence: list[Evidence]
    retried: bool


def cases_of(
    attempt: Attempt, group: Group, assignment: Assignment | None, ended: str | None
) -> Iterator[Case]:
    """The group's cases here. `ended` says why launches are missing, if none will come."""
    suspects = set(assignment.suspects if assignment else ())
    for case in _cases(attempt, group, assignment, ended):
        if suspects and case_key(case.params) in suspects:
            has_passed = case.launches[-1].status == "ok" if case.launches else False
            is_mixed = has_passed and any(launch.status != "ok" for launch in case.launches)
            flags = [SUSPECTED, INTERMITTENT] if is_mixed else [SUSPECTED]
            yield replace(case, flags=[*case.flags, *flags])
        else:
            yield case


def _cases(
    attempt: Attempt, group: Group, assignment: Assignment | None, ended: str | None
) -> Iterator[Case]:
    repeats = range(1, group.most_launches + 1)
    files = attempt.run.files_by_repeat(assignment) if assignment else {}
    done = [files[repeat] for repeat in repeats if repeat in files]
    kept = [_kept(group, tries, drawn=tries is done[0]) for tries in done]
    host = assignment.hosts[0] if assignment else None
    departures = assignment.flags if assignment else []
    benchmark = attempt.header.setup.benchmarks[group.benchmark]
    is_pair = group.on and group.any_nodes and group.layout.nodes == 2  # one of a retest's links
    for position, planned in enumerate(group.cases):
        outcomes = [each.record.outcomes[position] for each in kept]
        all_ok = outcomes and all(outcome.status == "ok" for outcome in outcomes)
        resolved = planned.resolved | (assignment.resolved if assignment else {}) | _notes(outcomes)
        is_short = all_ok and len(outcomes) not in (group.repeats, group.most_launches)
        program = str(resolved.pop("program", benchmark.program_name))
        if assignment and group.layout.nodes > 1:
            resolved["hosts"] = ",".join(assignment.hosts)
        case = Case(
            id=case_id(group.benchmark, planned.params, host if group.layout.each_node else None),
            benchmark=group.benchmark,
            program=program,
            params=planned.params,
            metrics=benchmark.metrics_of(planned.params),
            launches=[_launch(each, position) for each in kept],
            resolved=resolved,
            host=host,
            gpu_uuid=assignment.gpu_uuid if assignment else None,
            flags=[*departures, "incomplete"] if is_short else departures,
            unlaunched_status="failed" if ended else "skipped",
            unlaunched_reason=ended or NOT_YET,
            build=group.build if assignment else None,
            is_one_test=bool(group.timings),
            stages=2 if group.most_launches > group.repeats else 1,
        )
        if assignment and assignment.reason:
            case = replace(
                case, unlaunched_status=assignment.status, unlaunched_reason=assignment.reason
            )
            if is_pair or (assignment.is_missed and group.any_nodes and not group.layout.pairing):
                case = _link_maker(case)(assignment.hosts[0], assignment.hosts[1], [])
            yield case
        elif all_ok and outcomes[0].pairs:
            yield from _pair_cases(case, outcomes, [each.record for each in kept])
        elif assignment and is_pair:
            yield _link_maker(case)(assignment.hosts[0], assignment.hosts[1], case.launches)
        else:
            yield case
            if all_ok:
                yield from _copy_cases(case, group, outcomes, kept[0].record)
                records = [
                    (each.record, outcome) for each, outcome in zip(kept, outcomes, strict=True)
                ]
                yield from meter_cases(case, records, benchmark.info.headline, asked=group.energy)
    if group.profile and PROFILE_REPEAT in files:
        yield from _profile_cases(group, _kept(group, files[PROFILE_REPEAT], drawn=False), host)


def _kept(group: Group, tries: list[list[Evidence]], *, drawn: bool) -> _Kept:
    """A launch from its tries. Only a case's first launch is `drawn` in figures."""
    file = tries[-1][-1]
    record = None if drawn or group.energy else brief_record(file)
    if record is None or is_long_enough_to_meter(record):
        record = from_json(LaunchRecord, file.content, file.name)
    traces = [_traces(record, outcome) if drawn else [] for outcome in record.outcomes]
    if record.telemetry:  # thousands of GPUs' readings would fill the memory
        metered = group.energy or is_long_enough_to_meter(record)
        record = replace(record, telemetry=record.telemetry if metered else [], observed=[])
    evidence = [file for files in reversed(tries) for file in files]
    return _Kept(record, traces, evidence, retried=len(tries) > 1)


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
        traces=kept.traces[position],
    )


def _traces(record: LaunchRecord, outcome: Outcome) -> list[Trace]:
    """What figures draw, thinned; the record keeps every reading.

    A launch that measured several cases gives each the part from its own timed region.
    Of a launch on many nodes, only the first node's are drawn.
    """
    times = [time for region in outcome.regions.values() for time in region]
    if not times:
        return []
    begin, end = (min(times), max(times)) if len(record.outcomes) > 1 else (0, math.inf)
    traces = []
    for node in record.telemetry[: 1 if len(record.telemetry) > _MAX_TRACED_NODES else None]:
        for trace in (trace for trace in node.traces if trace.quantity in _DRAWN):
            points = zip(trace.seconds, trace.values, strict=True)
            if within := [point for point in points if begin <= node.began + point[0] <= end]:
                kept = within[:: math.ceil(len(within) / _MAX_POINTS)]
                seconds, values = map(list, zip(*kept, strict=True))
                traces.append(Trace(trace.source, trace.quantity, trace.unit, seconds, values))
    return traces


def _copy_cases(
    whole: Case, group: Group, outcomes: list[Outcome], record: LaunchRecord
) -> Iterator[Case]:
    """Each GPU's own case under full load, where a copy ran on each of several."""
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


def _pair_cases(
    whole: Case, outcomes: list[Outcome], records: list[LaunchRecord]
) -> Iterator[Case]:
    """A case for each link that an all-pairs launch measured."""
    # The command names every node, and there are half as many links as nodes squared. So beyond
    # the first links, a launch points only to its log, beside which its record has the rest.
    full = [{n: v for n, v in vars(each).items() if n != "samples"} for each in whole.launches]
    left_out = ("command", "details", "traces")
    brief = [{n: v for n, v in each.items() if n not in left_out} for each in full]
    for each in brief:
        each["evidence"] = each["evidence"][:1]
    # By host, since srun may have put the nodes in another order for a later launch.
    by_link: dict[tuple[str, str, str], list[list[float] | None]]
    by_link = defaultdict(lambda: [None] * len(outcomes))
    for position, (outcome, record) in enumerate(zip(outcomes, records, strict=True)):
        hosts = [slot.host for slot in record.planned]
        for pair in outcome.pairs:
            series = by_link[hosts[pair.src], hosts[pair.dst], pair.metric]
            other_rails = series[position] or [0.0] * len(pair.samples)
            series[position] = [a + b for a, b in zip(other_rails, pair.samples, strict=True)]
    ends = _port_facts(outcomes[0], records[0])
    link_case = _link_maker(whole)
    for number, ((source, target, metric), series) in enumerate(by_link.items()):
        shared = full if number < _MAX_LINKS_IN_FULL else brief
        launches = [
            Launch(**shared[position], samples={metric: samples})
            for position, samples in enumerate(series)
            if samples is not None
        ]
        case = link_case(source, target, launches)
        own = ends.get((source, target))
        yield replace(case, resolved=case.resolved | own) if own else case


def _port_facts(outcome: Outcome, record: LaunchRecord) -> dict[tuple[str, str], Params]:
    """In a test with one port a node, the ports and GPUs that each link really joined."""
    slots, used = record.planned, outcome.transports
    if len(used) != len({slot.host for slot in slots}):
        return {}
    facts = {}
    for pair in outcome.pairs:
        one, other = slots[pair.src], slots[pair.dst]
        own: Params = {"transport": ", ".join(sorted({used[pair.src], used[pair.dst]}))}
        own["partner"] = "near" if are_neighbours(one, other, len(slots)) else "far"
        for end, rank in (("src", pair.src), ("dst", pair.dst)):
            own[f"{end}_port"] = used[rank].partition(":")[2]
            own |= {f"{end}_gpu": uuid for uuid in slots[rank].gpus}
        facts[one.host, other.host] = own
    return facts


def _link_maker(whole: Case) -> Callable[[str, str, list[Launch]], Case]:
    """A function from two hosts and their launches to the case of their link."""
    resolved = {name: value for name, value in whole.resolved.items() if name != "hosts"}
    # Without the size of the job, so that measuring two nodes again supersedes their link.
    shared = {name: value for name, value in whole.params.items() if name != "nodes"}
    own = ("id", "params", "launches", "host")
    rest = {n: v for n, v in vars(replace(whole, resolved=resolved)).items() if n not in own}

    def link_case(source: str, target: str, launches: list[Launch]) -> Case:
        params = shared | {"src": source, "dst": target}
        name = case_id(whole.benchmark, params)
        return Case(id=name, params=params, launches=launches, host=source, **rest)

    return link_case


def _profile_cases(group: Group, kept: _Kept, host: str | None) -> list[Case]:
    worst = min(kept.record.outcomes, key=lambda outcome: outcome.status in ("ok", "skipped"))
    launch = replace(_launch(kept, 0), repeat=1, status="ok", reason=None, traces=[], details={})

    def case(own: Params, metric: str, launch: Launch) -> Case:
        params = {"of": group.benchmark} | group.shared_params | own
        metrics = {metric: PROFILE_METRICS[metric]}
        name = case_id(PROFILE, params, host if group.layout.each_node else None)
        return Case(
            name,
            PROFILE,
            OUR_PROGRAM,
            params,
            metrics,
            [launch],
            {"ranks": group.layout.ranks},
            host,
            build=group.build,
        )

    def without_figure(status: Status, reason: str | None) -> list[Case]:
        return [case({}, "time_share", replace(launch, status=status, reason=reason, samples={}))]

    if worst.status in ("failed", "invalid"):
        return without_figure(worst.status, worst.reason)
    try:
        figures = profile_values(
            kept.evidence[0].content.decode(errors="replace"), group.layout.ranks
        )
    except InputError as error:
        return without_figure("failed", f"its profile is damaged: {error}")
    return [
        case(own, metric, replace(launch, samples={metric: [value]}))
        for own, metric, value in figures
    ]
