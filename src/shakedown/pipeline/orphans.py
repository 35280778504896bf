"""Ends what an interrupted run left running, before the run is resumed."""

import getpass
import shutil
import time

from shakedown.commands import output_if_any
from shakedown.measure.journal import RunFolder
from shakedown.measure.processes import end_owned
from shakedown.messages import say

_CANCELLING_SECONDS = 120


def end_orphans(runs: list[RunFolder]) -> None:
    owners = tuple(f"{run.id}/" for run in runs)
    if jobs := _slurm_jobs(owners):
        say(f"Cancelling the jobs that the interrupted run had left: {', '.join(jobs)}")
        output_if_any(["scancel", *jobs])
        deadline = time.monotonic() + _CANCELLING_SECONDS
        while _slurm_jobs(owners) and time.monotonic() < deadline:
            time.sleep(1)
    if ended := end_owned(lambda owner: owner.startswith(owners)):
        say(f"Ended {ended} processes that the interrupted run had left")


def _slurm_jobs(owners: tuple[str, ...]) -> list[str]:
    if not (owners and shutil.which("squeue")):
        return []
    listing = output_if_any(["squeue", "--noheader", "--user", getpass.getuser(), "--format=%i %k"])
    jobs = (line.partition(" ") for line in (listing or "").splitlines())
    return [job for job, _, comment in jobs if comment.startswith(owners)]
