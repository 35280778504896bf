"""The messages of a `linpack` solve on GPUs, from its sizes alone.

The row swaps depend on the pivots. Unless those are given, their figures are means: any row that is
left is as likely a pivot as another.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

PURPOSES = ("pivots", "panels", "swaps", "solution")
# A load is an array with these four rows, and a column for each rank.
SENT_BYTES, SENT, RECEIVED_BYTES, RECEIVED = range(4)
VALUE, INDEX = 8, 4  # bytes


@dataclass(frozen=True)
class Solve:
    n: int
    nb: int
    p: int
    q: int
    chunk: int = 16  # blocks of columns in one product
    group: int = 16  # ranks that meet in a round of the tournament

    def steps(self, winners=None):
        """`winners` has the pivot rows of each panel, by its first row."""
        for first in range(0, self.n, self.nb):
            yield Step(self, first, np.array(winners[first]) if winners else None)

    def before(self, index, parts):
        """How many of the rows or columns before this one each of so many ranks has."""
        rounds, rest = divmod(index, self.nb * parts)
        return rounds * self.nb + np.clip(rest - self.nb * np.arange(parts), 0, self.nb)

    @cached_property
    def columns(self):
        """Of each grid column, with b and the padding."""
        return (self.before(self.n + 1, self.q) + 7) // 8 * 8


class Step:
    """One panel, from its pivots to the update of all on its right."""

    def __init__(self, solve, first, winners):
        self.solve, self.width = solve, min(solve.nb, solve.n - first)
        self.end, self.winners = first + self.width, winners
        self.root, self.owner = (first // solve.nb % parts for parts in (solve.p, solve.q))
        held = solve.before(solve.n, solve.p)
        self.rows = held - solve.before(first, solve.p)  # of the panel, in each grid row
        self.below = held - solve.before(self.end, solve.p)

    def tournament(self):
        """For each round, the load of the panel's grid column, and the most rows to pick from."""
        p, group = self.solve.p, self.solve.group
        entrants, span = np.minimum(self.rows, self.width), 1
        while span < p:
            load = np.zeros((4, p))
            for seat in range(span, p, span):
                rank, judge = ((self.root + at) % p for at in (seat, seat - seat % (span * group)))
                if rank != judge:
                    count = entrants[rank]
                    moved = count * (INDEX + VALUE * self.width), 1 + (count > 0)
                    load[:RECEIVED_BYTES, rank] += moved
                    load[RECEIVED_BYTES:, judge] += moved
                    entrants[judge] += count
            yield load, entrants.max()
            entrants, span = np.minimum(entrants, self.width), span * group

    def squares(self):
        """The load of the panel's grid column as the winners' factors go round it."""
        return self._ring(2 * self.width**2, self.solve.p, self.root)

    def panel(self, row):
        """The load of a grid row as its part of the panel goes round it."""
        stride = (math.ceil((self.width + self.below[row]) / 16) | 1) * 16
        return self._ring(self.width * stride, self.solve.q, self.owner)

    def _ring(self, values, seats, first):
        pieces = math.ceil(values / max(1024, values // 256 * 16 + 16))
        moved = [VALUE * values + INDEX * self.width, pieces + 1]
        load = np.outer(moved * 2, np.ones(seats))
        load[:RECEIVED_BYTES, first - 1] = load[RECEIVED_BYTES:, first] = 0
        return load

    def chunks(self, column):
        """A grid column's ranges of its own columns, and whether each is the next panel's."""
        solve, size = self.solve, self.solve.chunk * self.solve.nb
        start = int(solve.before(self.end, solve.q)[column])
        if self.end < solve.n and column == (self.owner + 1) % solve.q:
            width = min(solve.nb, solve.n - self.end)
            yield start, width, True
            start += width
        while start < solve.columns[column]:
            end = min(int(solve.columns[column]), (start // size + 1) * size)
            yield start, end - start, False
            start = end

    def swaps(self, columns):
        """The load of a grid column for one range of so many columns."""
        return self._swaps_of_one_column * np.array([[columns], [1], [columns], [1]])

    @cached_property
    def _swaps_of_one_column(self):
        if self.winners is None:
            chosen, displaced = self._likely_among(self.rows), self._likely_among(self.below)
        else:
            chosen, displaced = (
                self._held(self.winners),
                self._held(self.winners[self.winners >= self.end]),
            )
        displaced[:, self.root] = 0
        sent = chosen * (self.solve.p - 1)
        sent[:, self.root] += displaced.sum(axis=1)
        return np.vstack([sent, chosen.sum(axis=1, keepdims=True) - chosen + displaced])

    def _held(self, pivots):
        """For each rank, the bytes a column of the pivots that it holds, and whether it has any."""
        counts = np.bincount(pivots // self.solve.nb % self.solve.p, minlength=self.solve.p)
        return np.array([VALUE * counts, counts > 0], dtype=float)

    def _likely_among(self, rows):
        """The mean of `_held`, for the pivots among so many rows of each rank."""
        left = self.rows.sum() - np.arange(self.width)
        none = np.clip(1 - rows[:, None] / left, 0, 1).prod(axis=1)
        return np.array([VALUE * self.width * rows / left[0], 1 - none])

    def solution(self):
        """The load of the whole grid for this step's part of x: a reduction and a broadcast."""
        load = np.zeros((4, self.solve.p, self.solve.q))
        moved = np.array([VALUE * self.width, 1])
        load[RECEIVED_BYTES:] += moved[:, None, None]
        load[:RECEIVED_BYTES, self.root] += moved[:, None]
        if self.solve.q == 1:
            load[RECEIVED_BYTES:, self.root] = 0
        return load


def traffic(solve, winners=None):
    """For each purpose, the load of all the ranks in a whole solve."""
    total = {purpose: np.zeros((4, solve.p, solve.q)) for purpose in PURPOSES}
    for step in solve.steps(winners):
        rounds = sum(load for load, _ in step.tournament())
        total["pivots"][:, :, step.owner] += rounds + step.squares()
        for row in range(solve.p):
            total["panels"][:, row] += step.panel(row)
        for column in range(solve.q):
            for _, count, _ in step.chunks(column):
                total["swaps"][:, :, column] += step.swaps(count)
        total["solution"] += step.solution()
    return {purpose: load.reshape(4, -1) for purpose, load in total.items()}
