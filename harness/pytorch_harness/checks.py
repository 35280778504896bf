"""A check of a case's answer, as protocol.py reads it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    what: str
    error: float | None  # None if it is not a finite number
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error is not None and self.error <= self.tolerance


def check(what: str, error: float, tolerance: float) -> Check:
    return Check(what, error if math.isfinite(error) else None, tolerance)
