"""A run's folder under raw/. No launch in it is ever overwritten.

raw/RUN/attempt-N/                            one a start or resume: source, plan, jobs, counters
raw/RUN/launches/GROUP/FINGERPRINT/R-T.json   the record of repeat R, try T, beside its output
"""

import io
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from shakedown.build.program import Program
from shakedown.config.setup import Setup
from shakedown.core.decoding import read_json, write_json
from shakedown.core.files import write_atomically
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.measure.launch_index import note_launch
from shakedown.measure.masking import Mask
from shakedown.measure.records import Assignment, JobRecord, LaunchRecord
from shakedown.measure.vault import Vault
from shakedown.measure.withholding import is_marker, values_in
from shakedown.model import Evidence
from shakedown.plan.types import Group, Job, Plan
from shakedown.software.containers import Engine

DATABASE = "results.sqlite"  # beside raw/
_SUFFIXES = (".out", ".err", ".sh", ".json")
_FIRST_TRY = re.compile(r"(\d+)-1\.json")


@dataclass(frozen=True)
class Header:
    started: str
    session: str  # Nextflow's, which -resume keeps
    version: str
    revision: str
    setup: Setup
    cluster: Cluster
    origin: Literal["measured", "synthetic"] = "measured"


@dataclass(frozen=True)
class Probed:
    machine: Machine
    engine: Engine | None


@dataclass(frozen=True)
class KeptSource:
    """What an attempt started with."""

    folder: Path

    @property
    def pipeline(self) -> Path:
        return self.folder / "pipeline"

    @property
    def benchmarks(self) -> Path:
        """The user's own."""
        return self.folder / "benchmarks"

    @property
    def study(self) -> Path:
        return self.folder / "study.yaml"

    @property
    def caveats(self) -> list[str]:
        """How it falls short of what ran."""
        path = self.folder / "caveats.txt"
        return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []

    def add_caveats(self, caveats: list[str]) -> None:
        if caveats:
            lines = "".join(f"{line}\n" for line in self.caveats + caveats)
            write_atomically(self.folder / "caveats.txt", lines)


@dataclass(frozen=True)
class Attempt:
    folder: Path

    @property
    def source(self) -> KeptSource:
        return KeptSource(self.folder / "source")

    @property
    def run(self) -> "RunFolder":
        return RunFolder(self.folder.parent)

    @property
    def owner(self) -> str:
        return f"{self.run.id}/{self.folder.name}"

    @cached_property
    def vault(self) -> Vault:
        return Vault(self.run.id)

    @cached_property
    def mask(self) -> Mask:
        """The mask for its withheld values, which are at hand only while it runs."""
        recorded = values_in([asdict(self.header.setup.site), asdict(self.header.setup.study)])
        withheld = ((name, value) for name, value in recorded if name and is_marker(value))
        return Mask.of((name, self.vault.value_of(name, value)) for name, value in withheld)

    @cached_property
    def header(self) -> Header:
        return read_json(Header, self.folder / "header.json")

    @cached_property
    def probed(self) -> Probed:
        return read_json(Probed, self.folder / "probe.json")

    @cached_property
    def plan(self) -> Plan:
        return read_json(Plan, self.folder / "plan.json")

    @cached_property
    def programs(self) -> dict[str, Program]:
        return read_json(dict[str, Program], self.folder / "programs.json")

    def own_name(self, node: str) -> str:
        """The results' name for a node that no job probed: the cluster's, with any domain."""
        short, dot, domain = self.plan.machine.host.partition(".")
        return node + dot + domain if short in self.header.cluster.nodes else node

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def save(self, name: str, value: object) -> None:
        write_json(self.folder / name, value)

    def save_log(self, name: str, text: str) -> Path:
        """Save a log, and return its path under --outdir."""
        path = self.folder / f"{name}.log"
        write_atomically(path, text)
        return path.relative_to(self.run.outdir)

    def jobs(self) -> list[Job]:
        """The plan's jobs, and those for the nodes that they had to start without."""
        later = (
            read_json(list[Job], path) for path in sorted(self.folder.glob("follow-up-*.json"))
        )
        planned = self.plan.jobs if self.has("plan.json") else []
        return planned + [job for jobs in later for job in jobs]

    def job_records(self) -> list[JobRecord]:
        return [read_json(JobRecord, path) for path in sorted(self.folder.glob("job-*.json"))]

    def groups_of(self, records: list[JobRecord]) -> dict[str, Group]:
        """By id, the plan's groups and those that these jobs added."""
        added = (group for record in records for group in record.groups)
        return {group.id: group for group in (*self.plan.groups, *added)}

    def note_problem(self, subject: str, problem: str) -> None:
        write_atomically(self.folder / f"{subject}.problem", problem)

    def problem(self, subject: str) -> str | None:
        path = self.folder / f"{subject}.problem"
        return path.read_text() if path.exists() else None


