"""The soak's jobs: which is next, once one has ended in whatever way, and what each does."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from shakedown.core.commands import output_if_any
from shakedown.core.errors import ShakedownError
from shakedown.core.hostlists import abbreviated
from shakedown.core.messages import say
from shakedown.measure.agent_client import Nodes
from shakedown.measure.job import allocation_of
from shakedown.measure.journal import Attempt
from shakedown.measure.mpi_start import agent_commands, on_host
from shakedown.measure.records import JobRecord
from shakedown.measure.remaining_nodes import set_aside
from shakedown.measure.soak_log import named_as_lost, tally_of
from shakedown.measure.soak_rounds import Rounds
from shakedown.model import SOAK
from shakedown.pipeline.task_commands import stage_command
from shakedown.plan.durations import TIMED_FACTOR
from shakedown.plan.jobs import seconds_to_request, usable_steps
from shakedown.plan.soak import JOB_PREFIX, soak_job
from shakedown.plan.types import Group, Job
from shakedown.probe.slurm_nodes import list_nodes

_MOST_IDLE_JOBS = 4  # in a row that add no time; Slurm takes minutes to find a node dead
_ENDING_SECONDS = 100  # Slurm may signal a job this long before its limit
_ASKED_AT_ONCE = 32


def next_soak_job(attempt: Attempt, number: int) -> Job | None:
    """The attempt's job of this number, or None if the soak is over or cannot go on."""
    soak, cluster = attempt.plan.soak, attempt.header.cluster
    jobs = {job.name: job for job in attempt.jobs()}
    if (name := f"{JOB_PREFIX}{number}") in jobs or not soak:
        return jobs.get(name)
    tally, last = tally_of(attempt.run.attempts()), f"{JOB_PREFIX}{number - 1}"
    left, problem = soak.seconds - tally.seconds, attempt.problem(f"job-{last}") or ""
    idle = number - 1 - tally.useful_job
    # A resumed run always has a first job, since only that can see whether its nodes have changed.
    if number > 1 and (left <= 0 or idle >= _MOST_IDLE_JOBS):
        return None
    if any(attempt.problem(f"job-{each}") == "its job was cancelled" for each in jobs):
        return None
    aside = set_aside(attempt)
    wanted = [name for name in soak.nodes if name not in aside]
    down, busy = _states(attempt, wanted)
    hosts = [name for name in wanted if name not in down]
    if idle:  # so try without those that kept the last job from starting
        hosts = [name for name in hosts if name not in (*busy, *named_as_lost(problem))] or hosts
    if not hosts:
        attempt.note_problem(SOAK, "no node was left for it")
        return None
    job = soak_job(number, max(left, 1), soak.groups, len(hosts), cluster)
    job = replace(job, hosts=hosts)
    attempt.save(f"follow-up-{name}.json", [job])
    without = [name for name in soak.nodes if name not in hosts]
    say(f"Soak, job {number}" + (f", without {abbreviated(without)}" if without else ""))
    return job


def _states(attempt: Attempt, names: list[str]) -> tuple[dict[str, str], set[str]]:
    """Of these nodes, those that are out of service, with the reason, and those that are busy."""
    cluster, site = attempt.header.cluster, attempt.header.setup.site
    if cluster.kind == "slurm" and names:
        nodes = [node for node in list_nodes() if node.name in set(names)]
        down = {n.name: n.outage or "rebooting" for n in nodes if n.outage or n.is_rebooting}
        return down, {node.name for node in nodes if node.has_jobs}
    asked = names if cluster.kind == "hosts" else []
    with ThreadPoolExecutor(_ASKED_AT_ONCE) as pool:
        answers = pool.map(lambda name: output_if_any(on_host(name, ["true"], site)), asked)
    silent = (name for name, answer in zip(asked, answers, strict=True) if answer is None)
    return dict.fromkeys(silent, "not answering"), set()


def soak_in(attempt: Attempt, job: Job, names: list[str]) -> bool:
    """Soak on the job's nodes for as long as it should, and return whether the time is full."""
    cluster, site = attempt.header.cluster, attempt.header.setup.site
    begun, tally = time.monotonic(), tally_of(attempt.run.attempts())
    agents = agent_commands(cluster, site, names, [*stage_command(attempt), "agent"])
    record = JobRecord([], {}, [], job.name)
    with Nodes(names, agents) as nodes, allocation_of(attempt, job, nodes, record) as held:
        rounds = Rounds(held.launcher, job.name, names, tally)
        run_rounds(attempt, job, rounds, held.counters.take, lambda: time.monotonic() - begun)
    return rounds.is_full


def run_rounds(
    attempt: Attempt,
    job: Job,
    rounds: Rounds,
    after_round: Callable[[], None],
    elapsed: Callable[[], float],
) -> None:
    """Run rounds until the job's time is over, or a node is back that only a new job can take."""
    cluster, aside = attempt.header.cluster, set_aside(attempt)
    allowed = min(seconds_to_request(job), cluster.time_limit or math.inf)
    awaited = {name for name in rounds.soak.nodes if name not in aside} - set(rounds.names)
    # With those that an earlier attempt soaked, and that this one has had to leave out.
    absent = sorted(awaited | (rounds.tally.fingerprints.keys() - set(rounds.names)))

    def has_time(group: Group) -> bool:
        needed = TIMED_FACTOR * group.launch_seconds + min(_ENDING_SECONDS, allowed / 2)
        has_steps = rounds.steps < usable_steps(cluster)
        return cluster.kind != "slurm" or (elapsed() + needed < allowed and has_steps)

    def goes_on() -> bool:
        after_round()
        with suppress(ShakedownError):  # Slurm may answer the next time
            down, busy = _states(attempt, absent)
            rounds.down = list(down)
            return awaited <= {*down, *busy}
        return True

    rounds.begin(_states(attempt, absent)[0], aside)
    rounds.run(has_time, goes_on)
