"""The soak in the journal, and what its records add up to.

attempt-N/soak-J-nodes.json   the nodes of its job J
attempt-N/soak-J-K.json       launch K of that job, with a few numbers for each node

Whole records of a day on hundreds of nodes would take gigabytes, so they are not kept.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path

from shakedown.core.decoding import read_json
from shakedown.core.files import write_atomically
from shakedown.core.hostlists import expanded
from shakedown.machine import Machine
from shakedown.measure.journal import Attempt
from shakedown.model import BuildInfo
from shakedown.plan.soak import JOB_PREFIX

NO_NODE = ""  # stands for the collectives, and takes the failures that no node was found for
WRONG_ANSWER = "wrong answer"
SeriesKey = tuple[str, int, int, int | None]  # member, nodes, position among its speeds, GPU


@dataclass(frozen=True)
class SoakJob:
    """What a job of the soak began with. Here and below, nodes go by the cluster's names."""

    fingerprints: dict[str, str]  # of each node with the mix
    machines: dict[str, Machine]  # those that are new or have changed
    builds: dict[str, BuildInfo] = field(default_factory=dict)
    down: dict[str, str] = field(default_factory=dict)  # with the reason
    aside: dict[str, str] = field(default_factory=dict)  # likewise


@dataclass(frozen=True)
class SoakLaunch:
    member: str  # of the mix, such as "burn precision=fp16"
    started: str
    seconds: float  # that it counts for
    passed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # with the reason
    down: list[str] = field(default_factory=list)  # out of service, so not tried
    speeds: dict[str, list[float]] = field(default_factory=dict)  # of each case and copy
    gpus: list[int] = field(default_factory=list)  # of each speed, if it is one GPU's
    flags: dict[str, list[str]] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)  # the paths of those that are kept
    is_collective: bool = False


@dataclass(frozen=True)
class Incident:
    member: str | None  # None: the node was lost
    date: str
    reason: str
    gpu: int | None = None
    log: str | None = None


