"""The next round of a search: disjoint groups of equal size, to be launched at once.

Pairs come first, since a round of them tries every node. Only if they all pass is the whole
machine launched again, and then halved.
"""

import random
from collections.abc import Callable, Iterable
from dataclasses import replace

from shakedown.model import Search, SearchLaunch
from shakedown.search.conclusion import culprit_of_halves, halves_of
from shakedown.search.evidence import Evidence

Round = list[list[str]]

_SURVEY_ROUNDS = 3  # neighbours, the other neighbours, and nodes far apart
_QUIET_ROUNDS = 6  # without a new failure, after which an intermittent one is given up
_SPARE_ROUNDS = 14  # for repeats; a small machine needs most, as it has few controls a round
_WHOLE_LAUNCHES = 2
_FEWEST_TO_HALVE = 6
_FEWEST_TO_COMPARE = 8  # in one round; with fewer, each pair could hold a slow node


def most_rounds(nodes: int) -> int:
    return 2 * _most_of_a_kind(nodes) + _WHOLE_LAUNCHES


def _most_of_a_kind(nodes: int) -> int:
    return _SPARE_ROUNDS + nodes.bit_length()


def searched(search: Search, launch: Callable[[int, Round], Iterable[SearchLaunch]]) -> Search:
    """The search at its end. `launch` is given a round's number and groups; nothing ends it."""
    while groups := next_round(search):
        number = search.launches[-1].round + 1 if search.launches else 1
        if not (done := list(launch(number, groups))):
            break
        search = replace(search, launches=[*search.launches, *done])
    return search


def next_round(search: Search) -> Round:
    """The groups to launch next; none, if more launches would show no more."""
    evidence = Evidence(search)
    done = len({evidence.launches[n].round for n in evidence.pairs})
    if len(evidence.pairs) == len(search.launches) and _wants_pairs(evidence, done):
        return _survey(evidence.hosts, done) if done < _SURVEY_ROUNDS else _pairs(evidence, done)
    is_settled = evidence.implicated or evidence.pairs <= evidence.bad or not search.symptom
    return [] if is_settled or len(search.hosts) < 3 else _larger_groups(evidence)


def _wants_pairs(evidence: Evidence, done: int) -> bool:
    if not (evidence.search.symptom or evidence.bad):  # it only compares the nodes
        is_small = 2 < len(evidence.hosts) < _FEWEST_TO_COMPARE
        return done < (_SURVEY_ROUNDS if is_small else 1 + len(evidence.hosts) % 2)
    if done < _SURVEY_ROUNDS:
        return True
    is_hopeless = evidence.pairs <= evidence.bad and done > _SURVEY_ROUNDS
    if is_hopeless or len(evidence.hosts) == 2 or done >= _most_of_a_kind(len(evidence.hosts)):
        return False
    named = {host for suspect in evidence.implicated for host in suspect.hosts}
    if evidence.unconfirmed or evidence.never_good - named:
        return True
    if named and not evidence.unexplained:
        return False
    last = max((evidence.launches[n].round for n in evidence.unexplained), default=0)
    return done < last + _QUIET_ROUNDS


def _survey(hosts: list[str], done: int) -> Round:
    half = len(hosts) // 2
    if done < 2:
        return _neighbours(hosts[done:] + hosts[:done])
    return [list(pair) for pair in zip(hosts[:half], hosts[len(hosts) - half :], strict=True)]


def _pairs(evidence: Evidence, done: int) -> Round:
    """Suspects with good partners and, every other round, the two best nodes as a control."""
    shuffle, pairs, taken = random.Random(done), [], set()
    for host, partners in shuffle.sample(
        [*evidence.unconfirmed.items()], len(evidence.unconfirmed)
    ):
        if host not in taken and (free := [other for other in partners if other not in taken]):
            pairs.append([host, shuffle.choice(free)])
            taken.update(pairs[-1])
    taken.update(host for suspect in evidence.implicated for host in suspect.hosts)
    open_ = evidence.pairs.difference(*(suspect.launches for suspect in evidence.implicated))
    cut_off = set(evidence.cut_off)

    def suspicion(host: str) -> float:
        own = evidence.of_host[host] & open_
        return (len(own & evidence.bad) / len(own) if own else 1) + (host in cut_off)

    hosts = [
        host for host in shuffle.sample(evidence.hosts, len(evidence.hosts)) if host not in taken
    ]
    hosts.sort(key=suspicion)
    if done % 2 == 0:
        pairs, hosts = pairs + _neighbours(hosts[:2]), hosts[2:]
    return pairs + [[hosts[n], hosts[-1 - n]] for n in range(len(hosts) // 2)]


def _neighbours(hosts: list[str]) -> Round:
    return [hosts[at : at + 2] for at in range(0, len(hosts) - 1, 2)]


def _larger_groups(evidence: Evidence) -> Round:
    hosts, launches, halves = evidence.hosts, evidence.launches, halves_of(evidence)
    whole = {n for n, launch in enumerate(launches) if len(launch.hosts) == len(hosts)}
    if not whole & evidence.bad:
        return [hosts] if len(whole) < _WHOLE_LAUNCHES else []
    done, bad = len(halves) // 2, halves & evidence.bad
    is_in_vain = not any(bad <= own for own in evidence.of_host.values()) or (done > 2 and not bad)
    is_over = done >= _most_of_a_kind(len(hosts)) or culprit_of_halves(evidence)
    if len(hosts) < _FEWEST_TO_HALVE or is_in_vain or is_over:
        return []
    # Dealt out in turn, the nodes that were in every bad half are split evenly.
    order = random.Random(done).sample(hosts, len(hosts))
    order.sort(key=lambda host: -len(evidence.of_host[host] & bad))
    dealt = (set(order[first : len(order) // 2 * 2 : 2]) for first in (0, 1))
    return [[host for host in hosts if host in half] for half in dealt]
