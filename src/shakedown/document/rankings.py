"""Rankings of systems in words: the work, each system's configuration, and the caveats."""

from collections.abc import Callable, Iterator, Sequence

from shakedown.analysis.dimensions import (
    SCALING,
    TUNING,
    WHERE,
    Tagged,
    grouped,
    names_in,
    number,
)
from shakedown.analysis.energy import PARTIAL
from shakedown.analysis.entries import CARRIER, Entry, is_sized_to_fit
from shakedown.analysis.overall_rankings import Reason
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import SPEED_UNITS, Ranking, Unit, problem_size
from shakedown.core.wording import counted, digits, joined, listing, times, with_detail
from shakedown.document.charts import Bar
from shakedown.document.results import automatic, program_name, setting, setting_names
from shakedown.model import COUNTS
from shakedown.model.dataset import Result

Namer = Callable[[str], str]
BY_UNIT: dict[Unit, str] = {
    "node": "node for node",
    "gpu": "GPU for GPU",
    "system": "as they were run",
    "watt": "watt for watt",
    "cost": "for the money",
    "density": "for the rack space",
}
MEASURES: dict[Unit, str] = {
    "node": "speed per node",
    "gpu": "speed per GPU",
    "system": "speed",
    "watt": "work per watt",
    "cost": "speed for the price",
    "density": "speed per rack unit",
}
REASONS: dict[Reason, str] = {
    "smoke": "it ran at a size too small to judge by",
    "disturbed": "it did not have the hardware to itself",
    "degraded": "it ran only in a configuration that was slowed on purpose",
    "no value": "it gave no result",
    "alone": "no other system has a usable result for it",
    "other work": "the other systems ran another dataset, size, precision or program",
    "other device": "the other systems ran it on another kind of processor",
    "uncounted": "the result does not say on how many nodes it ran",
    "part": "it ran on only a part of a node",
}
_HOW = (*COUNTS, *WHERE, *SCALING, TUNING, Tagged("length"), "device", "variant", "meter", "socket")
_UNSAID = (*_HOW, CARRIER, "size", "gpu_set", "gpu_model", "file", "folder")


def performs(unit: Unit, ratio: str, baseline: str) -> str:
    """A predicate such as "is 1.4× as fast as b", to follow the unit's words."""
    if unit in SPEED_UNITS:
        return f"is {ratio} as fast as {baseline}"
    return f"does {ratio} the work of {baseline}"


def span(ratios: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(map(times, (min(ratios), max(ratios)))))


def ratio_bar(label: str, ratio: Ratio, system: str | None) -> Bar:
    low, high = ratio.low, ratio.high
    # The interval of two scattered launches would flatten every bar.
    interval = (low, high) if low and high and low < high < 2 * ratio.value else None
    return Bar(label, ratio.value, times(ratio.value), system, interval=interval)


def work_name(rows: Sequence[Result], among: Sequence[Result] | None = None) -> str:
    """The work that the results share. With `among`, only what tells it from those results'."""
    sizes = [Tagged("size")] if is_sized_to_fit(rows[0]) else []
    first, *others = (setting_names(row, {*_UNSAID, *sizes, *automatic(row)}) for row in rows)
    kept = {key: text for key, text in first.items() if all(o.get(key) == text for o in others)}
    if among is not None:
        rivals = [row for row in among if row.benchmark == rows[0].benchmark]
        for key in list(kept):
            alike = [row for row in rivals if row.params.get(key) == rows[0].params[key]]
            if len(alike) == len(rivals):
                del kept[key]
            rivals = alike
    return with_detail(program_name(rows), joined(*kept.values()))


def rows_in(rankings: Sequence[Ranking]) -> list[Result]:
    return [entry.row for ranking in rankings for entry in ranking.entries]


def count_name(ranking: Ranking) -> str:
    """The nodes or GPUs that its speeds are for, or "" if it is for no one count."""
    return counted(ranking.count, f"{ranking.unit}s") if ranking.count else ""


def hardware_used(entry: Entry) -> str:
    nodes = counted(entry.nodes, "nodes") if entry.nodes and entry.nodes != 1 else ""
    gpus = counted(entry.gpus, "gpus") if entry.gpus else ""
    return " in ".join(filter(None, [gpus, nodes]))


