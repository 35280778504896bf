"""From what was found in files to a run that the store takes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from shakedown.errors import InputError
from shakedown.files import canonical_json
from shakedown.importing.vocabulary import describe
from shakedown.machine import Machine
from shakedown.model import BuildInfo, Case, Evidence, Launch, Metric, Run, RunInfo, case_id
from shakedown.parsers.outcome import Measurement

Sourced = tuple[Measurement, Evidence]


def build_run(
    info: RunInfo, found: Iterable[Sourced], machines: list[Machine], files: list[Evidence]
) -> Run:
    """Measurements of one case become its launches."""
    groups: dict[tuple[str, str], list[Sourced]] = defaultdict(list)
    for measured, file in found:
        identity = case_id(measured.benchmark, measured.params, measured.host)
        groups[identity, measured.program].append((measured, file))
    uses = Counter(identity for identity, _ in groups)
    cases, builds = [], {}
    for (identity, program), group in groups.items():
        case = _case(identity if uses[identity] == 1 else f"{identity}-{program}", group)
        if version := group[0][0].version:
            device = str(case.params.get("device", ""))
            build = f"{case.benchmark}: {program} {version}"
            case = replace(case, build=build)
            builds[build] = BuildInfo(
                case.benchmark, device, "imported", software={program: version}
            )
        cases.append(case)
    return Run(replace(info, builds=builds), cases, machines, files)


def _case(identity: str, group: list[Sourced]) -> Case:
    first = group[0][0]
    metrics: dict[str, Metric] = {}
    launches: dict[int, Launch] = {}
    seen: Counter[str] = Counter()
    for measured, file in group:
        repeat = measured.repeat
        if repeat is None:
            repeat = 1 + max(seen[name] for name in measured.figures)
            seen.update(list(measured.figures))
        for name, figure in measured.figures.items():
            metric = describe(first.benchmark, name, figure, first.params | first.resolved)
            if metrics.setdefault(name, metric).unit != metric.unit:
                raise InputError(
                    f"{first.benchmark} {canonical_json(first.params)} has {name} both in "
                    f"'{metrics[name].unit}' and in '{metric.unit}'"
                )
        launch = launches.setdefault(repeat, Launch(repeat, evidence=[file]))
        launch.samples.update(
            {name: [f.value] for name, f in measured.figures.items() if f.value is not None}
        )
        launch.flags.extend(flag for flag in measured.flags if flag not in launch.flags)
        if problem := measured.problem:
            launches[repeat] = replace(launch, status=problem.status, reason=problem.reason)
    return Case(
        identity,
        first.benchmark,
        first.program,
        first.params,
        metrics,
        list(launches.values()),
        first.resolved,
        first.host,
        first.gpu_uuid,
    )
