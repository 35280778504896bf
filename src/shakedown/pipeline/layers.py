"""Works through a study's layers in one allocation, and goes on without the nodes that fail one.

A job also takes up what the jobs before it left undone, so the layers keep their order however
one of them ended.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import compress

from shakedown.config.study import INVENTORY
from shakedown.core.messages import say
from shakedown.core.wording import counted
from shakedown.measure.agent_client import LostContactError, Nodes
from shakedown.measure.job import Allocation, allocation_of
from shakedown.measure.journal import Attempt, launches_of
from shakedown.measure.mpi_start import agent_commands
from shakedown.measure.progress import tell_aside
from shakedown.measure.records import LOST, Assignment, JobRecord
from shakedown.measure.remaining_nodes import place_layer
from shakedown.pipeline.culprits import with_culprits
from shakedown.pipeline.review import Review, review_of
from shakedown.pipeline.task_commands import stage_command
from shakedown.plan.types import Group, Job

_MOST_ASKED = 64  # nodes at once
_MOST_UNEXPLAINED = 2  # losses of contact after which every node answers


def measure_layers(attempt: Attempt, job: Job, names: list[str]) -> None:
    """Measure a job of a study with layers, on the nodes that it was given and does not lose."""
    lost: list[str] = []
    unexplained = 0
    while True:
        earlier = sorted(attempt.job_records(), key=lambda record: record.turn)
        record = _next_turn(attempt, job, names, lost, earlier)
        try:
            with (
                _agents(attempt, names) as nodes,
                allocation_of(attempt, job, nodes, record) as held,
            ):
                return _work_through(held, earlier)
        except LostContactError:
            say("Lost contact with a node; asking each in turn")
            with ThreadPoolExecutor(_MOST_ASKED) as pool:
                answers = list(pool.map(partial(_answers, attempt), names))
            unexplained += all(answers)
            if not any(answers) or unexplained > _MOST_UNEXPLAINED:
                raise
            lost += (name for name, is_there in zip(names, answers, strict=True) if not is_there)
            names = list(compress(names, answers))


def _agents(attempt: Attempt, names: list[str]) -> Nodes:
    cluster, site = attempt.header.cluster, attempt.header.setup.site
    return Nodes(names, agent_commands(cluster, site, names, [*stage_command(attempt), "agent"]))


def _answers(attempt: Attempt, name: str) -> bool:
    try:
        with _agents(attempt, [name]) as node:
            node.ask("probe", [0])
    except LostContactError:
        return False
    return True


def _next_turn(
    attempt: Attempt, job: Job, names: list[str], lost: list[str], earlier: list[JobRecord]
) -> JobRecord:
    """The record to start from. A node that is missing, or has missed a layer, stays out."""
    last = earlier[-1] if earlier else JobRecord([], {}, [])
    held = {*names, *lost}
    missing = [
        name for name in last.given or job.hosts or attempt.header.cluster.nodes if name not in held
    ]
    missing = missing if earlier else missing[: max(0, job.nodes - len(held))]
    why = attempt.problem(f"nodes-{job.name}") or "Slurm gave it no more"
    aside = dict.fromkeys(missing, f"not available ({why})") | dict.fromkeys(lost, LOST)
    late = (name for name in names if earlier and name not in last.given)
    aside |= dict.fromkeys(late, "not there for the earlier layers")
    tell_aside({name: why for name, why in aside.items() if name not in last.aside})
    return JobRecord([], {}, [], job.name, last.turn + 1, names, aside | last.aside, last.done)


def _work_through(allocation: Allocation, earlier: list[JobRecord]) -> None:
    plan, job, layers = allocation.attempt.plan, allocation.job, defaultdict(list)
    jobs = plan.jobs[: [each.name for each in plan.jobs].index(job.name) + 1]
    due = {name for each in jobs for name in each.groups} - set(allocation.record.done)
    for group in (group for group in plan.groups if group.id in due):
        layers[group.layer].append(group)
    allocation.save()
    if layers and not allocation.record.done and INVENTORY not in layers:
        _take_inventory(allocation, next(iter(layers.values())))
    for layer, groups in layers.items():
        say(f"Layer {layer}, on {counted(len(allocation.active), 'node')}")
        _measure_layer(allocation, layer, groups, earlier)
        ended = (group.id for group in groups if job.makes(group, group.repeats))
        allocation.save(done=[*allocation.record.done, *ended])


def _take_inventory(allocation: Allocation, following: list[Group]) -> None:
    say(f"Layer {INVENTORY}, on {counted(len(allocation.active), 'node')}")
    review = review_of(allocation, INVENTORY, [])
    review.tell()
    # Alone, a faulty node spoils nothing and may show more faults. The next review sees it again.
    if any(group.layout.nodes > 1 for group in following):
        allocation.set_aside(review.spoilers)


def _measure_layer(
    allocation: Allocation, layer: str, due: list[Group], earlier: list[JobRecord]
) -> None:
    while due and (active := allocation.active):
        groups, assignments = place_layer(allocation, due, earlier)
        allocation.work_through(groups, assignments, f"{layer} ")
        if allocation.active != active:
            continue
        review = review_of(allocation, layer, [*due, *groups])
        if _measure_again(allocation, groups, assignments, review):
            review = review_of(allocation, layer, [*due, *groups])
        review = with_culprits(allocation, groups, review)
        review.tell()
        allocation.set_aside(review.spoilers)
        # What those nodes made fail is tried without them.
        due = [g for g in due if g.layout.nodes > 1] if allocation.active != active else []


def _measure_again(
    allocation: Allocation, groups: list[Group], assignments: list[Assignment], review: Review
) -> bool:
    """The second stage, and whether there was one. Its launches add to the first stage's."""
    ended = (group for group in groups if allocation.job.makes(group, group.repeats))
    capped = {group.id for group in ended if group.max_repeats > group.repeats}
    chosen = defaultdict(list)
    for each in allocation.in_service(assignments):
        if each.group in capped and (place := launches_of(each)) in review.in_doubt:
            suspects = sorted({*each.suspects, *review.in_doubt[place]})
            chosen[each.group].append(replace(each, suspects=suspects))
    if not chosen:
        return False
    again = [group for group in groups if group.id in chosen]
    marked = {launches_of(each): each for own in chosen.values() for each in own}
    recorded = allocation.record.assignments
    allocation.save(assignments=[marked.get(launches_of(each), each) for each in recorded])
    for number, group in enumerate(again, 1):
        label, by_failure = f"{group.layer} again {number}/{len(again)}", defaultdict(list)
        for each in allocation.in_service(chosen[group.id]):
            by_failure[allocation.failed_repeat(group, each)].append(each)
        live = by_failure.pop(None, [])
        for failed, own in by_failure.items():  # the failure stands, whatever this one gives
            allocation.launch(group, (failed or 0) + 1, allocation.in_service(own), label)
        for repeat in range(group.repeats + 1, group.max_repeats + 1):
            live = allocation.in_service(live)
            records = allocation.launch(group, repeat, live, label)
            live = [each for each, made in zip(live, records, strict=True) if made.has_figures]
    return True
