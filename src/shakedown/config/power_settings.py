"""The part of a site file that says how to read a node's wall power."""

from dataclasses import dataclass, field

from shakedown.config.quantities import Seconds


@dataclass(frozen=True)
class PowerSettings:
    ipmi: list[str] = field(default_factory=lambda: ["ipmitool", "dcmi", "power", "reading"])
    command: list[str] = field(default_factory=list)  # run on the node; prints its watts
    interval: Seconds = 1.0  # between two readings of either
