"""A contract's criteria, as YAML or a spreadsheet gives them."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from shakedown.acceptance.filters import Filter, filter_of
from shakedown.acceptance.limits import Bound, Limit, end_meant, limit_of, unsigned
from shakedown.acceptance.quorum import Quorum, quorum_of
from shakedown.acceptance.requirements import FACTS, Requirement, fact_named, requirement_of
from shakedown.config.quantities import Count
from shakedown.core.decoding import Parsed
from shakedown.core.wording import listing

_NO_ERRORS = re.compile(r"(?i)none|no|zero|pass(ed|es)?|0(\.0*)?")
_PART_COLUMNS = ("model", "gpu_model", "speed", "port_speed")


def _named(written: object) -> object:
    if written is None or not str(written).strip():
        raise ValueError("it is empty")
    return written


@dataclass(frozen=True)
class Criterion:
    """A limit that holds for every matching case or, if it is about the machine, every node."""

    benchmark: Annotated[str, Parsed(_named)]
    metric: Annotated[str, Parsed(_named)]
    min: float | str | None = None  # a number, or one with its unit: 2.9 TB/s, 85% of ceiling
    max: float | str | None = None  # the same, or a spread: 3% spread between GPUs
    equals: float | str | None = None  # 8 x H100 SXM, none, all, at least 2 TB
    unit: str = ""  # of a min and a max that give none
    params: dict[str, list[float | str]] = field(default_factory=dict)  # the values that match
    name: str = ""  # what the contract calls the criterion
    note: str = ""
    min_launches: Count | None = None  # with fewer, a case is inconclusive
    min_devices: Count | None = None  # the GPUs, or else the nodes, that must have a value
    min_nodes: int | str | None = None  # that must pass: 31 of 32

    def __post_init__(self) -> None:
        # So that a bad criterion is refused as it is read.
        if self.requirement:
            self._check_scope(self.requirement)
        elif self.limit.kind == "spread" and self.quorum:
            raise ValueError("a spread is of all nodes; with min_nodes, write '% of median'")
        _ = self.filters, self.quorum

    @property
    def limit(self) -> Limit:
        """Of a clause on a benchmark."""
        if self.equals is None or end_meant(self.equals):
            return limit_of(*self._ends, self.unit)
        if _NO_ERRORS.fullmatch(str(self._ends[0]).strip()):
            return limit_of(None, 0, self.unit)
        raise ValueError(
            f"no measured value equals '{self.equals}'; give a min or a max, or in place of "
            f"'{self.benchmark}' one of {listing(FACTS)}"
        )

    @cached_property
    def requirement(self) -> Requirement | None:
        """What it asks of the machine, unless it is about a benchmark."""
        if not (named := fact_named(self.benchmark, self.metric)):
            return None
        columns = (one for one in self.filters if one.name in _PART_COLUMNS)
        part = " or ".join(choice.written for one in columns for choice in one.choices)
        return requirement_of(named, self._ends, self.unit, part)

    @cached_property
    def filters(self) -> list[Filter]:
        return [filter_of(name, values) for name, values in self.params.items()]

    @property
    def quorum(self) -> Quorum | None:
        return None if self.min_nodes is None else quorum_of(self.min_nodes)

    @property
    def _ends(self) -> tuple[Bound, Bound]:
        if self.equals is None:
            if self.min is None and self.max is None:
                raise ValueError("there is neither a min nor a max")
            return self.min, self.max
        if self.min is not None or self.max is not None:
            raise ValueError("give either equals, or a min and a max")
        if not (end := end_meant(self.equals)):
            return self.equals, self.equals
        bound = unsigned(end, str(self.equals))
        return (bound, None) if end == "min" else (None, bound)

    def _check_scope(self, asked: Requirement) -> None:
        """A condition that cannot apply is refused, since the contract's reader expects it to."""
        known = ("host", "node", "system", "device", *_PART_COLUMNS)
        others = [one.name for one in self.filters if not (one.name in known or one.is_each)]
        others += [name for name in ("min_launches", "min_devices") if getattr(self, name)]
        if self.quorum and (asked.quorum or asked.fact in ("nodes", "references")):
            others.append("min_nodes")
        if others:
            raise ValueError(f"{others[0]} does not apply to {asked.subject}, {asked.fact}")


@dataclass(frozen=True)
class Criteria:
    clauses: list[Criterion]
    title: str = ""

    def __post_init__(self) -> None:
        if not self.clauses:
            raise ValueError("there are no clauses, so nothing could be accepted")
