"""Each part's record over all the runs and imports of its system."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product

from shakedown.analysis.components import Component, on_node
from shakedown.machine import Gpu, Machine
from shakedown.machine.readings import Diagnostic, Reading
from shakedown.model.dataset import Dataset, configuration_name


@dataclass
class PartRecord:
    component: Component
    machine: Machine  # as last described
    uuid: str | None = None
    gpu: Gpu | None = None
    values: dict[str, int] = field(default_factory=dict)  # each as last read
    readable: set[str] = field(default_factory=set)  # in its last run, or imported since
    rises: list[tuple[str, Reading]] = field(default_factory=list)  # with their runs

    def present(self, name: str) -> int | None:
        """The value, unless its last run did not read it."""
        return self.values[name] if name in self.readable else None


def part_records(dataset: Dataset) -> list[PartRecord]:
    """The records. A part keeps its own until another takes its place, even if it has gone."""
    by_place: dict[Hashable, PartRecord] = {}
    by_uuid: dict[Hashable, tuple[Hashable, PartRecord]] = {}
    for run, system, node, machine in _descriptions(dataset):
        gpus, seen = {str(gpu.index): gpu for gpu in machine.gpus}, set()
        for reading in _in_order(machine):
            kind, is_gpu = reading.kind, reading.kind == "gpu"
            component = on_node(
                system, machine.host, kind, int(reading.name) if is_gpu else reading.name
            )
            place = node, kind, reading.pci_address or reading.name
            record = by_place.get(place)
            if is_gpu and reading.uuid and (known := by_uuid.get((node, reading.uuid))):
                former, record = known
                if former != place and by_place.get(former) is record:  # it has changed slots
                    del by_place[former]
            elif record is None or (record.uuid and reading.uuid not in (None, record.uuid)):
                record = PartRecord(component, machine)
            by_place[place] = record
            by_uuid[node, reading.uuid] = place, record
            if machine.is_probed and id(record) not in seen:
                record.readable = set()
                record.values |= {"thermal_slowdown": 0, "hardware_slowdown": 0}  # see its flags
            seen.add(id(record))
            record.component, record.machine = component, machine
            record.uuid = reading.uuid or record.uuid
            gpu = gpus.get(reading.name) if is_gpu else None
            if gpu and gpu.uuid == reading.uuid and (gpu.name or not record.gpu):
                record.gpu = gpu
            record.values |= reading.values
            record.readable |= reading.values.keys()
            if reading.rises:
                record.rises.append((run, reading))
    _forget_retested(by_place.values(), dataset)
    return list(by_place.values())


def _forget_retested(records: Iterable[PartRecord], dataset: Dataset) -> None:
    """Drops what was counted before a retest that put the node through the same benchmarks.

    A new cable or memory module cannot be seen, and a state is judged as last read anyway.
    """
    retests = [run for run in dataset.runs.values() if run.retest and run.finished]
    passed, tried = defaultdict(set), defaultdict(set)
    for row in dataset.history if retests else []:
        for host in row.nodes if row.status != "skipped" and row.kind == "performance" else []:
            if row.is_on_one_node:
                tried[row.run, host].add(row.benchmark)
            if row.status == "ok":
                passed[row.run, host].add(row.benchmark)
    for record, retest in product(records, retests):
        host, attendance = record.machine.host, dataset.attendance.get(record.component.system)
        if attendance and attendance.name(host) in attendance.retested(retest):
            record.rises = [
                (run, reading)
                for run, reading in record.rises
                if dataset.ages[run] >= dataset.ages[retest.id]
                or not passed[retest.id, host]
                or not tried[run, host] <= passed[retest.id, host]
            ]


def latest_diagnostics(dataset: Dataset) -> list[tuple[Component, Diagnostic]]:
    """DCGM's last verdict of each test on each GPU. Within one file, a failure stands."""
    latest: dict[Hashable, dict[int | None, tuple[Component, Diagnostic]]] = {}
    for _, system, node, machine in _descriptions(dataset):
        tested = [one for one in machine.diagnostics if one.status != "skip"]
        for one in tested:
            known = latest.setdefault((node, one.test), {})
            for gpu in [*known] if one.gpu is None else {one.gpu, None}:
                known.pop(gpu, None)
        for one in sorted(machine.diagnostics, key=lambda one: one.status == "fail"):
            known = latest.setdefault((node, one.test), {})
            if one.status != "skip" or not known.keys() & {one.gpu, None}:
                ids = () if one.gpu is None else (one.gpu,)
                known[one.gpu] = on_node(system, machine.host, "gpu", *ids), one
    return [verdict for known in latest.values() for verdict in known.values()]


def _descriptions(dataset: Dataset) -> Iterator[tuple[str, str, Hashable, Machine]]:
    """The machines, oldest first, with run, system and node. Nameless ones may be two nodes."""
    for run in dataset.runs.values():
        system = configuration_name(run.system, run.labels)
        for number, machine in enumerate(dataset.machines.get(run.id, [])):
            uuid = next((gpu.uuid for gpu in machine.gpus), None)
            yield run.id, system, (system, machine.host or uuid or (run.id, number)), machine


def _in_order(machine: Machine) -> Iterator[Reading]:
    """A node's readings, with what its description says of each part that is still there."""
    if not (machine.is_probed or machine.readings):
        return
    present = {gpu.uuid for gpu in machine.gpus}
    gone = [one for one in machine.readings if one.kind == "gpu" and one.uuid not in present]
    yield from gone
    for gpu in machine.gpus:
        watts = {"power_limit_w": gpu.power_limit_w}
        watts["default_power_limit_w"] = gpu.default_power_limit_w
        values = {name: round(value) for name, value in watts.items() if value}
        yield Reading("gpu", str(gpu.index), gpu.uuid, gpu.pci_address, values)
    for nic in machine.nics:
        if nic.rdma and nic.active:
            yield Reading("port", nic.name, values={"unmanaged": 0})
    yield from (one for one in machine.readings if one.kind != "gpu" or one.uuid in present)
