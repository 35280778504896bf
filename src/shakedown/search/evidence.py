"""What a search's launches show: which were bad, and which part explains them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from shakedown.model import Search, SearchLaunch

SLOW_SHARE = 0.75  # of the speed of the best tenth of equal groups
# At most, that failures which strike all groups alike would name some node. If others do fail,
# there are many more ways for that to happen.
_CHANCE, _CHANCE_AMID_FAILURES = 1e-3, 1e-5
_STRAY_SHARE = 0.05
_LEAST_FAILURES = 3
_ENOUGH_PEERS = 8  # in one round, for which the rounds before need not count

# `set`: nodes that fail with the others, and not with each other. `fabric`: all between switches.
SuspectKind = Literal["node", "switch", "uplinks", "fabric", "set", "all"]


@dataclass(frozen=True)
class Suspect:
    kind: SuspectKind
    hosts: tuple[str, ...]
    switch: str | None = None
    launches: frozenset[int] = frozenset()  # those that depend on it, by position


class Evidence:
    def __init__(self, search: Search) -> None:
        self.search, self.launches = search, search.launches
        self.hosts = sorted(search.hosts, key=lambda host: search.switches.get(host, [])[::-1])
        self.pairs = {n for n, each in enumerate(self.launches) if len(each.hosts) == 2}
        self.of_host: dict[str, set[int]] = {host: set() for host in self.hosts}
        self.under: dict[str, list[str]] = defaultdict(list)  # each switch's nodes
        for number, launch in enumerate(self.launches):
            for host in launch.hosts:
                self.of_host[host].add(number)
        for host in self.hosts:
            for switch in search.switches.get(host, []):
                self.under[switch].append(host)

    def leaf(self, host: str) -> str | None:
        return next(iter(self.search.switches.get(host, [])), None)

    def crosses(self, launch: SearchLaunch) -> bool:
        return len(set(map(self.leaf, launch.hosts))) > 1

    @cached_property
    def usual_speeds(self) -> dict[int, float]:
        """By launch, what the best tenth of its peers reached: groups of its size and reach.

        A fabric may be oversubscribed by design, so that groups across switches are slower.
        """
        peers: dict[tuple[int, bool, int | None], list[float]] = defaultdict(list)
        keys = {}
        for number, each in enumerate(self.launches):
            if each.speed is not None:
                like = keys[number] = len(each.hosts), self.crosses(each)
                peers[*like, each.round].append(each.speed)
                peers[*like, None].append(each.speed)
        best = {key: sorted(own, reverse=True)[len(own) // 10] for key, own in peers.items()}
        own_round = {n: (*like, self.launches[n].round) for n, like in keys.items()}
        return {
            n: best[key] if len(peers[key]) >= _ENOUGH_PEERS else best[*keys[n], None]
            for n, key in own_round.items()
        }

    @cached_property
    def bad(self) -> set[int]:
        """The launches that failed, or were slow."""
        bad = {n for n, each in enumerate(self.launches) if each.reason}
        for number, usual in self.usual_speeds.items():
            has_limit = number in self.pairs or self.search.symptom == "slow"
            limit = (self.search.least_speed or 0) if has_limit else 0
            if (self.launches[number].speed or 0) < max(limit, SLOW_SHARE * usual):
                bad.add(number)
        return bad

    @cached_property
    def never_good(self) -> set[str]:
        own = ((host, numbers & self.pairs) for host, numbers in self.of_host.items())
        return {host for host, numbers in own if numbers and numbers <= self.bad}

    def stands_out(self, own: set[int], failures: int, launches: int) -> float | None:
        """The logarithm of the chance that its launches fare so much worse than these others, as
        in Fisher's exact test; None unless that is small enough for one node of so many."""
        failed = len(own & self.bad)
        if failed < _LEAST_FAILURES or failed * launches <= failures * len(own):
            return None
        chance = _ways(len(own), failed) + _ways(launches, failures)
        chance -= _ways(len(own) + launches, failed + failures)
        most = _CHANCE_AMID_FAILURES if failures else _CHANCE
        return chance if chance <= math.log(most / len(self.hosts)) else None

    @cached_property
    def implicated(self) -> list[Suspect]:
        """What explains the bad pairs, the surest first. Each takes its launches from the rest."""
        left, found = set(self.pairs), []
        # A partner that never passes says nothing of a node, and is no control either.
        spoilt = {n: self.never_good.intersection(self.launches[n].hosts) for n in self.pairs}
        clean = {n for n in left if not spoilt[n]}
        clean_bad = clean & self.bad

        def chance(suspect: Suspect) -> float | None:
            hosts = set(suspect.hosts) if suspect.kind != "fabric" else set()
            own = {n for n in left & suspect.launches if spoilt[n] <= hosts}
            failures, others = len(clean_bad) - len(clean_bad & own), len(clean) - len(clean & own)
            # A set is drawn around the failures, so it must leave hardly any.
            if suspect.kind == "set" and failures > _STRAY_SHARE * others:
                return None
            return self.stands_out(own, failures, others) if self._fits(suspect, own) else None

        suspects = list(self._suspects())
        while ranked := sorted((c, n) for n, s in enumerate(suspects) if (c := chance(s))):
            for _, number in ranked:
                if chance(suspect := suspects[number]):
                    found.append(replace(suspect, launches=suspect.launches & left))
                    for numbers in (left, clean, clean_bad):
                        numbers.difference_update(suspect.launches)
        return found

    @cached_property
    def unexplained(self) -> set[int]:
        explained = (suspect.launches for suspect in self.implicated)
        return (self.bad & self.pairs).difference(*explained)

    @cached_property
    def unconfirmed(self) -> dict[str, list[str]]:
        """The implicated nodes that have yet to fail with one of these partners.

        A node behind a bad uplink fails with most others too, but not with those beside it.
        """
        nodes = [suspect.hosts[0] for suspect in self.implicated if suspect.kind == "node"]
        apart = [host for one in self.implicated if one.kind == "set" for host in one.hosts]
        wanted = {}
        for host in nodes:
            own = self.of_host[host] & self.bad & self.pairs
            failed_with = {other for n in own for other in self.launches[n].hosts} - {host}
            for alike in (self.under.get(self.leaf(host) or "", []), nodes + apart, [host, *apart]):
                if len(alike) > 1 and failed_with.isdisjoint(alike):
                    wanted[host] = [other for other in alike if other != host]
        return wanted

    def _suspects(self) -> Iterator[Suspect]:
        """All that could be at fault. Of two that explain as much, the earlier is taken."""
        if across := frozenset(n for n in self.pairs if self.crosses(self.launches[n])):
            yield Suspect("fabric", tuple(self.hosts), None, across)
        for switch, hosts in sorted(self.under.items(), key=lambda item: len(item[1])):
            if 1 < len(hosts) < len(self.hosts):
                yield Suspect("uplinks", tuple(hosts), switch, self._leaving(hosts))
                yield Suspect("switch", tuple(hosts), switch, self._using(hosts))
        for host in self.hosts:
            yield Suspect("node", (host,), None, self._using([host]))
        if 1 < len(apart := self.cut_off) < len(self.hosts) / 2:
            yield Suspect("set", tuple(apart), None, self._leaving(apart))

    def _using(self, hosts: list[str]) -> frozenset[int]:
        return frozenset(n for host in hosts for n in self.of_host[host] & self.pairs)

    def _leaving(self, hosts: list[str]) -> frozenset[int]:
        within = set(hosts).issuperset
        return frozenset(n for n in self._using(hosts) if not within(self.launches[n].hosts))

    @cached_property
    def cut_off(self) -> list[str]:
        """The nodes that have passed, but that no chain of good pairs joins to most others."""
        joined = {host: {host} for host in self.hosts}
        for number in sorted(self.pairs - self.bad):
            small, large = sorted((joined[host] for host in self.launches[number].hosts), key=len)
            if small is not large:
                large |= small
                joined |= dict.fromkeys(small, large)
        most = max(joined.values(), key=len)
        return [host for host, own in joined.items() if own is not most and len(own) > 1]

    def _fits(self, suspect: Suspect, own: set[int]) -> bool:
        """Whether a node fails with several partners, or each of a switch's nodes fails at least
        half as often as they do together."""
        if suspect.kind == "node":
            return len({host for n in own & self.bad for host in self.launches[n].hosts}) > 2
        share = len(own & self.bad) / max(1, len(own))
        each = [self.of_host[host] & own for host in suspect.hosts]
        is_tried = suspect.kind == "fabric" or all(each)
        return is_tried and all(2 * len(one & self.bad) >= share * len(one) for one in each)


def _ways(count: int, chosen: int) -> float:
    """The logarithm of a binomial coefficient."""
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
