"""Each result against its ceiling: sound, short of it, or impossibly above."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from shakedown.analysis.causes import Cause, causes_of, fell_back_to_tcp
from shakedown.analysis.ceilings import Ceiling, is_saturating_collective
from shakedown.analysis.dimensions import (
    DEVICE_IDS,
    ENDS,
    MESSAGE_SIZE,
    PLACEMENT,
    Tagged,
    group_by_all_except,
    grouped,
    is_peer_capable,
    key_without,
    number,
    speed,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault, disturbance, is_own_solve_across_nodes
from shakedown.analysis.ratings import ratings
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, listing, percent
from shakedown.document.blocks import Severity, Table, Text, table
from shakedown.document.hardware import cause_names, explanation
from shakedown.document.results import quantity, subject, value_text
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, describe
from shakedown.topics.clocks import clock_remark
from shakedown.topics.top500 import is_small_solve, linpack_results

# Below this share of its ceiling, a result is further off than healthy hardware usually is.
_USUAL_SHARE = {
    "memory": 0.6,
    "arithmetic": 0.45,
    "transfer": 0.55,
    "peer": 0.55,
    "network": 0.5,
    "bus": 0.5,
}
_SATURATING_BYTES = 2**20
_INCIDENTAL = (
    *COUNTS,
    *DEVICE_IDS,
    "core",
    *ENDS,
    "variant",
    "numa",
    "socket",
    Tagged("communicates"),
    "gpu_set",
)
_RESOURCES = {
    "memory": "memory bandwidth",
    "arithmetic": "arithmetic",
    "vector": "vector arithmetic",
    "transfer": "transfers",
    "peer": "peer link",
    "network": "network",
    "bus": "network",
}


@dataclass(frozen=True, kw_only=True)
class Bounded(Finding):
    """A result with its ceiling."""

    row: Result
    ceiling: Ceiling

    @property
    def share(self) -> float:
        return value_of(self.row) / self.ceiling.value


@dataclass(frozen=True, kw_only=True)
class Suspect(Bounded):
    """Results above a hard ceiling. `row` is the furthest."""

    kind: str = "suspect"
    urgency = 10


@dataclass(frozen=True, kw_only=True)
class Share(Bounded):
    kind: str = "ceiling"
    priority = 160
    saturating: bool  # nothing in the case itself keeps the hardware from its limit
    is_main: bool = False

    def interest(self) -> Interest:
        return Interest(self.priority, is_saturating=self.saturating)


@dataclass(frozen=True, kw_only=True)
class Shortfall(Bounded):
    """A result far below its ceiling. That is a rule of thumb, so sure faults come first."""

    kind: str = "shortfall"
    urgency = 90

    causes: list[Cause]


@dataclass(frozen=True, kw_only=True)
class OverallShare(Finding):
    kind: str = "overall-share"
    lowest: Bounded
    highest: Bounded


def analyze(context: Analysis) -> Iterator[Finding]:
    yield from _suspects(context)
    shares = list(_shares(context))
    yield from shares
    main = [
        finding
        for finding in shares
        if not isinstance(finding, Share) or _is_summarised(finding, context)
    ]
    main.sort(key=lambda finding: finding.share)
    if main and round(100 * main[0].share) != round(100 * main[-1].share):
        yield OverallShare(rows=[finding.row for finding in main], lowest=main[0], highest=main[-1])


def _is_summarised(finding: Share, context: Analysis) -> bool:
    """Whether the range of the main results has it, as it does however low a small case is."""
    row = finding.row
    return finding.is_main and can_show_fault(row, context.dataset) and not row.has("below_peak")


def _suspects(context: Analysis) -> Iterator[Suspect]:
    """The values above a hard ceiling, among all rows, since none may pass unremarked."""
    above = defaultdict(list)
    for row in context.dataset.results:
        ceiling = context.ceiling(row) if row.value else None
        if ceiling and ceiling.rules_out(value_of(row)):
            above[row.configuration, row.program, row.benchmark, ceiling].append(row)
    for (*_, ceiling), rows in above.items():
        yield Suspect(rows=rows, severity="problem", row=max(rows, key=speed), ceiling=ceiling)


def _shares(context: Analysis) -> Iterator[Bounded]:
    """Each best result's share; of a thread sweep the widest, as one core fills no channels."""
    results = [*map(context.bounded, context.best), *(matrix.median for matrix in context.links)]
    plainest = {row.key for row in plainest_cases(results) if not is_own_solve_across_nodes(row)}
    with_rmax = {solve.row.key for solve in linpack_results(context)}
    short: dict[Hashable, float] = {}  # cases that fall as short as each other are one problem
    varied = context.options.memory_study
    known = {one.row.key: one for one in ratings(context) if one.limit}
    for rows in group_by_all_except(results, ("threads",)):
        row = max(rows, key=lambda row: number(row, "threads") or 0)
        ceiling = context.ceiling(row)
        if ceiling is None or ceiling.rules_out(value_of(row)):
            continue
        share, case = value_of(row) / ceiling.value, key_without(row, (*_INCIDENTAL, "precision"))
        saturating = _should_saturate(row, context) or fell_back_to_tcp(row, context.machine(row))
        # Memory that was unbalanced on purpose is held against the best population instead.
        is_experiment = row.configuration in varied and lacks_balance(row, context)
        saturating = saturating and not is_experiment
        usual = _USUAL_SHARE.get(row.ceiling_kind or "", 0) / (2 if ceiling.is_loose else 1)
        rating = known.get(row.key)
        is_low = saturating and share < usual and not (rating and rating.is_known_good)
        if is_low and share < 0.9 * short.get(case, 1):
            short[case] = share
            causes = causes_of(row, context)
            # One that is sure to be a fault is a problem already, with its component.
            severity: Severity = "detail" if rating and rating.is_slow else "problem"
            yield Shortfall(rows=[row], severity=severity, row=row, ceiling=ceiling, causes=causes)
            continue
        is_main = row.key in plainest and share <= 1 and not (is_low or row.has("through_host"))
        is_main = is_main and not is_experiment
        yield Share(
            rows=[row],
            severity="notable" if is_main and row.key not in with_rmax else "detail",
            row=row,
            ceiling=ceiling,
            saturating=saturating,
            is_main=is_main,
        )


