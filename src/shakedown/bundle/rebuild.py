"""Makes a run again from its raw files, with this Shakedown's code and none of the bundle's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from shakedown.bundle.layout import run_folder
from shakedown.config.catalogue import KNOWN_GOOD
from shakedown.config.setup import Setup
from shakedown.core.decoding import read_json
from shakedown.core.errors import InputError
from shakedown.ingest.known_good import entries_run
from shakedown.ingest.meter.alignment import meter_run_again
from shakedown.ingest.runs import imported_again
from shakedown.machine import Machine
from shakedown.measure.collect import collect_run, placed_groups, planned_attempts
from shakedown.measure.journal import RunFolder, committed_files
from shakedown.measure.outcomes import judged
from shakedown.measure.records import LaunchRecord
from shakedown.model import METERS, Evidence, Run, RunInfo
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.types import Group


def is_meter(run: RunInfo) -> bool:
    """Whether the run is a meter's log, which is derived after the run that it describes."""
    return METERS in run.site


def derived_run(claimed: RunInfo, imported: list[Evidence], folder: Path, database: Path) -> Run:
    """The run from its files and what its user said. `database` has the runs derived so far."""
    if claimed.origin == "measured":
        run = run_folder(folder, claimed)
        if not planned_attempts(run):
            raise InputError("its set-up and plan were not kept")
        return collect_run(run, finished=claimed.finished)
    if not imported:
        raise InputError("it has no raw files")
    if is_meter(claimed):
        return meter_run_again(database, claimed, imported[0])
    if KNOWN_GOOD in claimed.site:
        return entries_run(imported[0], claimed.system, claimed.labels, claimed.started)
    return imported_again(claimed, imported)


@dataclass(frozen=True)
class CountedLaunch:
    """A launch that the results rest on."""

    path: Path  # of its record
    group: Group
    machine: Machine  # its first node
    setup: Setup

    @cached_property
    def record(self) -> LaunchRecord:
        return read_json(LaunchRecord, self.path)

    @property
    def logs(self) -> dict[str, str]:
        return _logs(self.path)

    def judge(self, logs: dict[str, str]) -> LaunchRecord:
        return judged(self.record, logs, self.group, self.machine, self.setup)


def counted_launches(run: RunFolder) -> Iterator[CountedLaunch]:
    attempts = planned_attempts(run)
    for group, placed in placed_groups(attempts) if attempts else []:
        for job, assignment in placed:
            for repeat in (*range(1, group.most_launches + 1), PROFILE_REPEAT):
                if tries := run.tries(assignment, repeat):
                    first = job.machines[assignment.nodes[0]]
                    yield CountedLaunch(tries[-1], group, first, attempts[-1].header.setup)


def judged_again(run: RunFolder) -> Iterator[tuple[Path, LaunchRecord, LaunchRecord]]:
    """Each record that counts: its path, what it says, and what its logs give."""
    for launch in counted_launches(run):
        yield launch.path, launch.record, launch.judge(launch.logs)


def _logs(record: Path) -> dict[str, str]:
    return {
        path.name.removeprefix(record.stem): path.read_bytes().decode(errors="replace")
        for path in committed_files(record.parent)
        if path.name.startswith(f"{record.stem}.") and path != record
    }
