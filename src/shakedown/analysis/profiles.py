"""Where an MPI program's time goes: by call, by rank, and the sizes of its messages."""

from collections import Counter
from dataclasses import dataclass

from shakedown.analysis.dimensions import grouped, number, value_of
from shakedown.model.dataset import Result
from shakedown.model.latest import identity_of


@dataclass(frozen=True)
class Profile:
    """One launch's time in MPI. Shares are of the timed region, in per cent."""

    rows: list[Result]
    calls: dict[str, float]  # the largest first
    ranks: dict[int, float]
    messages: dict[str, dict[int, float]]  # by call, then by the size that they do not exceed

    @property
    def in_mpi(self) -> float:
        return sum(self.calls.values())

    @property
    def sizes(self) -> dict[int, float]:
        return dict(sorted(sum(map(Counter, self.messages.values()), Counter[int]()).items()))

    def share_above(self, limit: float) -> float:
        """The share of the messages whose whole size class is above this size."""
        above = sum(count for size, count in self.sizes.items() if size / 2 >= limit)
        return above / (sum(self.sizes.values()) or 1)

    def size_at(self, share: float) -> int:
        """The size that this share of the messages do not exceed."""
        left = share * sum(self.sizes.values())
        return next(limit for limit, count in self.sizes.items() if (left := left - count) <= 1e-6)


def profiles_of(results: list[Result]) -> list[Profile]:
    usable = (row for row in results if row.kind == "profile" and row.value is not None)
    launches = grouped(usable, lambda row: (identity_of(row), row.host))
    return [_profile(rows) for rows in launches.values()]


def profiles_by_case(results: list[Result]) -> dict[tuple[str, str | None], Profile]:
    """By the run and the case that each describes."""
    return {(one.rows[0].run, one.rows[0].parent): one for one in profiles_of(results)}


def _profile(rows: list[Result]) -> Profile:
    calls, ranks, messages = {}, {}, dict[str, dict[int, float]]()
    for row in rows:
        call, rank = row.params.get("call"), number(row, "rank")
        if (limit := number(row, "message_bytes")) is not None:
            messages.setdefault(str(call), {})[int(limit)] = value_of(row)
        elif rank is not None:
            ranks[int(rank)] = value_of(row)
        elif call:
            calls[str(call)] = value_of(row)
    ranked = dict(sorted(calls.items(), key=lambda item: -item[1]))
    return Profile(rows, ranked, dict(sorted(ranks.items())), messages)
