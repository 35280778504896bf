"""A run's jobs, as Slurm knows them. Their comments say whose they are."""

import getpass
import shutil
from dataclasses import dataclass

from shakedown.cluster import Cluster
from shakedown.commands import output_if_any
from shakedown.config.quantities import slurm_seconds

# Nextflow has Slurm warn a job 30 s before its limit, and Slurm may do so a minute sooner.
_WARNING_SECONDS = 120
_ENDINGS = {
    "TIMEOUT": "reached its time limit",
    "TimeLimit": "reached its time limit",
    "NODE_FAIL": "lost a node",
    "NodeDown": "lost a node",
    "OUT_OF_MEMORY": "ran out of memory",
    "OutOfMemory": "ran out of memory",
    "PREEMPTED": "was pre-empted",
}


@dataclass(frozen=True)
class SlurmJob:
    id: str
    state: str
    time_left: str
    reason: str
    comment: str


def jobs_of(owners: tuple[str, ...], *, ended_too: bool = False) -> list[SlurmJob]:
    """Slurm forgets a job some minutes after its end."""
    if not (owners and shutil.which("squeue")):
        return []
    command = ["squeue", "--noheader", "--user", getpass.getuser(), "--format=%i|%T|%L|%r|%k"]
    listing = output_if_any(command + ["--states=all"] * ended_too) or ""
    rows = (line.split("|", 4) for line in listing.splitlines())
    return [SlurmJob(*row) for row in rows if len(row) == 5 and row[4].startswith(owners)]


def why_ended(comment: str, cluster: Cluster) -> str | None:
    """Of a job that ended early, or is being ended: "was cancelled"."""
    job = next((j for j in jobs_of((comment,), ended_too=True) if j.comment == comment), None)
    if job is None:
        return None
    ending = _ENDINGS.get(job.state) or _ENDINGS.get(job.reason)
    if ending == _ENDINGS["NODE_FAIL"]:
        nodes = f"--nodes={','.join(cluster.nodes)}"
        down = output_if_any(
            ["sinfo", "--noheader", "--all", "--states=down", nodes, "--format=%N"]
        )
        return f"{ending} ({down} is down)" if down else ending
    if ending:
        return ending
    left = slurm_seconds(job.time_left) if job.time_left[:1].isdigit() else None
    if job.state != "CANCELLED" and left is not None and left <= _WARNING_SECONDS:
        return _ENDINGS["TIMEOUT"]
    return "was cancelled" if job.state in ("CANCELLED", "COMPLETING", "RUNNING") else None
