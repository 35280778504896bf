"""How far each kind of work scales over GPUs and over nodes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from shakedown.analysis.contests import crosses_nodes, fabric_of
from shakedown.analysis.dimensions import (
    DATASET_SIZE,
    PATTERN,
    grouped,
    is_on_cpu,
    names_in,
    number,
    param,
    thinned,
)
from shakedown.analysis.evidence import is_own_solve_across_nodes
from shakedown.analysis.scaling import EFFICIENT, Series, leading_series, problem_parameters
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import (
    CPUS_ALONE,
    MAX_LINES,
    case_label,
    cases_run,
    is_judged,
    leaves_gpus_idle,
    problem_name,
    program,
    stated,
)
from shakedown.arguments.own_solver import across_nodes
from shakedown.arguments.scaling_causes import (
    cause_of,
    larger_problem,
    least_work,
    on_slower_fabric,
)
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, counted, digits, joined, listing, percent, plural, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Axis, Line, Lines, Mark, Panels, Point, Status
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.layout import distinct
from shakedown.topics.scaling import Scaling, is_imprecise

_SOLVERS, _DYNAMICS, _TRAINING, _OTHER = "solvers", "molecular dynamics", "training", "programs"
_POOR = 0.494  # of efficiency: below what is printed as 50%, most of the devices are wasted
_SOUND = "efficient work"  # several kinds together
_AXES = ("gpus", "nodes", "ranks", "threads")


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    kinds = grouped(judged_series(context), lambda series: _kind_of_work(series.last.row))
    sound = [kind for kind, own in kinds.items() if min(map(efficiency, own)) >= EFFICIENT]
    if len(sound) > 1 and not assessment.options.chapters:  # they would all say the same
        kinds[_SOUND] = [series for kind in sound for series in kinds.pop(kind)]
    for kind, group in kinds.items():
        yield _argument(kind, group, assessment, is_alone=len(kinds) == 1)
    rows = [] if kinds else _jobs_of_several_sizes(context)
    if rows:
        yield from unjudged("scaling", "scaling", rows, context, is_main=True)
    argued = {row.key for group in kinds.values() for series in group for row in series.rows}
    yield from across_nodes("own-solver" if kinds or rows else "scaling", argued, context)


def judged_parts(context: Evaluation) -> list[Series]:
    """Every series, without the points that were disturbed or say nothing."""

    def part(series: Series) -> Series:
        first, *later = series.points
        kept = [one for one in later if is_judged([one.row], context) and not is_imprecise(one.row)]
        if any(is_own_solve_across_nodes(one.row) and one.efficiency < EFFICIENT for one in kept):
            kept = [one for one in kept if not is_own_solve_across_nodes(one.row)]
        return replace(series, points=[first, *kept])

    parts = (part(one) for one in context.scaling if is_judged(one.rows[:1], context))
    return [one for one in parts if len(one.points) > 1]


def judged_series(context: Evaluation) -> list[Series]:
    """The leading series. An erratic one has an argument of its own."""
    return leading_series([one for one in judged_parts(context) if not one.jump])


def _jobs_of_several_sizes(context: Evaluation) -> list[Result]:
    """The cases that would have shown scaling, had their speeds been the machine's."""
    jobs = (
        row
        for row in cases_run(context)
        if param(row, PATTERN) is None and "copies" not in row.params
    )
    return [
        row
        for rows in grouped(jobs, lambda r: (r.benchmark, r.params.get("device"))).values()
        if any(len({number(r, axis) or 1 for r in rows}) > 1 for axis in _AXES[:3])
        and not is_judged(rows, context)
        for row in rows
    ]


def _kind_of_work(row: Result) -> str:
    definition = row.definition
    units = {row.unit, *(metric.unit for metric in definition.metrics.values())}
    sizes = {definition.parameter(name).label for name in names_in(row, [DATASET_SIZE])}
    if definition.tagged("matrix_order") or definition.tagged("local_x"):
        return _SOLVERS
    if "ns/day" in units or sizes & {"{} atoms", "{} particles"}:
        return _DYNAMICS
    return _TRAINING if units & {"images/s", "tokens/s"} else _OTHER


