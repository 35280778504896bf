"""Results as entries in a ranking of systems: the work that each did, and what it used."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Literal

from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    TUNING,
    WHERE,
    Tagged,
    case_key,
    depends_on_size,
    group_by_all_except,
    grouped,
    is_on_cpu,
    number,
    param,
    resolved_work,
    speed,
    value_of,
)
from shakedown.analysis.evidence import disturbance, is_smoke_size
from shakedown.analysis.pairs import Ratio, ratio_of
from shakedown.machine import Machine
from shakedown.model import COUNTS
from shakedown.model.dataset import Result

Unfit = Literal["smoke", "disturbed", "degraded"]
_SETTINGS = (*WHERE, TUNING, "device", "variant", "meter", "socket", "gpu_set", "gpu_model")
CARRIER = Tagged("nccl")  # the library that carries the data changes no work
_FILES = ("file", "folder")  # with which an import keeps undated logs apart
_DEGRADED = 0.9  # of the speed of the system's best variant


@dataclass(frozen=True)
class Entry:
    system: str  # the configuration
    row: Result
    work: Hashable
    nodes: float | None  # None if the result does not say
    gpus: float | None  # in all; 0 on CPUs
    unfit: Unfit | None = None
    has_gpus: bool = False  # its system, whether or not it used them
    node_gpus: float = 0  # how many a node of its system has, where that is known
    fills_node: bool = True  # its system tried the work on all of a node's GPUs or cores
    is_share: bool = False  # its system had only some of its node's cores
    divisor: float = 1  # the nodes, watts or money that its speed is divided by
    meter: str | None = None
    watts: float = 0  # by that meter
    mismatch: float | None = None  # between time × power and a table's own energy
    per_watt: Result | None = None  # whose launches scatter with the power as well as the speed

    @property
    def is_on_gpus(self) -> bool:
        return self.gpus != 0

    @property
    def merit(self) -> float:
        return speed(self.row) / self.divisor

    def over(self, other: "Entry") -> Ratio:
        if self.per_watt and other.per_watt:
            return ratio_of(self.per_watt, other.per_watt)
        return ratio_of(self.divided(), other.divided())

    def divided(self) -> Result:
        """The result for one unit: a rate over the divisor, or a time by it."""
        row = self.row
        factor = 1 / self.divisor if row.better == "higher" else self.divisor
        return replace(
            row,
            value=value_of(row) * factor,
            ci_low=row.ci_low and row.ci_low * factor,
            ci_high=row.ci_high and row.ci_high * factor,
            launch_values=[value * factor for value in row.launch_values],
        )


def is_rankable(row: Result) -> bool:
    """Whether it is the speed of a job. A link's is not, and no more nodes or watts buy it."""
    is_communication = (
        row.kind == "link"
        or row.ceiling_kind in ("transfer", "peer", "network", "bus")
        or any(param(row, name) is not None for name in (PATTERN, MESSAGE_SIZE))
    )
    is_one_of_many = "copies" in row.params and (is_on_cpu(row) or number(row, "copies") != 1)
    is_part = row.has("part_of_node") or is_one_of_many or "concurrent" in row.params
    is_part = is_part or (is_on_cpu(row) and "numa" in row.params)
    return row.has_direction and not (is_communication or is_part or row.is_power)


def is_sized_to_fit(row: Result) -> bool:
    """Whether each machine is meant to get the problem that fills it, as in HPL and STREAM."""
    has_limit = row.ceiling_kind or row.metric_info.reference
    return bool(has_limit) and not depends_on_size(row)


def is_rated_at_any_size(row: Result) -> bool:
    """Whether the field compares its rate across sizes, as it does HPL's, HPCG's and STREAM's."""
    metrics = [row.metric_info, *row.definition.metrics.values()]
    is_standard = any(one.reference in ("triad", "dense_solve", "sparse_solve") for one in metrics)
    return is_standard or bool(row.definition.tagged("matrix_order"))


def work_of(row: Result, group_by: str | None = None) -> Hashable:
    """A key that is equal for results of the same work, however each was run."""
    free: list[str] = [*_SETTINGS, CARRIER, *_FILES, group_by or ""]
    # Under weak scaling each rank adds work to a step.
    free += ["threads"] if row.has("weak") and depends_on_size(row) else COUNTS
    free += [Tagged("size"), "size"] if is_sized_to_fit(row) else []
    free += [] if row.unit in ("s", "us") else [Tagged("length")]
    declared = row.definition.params
    params = {name: own.implied for name, own in declared.items() if own.implied} | row.params
    if depends_on_size(row):
        params |= resolved_work(row)
    if precision := row.settings.get("precision"):
        params["precision"] = precision
    stands_in = row.definition.unofficial and row.program
    return case_key(row, params, free), row.unit, stands_in