def lacks_balance(row: Result, context: Analysis) -> bool:
    return any(cause.name == "unbalanced-memory" for cause in causes_of(row, context))


def plainest_cases(results: list[Result]) -> list[Result]:
    """The case of each kind of work that says most about the hardware; the rest is scaling."""
    return [min(rows, key=_precedence) for rows in group_by_all_except(results, _INCIDENTAL)]


def _precedence(row: Result) -> tuple[float, ...]:
    counts = (number(row, name) or 1 for name in ("gpus", "nodes", "copies"))
    widths = (-(number(row, name) or 1) for name in ("ranks", "threads"))
    return (
        row.kind == "link",
        row.has("communicates"),
        "numa" in row.params,
        *counts,
        *widths,
        bool(disturbance(row)),
        "variant" in row.params,
        "gpu_set" in row.params or "socket" in row.params or "copies" in row.params,
        -speed(row),
    )


def _should_saturate(row: Result, context: Analysis) -> bool:
    """Whether nothing in the case itself keeps the hardware from its limit."""
    settings, machine = row.settings, context.machine(row)
    if context.dataset.runs[row.run].size == "smoke" or machine is None:
        return False
    if row.has("below_peak") or row.has("through_host") or not is_peer_capable(row):
        return False
    # Copies share links, and communication takes time: each has a comparison of its own.
    if (number(row, "copies") or 1) > 1 and row.ceiling_kind == "transfer":
        return False
    if row.has("communicates") and (number(row, "gpus") or 1) > 1:
        return False
    if row.ceiling_kind == "bus" and not is_saturating_collective(row):
        return False
    is_small_copy = (number(row, MESSAGE_SIZE) or _SATURATING_BYTES) < _SATURATING_BYTES
    if is_small_copy or is_small_solve(row, context) or is_own_solve_across_nodes(row):
        return False
    if settings.get("device") == "cpu" and machine.virtual:
        return False  # its cores may be hardware threads, and its memory channels are shared
    if settings.get("device") == "cpu" and row.ceiling_kind == "memory":
        cores = [core for core in machine.cpu.cores if settings.get("numa") in (None, core.numa)]
        used = (number(row, "threads") or len(cores)) * (number(row, "ranks") or 1)
        return 2 * used >= len(cores)
    return True