def efficiency(series: Series) -> float:
    return series.last.efficiency


def reach(series: Series) -> str:
    return counted(series.last.count, series.axis)


def ending(series: Series) -> str:
    """Such as "5.0× on 8 GPUs (63%)"."""
    first, last = series.points[0], series.last
    if first.count > 1:
        return f"{percent(last.efficiency)} from {digits(first.count)} to {reach(series)}"
    return f"{times(last.speedup.value)} on {reach(series)} ({percent(last.efficiency)})"


def gain_words(series: Series) -> str:
    """Such as "runs 5.0× as fast on 8 GPUs as on 1, 63% of the ideal"."""
    gain, start = series.last.speedup.value, digits(series.points[0].count)
    if gain < 1:
        return f"is slower on {reach(series)} than on {start}, at {times(gain)} the speed"
    does = f"does {times(gain)} as much work" if series.weak else f"runs {times(gain)} as fast"
    return f"{does} on {reach(series)} as on {start}, {percent(efficiency(series))} of the ideal"


def series_label(series: Series, group: list[Series], context: Evaluation) -> str:
    row, among = series.last.row, [one.last.row for one in group]
    own = [one for one in group if one.last.row.benchmark == row.benchmark]
    growth = "growing problem" if series.weak else "fixed problem"
    # Beside fixed problems, an unmarked gain would read as a speed-up of the same job.
    more = [growth] if len({one.weak for one in (group if series.weak else own)}) > 1 else []
    return case_label(row, among, context, *more, device=series.axis != "gpus")


def status_of_series(series: Series) -> Status:
    if efficiency(series) >= EFFICIENT:
        return "good"
    # Our stand-in for a solver is not tuned for many nodes, which is not the machine's doing.
    row = series.last.row
    is_excused = row.definition.unofficial and crosses_nodes(row)
    return "neutral" if is_excused or efficiency(series) >= _POOR else "weak"


def best_beside(worst: Series, group: list[Series]) -> Series:
    """On the same kind of device, the most efficient that goes as far, or else the most gained."""
    like = [
        one
        for one in group
        if (one.axis, is_on_cpu(one.last.row)) == (worst.axis, is_on_cpu(worst.last.row))
    ]
    as_far = [one for one in like if one.last.count >= worst.last.count]
    if len(as_far) > 1:
        return max(as_far, key=efficiency)
    return max(like, key=lambda one: (one is not worst, one.last.speedup.value))


def _subject(kind: str, group: list[Series], context: Evaluation, *, is_alone: bool) -> str:
    programs = dict.fromkeys(program(one.last.row, context) for one in group)
    if len(programs) == 1 or (kind in (_OTHER, _SOUND) and len(programs) == 2):
        return listing(programs)
    if kind in (_OTHER, _SOUND):
        return "the programs" if is_alone else "the other programs"
    return "the solvers" if kind == _SOLVERS else kind


def _original(worst: Series, group: list[Series], assessment: Assessment) -> str:
    """A sentence on the program that the worst stands in for, if that scales well."""
    names, context = (
        assessment.options.stand_ins.get(worst.last.row.benchmark, ()),
        assessment.context,
    )
    like = [one for one in group if one.last.row.benchmark in names and one.axis == worst.axis]
    least = min(like, key=efficiency, default=worst)
    if not efficiency(worst) < EFFICIENT <= efficiency(least):
        return ""
    return (
        f" {capital(series_label(least, group, context))}, for which "
        f"{program(worst.last.row, context)} stands in, keeps {percent(efficiency(least))} on "
        f"{reach(least)}."
    )


