"""The peak to quote a rate against: its ceiling, or for a named GPU the data sheet's figure."""

from dataclasses import replace
from typing import Literal

from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import number
from shakedown.analysis.known_good import hardware_of
from shakedown.model.dataset import Result


def gpus_behind(row: Result) -> int:
    """The GPUs whose work the rate sums. A log may give only its ranks."""
    return int((number(row, "gpus") or number(row, "ranks") or 1) * (number(row, "copies") or 1))


def peak_of(row: Result, context: Context) -> Ceiling | None:
    """A log names its GPU without the facts that a ceiling is derived from."""
    if ceiling := context.ceiling(row):
        return ceiling
    if row.ceiling_kind not in ("memory", "arithmetic") or row.shares_device or row.has("emulated"):
        return None
    on = hardware_of(row, context)
    if on.device != "gpu" or not on.part or (number(row, "nodes") or 1) > gpus_behind(row):
        return None
    design, precision = on.part.design, str(row.settings.get("precision", "fp64"))
    what, value, unit = "memory bandwidth", design.memory_gbs, "GB/s"
    if row.ceiling_kind == "arithmetic":
        what, value, unit = f"{precision} rate", 1000 * design.tflops.get(precision, 0), "GFLOP/s"
    if not value or unit != row.unit:
        return None
    one = Ceiling(value, unit, f"the {what} in the datasheet of the {on.part.name}", hard=False)
    return one.times(gpus_behind(row), f"{gpus_behind(row)} GPUs")


def peak_in(
    kind: Literal["memory", "arithmetic", "vector"], row: Result, context: Context
) -> Ceiling | None:
    """That peak of the devices that the case used, whatever it did with them. It is fp64's."""
    unit = "GB/s" if kind == "memory" else "GFLOP/s"
    resolved = {**row.resolved, "precision": "fp64"}
    peak = peak_of(replace(row, ceiling_kind=kind, unit=unit, resolved=resolved), context)
    return peak if peak and peak.value > 0 else None
