"""The nodes that a job had to start without: jobs of their own, or else the reason on record."""

from dataclasses import replace
from itertools import combinations

from shakedown.measure.assignments import definition_of
from shakedown.measure.journal import Attempt
from shakedown.measure.records import Assignment, JobRecord
from shakedown.plan.types import Job


def follow_up(attempt: Attempt, job: Job, given: list[str]) -> list[Job]:
    """The jobs that must still run, now that Slurm has given this one these nodes."""
    attempt.save(f"given-{job.name}.json", {"nodes": given})
    nodes = attempt.header.cluster.nodes
    missed = [name for name in nodes if name not in given][: max(0, job.nodes - len(given))]
    if not missed:
        return []
    if not job.is_per_node:
        why = attempt.problem(f"nodes-{job.name}") or "Slurm gave it no more"
        lost, wanted = set(missed), {*missed, *given}
        pairs = combinations((name for name in nodes if name in wanted), 2)
        links = [list(pair) for pair in pairs if lost.intersection(pair)]
        _record_missed(attempt, job, links, f"its job went on with fewer nodes, since {why}")
        return []
    jobs = [
        replace(job, name=f"{job.name}.{number}", nodes=1, hosts=[name])
        for number, name in enumerate(missed, 1)
    ]
    attempt.save(f"follow-up-{job.name}.json", jobs)
    return jobs


def record_unstarted(attempt: Attempt, job: Job, problem: str) -> None:
    """Give a node's cases the reason that its own job never measured them."""
    if job.hosts and not attempt.has(f"job-{job.name}.json"):
        _record_missed(attempt, job, [job.hosts], problem)


def _record_missed(attempt: Attempt, job: Job, places: list[list[str]], reason: str) -> None:
    places = [list(map(attempt.own_name, names)) for names in places]
    assignments = []
    for group in (group for group in attempt.plan.groups if group.id in job.groups):
        # A test of ports chooses its links among the nodes that are there.
        if group.on or group.layout.pairing:
            continue
        definition = definition_of(group, attempt.header.setup)
        missed = Assignment(group.id, definition, [], [], status="failed", reason=reason)
        assignments += [replace(missed, hosts=names) for names in places]
    attempt.save(f"job-{job.name}-missed.json", JobRecord([], {}, assignments, job.name))
