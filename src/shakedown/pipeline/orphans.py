"""Ends and removes what an interrupted run has left."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from shakedown.commands import output_if_any
from shakedown.measure.journal import Attempt, RunFolder
from shakedown.measure.processes import end_owned
from shakedown.messages import say
from shakedown.pipeline.invoking import stage_command
from shakedown.pipeline.slurm_jobs import jobs_of

_CANCELLING_SECONDS = 120


def end_orphans(runs: list[RunFolder]) -> None:
    owners = tuple(f"{run.id}/" for run in runs)
    _cancel_jobs(owners)
    if ended := end_owned(lambda owner: owner.startswith(owners)):
        say(f"Ended {ended} processes that the interrupted run had left")
    for run in runs:
        for attempt in run.attempts():
            remove_scratch(attempt)
        for part in run.folder.glob("launches/*/*/.*.part"):
            part.unlink(missing_ok=True)


def remove_scratch(attempt: Attempt) -> None:
    """The hidden files of an attempt, which a job that was killed could not remove."""
    for path in attempt.folder.glob(".*"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def start_watchdog(attempt: Attempt) -> None:
    """A killed Nextflow cannot cancel its jobs, and from their nodes they cannot see it die."""
    quiet = subprocess.DEVNULL
    command = [*stage_command(attempt), "watchdog"]
    subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
    )


def watchdog(attempt: Attempt, _: str) -> None:
    if wait_for_nextflows_end():
        _cancel_jobs((f"{attempt.owner}/",))


def wait_for_nextflows_end() -> bool:
    """False at once, if this process cannot see the Nextflow that started it."""
    pid, _, host = os.environ.get("SHAKEDOWN_NEXTFLOW", "").partition("@")
    if host != socket.gethostname() or not Path("/proc", pid).exists():
        return False
    with suppress(OSError):
        while Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[0] != "Z":
            time.sleep(1)
    return True


def _cancel_jobs(owners: tuple[str, ...]) -> None:
    if jobs := [job.id for job in jobs_of(owners)]:
        output_if_any(["scancel", *jobs])
        say(f"Cancelled the jobs that the interrupted run had left: {', '.join(jobs)}")
        deadline = time.monotonic() + _CANCELLING_SECONDS
        while jobs_of(owners) and time.monotonic() < deadline:
            time.sleep(1)
