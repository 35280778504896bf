"""Who sends to whom when ports are tested: a few rounds of disjoint pairs, for any fleet."""

import math
from dataclasses import replace

from shakedown.plan.placement import Slot
from shakedown.plan.types import Pairing

Pair = tuple[int, int]
RESTING = -1


def rounds_of(pairing: Pairing, count: int) -> list[list[Pair]]:
    """The rounds among so many seats, which are in the order of their switches.

    Neighbours hardly load a link between switches, so they show what a port can do. The rounds
    across pair one half of the machine with the other, and load them all.
    """
    ring = [(seat, (seat + 1) % count) for seat in range(count)]
    closing = ring[-1:] if count % 2 else []
    rounds = {
        "one_pair": [ring[:-1:2], ring[-2:-1] if count % 2 else []],
        "few_pairs": [ring[:-1:2], ring[1::2], closing, _across(count, 0), _across(count, 1)],
        "bisection": [_across(count, 0)],
    }[pairing]
    met, fresh = set[frozenset[int]](), []
    for pairs in rounds:
        fresh.append([pair for pair in pairs if frozenset(pair) not in met])
        met.update(map(frozenset, pairs))
    return [pairs for pairs in fresh if pairs]


def _across(count: int, turn: int) -> list[Pair]:
    half, others = count // 2, count - count // 2
    # A stride near the golden section spreads each switch's nodes over the other switches.
    stride = next(n for n in range(round(0.618 * others), others + 1) if math.gcd(n, others) == 1)
    return [(seat, half + (seat * stride + turn) % others) for seat in range(half)]


def paired(
    pairing: Pairing, slots: dict[int, list[Slot]], switches: dict[int, list[str]]
) -> dict[int, list[Slot]]:
    """Each node's slots, with their seats and partners. `switches` are a node's, leaf first."""
    seated = sorted(slots, key=lambda node: (switches[node][::-1], node))
    rounds = [dict(pairs) | {b: a for a, b in pairs} for pairs in rounds_of(pairing, len(seated))]

    def with_partners(slot: Slot, seat: int, rank: int, ranks: int) -> Slot:
        partners = [own[seat] * ranks + rank if seat in own else RESTING for own in rounds]
        return replace(slot, seat=seat * ranks + rank, partners=partners)

    return {
        node: [with_partners(s, seat, rank, len(slots[node])) for rank, s in enumerate(slots[node])]
        for seat, node in enumerate(seated)
    }


def are_neighbours(one: Slot, other: Slot, seats: int) -> bool:
    """Whether two ranks met in a round of neighbours, where there is one rank a node."""
    return (one.seat - other.seat) % seats in (1, seats - 1)
