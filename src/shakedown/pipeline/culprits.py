"""After a layer, the search for whatever spoils its cases on the whole machine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.components import component_of
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import MESSAGE_SIZE, number
from shakedown.analysis.evidence import LARGE_MESSAGE, can_show_fault
from shakedown.analysis.failures import ran_and_failed
from shakedown.analysis.known_good import Limit, hardware_of, path_of, shipped_limit
from shakedown.analysis.ratings import ratings
from shakedown.core.messages import say
from shakedown.core.wording import counted
from shakedown.measure.job import Allocation
from shakedown.measure.searches import round_id, search_launch
from shakedown.model import Search, SearchLaunch, case_id
from shakedown.model.dataset import Result
from shakedown.pipeline.review import Review, review_of
from shakedown.plan.resizing import resized
from shakedown.plan.types import Group, describe
from shakedown.search.conclusion import conclusion_of
from shakedown.search.evidence import Evidence
from shakedown.search.rounds import Round, searched

_FEWEST_NODES = 3  # of two, neither can be tried with another partner
# A group has hung when it takes this much longer than the slowest of its size that passed.
_HANG_FACTOR, _HANG_SECONDS = 5, 30


def with_culprits(allocation: Allocation, groups: list[Group], review: Review) -> Review:
    """The review after the searches. Once a node is named, the rest show whether it was all."""
    if review.spoilers or len(allocation.active) < _FEWEST_NODES:
        return review
    wanted = [each for group in groups for each in _wanted(allocation, group, review)]
    is_new = False
    for group, search in sorted(wanted, key=lambda each: not each[1].symptom):
        allocation.save(searches=allocation.record.searches | {group.id: search})
        what = describe(search.benchmark, search.params)
        why = "to find what spoils" if search.symptom else "by"
        say(f"Comparing equal groups of the {counted(len(search.hosts), 'node')}, {why} {what}")
        evidence = Evidence(searched(search, _Rounds(allocation, group, search).launch))
        is_new = is_new or bool(evidence.bad)
        if conclusion_of(evidence).culprits:
            break
    return review_of(allocation, review.layer, groups) if is_new else review


def _wanted(allocation: Allocation, group: Group, review: Review) -> Iterator[tuple[Group, Search]]:
    """The group's search if it needs one, with only the cases that it is to launch."""
    # A test of ports is one launch, which a bad node can end for them all.
    pairing, count = group.layout.pairing, len(allocation.active)
    is_whole = group.layout.nodes >= count if pairing else group.layout.nodes == count
    if not is_whole or (group.any_nodes and not pairing) or group.timings:
        return
    context = review.health.context
    cases = {case_id(group.benchmark, case.params): case for case in group.cases}
    rows = [
        row
        for row in context.dataset.of_kind("performance")
        if row.case_id in cases and component_of(row).kind == "network"
    ]
    failed = [r for r in rows if ran_and_failed(r) and (pairing or not r.has("point_to_point"))]
    limits = {one.row.key: one.limit for one in ratings(context) if one.is_slow}
    timed = max(
        (row for row in rows if _is_large_collective(row) and can_show_fault(row, context.dataset)),
        key=lambda row: (row.key in limits, row.has("summary"), number(row, MESSAGE_SIZE)),
        default=None,
    )
    if not (chosen := [timed, *failed] if timed else failed):
        return
    hosts = {allocation.names[node]: allocation.machines[node].host for node in allocation.active}
    members = allocation.attempt.header.cluster.members
    search = Search(
        list(hosts.values()),
        "failed" if failed else None,
        group.benchmark,
        (failed or chosen)[0].params,
        {hosts[each.host]: each.switches for each in members if each.host in hosts},
        timed.metric if timed else None,
    )
    group = replace(group, cases=[cases[id_] for id_ in dict.fromkeys(r.case_id for r in chosen)])
    if timed and timed.key in limits:
        search = replace(search, symptom=search.symptom or "slow")
    pair = _resized(allocation, group, 2)
    if timed and (limit := _limit_of(pair, timed, limits.get(timed.key), context)):
        least = limit.value if timed.better == "higher" else 1 / limit.value
        search = replace(search, least_speed=least)
    yield group, search


def _limit_of(
    pair: Group | None, whole: Result, missed: Limit | None, context: Context
) -> Limit | None:
    """A pair's limit: the reference that the whole missed, or else its own share of the peak."""
    if not pair or (missed and missed.basis == "reference"):
        return missed
    case = pair.cases[0]
    row = replace(whole, params=case.params, resolved=whole.resolved | case.resolved)
    on = hardware_of(row, context)
    return shipped_limit(row, on, path_of(row, on, {}), context) or missed


def _resized(allocation: Allocation, group: Group, count: int) -> Group | None:
    """The group on this many nodes, if all its cases can run there."""
    header, machine = allocation.attempt.header, allocation.attempt.plan.machine
    made = resized(group, count, header.setup, machine, header.cluster)
    return made if made and len(made.cases) == len(group.cases) else None


def _is_large_collective(row: Result) -> bool:
    """Whether it is the rate or the time of a collective whose links set it, and not its steps."""
    definition = row.definition
    is_collective = definition.tagged("pattern") and not row.has("point_to_point")
    is_large = (number(row, MESSAGE_SIZE) or 0) >= LARGE_MESSAGE
    return bool(is_collective) and is_large and row.metric == definition.headline


@dataclass
class _Rounds:
    allocation: Allocation
    group: Group
    search: Search
    _slowest: tuple[int, float] = (0, 0)  # a size, and the longest launch of it that passed

    def launch(self, number: int, sets: Round) -> list[SearchLaunch]:
        allocation, size = self.allocation, len(sets[0])
        if not (group := _resized(allocation, self.group, size)):
            say(f"It cannot run on {counted(size, 'node')}")
            return []
        seconds = self._slowest[1] if self._slowest[0] == size else 0
        limit = round(_HANG_SECONDS + _HANG_FACTOR * seconds) if seconds else group.time_limit
        name = round_id(self.group.id, number)
        group = replace(group, id=name, block=name, repeats=1, max_repeats=0, energy=False)
        group = replace(group, time_limit=min(limit, group.time_limit))
        positions = {allocation.machines[node].host: node for node in allocation.active}
        places = [sorted(positions[host] for host in hosts) for hosts in sets]
        label = f"search, round {number}, {counted(len(sets), 'group')}"
        benchmark, launches = allocation.attempt.header.setup.benchmarks[group.benchmark], []
        for place, records in zip(places, allocation.measure(group, places, label), strict=True):
            for record in records:
                hosts = [allocation.machines[node].host for node in place]
                launches.append(search_launch(self.search, number, hosts, record, benchmark))
                seconds = seconds if launches[-1].reason else max(seconds, record.seconds)
        self._slowest = size, seconds
        return launches
