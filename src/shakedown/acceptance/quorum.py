"""A clause that some nodes may miss: "at least 31 of 32"."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from shakedown.acceptance.checks import WORST_FIRST, Verdict
from shakedown.analysis.components import Component
from shakedown.core.errors import InputError

# The node that a verdict is about, or the two ends of a link. With none, it is about them all.
Outcome = tuple[tuple[Component, ...], Verdict]

_WRITTEN = re.compile(
    r"(?:at least|min(?:imum)?\.?|≥|>=)? ?"
    r"(?:(?P<all>all|every|each)|(?P<share>\d{1,3}(?:[.,]\d+)?) ?(?:%|per ?cent)"
    r"|(?P<least>\d{1,9})(?:\.0)?(?: ?(?:out of|of|/|in) ?(?:the )?(?P<of>\d{1,9}))?)"
    r"(?: (?:of )?(?:the |all )?(?P<noun>[a-z]+?)s?)?"
)


@dataclass(frozen=True)
class Quorum:
    least: int = 0
    of: int | None = None
    percent: float | None = None

    def __str__(self) -> str:
        if self.percent:
            return "all" if self.percent == 100 else f"at least {self.percent:g}%"
        return f"at least {self.least:,}" + (f" of {self.of:,}" if self.of else "")

    def needed(self, total: int) -> int:
        """How many must pass. "31 of 32" spares one, even where there are more than 32."""
        if self.percent:
            return max(1, math.ceil(round(total * self.percent / 100, 6)))
        return self.least + max(0, total - (self.of or total))


@dataclass(frozen=True)
class Tally:
    verdict: Verdict
    passing: list[Component]
    others: list[Component]
    needed: int


def quorum_of(written: object, noun: str = "node") -> Quorum:
    found = _WRITTEN.fullmatch(" ".join(str(written).lower().split()))
    if not found or found["noun"] not in (None, noun):
        raise InputError(f"'{written}' is not a number of {noun}s, such as 31 of 32, 95% or all")
    if found["least"]:
        quorum = Quorum(int(found["least"]), int(found["of"]) if found["of"] else None)
    else:
        quorum = Quorum(percent=float((found["share"] or "100").replace(",", ".")))
    if not (0 < quorum.least <= (quorum.of or math.inf) or 0 < (quorum.percent or 0) <= 100):
        raise InputError(f"'{written}' asks for none, or for more than all")
    # A spreadsheet stores 100% as 1, which would let almost anything pass.
    if not quorum.of and (quorum.percent or quorum.least) <= 1:
        raise InputError(f"'{written}' is ambiguous: write all, a share such as 95%, or 1 of 32")
    return quorum


def tallied(quorum: Quorum, nodes: list[Component], outcomes: list[Outcome]) -> Tally:
    """The verdict on these nodes. One passes only by a result of its own."""
    states: dict[Component, Verdict] = {}
    for verdict in WORST_FIRST:
        own = {ends for ends, its in outcomes if its == verdict and ends}
        if verdict == "pass":
            states = {node: verdict for ends in own for node in ends} | states
        else:
            left = [ends for ends in own if states.keys().isdisjoint(ends)]
            states |= dict.fromkeys(_to_blame(left), verdict)
    counts, needed = Counter(map(states.get, nodes)), quorum.needed(len(nodes))
    verdict = "not measured"
    if counts["pass"] >= needed:
        verdict = "pass"
    elif counts["fail"] > max(len(nodes), quorum.of or needed) - needed:
        verdict = "fail"
    elif counts["pass"] + counts["inconclusive"] >= needed:
        verdict = "inconclusive"
    verdict = min([verdict, *(its for ends, its in outcomes if not ends)], key=WORST_FIRST.index)
    passing = [node for node in nodes if states.get(node) == "pass"]
    return Tally(verdict, passing, [node for node in nodes if states.get(node) != "pass"], needed)


def _to_blame(places: list[tuple[Component, ...]]) -> set[Component]:
    """Few nodes without which none of these is left. A bad port spoils all its node's links."""
    blamed = {ends[0] for ends in places if len(ends) == 1}
    peers = defaultdict(set)
    for one, other in (ends for ends in places if blamed.isdisjoint(ends)):
        peers[one].add(other)
        peers[other].add(one)
    while peers:
        worst = max(peers, key=lambda node: (len(peers[node]), node.hosts))
        blamed.add(worst)
        for peer in peers.pop(worst):
            peers[peer].remove(worst)
            if not peers[peer]:
                del peers[peer]
    return blamed
