"""Linpack and HPCG in their own terms: Rmax beside Rpeak, and the rules of an official run."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal

from shakedown.analysis.ceilings import Ceiling, gpu_of
from shakedown.analysis.dimensions import (
    DEVICE_IDS,
    GRID,
    LOCAL_SIZES,
    WHERE,
    Tagged,
    grouped,
    number,
    speed,
    value_of,
)
from shakedown.analysis.energy import EnergyResult, energy_results
from shakedown.analysis.evidence import is_own_solve_across_nodes
from shakedown.analysis.peaks import gpus_behind, peak_of
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import capital, counted, digits, listing, percent, with_detail
from shakedown.document.blocks import Table, Text, table
from shakedown.document.results import meter_name, program_name, quantity, subject, value_text
from shakedown.model import COUNTS, OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.plan.sizing import OFFICIAL_SECONDS, is_official_size
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, describe
from shakedown.topics.clocks import clock_remark
from shakedown.topics.layout import full_names, interval_of, shared, unbroken

ORDER, BLOCK_SIZE = Tagged("matrix_order"), Tagged("block_size")
_TUNING = (Tagged("size"), BLOCK_SIZE, *GRID, "precision")
# With less, the panels take so much of a solve that sound hardware stays far below its peak.
_MIN_SHARE_OF_GPU_MEMORY = 0.1
_MIN_BYTES_A_CORE = 200e6
_OWN_COLUMNS = (*WHERE, ORDER, BLOCK_SIZE, *GRID)
_MAX_ROWS = 16  # beyond which devices, and then systems, get a table each
Rule = Literal["too-short", "memory-unknown", "too-small", "time-unknown"]
_RULES: dict[Rule, str] = {
    "too-short": f"it runs for less than {OFFICIAL_SECONDS} s",
    "memory-unknown": "the size of the memory is unknown",
    "too-small": "it fills less than a quarter of the memory",
    "time-unknown": "the time that it ran is unknown",
}


@dataclass(frozen=True)
class LinpackResult:
    """A dense solve at its best setting."""

    row: Result
    rpeak: Ceiling | None
    metered: EnergyResult | None  # by the meter that sees the most of the machine

    @property
    def efficiency(self) -> float | None:
        return value_of(self.row) / self.rpeak.value if self.rpeak else None

    @property
    def block_size(self) -> float | None:
        """The block size, or None for a solver that chooses its own and does not say which."""
        return None if self.row.has("own_block_size") else number(self.row, BLOCK_SIZE)

    @property
    def is_emulated(self) -> bool:
        return self.row.has("emulated")


@dataclass(frozen=True, kw_only=True)
class Rmax(Finding):
    kind: str = "rmax"
    priority = 90
    solve: LinpackResult
    is_too_small: bool

    def interest(self) -> Interest:
        return Interest(self.priority, extent=(value_of(self.solve.row),))


@dataclass(frozen=True, kw_only=True)
class Official(Finding):
    kind: str = "official"
    unmet: tuple[Rule, ...]


@computed_once
def linpack_results(context: Analysis) -> list[LinpackResult]:
    readings = (each for group in energy_results(context) for each in group if each.per_watt)
    by_rate = grouped(readings, lambda reading: reading.rate and reading.rate.key)

    def metered(row: Result) -> EnergyResult | None:
        return max(by_rate.get(row.key, []), key=lambda reading: reading.watts or 0, default=None)

    rows = (r for r in context.best if "top500" in r.definition.topics and r.unit == "GFLOP/s")
    return [LinpackResult(row, peak_of(row, context), metered(row)) for row in rows]


def analyze(context: Analysis) -> Iterator[Finding]:
    def source(solve: LinpackResult) -> Hashable:
        row = solve.row
        return row.configuration, row.program, row.params.get("device"), solve.is_emulated

    for group in grouped(linpack_results(context), source).values():
        best = max(group, key=lambda solve: speed(solve.row))
        if not (best.rpeak and best.rpeak.rules_out(value_of(best.row))):  # or it is a suspect
            rows = [best.row, best.metered.row] if best.metered else [best.row]
            is_too_small = is_small_solve(best.row, context)
            yield Rmax(rows=rows, severity="notable", solve=best, is_too_small=is_too_small)
    # HPCG calls a result valid whatever its time and size.
    rated = (row for row in context.headlines if "hpcg_rules" in row.definition.topics)
    rated = (row for row in rated if row.unit == "GFLOP/s")
    for own in grouped(rated, lambda row: row.configuration).values():
        for unmet, rows in grouped(own, lambda row: tuple(_unmet_rules(row, context))).items():
            yield Official(rows=rows, unmet=unmet)


def _unmet_rules(row: Result, context: Analysis) -> Iterator[Rule]:
    timed = (other for other in context.dataset.described_by(row) if other.quantity == "elapsed")
    seconds = [value for other in timed for value in other.launch_values]
    if seconds and min(seconds) < OFFICIAL_SECONDS:
        yield "too-short"
    nx, ny, nz = (int(number(row, axis) or 0) for axis in LOCAL_SIZES)
    memory = _memory_of_a_rank(row, context) if nx and ny and nz else 0
    if not memory:
        yield "memory-unknown"
    elif not is_official_size((nx, ny, nz), memory):
        yield "too-small"
    if not seconds:
        yield "time-unknown"


def is_small_solve(row: Result, context: Analysis) -> bool:
    order = number(row, ORDER)
    if "top500" not in row.definition.topics or not order:
        return False
    if row.settings.get("device") == "gpu":
        memory = _memory_of_a_rank(row, context) * (number(row, "gpus") or 1)
        return 8 * order**2 < _MIN_SHARE_OF_GPU_MEMORY * memory
    cores = (number(row, "ranks") or 1) * (number(row, "threads") or 1)
    return 8 * order**2 < _MIN_BYTES_A_CORE * cores


def _memory_of_a_rank(row: Result, context: Analysis) -> int:
    """The bytes of memory that each rank can use, or 0 if that is unknown."""
    machine, ranks, nodes = context.machine(row), number(row, "ranks"), number(row, "nodes")
    if machine and row.settings.get("device") == "gpu":
        gpu = gpu_of(row, machine)
        return (gpu and gpu.memory_bytes) or 0
    nodes = nodes or (1 if ranks == 1 else None)
    return int((machine.memory_bytes or 0) * nodes / ranks) if machine and ranks and nodes else 0


@describe.register
def _describe_rmax(finding: Rmax, context: Evaluation) -> Text:
    solve = finding.solve
    row, rpeak, metered = solve.row, solve.rpeak, solve.metered
    what = capital(subject(row, (*_TUNING, *COUNTS, *DEVICE_IDS, "device", Tagged("emulated"))))
    claim = f"{what}{context.on(row)} has an Rmax of {value_text(row)}{_extent(row)}"
    if rpeak and solve.efficiency:
        claim += f", {percent(solve.efficiency)} of an Rpeak of {quantity(rpeak.value, rpeak.unit)}"
    if metered and metered.per_watt:
        meter = meter_name(metered.meter)
        claim += f", at {digits(metered.per_watt, 3)} GFLOP/s per watt by {meter}"
    more = f"Rpeak is {rpeak.derivation}." if rpeak else "Rpeak is unknown for this hardware."
    if solve.is_emulated:
        claim += ", with fp64 emulated"
        more = "Emulation uses narrower units, so there is no Rpeak to compare it with."
    if finding.is_too_small:
        claim += f"; N = {digits(number(row, ORDER) or 0, 6)} is too small to show the limit"
    if clock := clock_remark(row, rpeak, context):
        more += f" {clock}"
    if row.program == OUR_PROGRAM:
        more += " This is not an official HPL result."
    if is_own_solve_across_nodes(row):
        more += " Across nodes, a low rate may be the solver's doing."
    data = {
        "rmax": row.value,
        "rpeak": rpeak and rpeak.value,
        "efficiency": solve.efficiency,
        "per_watt": metered and metered.per_watt,
        "emulated": solve.is_emulated,
    }
    return Text(f"{claim}.", more, data=data)


@describe.register
def _describe_official(finding: Official, context: Evaluation) -> Text:
    what = counted(len(finding.rows), "HPCG case") + context.on(finding.rows[0])
    reasons = [_RULES[rule] for rule in finding.unmet]
    if not reasons:
        claim = f"The official time and size are met by {what}."
    elif set(finding.unmet) <= {"memory-unknown", "time-unknown"}:
        claim = f"The official rules cannot be checked for {what}: {listing(reasons)}."
    else:
        claim = f"The official rules are not met by {what}: {listing(reasons)}."
    return Text(claim, data={"official": not reasons, "reasons": reasons})


def _extent(row: Result) -> str:
    nodes = number(row, "nodes") or 1
    across = f" in {counted(nodes, 'node')}" if nodes > 1 else ""
    if row.settings.get("device") == "gpu":
        return f" on {counted(number(row, 'gpus') or 1, 'GPU')}{across}"
    ranks, threads = number(row, "ranks"), number(row, "threads")
    if ranks and threads:
        return f" on {counted(ranks * threads, 'core')}{across}"
    return f" on {counted(ranks, 'rank')}{across}" if ranks else across


def rmax_tables(rows: list[Result], context: Evaluation) -> list[Table]:
    """The tables in TOP500's terms, or none unless all the rows are dense solves."""
    by_key = {solve.row.key: solve for solve in linpack_results(context)}
    if not all(row.key in by_key for row in rows):
        return []
    solves = [by_key[row.key] for row in rows]
    parts = _divided([solves], lambda solve: solve.row.params.get("device"))
    parts = _divided(parts, lambda solve: solve.row.configuration)
    return [_table(part, context) for part in parts]


