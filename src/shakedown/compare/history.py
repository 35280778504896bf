"""How one system's results moved from run to run, and the report's section on that."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.dimensions import grouped, headlines, node_of, speed, value_of
from shakedown.compare.changes import Change
from shakedown.compare.comparison import RunComparison, compare_systems
from shakedown.compare.matching import ResultSet
from shakedown.compare.outputs import case_count, ranked, tally, verdict_word
from shakedown.core.wording import capital, counted, listing, percent
from shakedown.document.blocks import Block, Bullets, Figure, line, prose, table
from shakedown.document.charts import Axis, Line, Lines, Mark, Panels, Point
from shakedown.document.results import case_name, interval_of, shown_in, value_text
from shakedown.model import RunInfo
from shakedown.model.dataset import Dataset, Result

MAX_RUNS = 24
_MAX_SYSTEMS = 4
_MAX_PANELS = 6
_MAX_REPORTED = 6


@dataclass(frozen=True)
class Step:
    run: RunInfo
    rows: list[Result]
    comparison: RunComparison | None  # each case against its last earlier value, if any has one


@dataclass(frozen=True)
class History:
    system: str
    steps: list[Step]  # the latest, oldest first
    earlier_runs: int

    @property
    def series(self) -> list[list[Result]]:
        """Each result that several runs measured or tried to, oldest first."""
        rows = (row for step in self.steps for row in step.rows if row.status != "skipped")
        group = grouped((row for row in rows if not row.excluded), identity).values()
        return [rows for rows in group if len(rows) > 1 and any(row.status == "ok" for row in rows)]


def joined(first: Dataset, second: Dataset) -> Dataset:
    """Every run of both, once."""
    runs = sorted((first.runs | second.runs).values(), key=lambda run: run.started)
    results = [row for row in first.results if row.run not in second.runs] + second.results
    return Dataset({run.id: run for run in runs}, results, first.machines | second.machines)


def identity(row: Result) -> Hashable:
    return row.program, row.case_id, row.metric, row.unit


def histories(dataset: Dataset, margin: float, system_of: Callable[[Result], str]) -> list[History]:
    """Of the systems that measured some case more than once."""
    everything = (row for row in [*dataset.superseded, *dataset.results] if row.kind != "profile")
    found = []
    for system, rows in grouped(everything, system_of).items():
        by_run = grouped(rows, lambda row: row.run)
        runs = [run for run in dataset.runs.values() if run.id in by_run]
        known: dict[Hashable, Result] = {}
        steps = []
        for position, run in enumerate(runs):
            own = by_run[run.id]
            if position >= len(runs) - MAX_RUNS:
                steps.append(Step(run, own, _against(known, own, dataset, margin)))
            known |= {identity(row): row for row in own if row.status == "ok"}
        history = History(system, steps, len(runs) - len(steps))
        if history.series:
            found.append(history)
    return found


def _against(
    known: dict[Hashable, Result], rows: list[Result], dataset: Dataset, margin: float
) -> RunComparison | None:
    again = [row for row in rows if identity(row) in known]
    if not again:
        return None
    before = [known[identity(row)] for row in again]
    baseline, candidate = (
        ResultSet("", replace(dataset, results=some)) for some in (before, again)
    )
    return compare_systems(baseline, candidate, margin, {("", ""): (before, again)})


def history_blocks(histories: list[History]) -> list[Block]:
    blocks = [block for history in histories[:_MAX_SYSTEMS] for block in _of_system(history)]
    if rest := histories[_MAX_SYSTEMS:]:
        names = listing(history.system for history in rest)
        blocks.append(line(f"There are also several runs of {names}; shakedown compare takes two."))
    return blocks


def _of_system(history: History) -> list[Block]:
    steps, series = history.steps, history.series
    numbers = {step.run.id: at for at, step in enumerate(steps, history.earlier_runs + 1)}
    runs = table(
        f"The runs of {history.system}, each against the last earlier value of its cases.",
        [_record(step, numbers[step.run.id]) for step in steps],
        [row for rows in series for row in rows],
    )
    nodes = len({node_of(row) for step in steps for row in step.rows} - {None}) > 1
    chosen = _telling(history)
    named = [(capital(case_name(rows[-1], node=nodes)), rows) for rows in chosen]
    figure = Figure(
        f"Results of {history.system} from run to run.",
        partial(_chart, named, numbers),
        [row for rows in chosen for row in rows],
    )
    which = f"last {len(steps)}" if history.earlier_runs else len(steps)
    lead = prose(
        [],
        runs,
        f" lists the {which} runs of {history.system}, which are never pooled. Of the "
        f"{counted(len(series), 'result')} that several runs measured, ",
        figure,
        f" follows {len(chosen)}, starting with any that changed.",
    )
    reported = [
        _sentence(change, numbers[step.run.id], nodes)
        for step in reversed(steps)
        for change in _moved(step)[:3]
    ]
    return [*lead, *([Bullets(reported[:_MAX_REPORTED])] if reported else []), runs, figure]


def changed_facts(comparison: RunComparison) -> list[str]:
    """What differs in the hardware and software, such as "GPU driver 580 → 590"."""
    return [
        f"{difference.fact} {difference.baseline[0]} → {difference.candidate[0]}"
        if len(difference.baseline) == len(difference.candidate) == 1 and not difference.is_checksum
        else difference.fact
        for some in comparison.differences.values()
        for difference in some
    ]


def _chart(named: list[tuple[str, list[Result]]], numbers: dict[str, int]) -> Panels:
    """A panel for each result. `numbers` gives each run's place on the axis."""
    panels = {}
    for title, rows in named:
        good = [row for row in rows if row.status == "ok"]
        divisor, unit = shown_in(value_of(good[0]), good[0].unit)
        points = [
            Point(numbers[row.run], value_of(row) / divisor, interval_of(row, divisor))
            for row in good
        ]
        gaps = [Mark(numbers[row.run], "no value") for row in rows if row.status != "ok"]
        values = Axis(unit, is_from_zero=False, is_shared=False)
        panels[title] = Lines(Axis("Run"), values, [Line("", points, role="subject")], gaps)
    return Panels(panels)


