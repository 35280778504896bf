"""The switches whose links to other switches are slower than those of their like."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shakedown.analysis.dimensions import grouped, param, value_of
from shakedown.analysis.ports import RAIL
from shakedown.model import Scalar
from shakedown.model.dataset import Result

Switches = Mapping[str, list[str]]  # by node, leaf first
_CLEARLY_SLOWER = 0.8
_MIN_Z, _LEAST_LINKS = 5, 4
_LEAST_SCATTER = 0.03


@dataclass(frozen=True)
class SlowUplinks:
    switches: list[str]  # several, if no link on the rail shows which
    rail: Scalar | None
    links: list[Result]
    usual: float


def crossed(row: Result, switches: Switches) -> set[str]:
    """The switches whose uplinks a link takes."""
    source, target = (switches[str(end)] for end in row.ends)
    return set(source) ^ set(target) if source and target else set()


def slow_uplinks(links: list[Result], switches: Switches) -> Iterator[SlowUplinks]:
    """From links that all loaded the fabric at once. What all switches share is the design."""
    for height, like in grouped(links, lambda row: len(crossed(row, switches))).items():
        found = list(_worst_first(like, switches)) if height else []
        for rail, own in grouped(found, lambda one: one.rail).items():
            on_rail = [row for row in like if param(row, RAIL) == rail]
            if sum(len(one.links) for one in own) < len(on_rail):
                yield from own
            else:
                ends = (switches[str(end)] for row in on_rail for end in row.ends)
                names = sorted({path[height // 2 - 1] for path in ends})
                yield SlowUplinks(names, rail, on_rail, own[0].usual)


def _worst_first(links: list[Result], switches: Switches) -> Iterator[SlowUplinks]:
    """One switch at a time, without the links of those before it, which slowed its own too."""
    values, left = np.array(list(map(value_of, links))), np.ones(len(links), dtype=bool)
    rails = np.array([str(param(row, RAIL)) for row in links])
    positions = defaultdict(list)
    for position, row in enumerate(links):
        for name in crossed(row, switches):
            positions[name, param(row, RAIL)].append(position)
    through = {name: np.zeros(len(links), dtype=bool) for name, _ in positions}
    for (name, _), own in positions.items():
        through[name][own] = True
    # Where uplinks are few by design, a switch with more nodes gives each of them less.
    totals = {unit: values[own].sum() for unit, own in positions.items()}
    levels = {name: level for path in switches.values() for level, name in enumerate(path)}
    most = Counter[int]()
    for (name, _), total in totals.items():
        most[levels[name]] = max(most[levels[name]], total)
    units = [unit for unit in positions if totals[unit] < _CLEARLY_SLOWER * most[levels[unit[0]]]]

    def lag(unit: tuple[str, Scalar | None]) -> tuple[float, float]:
        own, others = values[positions[unit]][left[positions[unit]]], left & ~through[unit[0]]
        peers = values[others if others.any() else left & (rails != str(unit[1]))]
        if min(len(own), len(peers)) < _LEAST_LINKS or own.mean() > _CLEARLY_SLOWER * peers.mean():
            return 0, 0
        # Flows that are routed over one cable share it, so sound links scatter widely.
        scatter = max(own.std(ddof=1), peers.std(ddof=1), _LEAST_SCATTER * peers.mean())
        error = scatter * math.sqrt(1 / len(own) + 1 / len(peers))
        return (peers.mean() - own.mean()) / error, float(peers.mean())

    while units:
        (z, usual), (name, rail) = max(((lag(unit), unit) for unit in units), key=lambda x: x[0])
        if z < _MIN_Z:
            return
        yield SlowUplinks([name], rail, [links[n] for n in positions[name, rail] if left[n]], usual)
        left[positions[name, rail]] = False
        units.remove((name, rail))
