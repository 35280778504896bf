"""Follows a run's Slurm jobs from the launch node, for as long as its Nextflow lives.

It says why a job waits, and shrinks or cancels one that would wait in vain. It tells Nextflow of a
job that ended without an exit file, since Nextflow cannot see jobs in a hidden partition. And it
cancels the jobs of a Nextflow that was killed, which they cannot notice from their nodes.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from shakedown.core.commands import output_if_any
from shakedown.core.errors import ShakedownError
from shakedown.core.messages import say
from shakedown.measure.journal import Attempt
from shakedown.pipeline.failures import EXPLAINED, WORTH_ANOTHER_JOB, tell_failure
from shakedown.pipeline.orphans import (
    cancel_jobs,
    nextflow_pid,
    remove_scratch,
    wait_for_nextflows_end,
)
from shakedown.pipeline.slurm_jobs import SlurmJob, ending_of, users_jobs
from shakedown.pipeline.task_commands import PREPARING, REMAINING_NODES, stage_command
from shakedown.pipeline.waiting import (
    Decision,
    Situation,
    decide,
    is_stalled,
    node_count,
    status_of,
)
from shakedown.plan.types import Job
from shakedown.probe.slurm import with_sbatch_variables
from shakedown.probe.slurm_nodes import host_names, list_nodes

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 10.0
_SETTLING_SECONDS = 10  # Slurm's reasons and states lag behind a job's start and end
_REPEAT_SECONDS = 60  # at least, between two messages about one job
_SAME_START_SECONDS = 600
_DEFAULT_WAIT_SECONDS = 600
_hosts = cache(host_names)


def start_watchdog(attempt: Attempt) -> None:
    quiet = subprocess.DEVNULL
    command = [*stage_command(attempt), "watchdog"]
    subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
    )


def watchdog(attempt: Attempt, _: str) -> None:
    watch, pause = QueueWatch(attempt), _FIRST_PAUSE
    try:
        while not wait_for_nextflows_end(pause):
            with suppress(ShakedownError):  # Slurm may answer the next time
                changed = watch.look()
                pause = _FIRST_PAUSE if changed else min(1.5 * pause, _LONGEST_PAUSE)
    except Exception as error:
        # Without this process, Nextflow would wait for a lost job for ever.
        with suppress(OSError):
            tell_failure(ShakedownError(f"cannot follow the run's jobs: {error}"))
        if pid := nextflow_pid():
            os.kill(pid, signal.SIGTERM)
    cancel_jobs((f"{attempt.owner}/",))
    remove_scratch(attempt)  # Slurm kills a cancelled job as soon as its script has ended


@dataclass(frozen=True)
class QueuedJob:
    """One of a run's jobs, as `status` shows it."""

    name: str
    id: str
    state: str
    nodes: int
    why: str  # it waits; or where it runs


def queued_jobs(attempt: Attempt) -> list[QueuedJob]:
    listing = users_jobs() or []
    ours = [j for j in listing if j.comment.startswith(f"{attempt.owner}/") and not j.has_ended]
    watch, jobs = QueueWatch(attempt, {job.id: job for job in ours}), []
    planned = watch.planned() if ours else {}
    seen = watch.situation(listing) if any(job.is_pending for job in ours) else None
    for queued in ours:
        job = planned[_name(queued)]
        why = f"{queued.node_list}, for {queued.time_left} at most"
        why = status_of(queued, job, seen) if seen and queued.is_pending else why
        state = queued.state.lower()
        jobs.append(QueuedJob(job.name, queued.id, state, node_count(queued, job), why))
    return jobs


@dataclass
class _Pending:
    since: float
    decision: Decision | None = None
    decided: float = 0.0
    told: SlurmJob | None = None
    told_at: float = 0.0


