"""The names that authors give to systems, benchmarks, variants and datasets.

They change words only: results keep the names by which they are matched and compared.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

from shakedown.analysis.dimensions import grouped
from shakedown.config.report_options import as_read
from shakedown.model import BenchmarkInfo, ParameterInfo, spelling
from shakedown.model.dataset import Dataset, Result, configuration_name

_NAMED_PARAMETERS = ("variant", "dataset")


@dataclass(frozen=True)
class _Renamed(BenchmarkInfo):
    """A definition whose parameters are worded otherwise, and mean what they did."""

    names: Mapping[str, str] = field(default_factory=dict)

    def parameter(self, name: str) -> ParameterInfo:
        declared = super().parameter(name)
        if name not in _NAMED_PARAMETERS:
            return declared
        return replace(declared, labels={**declared.labels, **self.names})


def with_display_names(dataset: Dataset, names: Mapping[str, str]) -> Dataset:
    """The dataset with the names in its results' definitions, which all wording goes by."""
    if not names:
        return dataset
    renamed: dict[tuple[str, int], BenchmarkInfo] = {}

    def named(row: Result) -> Result:
        key = row.benchmark, id(row.definition)
        if key not in renamed:
            own = {each.name: getattr(row.definition, each.name) for each in fields(BenchmarkInfo)}
            if shown := names.get(row.benchmark):
                own |= {"title": shown, "short_name": shown}
            renamed[key] = _Renamed(**own, names=names)
        return replace(row, definition=renamed[key])

    return replace(
        dataset,
        results=list(map(named, dataset.results)),
        superseded=list(map(named, dataset.superseded)),
        exclusions=[replace(each, rows=list(map(named, each.rows))) for each in dataset.exclusions],
    )


def system_names(dataset: Dataset, names: Mapping[str, str]) -> dict[str, str]:
    """Each configuration's name, with its labels only if they tell it from another."""
    runs = {configuration_name(run.system, run.labels): run for run in dataset.runs.values()}
    uses = Counter(run.system for run in runs.values())
    return {
        full: names.get(full)
        or configuration_name(
            names.get(run.system, run.system), run.labels if uses[run.system] > 1 else {}
        )
        for full, run in runs.items()
    }


def nameable(dataset: Dataset) -> set[str]:
    """All that can be given a name."""
    systems = {run.system for run in dataset.runs.values()}
    return systems.union(*_by_kind(dataset, {}))


def clashes(dataset: Dataset, names: Mapping[str, str]) -> dict[str, str]:
    """For each name that something else of its kind goes by already, that other thing."""
    found = {}
    systems = {configuration_name(r.system, r.labels): r.system for r in dataset.runs.values()}
    for shown in _by_kind(dataset, names) if names else ():
        for alike in grouped(shown.items(), lambda pair: as_read(pair[1])).values():
            for own, _ in alike if len(alike) > 1 else ():
                given = own if own in names else systems.get(own, own)
                if given in names:
                    found[given] = next(other for other, _ in alike if other != own)
    return found


def _by_kind(dataset: Dataset, names: Mapping[str, str]) -> list[dict[str, str]]:
    """For systems, benchmarks and each named parameter: what is shown, by the stored name."""
    benchmarks: dict[str, str] = {}
    values: dict[str, dict[str, str]] = {name: {} for name in _NAMED_PARAMETERS}
    for row in dataset.results:
        usual = row.definition.short_name or row.benchmark
        benchmarks[row.benchmark] = names.get(row.benchmark, usual)
        for name in values.keys() & row.params.keys():
            value = spelling(row.params[name])
            usual = row.definition.parameter(name).labels.get(value, value)
            values[name][value] = names.get(value, usual)
    return [system_names(dataset, names), benchmarks, *values.values()]