def _divided(
    parts: list[list[LinpackResult]], key: Callable[[LinpackResult], Hashable]
) -> list[list[LinpackResult]]:
    """The parts, with the long ones divided. Many systems with few results stay side by side."""
    divided = []
    for part in parts:
        groups = list(grouped(part, key).values())
        divided += groups if len(part) > max(_MAX_ROWS, 4 * len(groups)) else [part]
    return divided


def _table(solves: list[LinpackResult], context: Evaluation) -> Table:
    rows = [solve.row for solve in solves]
    meters = {meter_name(solve.metered.meter) for solve in solves if solve.metered}
    has_several = any(_each_gpu(row) and gpus_behind(row) > 1 for row in rows)
    records = [
        {
            "Case": name + "".join(f" [{flag}]" for flag in solve.row.flags),
            "N": digits(order, 9) if (order := number(solve.row, ORDER)) else "",
            "NB": f"{solve.block_size:.0f}" if solve.block_size else "",
            "P×Q": "×".join(f"{side:.0f}" for axis in GRID if (side := number(solve.row, axis))),
            "Rmax": unbroken(value_text(solve.row)),
            "95% interval": interval_of(solve.row),
            "For each GPU": _each_gpu(solve.row) if has_several else "",
            "Rpeak": unbroken(quantity(solve.rpeak.value, solve.rpeak.unit)) if solve.rpeak else "",
            "Efficiency": percent(solve.efficiency) if solve.efficiency else "",
            "GFLOP/s per W": _per_watt(solve, with_meter=len(meters) > 1),
        }
        for solve, name in zip(solves, full_names(rows, context, _OWN_COLUMNS), strict=True)
    ]
    caption = f"{program_name(rows)} results{shared(rows, context, _OWN_COLUMNS)}."
    if any(sweep.rows[0].benchmark == rows[0].benchmark for sweep in context.sweeps):
        caption += " Sweeps are given at their best point."
    if len(meters) == 1:
        caption += f" Power is by {meters.pop()}."
    if any(solve.rpeak and solve.rpeak.declared for solve in solves):
        caption += " Rpeak rests on declared facts."
    metered = [solve.metered.row for solve in solves if solve.metered]
    return table(caption, records, [*rows, *metered], numeric="N")


def _each_gpu(row: Result) -> str:
    is_on_gpus = row.settings.get("device") == "gpu"
    return unbroken(quantity(value_of(row) / gpus_behind(row), row.unit)) if is_on_gpus else ""


def _per_watt(solve: LinpackResult, *, with_meter: bool) -> str:
    if not (solve.metered and solve.metered.per_watt):
        return ""
    meter = meter_name(solve.metered.meter) if with_meter else ""
    return with_detail(digits(solve.metered.per_watt, 3), meter)


TOPIC = Topic(15, analyze, benchmark_blocks=lambda *_: [])  # the results' table has them