def configuration(entry: Entry, *, tuning: bool = False) -> str:
    """How it was run, such as "4 GPUs, 4 processes of 3 threads"."""
    row = entry.row
    ranks, threads = number(row, "ranks") or 1, number(row, "threads") or 1
    processes = [f"{digits(ranks)} processes"] if ranks > 1 else []
    processes += [counted(threads, "threads")] if threads > 1 else []
    is_implied = threads == 1 and ranks == entry.gpus
    names = names_in(row, ["variant", TUNING, CARRIER, Tagged("length")]) if tuning else []
    tuned = [setting(row, name) for name in names if name in row.settings]
    return joined(hardware_used(entry), "" if is_implied else " of ".join(processes), *tuned)


def with_counts(system: str, rankings: Sequence[Ranking], name: Namer) -> str:
    """The system's name, with its GPUs and nodes wherever another had other numbers of them."""
    if all(len({(one.gpus, one.nodes) for one in ranking.entries}) == 1 for ranking in rankings):
        return name(system)
    details = {}
    for ranking in rankings:
        entry = ranking.of(system)
        text = "GPUs not counted" if entry.gpus is None else hardware_used(entry)
        if ranking.is_scaled(system):
            text = f"scaled from {text or counted(1, 'nodes')}"
        elif ranking.unit == "node" and entry.nodes and entry.nodes > 1:
            text = f"{counted(entry.gpus / entry.nodes, 'gpus')} a node" if entry.gpus else ""
        if text:
            details[text] = entry.gpus or 0, entry.nodes or 0
    most = max(details, key=details.__getitem__, default="")
    is_range = len(details) > 1 and most[0].isdigit()
    return with_detail(name(system), f"up to {most}" if is_range else most)


def remarks(rankings: Sequence[Ranking], name: Namer) -> list[str]:
    """What keeps the ratios from being those of the hardware alone, as clauses."""
    firsts = [own[0] for own in grouped(rankings, lambda one: one.benchmark).values()]
    found = [clause for one in rankings for clause in _on_counts(one, name)]
    found += [clause for one in firsts for clause in _on_programs(one)]
    if resized := [one for one in rankings if _is_resized(one)]:
        programs = listing(dict.fromkeys(program_name(rows_in([one])) for one in resized), 4)
        found.insert(0, f"each system had a problem of its own size in {programs}")
    if any(one.entries[0].meter == "unnamed" for one in rankings):
        found.append("the results do not name their power meter")
    if any(idle_gpus(entry) for one in rankings for entry in one.entries):
        found.append("idle GPUs count against the node that has more of them")
    return list(dict.fromkeys(found))


def _is_resized(ranking: Ranking) -> bool:
    """A problem that grows with the job is larger on the system with more GPUs."""
    entries = ranking.entries
    grows = entries[0].row.has("weak") and len({one.gpus for one in entries} - {0, None}) > 1
    return grows or len({str(problem_size(one)) for one in entries}) > 1


def idle_gpus(entry: Entry) -> float:
    """Those whose power the meter counts, though the run did not use them."""
    is_of_node = entry.meter not in (None, "unnamed", *PARTIAL)
    fitted = entry.node_gpus * (entry.nodes or 1)
    return max(fitted - entry.gpus, 0) if is_of_node and entry.gpus else 0


def at_best(unit: Unit) -> str:
    """How each system was run. More GPUs may give less for each, so their number is not free."""
    return "at its best for the number of GPUs" if unit == "gpu" else "at its best configuration"


def _on_counts(ranking: Ranking, name: Namer) -> Iterator[str]:
    if ranking.unit == "system":
        yield "the results do not all say on how many nodes they ran"
    for entry in ranking.entries:
        if entry.gpus is None:
            yield f"the number of GPUs is not stated for {name(entry.system)}"
        if ranking.count and ranking.is_scaled(entry.system):
            ran_on = counted(ranking.count * entry.divisor, f"{ranking.unit}s")
            yield (
                f"the speed of {name(entry.system)} is scaled in proportion from {ran_on} to "
                f"{digits(ranking.count)}"
            )


def _on_programs(ranking: Ranking) -> Iterator[str]:
    rows = rows_in([ranking])
    programs = dict.fromkeys(row.program for row in rows if row.program != "table")
    versions = sorted({str(v) for row in rows if (v := row.settings.get("program_version"))})
    if len(programs) > 1:
        yield f"the programs differ ({listing(programs, 4)})"
    elif len(versions) > 1:
        yield f"the versions of {program_name(rows)} differ ({listing(versions, 6)})"
