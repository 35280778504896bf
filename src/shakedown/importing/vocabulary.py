"""What an imported metric means: which way is better, and which ceiling bounds it."""

import re

from shakedown.model import CeilingKind, Metric, Params
from shakedown.parsers.outcome import Figure

_LOWER_UNITS = {"s", "us", "W", "J", "B", "°C"}
_COST = re.compile(r"(?i)(?:[mun]?s|sec\w*|min\w*|h|hours?|days?|[mk]?j|k?wh|cycles)/(?!day$).+")
_LOWER_NAMES = re.compile(r"(?i)time|elapsed|latency|error|cost|overhead|temperature|energy|power")
_CEILINGS: dict[tuple[str, str], CeilingKind] = {
    ("stream", "GB/s"): "memory",
    ("reduce", "GB/s"): "memory",
    ("transfer", "GB/s"): "transfer",
    ("p2p", "GB/s"): "peer",
    ("mpi", "GB/s"): "network",
    ("gemm", "GFLOP/s"): "arithmetic",
    ("burn", "GFLOP/s"): "arithmetic",
    ("hpl", "GFLOP/s"): "arithmetic",
    ("linpack", "GFLOP/s"): "arithmetic",
    ("nbody", "GFLOP/s"): "vector",
}


def describe(benchmark: str, metric: str, figure: Figure, settings: Params) -> Metric:
    lower = figure.unit in _LOWER_UNITS or _COST.fullmatch(figure.unit)
    if "/" not in figure.unit and figure.unit != "%":
        lower = lower or _LOWER_NAMES.search(metric)
    better = figure.better or ("lower" if lower else "higher")
    return Metric(figure.unit, better, _ceiling(benchmark, figure.unit, settings))


def _ceiling(benchmark: str, unit: str, settings: Params) -> CeilingKind | None:
    """None where the file does not say enough to tell which part of the machine was used."""
    kind = _CEILINGS.get((benchmark, unit))
    if kind not in ("memory", "arithmetic", "vector"):
        return kind
    device = settings.get("device")
    spread_unknown = (
        settings.get("ranks", 1) != 1 and ("nodes" if device == "cpu" else "gpus") not in settings
    )
    precision_unknown = benchmark in ("gemm", "burn", "nbody") and "precision" not in settings
    part_of_a_node = "mode" in settings  # HPC Challenge's rates are one rank's
    return None if not device or spread_unknown or precision_unknown or part_of_a_node else kind
