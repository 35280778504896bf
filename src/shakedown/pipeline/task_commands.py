"""The command that runs a stage, on whichever node."""

import os

from shakedown.config.sbatch_options import request_options
from shakedown.core.paths import PROJECT, cache_dir
from shakedown.measure.journal import Attempt
from shakedown.measure.processes import OWNER
from shakedown.plan.jobs import seconds_to_request
from shakedown.plan.types import Job

PREPARING = "preparing"  # the name of the jobs that probe and build
REMAINING_NODES = "remaining-nodes.json"  # for modules/layers.nf, once a job has lost its first
_PASSED_ON = ("SHAKEDOWN_MESSAGES", "SHAKEDOWN_NEXTFLOW", "SHAKEDOWN_PYTHON")


def stage_command(attempt: Attempt) -> list[str]:
    """The words before a stage's name and argument. They rely on no inherited variable."""
    variables = {
        OWNER: attempt.owner,
        "SHAKEDOWN_RUNTIME": attempt.header.setup.options.runtime,
        "SHAKEDOWN_CACHE": str(cache_dir().parent),
    } | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    assignments = [f"{name}={value}" for name, value in variables.items()]
    return ["env", *assignments, str(PROJECT / "bin/shakedown"), "stage", str(attempt.folder)]


def slurm_request(attempt: Attempt, job: str, nodes: int, seconds: float) -> str:
    """A job's sbatch options, for Nextflow's clusterOptions."""
    cluster, settings = attempt.header.cluster, attempt.header.setup.site.slurm
    options = request_options(settings, cluster, nodes, seconds)
    return " ".join([*options, f"--comment={job_comment(attempt, job)}"])


def job_for_nextflow(attempt: Attempt, job: Job) -> dict[str, str]:
    """A measuring job's name and its request."""
    request = slurm_request(attempt, job.name, job.nodes, seconds_to_request(job))
    if job.hosts:
        request += f" --nodelist={','.join(job.hosts)}"
    if job.layers:  # it goes on without a node that fails
        request += " --no-kill"
    return {"name": job.name, "request": request}


def job_comment(attempt: Attempt, job: str) -> str:
    """The comment by which a job is found again, after Nextflow has died or lost it."""
    return f"{attempt.owner}/{job}"
