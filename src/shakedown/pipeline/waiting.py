"""What to do about a job that is waiting in Slurm's queue. Pure, given the queue and the nodes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from shakedown.core.wording import duration, listing
from shakedown.pipeline.slurm_jobs import SlurmJob
from shakedown.plan.types import Job

# Slurm's reasons for a job that breaks a rule by itself, or whose budget is spent. InvalidAccount
# is not one: a Slurm without accounting shows it for jobs that then run.
_PERMANENT = re.compile(
    r"\w+(PerJob|PerJobLimit|PerNode)|QOSMin\w+|\w+Grp(?!\w*Run)\w+Minutes(Limit)?|\w+GrpWallLimit"
    r"|Partition(Config|NodeLimit|TimeLimit|Inactive)|BadConstraints|MaxMemPerLimit|InvalidQOS"
    r"|(Account|QOS)NotAllowed|DependencyNeverSatisfied|Reservation(Deleted|Invalid)"
)
_PER_USER = re.compile(r"\w+PerUser(Limit)?|AssocMaxJobsLimit")


@dataclass(frozen=True)
class Situation:
    """The cluster and the run at one moment."""

    now: float
    nodes: list[str]  # the run's
    outages: Mapping[str, str] = field(default_factory=dict)  # by node: "drained (bad DIMM)"
    busy: Mapping[str, str] = field(default_factory=dict)  # by node, with work that is not ours
    user_has_running_jobs: bool = False  # other than the one that the run was started from
    has_results: bool = False
    stalled_since: float | None = None  # from when the run has waited only for busy nodes
    max_wait: float = 0.0


@dataclass(frozen=True)
class Decision:
    """A decision to go on with fewer nodes or, with none, to cancel."""

    nodes: int
    why: str


def decide(queued: SlurmJob, job: Job, seen: Situation) -> Decision | None:
    """What to do about the job, or None if it should go on waiting."""
    wanted, asked = job.hosts or seen.nodes, node_count(queued, job)
    up = [name for name in wanted if name not in seen.outages]
    free = [name for name in up if name not in seen.busy]
    fewest = job.fewest_nodes or asked
    if len(up) < asked:
        why = _described(wanted, seen.outages)
        return Decision(len(up), why) if len(up) >= fewest else Decision(0, why)
    if _PERMANENT.fullmatch(queued.reason) or (
        _PER_USER.fullmatch(queued.reason) and not seen.user_has_running_jobs
    ):
        return Decision(0, f"Slurm would never start it ({queued.reason})")
    if not waits_for_nodes(queued, job, seen):
        return None
    busy, can_shrink = _described(up, seen.busy), len(free) >= fewest
    if can_shrink and job.is_per_node:  # nothing is lost, since the others get jobs of their own
        return Decision(len(free), busy)
    if not _is_overdue(queued, seen):
        return None
    if can_shrink:
        return Decision(len(free), busy)
    if not seen.has_results:  # so no report is being held up
        return None
    limit = f"it could not start within slurm.max_wait ({duration(seen.max_wait)})"
    return Decision(0, f"{busy}, and {limit}")


def waits_for_nodes(queued: SlurmJob, job: Job, seen: Situation) -> bool:
    """Whether particular busy nodes keep it out. Otherwise it is only waiting for its turn."""
    up = [name for name in job.hosts or seen.nodes if name not in seen.outages]
    busy = [name for name in up if name in seen.busy]
    needs_all = node_count(queued, job) >= len(up)
    return needs_all and bool(busy) and (bool(job.hosts) or len(busy) < len(up))


def is_stalled(pending: list[tuple[SlurmJob, Job]], seen: Situation) -> bool:
    """Whether only particular busy nodes hold these jobs up. One that fits may be behind them."""
    free = sum(name not in seen.outages and name not in seen.busy for name in seen.nodes)
    return all(
        waits_for_nodes(queued, job, seen) or node_count(queued, job) <= free
        for queued, job in pending
    )


def status_of(queued: SlurmJob, job: Job, seen: Situation) -> str:
    """Slurm's reason, the nodes that are in the way, and the expected start."""
    parts = [queued.reason]
    if waits_for_nodes(queued, job, seen):
        parts.append(_described(job.hosts or seen.nodes, seen.busy))
    if start := queued.expected_start:
        when = f"{datetime.fromtimestamp(start):%Y-%m-%d %H:%M}"
        parts.append(f"expected to start at {when}, in {duration(max(0, start - seen.now))}")
    else:
        parts.append("Slurm has no expected start yet")
    return "; ".join(parts)


def node_count(queued: SlurmJob, job: Job) -> int:
    """What it asks for now, which is less than planned once it has been shrunk."""
    return int(queued.node_count) if queued.node_count.isdigit() else job.nodes


def _is_overdue(queued: SlurmJob, seen: Situation) -> bool:
    if seen.stalled_since is None:
        return False
    return max(seen.now, queued.expected_start or 0) > seen.stalled_since + seen.max_wait


def _described(names: Iterable[str], states: Mapping[str, str]) -> str:
    """The nodes' states in words, such as "n2 and n3 are busy; n7 is reserved"."""
    by_state = defaultdict(list)
    for name in names:
        if name in states:
            by_state[states[name]].append(name)
    return "; ".join(
        f"{listing(own)} {'is' if len(own) == 1 else 'are'} {state}"
        for state, own in by_state.items()
    )
