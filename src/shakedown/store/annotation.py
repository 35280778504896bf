"""Gives stored rows their benchmark's definition, their kind and their parent."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

from shakedown.config.foreign_names import foreign_definition
from shakedown.config.variants import variant_titles, variants_in
from shakedown.model import PROFILE, PROFILE_PARAMS, BenchmarkInfo, ParameterInfo, RunInfo
from shakedown.model.dataset import Kind, Result


def annotated(results: list[Result], runs: Mapping[str, RunInfo]) -> list[Result]:
    """The rows as analysis reads them. `runs` are in order of age."""
    definitions = _definitions(results, runs)
    units = {row.unit.casefold(): row.unit for row in reversed(results)}
    rows = [_with_definition(row, definitions, runs[row.run], units) for row in results]
    if all(row.kind in ("performance", "link") for row in rows):
        return rows
    parents = _Parents(rows)
    return [replace(row, parent=case) if (case := parents.of(row)) else row for row in rows]


def _definitions(results: list[Result], runs: Mapping[str, RunInfo]) -> dict[str, BenchmarkInfo]:
    """One for each benchmark, so that all its rows are read alike.

    A measured run's is preferred to an import's, a declaration to a guess, and then the newest.
    """
    params: dict[tuple[str, str], set[str]] = defaultdict(set)
    units: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for row in results:
        if row.benchmark == PROFILE:
            params[row.run, str(row.params.get("of"))].update(row.params.keys() - PROFILE_PARAMS)
        else:
            params[row.run, row.benchmark].update(row.params)
            units[row.run, row.benchmark][row.metric] = row.unit
    age = {run: position for position, run in enumerate(runs)}
    candidates = []
    for (run, name), names in params.items():
        stored = runs[run].benchmarks.get(name)
        info = (
            stored if stored and stored.basis else _upgraded(name, stored, names, units[run, name])
        )
        is_measured = stored is not None and runs[run].origin != "imported"
        rank = info is stored and is_measured, info.basis == "definition", is_measured, age[run]
        candidates.append((rank, name, info))
    merged: dict[str, BenchmarkInfo] = {}
    for _, name, info in sorted(candidates, key=lambda candidate: candidate[0]):
        earlier = merged.get(name, info)
        merged[name] = replace(
            info, params=earlier.params | info.params, metrics=earlier.metrics | info.metrics
        )
    if titles := variant_titles(variants_in(runs.values())):
        titled = {"variant": ParameterInfo(labels=titles)}
        merged = {name: replace(info, params=info.params | titled) for name, info in merged.items()}
    stored_profiles = [
        run.benchmarks[PROFILE] for run in runs.values() if PROFILE in run.benchmarks
    ]
    title = stored_profiles[-1].title if stored_profiles else "MPI profile"
    # A profile's parameters are those of the benchmark that was profiled.
    return merged | {
        f"{PROFILE} {name}": BenchmarkInfo(
            title,
            "",
            "",
            short_name="MPI profile",
            params=info.params,
            name_order=info.name_order,
        )
        for name, info in merged.items()
    }


def _upgraded(
    name: str, stored: BenchmarkInfo | None, params: set[str], units: dict[str, str]
) -> BenchmarkInfo:
    """The definition of a run in format 1, which kept at most a title and a headline."""
    info = foreign_definition(name, params, units)
    if stored is None:
        return info
    return replace(
        info,
        title=stored.title,
        headline=stored.headline,
        sweep=stored.sweep,
        other_headlines=info.headlines,
    )


def _with_definition(
    row: Result, definitions: dict[str, BenchmarkInfo], run: RunInfo, units: dict[str, str]
) -> Result:
    """`units` has the first spelling of each, whatever its letter case."""
    name = f"{PROFILE} {row.params.get('of')}" if row.benchmark == PROFILE else row.benchmark
    definition = definitions[name]
    # Format 1 had no word for this ceiling.
    ceiling = "bus" if definition.metric(row.metric).ceiling == "bus" else row.ceiling_kind
    own = run.benchmarks.get(row.benchmark)
    return replace(
        row,
        definition=definition,
        kind=_kind(row, definition),
        ceiling_kind=ceiling,
        unit=units[row.unit.casefold()],
        has_direction=not (own and row.metric in own.undirected),
    )


def _kind(row: Result, definition: BenchmarkInfo) -> Kind:
    if row.benchmark == PROFILE:
        return "profile"
    if "meter" in row.params and definition.is_power(row.metric, row.unit):
        return "energy"
    if "concurrent" in row.params:
        return "copy"
    source, destination = definition.endpoints
    return "link" if source in row.params and destination in row.params else "performance"


class _Parents:
    """Finds the case that a meter's reading, a copy or a profile describes."""

    def __init__(self, rows: list[Result]) -> None:
        wanted = {
            str(row.params.get("of")) if row.kind == "profile" else row.benchmark
            for row in rows
            if row.kind not in ("performance", "link")
        }
        self._measured: set[tuple[str, str]] = set()
        self._by_work: dict[Hashable, str] = {}
        self._by_copies: dict[Hashable, str] = {}
        self._by_params: dict[Hashable, str] = {}
        for row in rows:
            if row.benchmark in wanted and row.kind != "energy":
                self._measured.add((row.run, row.case_id))
                self._by_work[_work(row, {"meter"})] = row.case_id
                self._by_params[row.run, row.benchmark, _params(row, ())] = row.case_id
                if "copies" in row.params:
                    self._by_copies[_work(row, {"copies"}), row.settings["copies"]] = row.case_id

    def of(self, row: Result) -> str | None:
        match row.kind:
            case "energy" if (row.run, row.case_id) in self._measured:
                return row.case_id  # a table gave the time and the power in one case
            case "energy":
                return self._by_work.get(_work(row, {"meter"}))
            case "copy":
                work = _work(row, {"gpu", "concurrent"})
                return self._by_copies.get((work, row.params["concurrent"]))
            case "profile":
                case = row.run, row.params.get("of"), _params(row, PROFILE_PARAMS)
                return self._by_params.get(case)
        return None


def _work(row: Result, without: Collection[str]) -> Hashable:
    return row.configuration, row.program, row.benchmark, row.host, _params(row, without)


def _params(row: Result, without: Collection[str]) -> Hashable:
    return frozenset(item for item in row.params.items() if item[0] not in without)