def _argument(
    kind: str, group: list[Series], assessment: Assessment, *, is_alone: bool
) -> Argument:
    context, worst = assessment.context, min(group, key=efficiency)
    best, status = best_beside(worst, group), status_of_series(worst)
    subject = _subject(kind, group, context, is_alone=is_alone)
    label = partial(series_label, group=group, context=context)
    is_several = len({one.last.row.benchmark for one in group}) > 1
    keep = "keep" if is_several and kind in (_SOLVERS, _OTHER, _SOUND) else "keeps"
    summary = f"{capital(label(worst))} {gain_words(worst)}"
    if best is not worst:
        summary = f"At worst, {label(worst)} {gain_words(worst)}; {label(best)} keeps "
        summary += f"{percent(efficiency(best))} on {reach(best)}"
    if best is not worst and status == "good":  # no case needs naming
        summary = f"{capital(subject)} {keep} at least {percent(efficiency(worst))} of the ideal "
        summary += f"speed {_reaches(group)}"
    rivals = on_slower_fabric(group, context)
    if status == "good":
        least, over = percent(efficiency(worst)), f" over {fabric_of(worst.last.row)}"
        claim = f"{capital(subject)} {keep} {least} efficiency or more {_reaches(group)}"
        if len(group) == 1:
            claim = f"{capital(subject)} keeps {least} efficiency on {reach(worst)}"
        action = f"Run {subject}{over if rivals else ''} on as many {plural(worst.axis)} as a job "
        action += "needs, within those tested."
    else:
        claim, action = _poor_claim(subject, keep, group, context), _remedy(worst, group, context)
    if worst.axis == "nodes" and leaves_gpus_idle([one.last.row for one in group], context):
        claim += f", {CPUS_ALONE}"
    evidence = _evidence(group, worst, best, context) + _original(worst, group, assessment)
    if rivals:
        own, least_kept = fabric_of(worst.last.row), min(rivals, key=efficiency)
        other = f"{fabric_of(least_kept.last.row)}, {label(least_kept)}"
        claim = f"Over {own}, {claim.replace(capital(subject), subject, 1)}"
        summary += f", over {own}"
        evidence += f" Over {other} keeps {percent(efficiency(least_kept))}."
    cause = cause_of(worst, context)
    if cause and (best is not worst or rivals):  # the evidence ends on another case
        fabric = f" over {fabric_of(worst.last.row)}" if rivals else ""
        cause = f"Take {label(worst)}{fabric}. {cause}"
    rows = [row for series in group for row in series.rows]
    return Argument(
        name=f"scaling-of-{kind.replace(' ', '-')}",
        section=worst.last.row.benchmark,
        claim=claim,
        exhibit=_figure(subject, group, best, rivals, context),
        evidence=evidence,
        cause=cause,
        action=action,
        status=status,
        weight=0.6 if status != "good" or is_alone else 0.5 if len(group) > 1 else 0.3,
        summary=f"{summary}.",
        advice=_advice(worst, group, context) if status == "weak" else "",
        scores=[_score(subject, group, worst, context)],
        covers=stated(Scaling, rows, context),
    )


def _reaches(group: list[Series]) -> str:
    by_axis = grouped(sorted(group, key=lambda one: _AXES.index(one.axis)), lambda one: one.axis)
    if any(len(set(map(reach, own))) > 1 for own in by_axis.values()):
        return "in the largest jobs"
    is_steady = all(p.efficiency >= min(map(efficiency, group)) for s in group for p in s.points)
    return ("up to " if is_steady else "on ") + listing(reach(own[0]) for own in by_axis.values())


