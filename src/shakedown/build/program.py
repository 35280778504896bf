"""A built benchmark, as the measuring stage finds it."""

from dataclasses import dataclass, field

from shakedown.model import BuildInfo

PROFILER = "libmpi_profile.so"  # beside a program that has ranks


@dataclass(frozen=True)
class Program:
    info: BuildInfo
    path: str | None = None  # None if it could not be built
    problem: str | None = None
    cpu_features: list[str] = field(default_factory=list)  # that it may use
    image: str | None = None
    prefix: str | None = None