@dataclass
class QueueWatch:
    attempt: Attempt
    _live: dict[str, SlurmJob] = field(default_factory=dict)  # by Slurm's id, as are the next two
    _closed: set[str] = field(default_factory=set)
    _pending: dict[str, _Pending] = field(default_factory=dict)
    _stalled_since: float | None = None

    def look(self) -> bool:
        """Act on the queue as it is now, and return whether any of our jobs has changed state."""
        listing = users_jobs()
        if listing is None:
            return False
        ours = {job.id: job for job in listing if job.comment.startswith(f"{self.attempt.owner}/")}
        forgotten = {n: replace(job, state="FAILED") for n, job in self._live.items()}
        for job in (forgotten | ours).values():
            if job.has_ended and job.id not in self._closed:
                self._close(job)
            elif job.state == "RUNNING" and job.id not in self._closed and _name(job) != PREPARING:
                self._end_if_headless(job)
        before = {number: job.state for number, job in self._live.items()}
        self._live = {number: job for number, job in ours.items() if not job.has_ended}
        if any(job.is_pending for job in self._live.values()):
            self._attend_to_pending(listing)
        else:
            self._stalled_since = None
        return before != {number: job.state for number, job in self._live.items()}

    def _end_if_headless(self, job: SlurmJob) -> None:
        """End a job whose first node has failed, since --no-kill leaves it idle on the rest."""
        planned = self.planned()[_name(job)]
        if not planned.layers or node_count(job, planned) >= planned.nodes:
            return
        first = output_if_any(["squeue", "--noheader", "--all", f"--jobs={job.id}", "--format=%B"])
        if first in self.attempt.header.cluster.nodes and first not in _hosts(job.node_list):
            # Later jobs name their nodes, as cancelling can make Slurm take that one for idle.
            self.attempt.save(REMAINING_NODES, _hosts(job.node_list))
            self.attempt.note_problem(f"nodes-{planned.name}", f"{first} went down")
            output_if_any(["scancel", job.id])
            self._close(replace(job, state="NODE_FAIL"), f"lost a node ({first} is down)")

    def planned(self) -> dict[str, Job]:
        return {job.name: job for job in (*self.attempt.jobs(), Job(PREPARING, 1, [], 0))}

    def _attend_to_pending(self, listing: list[SlurmJob]) -> None:
        planned = self.planned()
        pending = [(job, planned[_name(job)]) for job in self._live.values() if job.is_pending]
        seen = self.situation(listing)
        if len(pending) < len(self._live) or not is_stalled(pending, seen):
            self._stalled_since = None
        elif self._stalled_since is None:
            self._stalled_since = seen.now
        seen = replace(seen, stalled_since=self._stalled_since)
        for queued, job in pending:
            state = self._pending.setdefault(queued.id, _Pending(seen.now))
            decision = decide(queued, job, seen)
            if decision is None or state.decision is None:
                state.decided = seen.now
            state.decision = decision
            if seen.now - state.since >= _SETTLING_SECONDS:
                self._tell(queued, job, seen, state)
            if decision and seen.now - state.decided >= _SETTLING_SECONDS:
                self._carry_out(decision, queued, job)
                state.decision = None

    def situation(self, listing: list[SlurmJob]) -> Situation:
        header = self.attempt.header
        settings = with_sbatch_variables(header.setup.site.slurm)
        started = [job for job in self._live.values() if job.node_list]
        held = {name for job in started for name in _hosts(job.node_list)}
        outages, busy = {}, {}
        for node in list_nodes():
            if node.outage:
                outages[node.name] = node.outage
            elif node.is_reserved and not settings.reservation:
                busy[node.name] = "reserved for others"
            elif node.is_rebooting:
                busy[node.name] = "rebooting"
            elif node.has_jobs and node.name not in held:
                busy[node.name] = "busy with another job"
        running = {job.id for job in listing if not (job.is_pending or job.has_ended)}
        return Situation(
            now=time.time(),
            nodes=header.cluster.nodes,
            outages=outages,
            busy=busy,
            user_has_running_jobs=bool(running - {os.environ.get("SLURM_JOB_ID")}),
            has_results=any(
                any(self.attempt.run.folder.glob(p)) for p in ("launches/*", "*/soak-*")
            ),
            max_wait=settings.max_wait or _DEFAULT_WAIT_SECONDS,
        )

    def _tell(self, queued: SlurmJob, job: Job, seen: Situation, state: _Pending) -> None:
        if told := state.told:
            moved = abs((queued.expected_start or 0) - (told.expected_start or 0))
            is_news = queued.reason != told.reason or moved > _SAME_START_SECONDS
            if not is_news or seen.now - state.told_at < _REPEAT_SECONDS:
                return
        say(f"{_title(queued)} is waiting as Slurm job {queued.id}: {status_of(queued, job, seen)}")
        state.told, state.told_at = queued, seen.now

    def _carry_out(self, decision: Decision, queued: SlurmJob, job: Job) -> None:
        if decision.nodes:
            update = ["scontrol", "update", f"JobId={queued.id}"]
            if output_if_any([*update, f"NumNodes={decision.nodes}-{decision.nodes}"]) is not None:
                self.attempt.note_problem(f"nodes-{job.name}", decision.why)
                say(
                    f"{_title(queued)} goes on with {decision.nodes} of its {job.nodes} nodes, "
                    f"since {decision.why}"
                )
                return
        # The job may have started since the listing.
        output_if_any(["scancel", "--state=PENDING", queued.id])
        now = next((each for each in users_jobs() or [] if each.id == queued.id), None)
        if now and now.state == "CANCELLED":
            self._close(now, f"was cancelled before it started, since {decision.why}")

    def _close(self, job: SlurmJob, ending: str | None = None) -> None:
        """Leave the exit file that Nextflow waits for, if the job has not."""
        self._closed.add(job.id)
        begun, exit_file = Path(job.folder, ".command.begin"), Path(job.folder, ".exitcode")
        # Opening for appending asks the file server, where a look might get a cached answer.
        with exit_file.open("a") as stream:
            if stream.tell():
                return
            ending = ending or ending_of(job, self.attempt.header.cluster) or _silent_end(job)
            if _name(job) == PREPARING:
                tell_failure(ShakedownError(f"the job that probes and builds {ending}"))
            elif not self.attempt.problem(f"job-{_name(job)}"):
                self.attempt.note_problem(f"job-{_name(job)}", f"its job {ending}")
            begun.touch()
            is_cut_short = job.state in ("NODE_FAIL", "TIMEOUT") and _name(job) != PREPARING
            stream.write(str(WORTH_ANOTHER_JOB if is_cut_short else EXPLAINED))


def _silent_end(job: SlurmJob) -> str:
    return (
        f"ended on {job.node_list or 'its node'} as Slurm job {job.id} and left nothing in "
        f"{job.folder}; the nodes must share that folder, which `shakedown doctor` checks"
    )


def _name(job: SlurmJob) -> str:
    return job.comment.rpartition("/")[2]


def _title(job: SlurmJob) -> str:
    return "The job that probes and builds" if _name(job) == PREPARING else f"Job {_name(job)}"