def _poor_claim(subject: str, keep: str, group: list[Series], context: Evaluation) -> str:
    worst = min(group, key=efficiency)
    poor = [one for one in group if efficiency(one) < EFFICIENT]
    if len({one.last.row.benchmark for one in poor}) == 1:
        subject, keep = program(worst.last.row, context), "keeps"
    if all(larger := [larger_problem(one, context) for one in poor]):
        how = "grows with them" if all(one and one.weak for one in larger) else "is large"
        return f"{capital(subject)} {keep} {reach(worst)} busy only if the problem {how}"
    alike = [one for one in group if is_on_cpu(one.last.row) == is_on_cpu(worst.last.row)]
    if len(alike) > 1 and all(efficiency(one) < EFFICIENT for one in alike):
        where = "" if alike == group else " on CPUs" if is_on_cpu(worst.last.row) else " on GPUs"
        most = percent(max(map(efficiency, alike)))
        job = f"on {reach(worst)}" if len(set(map(reach, alike))) == 1 else "in the largest jobs"
        return f"{capital(subject)}{where} {keep} at most {most} efficiency {job}"
    only = "only" if len(group) == 1 else "as little as"
    least = percent(efficiency(worst))
    return f"{capital(subject)} {keep} {only} {least} efficiency on {reach(worst)}"


