"""Names from the site file in a sweep: its checks, and datasets other than those we generate."""

from collections.abc import Collection
from typing import Any

from shakedown.config.benchmarks import Benchmark
from shakedown.config.site import Site
from shakedown.model import Params
from shakedown.plan.sizing import UnsuitableError

_EACH = "each"  # of the site's


def with_datasets(sweeps: dict[str, Any], benchmark: Benchmark, site: Site) -> dict[str, Any]:
    return _with_each(sweeps, "dataset", site.datasets.get(benchmark.name, {}))


def with_checks(sweeps: dict[str, Any], benchmark: Benchmark, site: Site) -> dict[str, Any]:
    return _with_each(sweeps, "check", site.checks) if benchmark.runs_site_checks else sweeps


def _with_each(sweeps: dict[str, Any], parameter: str, supplied: Collection[str]) -> dict[str, Any]:
    if not (supplied and parameter in sweeps):
        return sweeps
    names = (name for word in sweeps[parameter] for name in (supplied if word == _EACH else [word]))
    return sweeps | {parameter: list(dict.fromkeys(names))}


def dataset_path(params: Params, benchmark: Benchmark, site: Site) -> str | None:
    return site.datasets.get(benchmark.name, {}).get(str(params.get("dataset")))


def check_dataset(params: Params, benchmark: Benchmark, site: Site) -> None:
    if not (benchmark.program and "dataset" in params):
        return
    name = params["dataset"]
    is_generated = name in benchmark.params["dataset"].words
    if is_generated and dataset_path(params, benchmark, site):
        raise UnsuitableError(f"'{name}' is a dataset that we generate; rename the site's")
    if not (is_generated or dataset_path(params, benchmark, site)):
        lines = f"datasets: {{{benchmark.name}: {{{'NAME' if name == _EACH else name}: PATH}}}}"
        raise UnsuitableError(f"it needs a dataset from the site. Add to the site file: `{lines}`")
