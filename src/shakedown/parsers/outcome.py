"""What a parser finds in a file, whatever its format."""

import functools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from shakedown.core.units import convert, to_canonical
from shakedown.machine import Machine
from shakedown.model import Better, Params, Scalar, Status
from shakedown.parsers.bounds import spend
from shakedown.parsers.dates import LogDate


@dataclass(frozen=True)
class Problem:
    """Why a launch has no figure."""

    status: Status
    reason: str
    only_unfinished: bool = False  # the log stops, and tells of no error


@dataclass(frozen=True, slots=True)
class Figure:
    value: float | None
    unit: str  # canonical
    better: Better | None = None  # None: as the unit implies


@dataclass(frozen=True)
class GpuFacts:
    """What a log says of its GPU's peaks, by the names of `Gpu`."""

    multiprocessors: int | None = None
    compute_capability: str | None = None
    max_sm_mhz: float | None = None
    max_memory_mhz: float | None = None
    memory_bus_bits: int | None = None


@dataclass(frozen=True)
class Platform:
    """What a log says that its launch ran on and with."""

    hosts: tuple[str, ...] = ()  # in the ranks' order; all of them only if as many as `nodes`
    gpu_model: str | None = None  # as printed; None too if the launch mixed models
    gpus_per_host: int | None = None  # that the log lists; `gpus` says how many were used in all
    cpu_model: str | None = None
    software: Mapping[str, str] = field(default_factory=dict)  # MPI, CUDA, NCCL, driver: versions
    gpu_facts: GpuFacts | None = None


@dataclass(frozen=True)
class Measurement:
    """What one launch found for one case. With a problem, its figures have no values."""

    benchmark: str
    program: str
    params: Params  # with what identifies the work, such as atoms; a failed log may lack some
    figures: dict[str, Figure]  # by metric
    problem: Problem | None = None
    flags: list[str] = field(default_factory=list)
    version: str | None = None  # of the program
    host: str | None = None  # where the file itself is divided by node
    gpu_uuid: str | None = None
    resolved: Params = field(default_factory=dict)
    repeat: int | None = None  # None: the next launch that lacks these metrics
    platform: Platform = Platform()
    unfinished: Problem | None = None  # of an excerpt: its problem, if it were a whole log
    seconds: float | None = None  # over which its rates were taken, where the log says


@dataclass(frozen=True)
class Outcome:
    measurements: list[Measurement] = field(default_factory=list)
    machines: list[Machine] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the person importing should know
    date: LogDate | None = None


def measurement(
    benchmark: str,
    program: str,
    params: Mapping[str, Scalar | None],
    printed: Mapping[str, tuple[float | None, str]],
    problem: Problem | None = None,
    *,
    flags: list[str] | None = None,
    version: str | None = None,
    gpu_uuid: str | None = None,
    platform: Platform | None = None,
    excerpt: bool = False,
    true_zeros: Collection[str] = (),
) -> Measurement:
    """From a log's values and units, by metric, headline first. None stands for what it lacks.

    A zero is left out too, but in `true_zeros`: programs print it for what they cannot resolve.
    An `excerpt` lacks what the program prints first, so it was pasted, and need not have the end.
    """
    spend(1)
    figures = {
        metric: figure(metric, value, unit)
        for metric, (value, unit) in printed.items()
        if value is not None and (0 < value < math.inf or (value == 0 and metric in true_zeros))
    }
    flags, unfinished = flags or [], None
    if excerpt and figures and (not problem or problem.only_unfinished):
        flags, unfinished, problem = [*flags, "excerpt"], problem, None
    if not figures:
        problem = problem or Problem("skipped", "the log gives no figure")
    if problem:
        headline = next(iter(printed))
        figures = _valueless({headline: figure(headline, None, printed[headline][1])} | figures)
    known = {name: value for name, value in params.items() if value is not None}
    return Measurement(
        benchmark,
        program,
        known,
        figures,
        problem,
        flags,
        version,
        gpu_uuid=gpu_uuid,
        platform=platform or Platform(),
        unfinished=unfinished,
    )


def without_values(found: Measurement, problem: Problem) -> Measurement:
    return replace(found, problem=problem, figures=_valueless(found.figures))


def _valueless(figures: Mapping[str, Figure]) -> dict[str, Figure]:
    return {metric: Figure(None, named.unit) for metric, named in figures.items()}


def figure(metric: str, value: float | None, unit: str) -> Figure:
    """In the canonical unit. The metric's name decides between a latency and a duration."""
    canonical = _canonical(unit)
    if canonical in ("s", "us"):
        canonical = "us" if "latency" in metric.lower() else "s"
    if value is not None:
        value = float(value) if unit == canonical else convert(value, unit, canonical)
    return Figure(value, canonical)


@functools.lru_cache(maxsize=256)
def _canonical(unit: str) -> str:
    return to_canonical(1, unit)[1]