def nodes_of(row: Result, context: Context) -> float | None:
    """How many nodes it ran on. A table that does not say leaves that unknown."""
    if (count := number(row, "nodes")) is not None:
        return count if count > 0 else None
    is_one_process = number(row, "ranks") in (None, 1) and (row.program != "table" or row.host)
    return 1 if is_one_process or not _is_imported(row, context) else None


def gpus_of(row: Result, context: Context) -> float | None:
    if is_on_cpu(row) or not (row.gpus_used is None or row.gpus_used):
        return 0
    if (count := len(row.gpus_named) or number(row, "gpus")) is not None:
        return count if count >= 0 else None
    if not _is_imported(row, context):
        return max(number(row, "ranks") or 1, 1)
    return 1 if row.program != "table" and number(row, "ranks") in (None, 1) else None


def has_share_of_cores(machine: Machine) -> bool:
    """Whether jobs get only some of the host's cores, as in a virtual machine beside GPUs."""
    is_confined = 0 < len(machine.usable_cores) < len(machine.cpu.cores)
    return is_confined or bool(machine.virtual and machine.gpus)


def _is_imported(row: Result, context: Context) -> bool:
    return context.dataset.runs[row.run].origin == "imported"


def degraded_variants(rows: list[Result], context: Context) -> set[tuple[str, object]]:
    """The systems' variants that hold them back on purpose: forced TCP, or any that is slower."""
    varied = {row.benchmark for row in rows if "variant" in row.params}
    rows = [row for row in rows if row.benchmark in varied]
    shares: dict[tuple[str, object], list[float]] = {}
    for case in group_by_all_except(rows, ("variant", *WHERE)):
        best = max(map(speed, case))
        for row in case if len(case) > 1 else []:
            shares.setdefault(_variant(row), []).append(speed(row) / best)
    slower = {key for key, own in shares.items() if geometric_mean(own) < _DEGRADED}
    # Of variants that each lose somewhere, one is still the system's best.
    for keys in grouped(shares, lambda key: key[0]).values():
        slower.discard(max(keys, key=lambda key: geometric_mean(shares[key])))
    forced = {
        _variant(row)
        for row in rows
        if row.resolved.get("transport") == "tcp"
        and (machine := context.machine(row))
        and any(nic.rdma for nic in machine.nics)
    }
    return {key for key in slower | forced if key[1] is not None}


def _variant(row: Result) -> tuple[str, object]:
    return row.configuration, row.params.get("variant")


def entries_of(rows: list[Result], context: Context) -> list[Entry]:
    """The entries of results that have a value above zero, with like devices down to one."""
    rows = list(filter(is_rankable, rows))
    degraded = degraded_variants(rows, context)

    def unfit(row: Result) -> Unfit | None:
        if is_smoke_size(row, context.dataset):
            return "smoke"
        if disturbance(row):
            return "disturbed"
        return "degraded" if _variant(row) in degraded else None

    entries = [
        Entry(
            row.configuration,
            row,
            work_of(row, context.options.group_by),
            nodes_of(row, context),
            gpus_of(row, context),
            unfit(row),
        )
        for row in rows
    ]
    systems = grouped(entries, lambda entry: entry.system).values()
    return [entry for own in systems for entry in _with_extent(own, context)]


def _with_extent(entries: list[Entry], context: Context) -> list[Entry]:
    """One system's entries, with how much of a node each work was tried on."""

    def gpus_a_node(entry: Entry) -> float:
        return (entry.gpus or 0) / entry.nodes if entry.nodes else 0

    def cores_a_node(entry: Entry) -> float:
        counts = [number(entry.row, name) for name in ("ranks", "threads")]
        used = (counts[0] or 1) * (counts[1] or 1) / (entry.nodes or 1)
        return used if any(counts) else float("inf")

    machine = context.machine(entries[0].row)
    probed = machine if machine and machine.is_probed else None
    gpus = len(probed.gpus) if probed and probed.gpus else max(map(gpus_a_node, entries))
    cores = len(probed.usable_cores) if probed else 0
    has_gpus = bool(gpus) or any(entry.is_on_gpus for entry in entries)
    is_share = bool(probed and has_share_of_cores(probed))
    marked = []
    for own in grouped(entries, lambda entry: (entry.work, entry.is_on_gpus)).values():
        if own[0].is_on_gpus:
            fills = not (most := max(map(gpus_a_node, own))) or most >= gpus
        else:  # a grid of ranks may leave a few cores idle
            fills = max(map(cores_a_node, own)) > cores / 2
        marked += [
            replace(e, has_gpus=has_gpus, node_gpus=gpus, fills_node=fills, is_share=is_share)
            for e in own
        ]
    return marked