@dataclass
class Account:
    """The soak of one node, or of the collectives."""

    up: float = 0.0
    down: float = 0.0
    covered: float = 0.0  # of the soak's time: up, or down while others went on
    incidents: list[Incident] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    # Each speed, with the time that was covered before it.
    series: dict[SeriesKey, list[tuple[float, float]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    why_down: str | None = None
    together: float = 0.0  # the part of `up` that was in collectives
    has_failed_together: bool = False


class Tally:
    """The sum of a soak's records, which are given to it in order."""

    def __init__(self) -> None:
        self.accounts: dict[str, Account] = defaultdict(Account)
        self.machines: dict[str, Machine] = {}
        self.builds: dict[str, BuildInfo] = {}
        self.aside: dict[str, str] = {}
        self.fingerprints: dict[str, str] = {}
        self.passing: set[str] = set()  # the members that have passed somewhere
        self.failing: dict[str, str] = {}  # those that never have, with the last reason
        self.last: SoakLaunch | None = None
        # These two are of the last attempt.
        self.seen: set[str] = set()  # the nodes that its jobs had
        self.useful_job = 0  # the number of its last job that added time

    @property
    def seconds(self) -> float:
        """The time soaked so far. Only launches count, and not the waits between jobs."""
        return max((account.covered for account in self.accounts.values()), default=0)

    def resume(self) -> None:
        """Start an attempt. If it mends a program that never ran, no node is to blame."""
        self.seen, self.useful_job = set(), 0
        for name, account in self.accounts.items():
            account.incidents = self.failures_of(name)

    def begin(self, job: SoakJob) -> None:
        """Take in a job. After a resumption, a node that has changed starts its time again."""
        for name, fingerprint in job.fingerprints.items():
            if name not in self.seen and self.fingerprints.get(name, fingerprint) != fingerprint:
                for own in (name, NO_NODE):
                    self.accounts[own] = Account(incidents=self.accounts[own].incidents)
        for name, why in job.down.items():
            self.accounts[name].why_down = why
        self.seen.update(job.fingerprints)
        self.fingerprints |= job.fingerprints
        self.machines |= job.machines
        self.builds |= job.builds
        self.aside = job.aside

    def add(self, launch: SoakLaunch) -> None:
        self.last = launch
        gained = launch.seconds if launch.passed else 0
        nodes = len(launch.passed) if launch.is_collective else 1
        for name, speeds in launch.speeds.items():
            account, gpus = self.accounts[name], launch.gpus[: len(speeds)]
            for position, (speed, gpu) in enumerate(zip_longest(speeds, gpus)):
                key = launch.member, nodes, position, gpu
                account.series[key].append((account.covered, speed))
        for name in launch.passed + ([NO_NODE] if launch.is_collective else []):
            self.accounts[name].up += gained
            self.accounts[name].covered += gained
            self.accounts[name].together += gained if launch.is_collective else 0
        for name, reason in launch.failed.items():
            copy = re.match(r"copy (\d+): ", reason)
            gpus = launch.gpus[int(copy[1]) - 1 :][:1] if copy else launch.gpus
            gpu = gpus[0] if len(set(gpus)) == 1 else None
            incident = Incident(launch.member, launch.started, reason, gpu, launch.logs.get(name))
            self.accounts[name].incidents.append(incident)
            self.accounts[name].has_failed_together |= launch.is_collective
        for name in (*launch.failed, *launch.down):
            self.accounts[name].down += launch.seconds if name in launch.failed else gained
            self.accounts[name].covered += gained
        for name, flags in launch.flags.items():
            self.accounts[name].flags.update(flags)
        if launch.passed:
            self.passing.add(launch.member)
            self.failing.pop(launch.member, None)
        elif launch.member not in self.passing:
            self.failing[launch.member] = next(iter(launch.failed.values()))

    def lose(self, names: Iterable[str], problem: str) -> None:
        """Take in a job that ended because it lost these nodes, or one that is not known."""
        date = self.last.started if self.last else ""
        for name in [*names] or [NO_NODE]:
            self.accounts[name].incidents.append(Incident(None, date, problem.partition("\n")[0]))

    def failures_of(self, name: str) -> list[Incident]:
        """A node's failures, without those of a program that never ran anywhere."""
        incidents = self.accounts[name].incidents
        return [i for i in incidents if i.member not in self.failing or WRONG_ANSWER in i.reason]


def commit(attempt: Attempt, job: str, name: str | int, record: SoakJob | SoakLaunch) -> None:
    text = json.dumps(asdict(record), separators=(",", ":"))
    write_atomically(attempt.folder / f"{job}-{name}.json", text + "\n")


def tally_of(attempts: list[Attempt]) -> Tally:
    tally = Tally()
    for attempt in attempts:
        paths = sorted(attempt.folder.glob(f"{JOB_PREFIX}*-nodes.json"), key=_numbers)
        jobs = [(_numbers(path)[0], read_json(SoakJob, path)) for path in paths]
        tally.resume()
        for position, (number, job) in enumerate(jobs):
            tally.begin(job)
            launches = attempt.folder.glob(f"{JOB_PREFIX}{number}-[0-9]*.json")
            for path in sorted(launches, key=_numbers):
                tally.add(launch := read_json(SoakLaunch, path))
                tally.useful_job = number if launch.passed else tally.useful_job
            problem = attempt.problem(f"job-{JOB_PREFIX}{number}") or ""
            if re.search(r"lost (a node|contact)", problem):
                found_down = [name for _, later in jobs[position + 1 :][:1] for name in later.down]
                lost = named_as_lost(problem) or found_down
                tally.lose((name for name in lost if name in job.fingerprints), problem)
    return tally


def named_as_lost(problem: str) -> list[str]:
    """The nodes that a job's end is put down to. Agents that one srun serves are lost together."""
    named = re.search(r"lost a node \((\S+) is down\)|lost contact with (\S+);", problem)
    return expanded(named[1] or named[2]) if named else []


def _numbers(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path.name)]
