"""What each node's hardware counted. A counter that cannot be read passes nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.facts import Evidence, Observation, against, unseen
from shakedown.acceptance.requirements import Requirement
from shakedown.analysis.components import Component, on_node
from shakedown.analysis.counter_rules import RULES, Rule
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.inventory import working_ports
from shakedown.analysis.part_records import PartRecord, part_records
from shakedown.core.wording import listing
from shakedown.document.components import component_names, part_name
from shakedown.machine.readings import PartKind
from shakedown.model import Scalar
from shakedown.model.dataset import configuration_name


@dataclass(frozen=True)
class _Counter:
    part: PartKind
    rises: tuple[str, ...] = ()  # counted during jobs
    totals: tuple[str, ...] = ()  # counted whenever they arose
    shown_by: str | None = None

    def is_readable(self, record: PartRecord) -> bool:
        sets = filter(None, [self.rises, self.totals])
        rules = (Rule("", "", self.part, names, shown_by=self.shown_by) for names in sets)
        return all(rule.is_readable(record) for rule in rules)

    def count(self, record: PartRecord) -> int:
        def risen(name: str) -> int:
            return sum(reading.rises.get(name, 0) for _, reading in record.rises)

        # An imported reading is of one moment, and has only totals.
        whole = self.totals if record.machine.is_probed else (*self.rises, *self.totals)
        totals = {name: record.values.get(name, 0) for name in whole}
        return sum(max(risen(name), totals.get(name, 0)) for name in (*self.rises, *self.totals))


def _watched_for(check: str) -> tuple[str, ...]:
    return tuple(name for rule in RULES if rule.check == check for name in rule.values)


_COUNTERS = {
    "Xid events": _Counter("gpu", _watched_for("Xid events"), shown_by="xids"),
    "ECC errors": _Counter("gpu", ("ecc_corrected",), ("ecc_uncorrected",)),
    "uncorrectable ECC errors": _Counter("gpu", totals=("ecc_uncorrected",)),
    "remapped rows": _Counter("gpu", totals=("rows_corrected", "rows_uncorrected")),
    "PCIe replays": _Counter("gpu", _watched_for("PCIe replays")),
    "NVLink errors": _Counter("gpu", _watched_for("NVLink errors")),
    "throttling": _Counter("gpu", ("throttled_samples",)),
    "link drops": _Counter("port", _watched_for("RDMA link drops")),
    "port errors": _Counter("port", _watched_for("RDMA port errors")),
    "memory errors": _Counter("memory", ("ecc_corrected",), ("ecc_uncorrected",)),
    "uncorrectable memory errors": _Counter("memory", totals=("ecc_uncorrected",)),
}


def observe(asked: Requirement, nodes: list[Component], delivery: Delivery) -> Evidence:
    counter = _COUNTERS[asked.fact]
    records = (one for one in part_records(delivery.dataset) if one.component.kind == counter.part)
    by_node = grouped(records, lambda record: tuple(delivery.nodes_with(record.component)))
    found = (_on_node(asked, node, by_node.get((node,), []), delivery) for node in nodes)
    none = Observation([], "not measured", why="no node has a part with this counter")
    notes = _history(counter, by_node, set(nodes), delivery)
    return Evidence([one for own in found for one in own] or [none], list(notes))


def _history(
    counter: _Counter,
    records: dict[tuple[Component, ...], list[PartRecord]],
    scope: set[Component],
    delivery: Delivery,
) -> Iterator[str]:
    """What was counted before a retest, or on a part that has since been replaced."""
    counting = {id(one) for own in records.values() for record in own for _, one in record.rises}
    for run in delivery.dataset.runs.values():
        system, past = configuration_name(run.system, run.labels), Counter[Component]()
        for machine in delivery.dataset.machines.get(run.id, []):
            for one in machine.readings:
                if one.rises and one.kind == counter.part and id(one) not in counting:
                    rise = sum(one.rises.get(name, 0) for name in (*counter.rises, *counter.totals))
                    for node in scope & {*delivery.nodes_with(on_node(system, machine.host))}:
                        past[node] += rise
        if past := +past:
            where = component_names(past)
            yield f"run {run.id} counted {past.total():,} on {where}, before a repair or retest"


def _on_node(
    asked: Requirement, node: Component, records: list[PartRecord], delivery: Delivery
) -> Iterator[Observation]:
    counter, history = _COUNTERS[asked.fact], delivery.nodes[node]
    counts = {record.component.ids[0]: counter.count(record) for record in records}
    total = sum(map(counter.count, records))
    if against(asked.limit, total) == "fail":
        where = (f"{n:,} on {part_name(counter.part, [name])}" for name, n in counts.items() if n)
        yield Observation([node], "fail", f"{total:,}", listing(where))
        return
    if node not in delivery.machines or (counter.rises and node not in delivery.tested):
        yield unseen(node, delivery, "its counters were not read during a test")
        return
    fitted: dict[PartKind, list[Scalar]] = {
        "gpu": list(history.gpus),
        "port": [nic.name for nic in working_ports(history)],
        "memory": list(counts),
    }
    read = {record.component.ids[0] for record in records if counter.is_readable(record)}
    unread = [name for name in fitted[counter.part] if name not in read]
    is_due = counter.part == "memory" or delivery.expected(node, counter.part)
    if unread or (is_due and not read):
        yield unseen(node, delivery, f"it cannot be read for {part_name(counter.part, unread)}")
    elif read:
        yield Observation([node], "pass", f"{total:,}")
