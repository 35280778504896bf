"""Ends and removes what an interrupted run has left."""

import math
import os
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

from shakedown.core.commands import output_if_any
from shakedown.core.messages import say
from shakedown.measure.journal import Attempt, RunFolder
from shakedown.measure.processes import end_owned
from shakedown.pipeline.slurm_jobs import jobs_of

_CANCELLING_SECONDS = 120


def end_orphans(runs: list[RunFolder]) -> None:
    owners = tuple(f"{run.id}/" for run in runs)
    cancel_jobs(owners)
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


def nextflow_pid() -> int | None:
    """The Nextflow that started this process, if that runs on this node."""
    pid, _, host = os.environ.get("SHAKEDOWN_NEXTFLOW", "").partition("@")
    return int(pid) if host == socket.gethostname() and Path("/proc", pid).exists() else None


def process_mark(pid: object) -> str:
    """A process's id with its start, which no later one shares; empty if it has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return "" if fields[0] == "Z" else f"{pid}:{fields[19]}"
    return ""


def wait_for_nextflows_end(seconds: float = math.inf) -> bool:
    """Wait that long at most for the Nextflow on this node, and return whether it has ended."""
    deadline, pid = time.monotonic() + seconds, nextflow_pid()
    while process_mark(pid):
        if time.monotonic() >= deadline:
            return False
        time.sleep(1)
    return True


def cancel_jobs(owners: tuple[str, ...]) -> None:
    if jobs := [job.id for job in jobs_of(owners)]:
        output_if_any(["scancel", *jobs])
        say(f"Cancelled the jobs that the interrupted run had left: {', '.join(jobs)}")
        deadline = time.monotonic() + _CANCELLING_SECONDS
        while jobs_of(owners) and time.monotonic() < deadline:
            time.sleep(1)
