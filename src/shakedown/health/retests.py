"""What a system's results leave to be measured again, and with which partners."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from shakedown.analysis.dimensions import cases_of, grouped
from shakedown.health.faults import Fault
from shakedown.health.verdict import health_of
from shakedown.machine.cluster import Cluster
from shakedown.model import FEWER_NODES, SOAK, FormerFault, Retest, case_id
from shakedown.model.dataset import Dataset, Result
from shakedown.plan.retesting import link_test
from shakedown.topics.rollcall import Untested

_PARTNERS = 4  # one slow link cannot be laid on either end


class Outstanding:
    """One configuration's faults and gaps. Its nodes have the cluster's names."""

    def __init__(self, dataset: Dataset, system: str, cluster: Cluster) -> None:
        self._health = health = health_of(dataset)
        self._dataset, self._cluster = health.context.dataset, cluster
        self._attendance = self._dataset.attendance[system]
        self._names = {self._attendance.name(each.host): each.host for each in cluster.members}
        self._cases = cases_of(self._dataset.primary)
        symptoms = [one for fault in health.faults for one in fault.symptoms + fault.effects]
        lost = (row for row in self._cases if row.is_outdated or "incomplete" in row.flags)
        rows = [*lost, *(row for one in (*symptoms, *health.not_tested) for row in one.rows)]
        self._bad = {(row.run, row.case_id) for row in rows}

    def node_called(self, name: str) -> str:
        """The cluster's name for a node, which results and users may write with its domain."""
        return self._names.get(self._attendance.name(name), name)

    def failed_nodes(self) -> list[str]:
        """The nodes that are faulty or lack results, among those that runs are asked to cover."""
        found = {host for fault in self._health.faults for host in self._hosts_of(fault)}
        found |= self._untested()
        # A doubt whether a node has GPUs at all is one that no retest settles.
        gaps = (
            gap
            for gap in self._health.not_tested
            if not (isinstance(gap, Untested) and gap.why.kind == "gpu-missing")
        )
        parts = (part for gap in gaps for part in gap.components)
        found.update(self.node_called(part.hosts[0]) for part in parts if len(part.hosts) == 1)
        bad = sorted(filter(self._is_bad, self._cases), key=lambda row: len(row.nodes))
        for row in bad:
            nodes = self._nodes(row.nodes)
            if (_is_link(row) or not _is_anywhere(row)) and found.isdisjoint(nodes):
                found.update(nodes)
        members = self._cluster.members
        return [one.host for one in members if one.host in found and one.left_out != "not-chosen"]

    def failed_studies(self) -> set[str]:
        runs = (self._dataset.runs[row.run] for row in self._cases if self._is_bad(row))
        return {run.study["name"] for run in runs if run.study.get("name")}

    def retest(self, hosts: list[str], *, all_failed: bool) -> Retest:
        """The retest of these nodes; with `all_failed`, also of failed cases on others."""
        own, faults = set(hosts), self._health.faults
        spoiling = [self._hosts_of(one) for one in faults if one.spoils_others]
        # The fault of a path or a switch keeps none of its nodes out.
        avoided = {*self._untested(), *(nodes[0] for nodes in spoiling if len(nodes) == 1)} - own
        usable = [name for name in self._cluster.nodes if name not in avoided]
        spoilers = own.intersection(host for nodes in spoiling for host in nodes)
        again, kept = {}, []
        for row in (row for row in self._cases if _is_anywhere(row) and not _is_link(row)):
            nodes = self._nodes(row.nodes)
            is_touched = not own.isdisjoint(nodes)
            # A day of the whole machine is not repeated for a node that passed its collectives.
            was_spoilt = row.benchmark != SOAK and not spoilers.isdisjoint(nodes)
            is_due = (
                (self._is_bad(row) and (all_failed or is_touched))
                or (is_touched and (len(nodes) == 1 or was_spoilt))
                or self._lacked_nodes(row, len(usable))
            )
            if is_due and len(nodes) <= len(usable):
                again[row.case_id] = nodes
            elif nodes:
                kept.append(row.case_id)
        bisections = (row for row in self._cases if _is_link(row) and row.has("bisection"))
        for test, rows in grouped(bisections, _test_of).items():  # a case on the whole machine
            had = {name for row in rows for name in self._nodes(row.nodes)}
            is_bad = any(map(self._is_bad, rows)) and (all_failed or own & had)
            lacked = own - had if FEWER_NODES in rows[0].flags else own - self._offered(rows[0])
            if is_bad or spoilers & had or lacked:
                again[test] = []
            else:
                kept.append(test)
        broken = (r for r in self._cases if r.has("all_pairs") and not _is_link(r) and not r.value)
        links = (row for row in self._cases if _is_link(row) and not row.has("bisection"))
        linked = set(map(_test_of, links)) - set(map(_test_of, broken))
        are_few = 2 * len(hosts) <= len(usable)  # or else the study's own rounds are quicker
        return Retest(
            hosts,
            sorted(avoided),
            self._pairs(hosts, usable) if are_few else [],
            sorted(linked) if are_few else [],
            again,
            kept,
            [self._former(fault) for fault in faults if own.intersection(self._hosts_of(fault))],
        )

    def _pairs(self, hosts: list[str], usable: list[str]) -> list[list[str]]:
        """Each node with its partners: first those over a bad link, or that have no other."""
        earlier, bad = defaultdict(set), defaultdict(set)
        for row in filter(_is_link, self._cases):
            ends = self._nodes(row.nodes)
            for one, other in (ends[:2], ends[1::-1]):
                earlier[one].add(other)
                if self._is_bad(row):
                    bad[one].add(other)
        idle = {one.host for one in self._cluster.members if one.state in (None, "idle")}
        own, uses, pairs = set(hosts), Counter[str](), list[list[str]]()
        for host in hosts:
            first = bad[host] if len(bad[host]) < _PARTNERS else set()
            first = first | {other for other in earlier[host] if earlier[other] <= own}
            ranks = {
                n: (n not in first, n in own, n not in bad[host], n not in idle, uses[n], place)
                for place, n in enumerate(usable)
                if n != host
            }
            for partner in sorted(ranks, key=ranks.__getitem__)[:_PARTNERS]:
                uses[partner] += 1
                pairs.append(sorted([host, partner], key=usable.index))
        return [list(pair) for pair in dict.fromkeys(map(tuple, pairs))]

    def _lacked_nodes(self, row: Result, usable: int) -> bool:
        """Whether it ran on all the nodes that its run had for it, and there are more now."""
        had, offered = len(row.nodes), len(self._offered(row))
        asked, most = row.params.get("nodes"), min(usable, self._cluster.most_nodes)
        is_short = had < most and (had > 1 or row.benchmark == SOAK)
        return is_short and (asked == offered or FEWER_NODES in row.flags)

    def _offered(self, row: Result) -> set[str]:
        """The nodes that its run could use."""
        run = self._dataset.runs[row.run]
        usable = {member.host for member in run.roll if not member.left_out}
        return usable.difference(run.retest.avoided if run.retest else ())

    def _untested(self) -> set[str]:
        """The nodes with no value of their own, or none since a run found them busy."""
        newest: dict[str, int] = {}
        for row in self._cases:
            if row.status == "ok" and len(row.nodes) == 1:
                host = self.node_called(row.nodes[0])
                newest[host] = max(newest.get(host, -1), self._dataset.ages[row.run])
        runs = self._attendance.runs
        busy = {
            member.host
            for age, run in runs.items()
            for member in run.roll
            if member.left_out == "busy" and not run.retest and newest.get(member.host, -1) < age
        }
        gaps = (gap for gap in self._health.not_tested if not gap.rows)
        parts = (part for gap in gaps for part in gap.components if part.kind == "node")
        return busy | {host for part in parts for host in self._nodes(part.hosts)}

    def _former(self, fault: Fault) -> FormerFault:
        part, kinds = fault.component, sorted({symptom.kind for symptom in fault.symptoms})
        return FormerFault(self._hosts_of(fault), part.kind, list(part.ids), kinds)

    def _is_bad(self, row: Result) -> bool:
        return (row.run, row.case_id) in self._bad

    def _hosts_of(self, fault: Fault) -> list[str]:
        return self._nodes(fault.component.hosts)

    def _nodes(self, names: Iterable[str]) -> list[str]:
        return list(map(self.node_called, names))


def _is_link(row: Result) -> bool:
    return row.kind == "link" and len(row.nodes) > 1


def _is_anywhere(row: Result) -> bool:
    """Whether the case is the same on whichever nodes it runs."""
    return row.case_id == case_id(row.benchmark, row.params)


def _test_of(row: Result) -> str:
    ends = row.definition.endpoints
    return link_test(row.benchmark, {n: v for n, v in row.params.items() if n not in ends})
