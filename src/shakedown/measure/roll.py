"""What a run's attempts say of its nodes, beside the launches that count."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from shakedown.core.decoding import read_json
from shakedown.core.hostlists import expanded
from shakedown.machine.cluster import Member
from shakedown.measure.journal import Attempt
from shakedown.measure.records import LOST, Assignment, LaunchRecord
from shakedown.model import FailedTry


def roll_of(attempts: list[Attempt]) -> list[Member]:
    """The nodes as the last attempt found them, with the names that they give themselves."""
    own_names: dict[str, str] = {}
    for attempt in attempts:
        for job in attempt.job_records():
            given = job.given
            if not given and attempt.has(name := f"given-{job.name}.json"):
                given = read_json(dict[str, list[str]], attempt.folder / name)["nodes"]
            own_names |= zip(given, (node.host for node in job.machines), strict=False)
    members = attempts[-1].header.cluster.members
    lost = _lost_nodes(attempts) if members else {}
    return [
        replace(each, probed_as=own_names.get(each.host), went_down=lost.get(each.host, []))
        for each in members
    ]


def _lost_nodes(attempts: list[Attempt]) -> dict[str, list[str]]:
    """By node, the starts of the attempts in which it went down under a job."""
    lost = defaultdict(list)
    for attempt in attempts:
        problems = "".join(attempt.problem(f"job-{job.name}") or "" for job in attempt.jobs())
        down = re.findall(r"lost a node \((\S+) is down\)", problems)
        hosts = [host for nodes in down for host in expanded(nodes)]
        aside = (item for job in attempt.job_records() for item in job.aside.items())
        for host in dict.fromkeys([*hosts, *(host for host, why in aside if why == LOST)]):
            lost[host].append(attempt.header.started)
    return lost


def failed_tries(attempts: list[Attempt], counted: list[Assignment]) -> Iterator[FailedTry]:
    """The launches that failed and were then done again, there or on other nodes."""
    current, seen = {(each.group, each.fingerprint) for each in counted}, set()
    for attempt in attempts:
        records = attempt.job_records()
        groups = attempt.groups_of(records)
        for job, assignment in ((j, a) for j in records for a in j.assignments):
            key, group = (assignment.group, assignment.fingerprint), groups[assignment.group]
            if not assignment.fingerprint or assignment.is_extra or key in seen:
                continue
            # Within one attempt, only a start-up of MPI is tried again.
            if len(attempts) == 1 and not (group.toolchain.mpi and key in current):
                continue
            seen.add(key)
            for repeat in range(1, group.most_launches + 1):
                for path in attempt.run.tries(assignment, repeat)[: -1 if key in current else None]:
                    record = read_json(LaunchRecord, path)
                    for case, outcome in zip(group.cases, record.outcomes, strict=False):
                        if outcome.status in ("failed", "invalid"):
                            what = group.benchmark, case.params, job.builds[group.build]
                            where = assignment.hosts, assignment.gpu_uuid, record.started
                            yield FailedTry(*what, *where, outcome.status, outcome.reason or "")
                            break
