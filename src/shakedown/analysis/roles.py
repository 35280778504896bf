"""Which rows say how fast the machine is, and which say something else."""

from shakedown.dataset import Result
from shakedown.model import PROFILE

ENERGY_UNITS = ("W", "J")


def is_profile(row: Result) -> bool:
    return row.benchmark == PROFILE


def is_reading(row: Result) -> bool:
    """Power, energy or work per watt."""
    return row.unit in ENERGY_UNITS or row.metric == "work_per_watt"


def is_metered(row: Result) -> bool:
    """Of a case that stands beside another, and gives what that one drew."""
    return "meter" in row.params and is_reading(row)


def is_idle(row: Result) -> bool:
    return row.benchmark == "idle" and "context" in row.params


def shares_device(row: Result) -> bool:
    """Logical devices on one GPU prove the code, but have no links and cannot scale."""
    return "shared-device" in row.flags


def is_one_copy(row: Result) -> bool:
    """One GPU's part of a throughput case."""
    return "concurrent" in row.params


def is_speed(row: Result) -> bool:
    return not (is_profile(row) or is_metered(row) or shares_device(row))


def is_primary(row: Result) -> bool:
    """False of rows that only describe another case, and so do not count as cases."""
    return not (is_profile(row) or is_metered(row) or is_one_copy(row))


def is_on(value: object) -> bool:
    """YAML and tables spell a switch in several ways."""
    return value in ("on", "yes", True)
