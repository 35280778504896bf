"""One case with a setting changed: the far socket, no communication, another set of GPUs."""

from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.analysis.comparisons import Comparison, Pair, median_pairs, series_of
from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import along, grouped, speed
from shakedown.analysis.ratios import ratio_of
from shakedown.analysis.roles import is_on
from shakedown.analysis.topology import path_between
from shakedown.analysis.wording import gpus_in, numbered
from shakedown.dataset import Result


@dataclass(frozen=True)
class _Switch:
    subject: str
    baseline: str
    names: tuple[str, str]
    optional: bool = False  # a case that does not name it has the baseline


_SWITCHES = {
    "socket": _Switch("far", "near", ("the far socket", "the near socket")),
    "communication": _Switch("on", "off", ("the run with communication", "the one without it")),
    "peer_access": _Switch("on", "off", ("a direct copy", "a copy through the host")),
    "storage": _Switch("shm", "in-place", ("a copy in /dev/shm", "the folder in place")),
    "buffer": _Switch("device", "staged", ("CUDA-aware MPI", "staging through the host")),
    "halo": _Switch("nccl", "mpi", ("NCCL", "MPI"), optional=True),
}


def contrasts(results: list[Result], context: Context) -> list[Comparison]:
    return [
        *(one for name in _SWITCHES for one in _switched(results, name)),
        *_precisions(results),
        *_gpu_sets(results, context),
    ]


def set_name(row: Result, context: Context) -> str:
    """Such as "GPUs 0 and 4 (across peer groups)"."""
    indices, machine = gpus_in(row.params["gpu_set"]), context.machine(row)
    name = numbered("GPU", indices)
    access = context.peer_access(row.configuration, machine) if machine else None
    if machine is None or access is None or len(indices) < 2:
        return name
    if sum(not set(group).isdisjoint(indices) for group in access.groups) > 1:
        return f"{name} (across peer groups)"
    paths = {path_between(machine, indices[0], other) for other in indices[1:]}
    path = f", {paths.pop()}" if len(paths) == 1 and None not in paths else ""
    return f"{name} (one peer group{path})"


def _switched(results: list[Result], name: str) -> Iterator[Comparison]:
    switch, pairs = _SWITCHES[name], []
    naming = {row.benchmark for row in results if switch.optional and name in row.params}
    # Where the driver allows no peer access, both settings go through the host; and a lone GPU
    # has no one to communicate with.
    usable = (
        row
        for row in results
        if (name in row.params or row.benchmark in naming)
        and is_on(row.resolved.get("peer_capable", True))
        and row.params.get("src", "") != row.params.get("dst")
        and not (name == "communication" and row.settings.get("gpus") == 1)
    )
    for rows in along(usable, (name,)):
        sides = {_spelt(row.params.get(name, switch.baseline)): row for row in rows}
        if switch.subject in sides and switch.baseline in sides:
            ours, theirs = sides[switch.subject], sides[switch.baseline]
            pairs.append(Pair(ours, theirs, ratio_of(ours, theirs)))
    for series in series_of(median_pairs(pairs), lambda _: name):
        yield Comparison(name, *switch.names, series)


def _precisions(results: list[Result]) -> Iterator[Comparison]:
    """Of training alone, where every precision does the same job. Each at its best batch."""
    pairs = []
    training = (row for row in results if {"model", "precision"} <= row.params.keys())
    for rows in along(training, ("precision", "batch", "prefetch")):
        sides = grouped(rows, lambda row: row.params["precision"])
        best = {name: max(alike, key=speed) for name, alike in sides.items()}
        if base := best.pop("fp32", None):
            pairs += [Pair(row, base, ratio_of(row, base)) for row in best.values()]
    for series in series_of(pairs, lambda _: "fp32"):
        yield Comparison("precision", str(series[0].subject.params["precision"]), "fp32", series)


def _spelt(value: object) -> object:
    return ("on" if value else "off") if isinstance(value, bool) else value


def _gpu_sets(results: list[Result], context: Context) -> Iterator[Comparison]:
    """Against the first set that lies within one peer group, and never the fastest by chance."""
    pairs = []
    for rows in along((row for row in results if "gpu_set" in row.params), ("gpu_set",)):
        base = min(rows, key=lambda row: ("across" in set_name(row, context), _indices(row)))
        pairs += [Pair(row, base, ratio_of(row, base)) for row in rows if row is not base]
    for series in series_of(pairs, lambda pair: pair.baseline.params["gpu_set"]):
        ours, theirs = (set_name(row, context) for row in (series[0].subject, series[0].baseline))
        yield Comparison("gpu_set", f"the set of {ours}", f"that of {theirs}", series)


def _indices(row: Result) -> list[str]:
    return [str(index).zfill(4) for index in gpus_in(row.params["gpu_set"])]
