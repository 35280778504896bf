"""What the arguments on scaling and communication share: plain names, and second measurements."""

from collections.abc import Iterable, Sequence

from shakedown.analysis.contests import crosses_nodes
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    is_on_cpu,
    number,
    uses_all_gpus,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.pairs import Pair
from shakedown.analysis.profiles import Profile, profiles_by_case
from shakedown.analysis.scaling import problem_parameters
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.arguments.base import Score
from shakedown.arguments.rate_words import code_name
from shakedown.core.wording import (
    counted,
    joined,
    percent,
    times,
    with_detail,
)
from shakedown.document.charts import Line, Point
from shakedown.document.results import quantity, setting
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding

MAX_LINES, MAX_BARS = 7, 12
CPUS_ALONE = "on the CPUs alone"


def is_judged(rows: Iterable[Result], context: Analysis) -> bool:
    """Whether these speeds are the machine's own."""
    return all(can_show_fault(row, context.dataset) for row in rows)


def cases_run(context: Analysis) -> list[Result]:
    """The results that are speeds, whether or not they are the machine's own."""
    rows = context.dataset.of_kind("performance")
    return [row for row in rows if row.status == "ok" and row.has_direction]


def leaves_gpus_idle(rows: Sequence[Result], context: Analysis) -> bool:
    """Whether all ran on CPUs, though some of their nodes have GPUs."""
    machines = map(context.machine, rows)
    return all(map(is_on_cpu, rows)) and any(one and one.gpus for one in machines)


def amount(row: Result) -> str:
    return quantity(value_of(row), row.unit, 3)


def program(row: Result, context: Evaluation) -> str:
    """Its short name, unless that is only a key and the other arguments call it by its title."""
    name = code_name(row, context)
    is_marked = name.endswith(" code") or row.definition.unofficial  # ours is not the official one
    return name if is_marked else context.short_name(row.benchmark)


def problem_name(row: Result, among: Sequence[Result], *, device: bool = True) -> str:
    """What tells its problem from its benchmark's others."""
    own = [other for other in among if other.benchmark == row.benchmark]
    words = [
        setting(row, name)
        for name in problem_parameters(row)
        if name in row.params and (device or name != "device")
        if len({other.params.get(name) for other in own}) > 1
    ]
    with_fewer = (one for one in own if number(one, "gpus") and not uses_all_gpus(one))
    if device and uses_all_gpus(row) and any(map(crosses_nodes, with_fewer)):
        words = [word for word in words if word != "GPU"] + ["all GPUs"]
    return ", ".join(words)


def case_label(
    row: Result, among: Sequence[Result], context: Evaluation, *more: str, device: bool = True
) -> str:
    """Such as "GROMACS (92,000 atoms) on node-a"."""
    detail = joined(problem_name(row, among, device=device), *more)
    return with_detail(program(row, context), detail) + context.on_system(row)


def own_label(row: Result, context: Evaluation) -> str:
    """Its label among all the results."""
    return case_label(row, context.medians, context)


def job_axis(rows: Sequence[Result]) -> str:
    """The count in which these jobs grow, or else the one that best says their size."""
    names = [name for name in ("nodes", "gpus", "ranks", "threads") if number(rows[-1], name)]
    growing = (name for name in names if len({number(row, name) for row in rows}) > 1)
    several = (name for name in names if (number(rows[-1], name) or 1) > 1)
    return next(growing, next(several, names[0] if names else ""))


def on_job(row: Result) -> str:
    """Such as " on 16 nodes". A job on one device needs no such words."""
    axis = job_axis([row])
    count = number(row, axis) or 1
    return f" on {counted(count, axis)}" if count > 1 else ""


def job_label(row: Result, context: Evaluation) -> str:
    """Such as "MD (16,000 atoms) on 16 nodes of cluster-a"."""
    system, job = context.on_system(row), on_job(row)
    where = job + system.replace(" on ", " of ", 1) if job else system
    return own_label(row, context).removesuffix(system) + where


def line_over(
    dimension: str, label: str, rows: Sequence[Result], divisor: float = 1, *, leads: bool = False
) -> Line:
    points = [Point(x, value_of(row) / divisor) for row in rows if (x := number(row, dimension))]
    return Line(label, sorted(points, key=lambda p: p.x), role="subject" if leads else "measured")


def by_size(rows: Iterable[Result]) -> list[Result]:
    return sorted(rows, key=lambda row: number(row, MESSAGE_SIZE) or 0)


def speed_words(pair: Pair) -> str:
    """What the subject is to its baseline, as far as the launches show: "1.5× as fast as"."""
    if pair.verdict == "equivalent":
        return "as fast as"
    if pair.verdict == "inconclusive" and pair.ratio.low is not None:
        return f"{times(pair.ratio.value)} as fast, though not conclusively, as"
    return f"{times(pair.ratio.value)} as fast as"


def differs(pair: Pair, context: Analysis) -> bool:
    """Whether the launches show a gap. A single launch shows only a wide one."""
    if pair.ratio.low is None:
        return max(pair.ratio.value, 1 / pair.ratio.value) > 1 + 5 * context.margin
    return pair.verdict in ("faster", "slower")


def lead_score(measure: str, result: str, pair: Pair, context: Analysis) -> Score:
    """A row of the scorecard for a choice between two ways of running."""
    rows = [pair.subject, pair.baseline]
    if pair.verdict == "faster":
        return Score(measure, result, status="good", verdict="Faster", rows=rows)
    verdict = "Slower" if differs(pair, context) else "No difference shown"
    return Score(measure, result, verdict=verdict if pair.ratio.low else "One launch", rows=rows)


def span_of(ratios: Iterable[float]) -> str:
    ordered = sorted(ratios)
    return " to ".join(dict.fromkeys(map(times, (ordered[0], ordered[-1]))))


@computed_once
def _profiles(context: Analysis) -> dict[tuple[str, str | None], Profile]:
    return profiles_by_case(context.dataset.of_kind("profile"))


def profile_of(row: Result, context: Analysis) -> Profile | None:
    profile = _profiles(context).get((row.run, row.case_id))
    return profile if profile and profile.calls else None


def time_in_mpi(profile: Profile) -> str:
    return percent(profile.in_mpi / 100) if profile.in_mpi >= 0.1 else "under 0.1%"


def waiting_cause(pair: Pair, names: tuple[str, str], context: Evaluation) -> str | None:
    """Why the baseline is the slower, if the two profiles account for most of the gap."""
    fast, slow = (profile_of(row, context) for row in (pair.subject, pair.baseline))
    if not (fast and slow) or fast.in_mpi >= slow.in_mpi or slow.in_mpi >= 100:
        return None
    if (100 - fast.in_mpi) / (100 - slow.in_mpi) - 1 < (pair.ratio.value - 1) / 2:
        return None
    return (
        f"In {job_label(pair.subject, context)}, the gap opens because the ranks spend "
        f"{time_in_mpi(slow)} of their time in MPI with {names[1]}, against {time_in_mpi(fast)} "
        f"with {names[0]}."
    )


def port_gbit(row: Result, context: Evaluation) -> float:
    """The rate of the one port that the ranks reported, or 0."""
    machine, used = context.machine(row), str(row.resolved.get("transport", ""))
    nics = machine.nics if machine else []
    return next((nic.speed_gbit or 0 for nic in nics if used.partition(":")[2] == nic.name), 0)


def stated(kind: type[Finding], rows: Iterable[Result], context: Evaluation) -> list[Finding]:
    """The findings of this kind that rest on no other results."""
    keys = {row.key for row in rows}
    return [one for one in context.found(kind) if all(row.key in keys for row in one.rows)]