@describe.register
def _describe_suspect(finding: Suspect, context: Evaluation) -> Text:
    others = len(finding.rows) - 1
    verdict = f"it and {others:,} more like it are" if others else "the result is"
    what = subject(finding.row) + context.on(finding.row)
    return Text(
        f"{_reaches(what, finding)}, which the hardware cannot deliver: {verdict} suspect.",
        f"The ceiling is {finding.ceiling.derivation}. Check that the data did not fit in a "
        "cache, how the work was counted, and the machine's description.",
        data=_data(finding),
    )


@describe.register
def _describe_share(finding: Share, context: Evaluation) -> Text:
    more = (
        f"That is possible, because this ceiling is not a hard one: {finding.ceiling.derivation}."
    )
    if finding.share <= 1:
        more = clock_remark(finding.row, finding.ceiling, context)
        if lacks_balance(finding.row, context):
            more = "That is the ceiling of the filled channels, and the memory is unbalanced."
    return Text(
        f"{_reaches(_case_name(finding.row, context), finding)}.",
        more,
        data=_data(finding) | {"saturating": finding.saturating},
    )


@describe.register
def _describe_shortfall(finding: Shortfall, context: Evaluation) -> Text:
    clock = clock_remark(finding.row, finding.ceiling, context)
    more = [explanation(finding.causes) if finding.causes or not clock else "", clock]
    return Text(
        f"{_reaches(_case_name(finding.row, context), finding)}, which is low.",
        " ".join(filter(None, more)),
        data=_data(finding) | {"saturating": True, "causes": cause_names(finding.causes)},
    )


@describe.register
def _describe_overall_share(finding: OverallShare, context: Evaluation) -> Text:
    low, high = (
        f"{percent(end.share)} for {subject(end.row, PLACEMENT)}{context.on(end.row)}"
        for end in (finding.lowest, finding.highest)
    )
    return Text(
        f"As a share of their ceilings, the {len(finding.rows)} main results, each on its fewest "
        f"devices, range from {low} to {high}."
    )


def _case_name(row: Result, context: Evaluation) -> str:
    link = " on its median link" if row.kind == "link" else ""
    return subject(row, PLACEMENT) + context.on(row) + link


def _reaches(what: str, finding: Bounded) -> str:
    ceiling = finding.ceiling
    noun = "declared ceiling" if ceiling.declared else "ceiling"
    return (
        f"{capital(what)} reaches {value_text(finding.row)}, {percent(finding.share)} of its "
        f"{noun} of {quantity(ceiling.value, ceiling.unit)}"
    )


def _data(finding: Bounded) -> dict[str, Any]:
    ceiling = finding.ceiling
    return {
        "share": finding.share,
        "ceiling": ceiling.value,
        "derivation": ceiling.derivation,
        "declared": ceiling.declared,
    }


def ceilings_table(context: Evaluation) -> Table | None:
    bounded = [(finding.rows[0], finding.ceiling) for finding in context.found(Bounded)]
    by_ceiling = grouped(bounded, lambda pair: pair[1])
    records = []
    for ceiling, group in by_ceiling.items():
        if any(map(ceiling.is_multiple_of, by_ceiling)):
            continue
        row = group[0][0]
        resources = dict.fromkeys(_RESOURCES[row.ceiling_kind or "network"] for row, _ in group)
        if "arithmetic" in resources:  # on a CPU, one ceiling bounds both
            resources.pop("vector arithmetic", None)
        device = "" if "network" in resources else str(row.settings.get("device", "")).upper()
        systems = dict.fromkeys(context.name(row.configuration) for row, _ in group)
        declared = ceiling.declared and not ceiling.is_stated
        records.append(
            {
                "System": listing(systems, 4) if context.on_system(row) else "",
                "Limit on": capital(f"{device} {listing(resources)}".strip()),
                "Derivation": ceiling.derivation + (" (declared)" if declared else ""),
                "Ceiling": quantity(ceiling.value, ceiling.unit),
            }
        )
    caption = "Ceilings and their derivation."
    if len(records) < len(by_ceiling):
        caption += " Those of several GPUs or nodes are multiples of these."
    return table(caption, records, [row for row, _ in bounded], "Ceiling") if records else None


TOPIC = Topic(10, analyze, benchmark_blocks=lambda *_: [])  # the results' table has them
