"""The smallest parts that a search's evidence allows to be named, whether or not it finished."""

from dataclasses import dataclass, replace
from typing import Literal

from shakedown.search.evidence import Evidence, Suspect

# What is left when nothing can be named, in the launches of pairs or of larger groups.
Pattern = Literal["every-pair", "some-pairs", "large-groups", "whole-only", "not-again"]


@dataclass(frozen=True)
class Conclusion:
    named: list[Suspect]
    pattern: Pattern | None = None

    @property
    def culprits(self) -> list[str]:
        return [suspect.hosts[0] for suspect in self.named if suspect.kind == "node"]


def conclusion_of(evidence: Evidence) -> Conclusion:
    implicated, unconfirmed = evidence.implicated, evidence.unconfirmed
    apart = [one for one in implicated if one.kind == "node" and one.hosts[0] in unconfirmed]
    named = [one for one in implicated if one not in apart]
    if apart:
        hosts = {host for one in apart for host in (*one.hosts, *unconfirmed[one.hosts[0]])}
        hosts -= {host for one in named for host in one.hosts if one.kind != "set"}
        apart += [one for one in named if one.kind == "set"]
        hosts |= {host for one in apart for host in one.hosts}
        named = [one for one in named if one.kind != "set"]
        launches = frozenset(n for one in apart for n in one.launches)
        ordered = tuple(host for host in evidence.hosts if host in hosts)
        named.append(Suspect("set", ordered, None, launches))
    if named := named or culprit_of_halves(evidence):
        return Conclusion(named)
    bad_sizes = {len(evidence.launches[n].hosts) for n in evidence.bad}
    if evidence.pairs and evidence.pairs <= evidence.bad:
        # A crash everywhere is likelier the program's doing, and a missed limit the machine's.
        if any(launch.reason for launch in evidence.launches):
            return Conclusion([], "every-pair")
        return Conclusion([Suspect("all", tuple(evidence.hosts), None, frozenset(evidence.pairs))])
    if not bad_sizes or 2 in bad_sizes:
        return Conclusion([], "some-pairs" if bad_sizes else "not-again")
    return Conclusion([], "whole-only" if bad_sizes == {len(evidence.hosts)} else "large-groups")


def halves_of(evidence: Evidence) -> set[int]:
    sizes = enumerate(len(launch.hosts) for launch in evidence.launches)
    return {number for number, size in sizes if 2 < size < len(evidence.hosts)}


def culprit_of_halves(evidence: Evidence) -> list[Suspect]:
    """The one node that was in every bad half, if chance does not explain that."""
    halves = halves_of(evidence)
    bad = halves & evidence.bad
    common = [host for host, own in evidence.of_host.items() if bad <= own]
    if len(common) != 1:
        return []
    suspect, own = Suspect("node", (common[0],)), evidence.of_host[common[0]] & halves
    is_sure = evidence.stands_out(own, 0, len(halves - own))
    return [replace(suspect, launches=frozenset(own))] if is_sure else []