def _record(step: Step, number: int) -> dict[str, str]:
    run, comparison = step.run, step.comparison
    outcome, changed = "no earlier value", ""
    if comparison:
        lost = case_count(comparison.lost)
        missing = f"{counted(lost, 'case')} without a value" if lost else ""
        outcome = "; ".join(filter(None, [tally(comparison.changes), missing])) or "no value"
        facts = changed_facts(comparison)
        changed = "; ".join(facts[:4] + ([f"{len(facts) - 4} more"] if len(facts) > 4 else []))
    return {
        "Run": str(number),
        "Date (UTC)": run.started[:16].replace("T", " "),
        "Study": run.study.get("name") or run.origin,
        "Results": outcome,
        "What changed": changed or ("nothing recorded" if comparison else ""),
    }


def _moved(step: Step) -> list[Change]:
    changes = ranked(step.comparison.changes) if step.comparison else []
    return [change for change in changes if change.verdict in ("slower", "faster")]


def _sentence(change: Change, number: int, nodes: bool) -> str:
    before, after = change.baseline, change.subject
    by = f" {percent(abs(change.known_ratio.value - 1))}" if change.known_ratio else ""
    return (
        f"In run {number}, {case_name(after, node=nodes)} was{by} {verdict_word(change)}: "
        f"{value_text(after)} against {value_text(before)}."
    )


def _telling(history: History) -> list[list[Result]]:
    """What changed or failed, then the longest series; the benchmarks take turns."""
    moved = {identity(change.subject) for step in history.steps for change in _moved(step)}
    quoted = {
        identity(row)
        for step in history.steps
        if step.comparison
        for row in headlines(
            step.comparison.candidate.dataset.of_kind("performance", "link", "copy")
        )
    }

    def interest(rows: list[Result]) -> tuple[bool, bool, int, float]:
        speeds = [speed(row) for row in rows if row.value]
        swing = max(speeds) / min(speeds) if speeds else 1
        eventful = identity(rows[0]) in moved or any(row.status != "ok" for row in rows)
        return not eventful, identity(rows[0]) not in quoted, -len(rows), -swing

    by_benchmark = grouped(sorted(history.series, key=interest), lambda rows: rows[0].benchmark)
    turns = [turn for group in by_benchmark.values() for turn in enumerate(group)]
    turns.sort(key=lambda turn: (turn[0] > 1, interest(turn[1])[:2], turn[0]))
    return [rows for _, rows in turns[:_MAX_PANELS]]
