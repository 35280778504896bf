"""A job's readings of its nodes' counters, in the journal.

attempt-N/counters-JOB-K.json has the parts whose readings have changed since the file before it,
so a job that is killed keeps all but its last minute.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, replace

from shakedown.core.decoding import from_data, read_json
from shakedown.machine import Machine
from shakedown.machine.readings import Reading, condensed
from shakedown.measure.agent_client import Nodes
from shakedown.measure.journal import Attempt

INTERVAL = 60.0  # seconds between readings, while no launch fails


@dataclass(frozen=True)
class NodeReadings:
    host: str
    readings: list[Reading]


@dataclass(frozen=True)
class CounterRecord:
    job: str
    time: float  # Unix
    changes: list[NodeReadings]


class CounterLog:
    def __init__(self, attempt: Attempt, job: str, nodes: Nodes, machines: list[Machine]) -> None:
        self._attempt, self._job, self._nodes = attempt, job, nodes
        self._hosts = [machine.host for machine in machines]
        self._saved: dict[object, object] = {}
        self._files, self._last = 0, time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._last >= INTERVAL

    def take(self) -> None:
        answers = self._nodes.ask("counters", range(len(self._hosts)))
        changes = []
        for host, answer in zip(self._hosts, answers, strict=True):
            readings = from_data(list[Reading], answer, "an agent")
            if changed := [one for one in readings if self._is_news(host, one)]:
                changes.append(NodeReadings(host, changed))
        if changes:
            self._files += 1
            record = CounterRecord(self._job, time.time(), changes)
            self._attempt.save(f"counters-{self._job}-{self._files}.json", record)
        self._last = time.monotonic()

    def _is_news(self, host: str, reading: Reading) -> bool:
        before = self._saved.get((host, reading.part))
        self._saved[host, reading.part] = now = reading.values, reading.rises
        return now != before


def with_readings(machines: dict[str, Machine], attempts: list[Attempt]) -> list[Machine]:
    """The nodes with every job's readings. One that a resumed run left stays if any rose."""
    by_host: dict[str, dict[object, Reading]] = defaultdict(dict)
    for attempt in attempts:
        for record in _records(attempt):
            for node in record.changes:
                job = attempt.folder, record.job
                by_host[node.host] |= {(job, one.part): one for one in node.readings}
    left = {
        host
        for host in by_host.keys() - machines.keys()
        if any(reading.rises for reading in by_host[host].values())
    }
    jobs = (job for attempt in attempts if left for job in attempt.job_records())
    earlier = {one.host: one for job in jobs for one in job.machines if one.host in left}
    return [
        _described(machine, condensed(by_host[host].values()))
        for host, machine in (machines | earlier).items()
    ]


def errors_counted(attempts: list[Attempt], jobs: str) -> dict[str, float]:
    """By node, the rises of its counters in the jobs whose names start so, if any could be read."""
    rises: dict[tuple[str, Attempt, str, object], dict[str, int]] = {}
    for attempt in attempts:
        for record in _records(attempt, jobs):
            for node in record.changes:
                readable = (one for one in node.readings if one.values)
                rises |= {(node.host, attempt, record.job, r.part): r.rises for r in readable}
    errors: dict[str, float] = defaultdict(float)
    for (host, *_), own in rises.items():
        errors[host] += sum(count for name, count in own.items() if name != "throttled_samples")
    return dict(errors)


def _records(attempt: Attempt, jobs: str = "") -> list[CounterRecord]:
    records = (read_json(CounterRecord, p) for p in attempt.folder.glob(f"counters-{jobs}*.json"))
    return sorted(records, key=lambda record: record.time)


def _described(machine: Machine, readings: list[Reading]) -> Machine:
    """The node with its readings, and each link's width under load: the probe saw it idle."""
    lanes = {reading.uuid: reading.values.get("loaded_pcie_width", 0) for reading in readings}
    gpus = [
        replace(gpu, pcie=replace(gpu.pcie, width=lanes[gpu.uuid]))
        if lanes.get(gpu.uuid, 0) > (gpu.pcie.width or 0)
        else gpu
        for gpu in machine.gpus
    ]
    return replace(machine, gpus=gpus, readings=readings)