@dataclass(frozen=True)
class RunFolder:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def outdir(self) -> Path:
        return self.folder.parents[1]

    def attempts(self) -> list[Attempt]:
        """The run's attempts, oldest first."""
        headers = self.folder.glob("attempt-*/header.json")
        return [Attempt(path.parent) for path in sorted(headers, key=_attempt_number)]

    def next_attempt(self) -> Attempt:
        return Attempt(self.folder / f"attempt-{len(self.attempts()) + 1}")

    def tries(self, assignment: Assignment, repeat: int) -> list[Path]:
        """The records of this launch, oldest first. There are several only after a failure."""
        paths: list[Path] = []
        while (path := self._record(assignment, repeat, len(paths) + 1)).exists():
            paths.append(path)
        return paths

    def files_by_repeat(self, assignment: Assignment) -> dict[int, list[list[Evidence]]]:
        """Each launch's tries, oldest first: standard output, the other logs, and the record."""
        # Plain strings, because with a cluster's files pathlib takes longer than the reading.
        place = f"{self.folder.parent.name}/{self.id}/{launches_of(assignment)}"
        folder, names = f"{self.folder}/{launches_of(assignment)}", set[str]()
        with suppress(FileNotFoundError):
            names.update(path.name for path in os.scandir(folder))
        found: dict[int, list[list[Evidence]]] = {}
        for repeat in (int(first[1]) for first in map(_FIRST_TRY.fullmatch, names) if first):
            tries = found[repeat] = []
            while f"{(stem := f'{repeat}-{len(tries) + 1}')}.json" in names:
                own = [stem + suffix for suffix in _SUFFIXES if stem + suffix in names]
                tries.append([Evidence(f"{place}/{n}", _read(f"{folder}/{n}")) for n in own])
        return found

    def commit(self, assignment: Assignment, record: LaunchRecord, logs: dict[str, str]) -> None:
        """Write a launch's files, the record last: a launch without one never happened."""
        number = len(self.tries(assignment, record.repeat)) + 1
        path = self._record(assignment, record.repeat, number)
        note_launch(self.folder, launches_of(assignment), record)
        for suffix, content in logs.items():
            write_atomically(path.with_suffix(suffix), content)
        write_atomically(path, record.as_json())

    def _record(self, assignment: Assignment, repeat: int, number: int) -> Path:
        return self.folder / launches_of(assignment) / f"{repeat}-{number}.json"


def runs_in(outdir: Path) -> list[RunFolder]:
    """The runs in an output folder, oldest first."""
    headers = sorted(outdir.glob("raw/*/attempt-1/header.json"))
    return [RunFolder(header.parents[1]) for header in headers]


def committed_files(folder: Path) -> list[Path]:
    """The files in a folder, without those that a running or killed launch has under way."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith((".launch-", ".prepared-")))
        whole = (name for name in names if not (name.startswith(".") and name.endswith(".part")))
        found += [Path(parent, name) for name in whole]
    return sorted(found)


def launches_of(assignment: Assignment) -> str:
    """The folder of its launches, within the run's."""
    return f"launches/{assignment.group}/{assignment.fingerprint}"


def launches_behind(file: str) -> str:
    """That folder, from the name under which one of its files is stored."""
    return "/".join(file.split("/")[-4:-1])


def _read(path: str) -> bytes:
    with io.FileIO(path) as stream:
        return stream.readall()


def _attempt_number(header: Path) -> int:
    return int(header.parent.name.removeprefix("attempt-"))
