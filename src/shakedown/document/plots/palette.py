"""Colours that colour-blind readers can tell apart, and the symbols that go with them."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from shakedown.document.charts import Status

INK, FAINT, PALE, WHITE = "#222222", "#6B7078", "#E4E6EA", "#FFFFFF"
# Okabe and Ito's, without the red that means a fault, and then Tol's.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#444444"),
)
# For series that are not systems, once several systems have taken their colours.
_NO_SYSTEM, _SPARE = "#66798C", ("#44AA99", "#AA4499", "#8C510A", "#117733", "#CC6677", "#6644CC")
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-right", "triangle-left")
_DASHES = ((1, 0), (6, 2), (2, 2), (7, 2, 2, 2))
_CROSS = "M-1,-.6L-.6,-1L0,-.4L.6,-1L1,-.6L.4,0L1,.6L.6,1L0,.4L-.6,1L-1,.6L-.4,0Z"
_TICK = "M-1.1,.1L-.75,-.25L-.3,.2L.8,-.95L1.15,-.6L-.3,.9Z"
_DASH = "M-1,-.22H1V.22H-1Z"
Key = tuple[str | None, str]  # a system and a series


@dataclass(frozen=True)
class Style:
    colour: str
    shape: str = "square"
    dash: tuple[int, ...] = _DASHES[0]


@dataclass(frozen=True)
class Colours:
    """What keeps its colour from figure to figure."""

    systems: Sequence[str] = ()  # in the order of their colours
    places: Mapping[str, int] = field(default_factory=dict)  # of other series, among those left


UNASSIGNED = Colours()
STATUSES: dict[Status, Style] = {
    "fault": Style("#C8400A", _CROSS),
    "weak": Style("#D99100", "triangle-down"),
    "unknown": Style("#8A8F98", _DASH),
    "good": Style("#00805D", _TICK),
    "neutral": Style(PALE),
}
STATUS_NAMES: dict[Status, str] = {
    "fault": "fault",
    "weak": "weak",
    "unknown": "not judged",
    "good": "good",
}


def mixed(colour: str, other: str, share: float) -> str:
    """The colour with that share of the other in it."""
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + share * (b - a)) for a, b in pairs).hex()


def _lightness(colour: str) -> float:
    red, green, blue = bytes.fromhex(colour[1:])
    return (0.299 * red + 0.587 * green + 0.114 * blue) / 255


def ink_on(colour: str) -> str:
    return WHITE if _lightness(colour) < 0.52 else INK


def as_text(colour: str) -> str:
    """The colour, dark enough to read on white."""
    return mixed(colour, "#000000", max(0, 1 - 0.42 / _lightness(colour)))


def shade(share: float) -> str:
    """The colour of a heat map, from pale at 0 to dark at 1."""
    if share < 0.5:
        return mixed("#F4F8FC", "#6BAED6", 2 * share)
    return mixed("#6BAED6", "#083D7F", 2 * share - 1)


def assigned(
    figures: Iterable[Iterable[str]], systems: Sequence[str], aliases: Mapping[str, str]
) -> Colours:
    """For figures with these series: a place for each that recurs, unlike those seen with it."""
    named = [[name for name in dict.fromkeys(one) if name not in ("", *systems)] for one in figures]
    # Two series of one figure are never the same.
    uses = (Counter(aliases.get(name, name) for name in one) for one in named)
    shared = {name for counts in uses for name, count in counts.items() if count > 1}
    aliases = {alias: name for alias, name in aliases.items() if name not in shared}
    named = [[aliases.get(name, name) for name in one] for one in named]
    places: dict[str, int] = {}
    for name, count in Counter(name for one in named for name in one).most_common():
        if count > 1:
            taken = {places.get(other) for one in named if name in one for other in one}
            places[name] = next(at for at in itertools.count() if at not in taken)
    places |= {alias: places[name] for alias, name in aliases.items() if name in places}
    return Colours(systems, places)


def styles(keys: Iterable[Key], colours: Colours) -> dict[Key, Style]:
    """A style for each series. Among several systems, no series takes another system's colour."""
    systems, places = colours.systems, colours.places
    # A series that bears a system's name is that system's.
    owned = {key: (key[0] or (key[1] if key[1] in systems else None), key[1]) for key in keys}
    keys = list(dict.fromkeys(owned.values()))
    shown = list(dict.fromkeys(system for system, _ in keys if system))
    known = list(dict.fromkeys([*systems, *shown]))
    spare = list(COLOURS if len(known) < 2 else (*COLOURS[len(known) : -1], *_SPARE))
    taken = {places.get(name) for _, name in keys}
    free = (at for at in itertools.count() if at not in taken)
    is_lone = len(known) > 1 and sum(system is None for system, _ in keys) == 1
    found: dict[Key, Style] = {}
    for at, key in enumerate(keys):
        system, name = key
        own = [other for owner, other in keys if owner == system]
        shape = _SHAPES[at % len(_SHAPES)]
        if system and len(known) > 1 and (len(shown) > 1 or len(own) <= 3):
            place = sorted(own, key=lambda one: places.get(one, math.inf)).index(name)
            turn, position = divmod(known.index(system), len(COLOURS))
            colour = _varied(COLOURS[position], place + turn)
            found[key] = Style(colour, shape, _DASHES[place % len(_DASHES)])
        elif is_lone and not system and name not in places:
            found[key] = Style(_NO_SYSTEM, shape)
        else:
            place = places[name] if name in places else next(free)
            turn, position = divmod(place, len(spare))
            shape, dash = _SHAPES[place % len(_SHAPES)], _DASHES[turn % len(_DASHES)]
            found[key] = Style(_varied(spare[position], turn), shape, dash)
    return {key: found[own] for key, own in owned.items()}


def _varied(colour: str, turn: int) -> str:
    other, share = [(WHITE, 0), (WHITE, 0.45), ("#000000", 0.45), (WHITE, 0.62)][turn % 4]
    return mixed(colour, other, share)