def _evidence(group: list[Series], worst: Series, best: Series, context: Evaluation) -> str:
    label = partial(series_label, group=group, context=context)
    first = f"{capital(label(worst))} {gain_words(worst)}"
    parts = [f"{label(best)} reaches {ending(best)}"] if best is not worst else []
    if slower := [(one, step) for one in group if (step := one.slower)]:
        series, (before, after) = min(slower, key=lambda found: efficiency(found[0]))
        falls = f"slower on {counted(after.count, series.axis)} than on {digits(before.count)}"
        who = "it" if series is worst and not parts else label(series)
        many = f"{len(slower)} of the {len(group)} cases lose speed at some point as the job grows"
        parts.append(f"{who} is {falls}" if len(slower) == 1 else many)
    elif not parts and len(worst.points) > 2:
        middle = worst.points[len(worst.points) // 2]
        lowest = min(worst.points[1:], key=lambda point: point.efficiency)
        middle = middle if lowest is worst.last else lowest
        parts.append(
            f"on {counted(middle.count, worst.axis)} it keeps {percent(middle.efficiency)}"
        )
    return f"{first}." + (f" {capital(', and '.join(parts))}." if parts else "")


def _worthwhile(series: Series) -> str:
    return counted(series.knee.count, series.axis)


def _elsewhere(worst: Series, group: list[Series], context: Evaluation) -> str:
    """Such as " (2 on b)", lest another system seem to cure a job that scales poorly there too."""
    row = worst.last.row
    knees = [
        f"{digits(one.knee.count)} on {context.name(own.configuration)}"
        for one in group
        if (own := one.last.row).configuration != row.configuration and efficiency(one) < EFFICIENT
        if (own.benchmark, one.axis, one.weak) == (row.benchmark, worst.axis, worst.weak)
        if all(own.params.get(name) == row.params.get(name) for name in problem_parameters(row))
    ]
    return f" ({listing(knees, 3)})" if knees else ""


def _remedy(worst: Series, group: list[Series], context: Evaluation) -> str:
    action = f"Stop at {_worthwhile(worst)} for a job like {series_label(worst, group, context)}"
    action += _elsewhere(worst, group, context)
    best = best_beside(worst, group)
    if worst.knee.count < best.knee.count < best.last.count:
        action += f", and at {digits(best.knee.count)} for {series_label(best, group, context)}"
    can_gain = max(one.speedup.value for one in worst.points) > worst.knee.speedup.value
    action += ", unless the time to a result matters more than its cost." if can_gain else "."
    if work := least_work(worst, context):
        action += f" On {reach(worst)}, {work} was enough, and less may be."
    return action


def _advice(worst: Series, group: list[Series], context: Evaluation) -> str:
    rest = f"other {plural(worst.axis)}" if worst.axis in _AXES[:2] else "rest of the machine"
    label, most = series_label(worst, group, context), _worthwhile(worst)
    most += _elsewhere(worst, group, context)
    return f"Keep {label} to {most}, and use the {rest} for separate jobs."


def _score(subject: str, group: list[Series], worst: Series, context: Evaluation) -> Score:
    """One row: the best and the worst, and for one program those on each kind of device."""
    is_one_program = len({one.last.row.benchmark for one in group}) == 1
    devices = grouped(sorted(group, key=efficiency), lambda one: is_on_cpu(one.last.row))
    is_all_well = len(devices) > 1 and efficiency(worst) >= EFFICIENT  # no case needs naming
    if (is_all_well or not is_one_program) and len({s.last.row.configuration for s in group}) > 1:
        return _range_score(subject, group, worst, context)
    parts, shown = list[str](), []
    for on_cpu, own in list(devices.items())[: 2 if is_one_program else 1]:
        ends = list({id(one): one for one in (best_beside(own[0], own), own[0])}.values())
        ends = ends[:1] if parts else ends  # the overall worst is already there
        rows = [one.last.row for one in ends]
        names = [problem_name(row, [one.last.row for one in own], device=False) for row in rows]
        if not is_one_program or (len(set(names)) < len(names) and any(names)):
            names = [series_label(one, group, context) for one in ends]
        elif len({row.configuration for row in rows}) > 1:
            systems = (context.name(row.configuration) for row in rows)
            names = [joined(*parts) for parts in zip(systems, names, strict=True)]
        elif not any(names) and len(ends) > 1:
            names = [series_label(one, group, context) for one in ends]
        cells = [f"{name} {ending(one)}".strip() for name, one in zip(names, ends, strict=True)]
        if len(ends) > 1 and reach(ends[0]) == reach(ends[1]):
            cells[1] = cells[1].replace(f"× on {reach(ends[1])}", "×")
        where = "" if len(devices) == 1 or not is_one_program else "CPUs: " if on_cpu else "GPUs: "
        parts.append(where + ", ".join(cells))
        shown += [row for one in ends for row in (one.rows[0], one.last.row)]
    measure = f"Scaling of {subject}"
    if len({row.configuration for row in shown}) == 1 and is_one_program:
        measure += context.on_system(shown[0])
    elif is_one_program and len(devices) > 1:
        return _range_score(subject, group, worst, context)
    return graded(Score(measure, "; ".join(parts), rows=shown), worst)


def _range_score(subject: str, group: list[Series], worst: Series, context: Evaluation) -> Score:
    """Several kinds of job on several systems have names too long for a cell."""
    best = max(group, key=efficiency)
    shares = " to ".join(dict.fromkeys(percent(efficiency(one)) for one in (worst, best)))
    row = worst.last.row
    where = f"in {program(row, context)} on {reach(worst)}"
    if program(row, context) == subject:
        where = f"on {reach(worst)} of {context.name(row.configuration)}"
    grows = " with a growing problem" if worst.weak else " (the best with a growing problem)"
    result = f"{shares} of ideal{grows if best.weak else ''}, lowest {where}"
    rows = [row for one in (worst, best) for row in (one.rows[0], one.last.row)]
    return graded(Score(f"Scaling of {subject}", result, rows=rows), worst)


def graded(score: Score, series: Series) -> Score:
    status = status_of_series(series)
    return replace(score, status=status, verdict="Fair" if status == "neutral" else "")


def _figure(
    subject: str, group: list[Series], best: Series, rivals: list[Series], context: Evaluation
) -> Figure:
    worst = min(group, key=efficiency)
    rivals = rivals if len(group) + len(rivals) <= MAX_LINES else []
    group = [*group, *rivals]
    by_axis = grouped(sorted(group, key=efficiency), lambda one: one.axis)
    first = by_axis.pop(worst.axis)
    others = (by_axis.get(axis, []) for axis in _AXES[:2])
    second = next((own for own in others if any(len(one.points) > 2 for one in own)), [])
    second = _spread(second, [], MAX_LINES - min(len(first), 4)) if second else []
    kept = [best, *filter(None, [larger_problem(worst, context)])]
    drawn = filter(None, [_spread(first, kept, MAX_LINES - len(second)), second])
    panels = {own[0].axis: own for own in sorted(drawn, key=lambda own: _AXES.index(own[0].axis))}
    shown = [series for own in panels.values() for series in own]

    def draw() -> Lines | Panels:
        charts = {
            f"Over {plural(axis)}": _lines(own, group, worst, context, by_fabric=bool(rivals))
            for axis, own in panels.items()
        }
        return Panels(charts) if len(charts) > 1 else next(iter(charts.values()))

    poor, bar = sum(efficiency(one) < EFFICIENT for one in group), percent(EFFICIENT)
    if rivals:
        fabrics = grouped(sorted(group, key=efficiency), lambda one: fabric_of(one.last.row))
        spans = (
            " to ".join(dict.fromkeys(percent(efficiency(own[at])) for at in (0, -1)))
            + f" over {fabric}"
            for fabric, own in reversed(fabrics.items())
        )
        caption = f"The efficiency of {subject} ends at {listing(spans)}."
    elif not poor:
        curve = "Every curve" if len(group) > 1 else "The curve"
        caption = f"{curve} of {subject} ends above the {bar} that counts as efficient."
    elif len(group) == 1:
        caption = f"The speed-up of {subject} is below {bar} of the ideal after "
        caption += f"{_worthwhile(worst)}."
    else:
        on_cpus = sum(is_on_cpu(one.last.row) for one in group)
        mixed = f" ({on_cpus} on CPUs)" if 0 < on_cpus < len(group) else ""
        caption = f"Of {len(group)} cases of {subject}{mixed}, {poor} end{'s' * (poor == 1)} below "
        caption += f"the {bar} that counts as efficient."
    if len(shown) < len(group):
        caption += f" {len(shown)} of the {len(group)} are drawn, from the best to the worst."
    if not rivals and any("variant" in one.last.row.params for one in group):
        caption += " Each problem is run the fastest way that was tried."
    return Figure(caption, draw, [row for series in shown for row in series.rows])


def _spread(ranked: list[Series], needed: list[Series], most: int) -> list[Series]:
    """So many of them, evenly from the worst to the best."""
    if len(ranked) <= most:
        return ranked
    kept = {one.last.row.key for one in (ranked[0], *needed)}
    rest = [one for one in ranked if one.last.row.key not in kept]
    kept |= {one.last.row.key for one in thinned(rest, max(1, most - len(kept)))}
    return [one for one in ranked if one.last.row.key in kept]


def _lines(
    own: list[Series], group: list[Series], worst: Series, context: Evaluation, *, by_fabric: bool
) -> Lines:
    systems = [context.name(one.last.row.configuration) for one in own]
    is_by_system = len(set(systems)) == len(own) > 1
    labels = [series_label(one, group, context) for one in own]
    if len(set(systems)) == 1 and len({one.last.row.configuration for one in group}) == 1:
        labels = [label.removesuffix(context.on_system(own[0].last.row)) for label in labels]
    elif (
        is_by_system and len({a.removesuffix(b) for a, b in zip(labels, systems, strict=True)}) == 1
    ):
        labels = systems
    if by_fabric:
        labels = [f"{a}, {fabric_of(b.last.row)}" for a, b in zip(labels, own, strict=True)]
    lines = [
        Line(
            label,
            [Point(point.count, 100 * point.efficiency) for point in series.points],
            system if is_by_system else None,
            "subject" if series is worst else "measured",
        )
        for label, system, series in zip(distinct(labels), systems, own, strict=True)
    ]
    marks = [Mark(100 * EFFICIENT, percent(EFFICIENT), "y")]
    is_lowest = worst in own and efficiency(worst) == min(map(efficiency, own))
    if is_lowest and worst.points[0].count < worst.knee.count < worst.last.count:
        whose = " of the worst" if len(own) > 1 else ""
        marks.append(Mark(worst.knee.count, f"last efficient size{whose}"))
    return Lines(Axis(capital(plural(own[0].axis)), "counts"), Axis("Efficiency (%)"), lines, marks)
