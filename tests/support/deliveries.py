"""Made-up fleets as if they had been measured, and verdicts on them."""

from dataclasses import replace
from pathlib import Path

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.verdicts import judge
from shakedown.acceptance.wording import reasons
from shakedown.model import Case, Launch, Run
from shakedown.store.write import store_runs


def delivered(fleet):
    dataset = fleet.dataset()
    runs = {name: replace(run, origin="measured") for name, run in dataset.runs.items()}
    return Delivery(replace(dataset, runs=runs))


def run_of(fleet, day=1, **info):
    dataset = fleet.dataset()
    cases = [
        Case(
            *(row.case_id, row.benchmark, row.program, row.params, {row.metric: row.metric_info}),
            [Launch(1, row.status, row.reason, {row.metric: row.launch_values} if row.n else {})],
            *(row.resolved, row.host, row.gpu_uuid, row.flags),
            build=row.build,
        )
        for row in dataset.results
    ]
    info = {"id": f"day-{day}", "started": f"2026-01-{day:02}T00:00:00Z"} | info
    info["benchmarks"] = {row.benchmark: row.definition for row in dataset.results}
    return Run(replace(dataset.runs["a"], origin="measured", **info), cases, dataset.machines["a"])


def stored(path, *fleets):
    """A database with a run of each fleet, a day apart."""
    store_runs(path, [run_of(fleet, day) for day, fleet in enumerate(fleets, 1)])
    return str(path)


def verdict_on(delivery, clause):
    """The verdict on one clause in YAML, and its reasons and notes."""
    criteria = parse_criteria(f"[{{{clause}}}]".encode(), Path("c.yaml"))
    acceptance = judge(criteria, delivery, "c.yaml")
    [result] = acceptance.results
    return result.verdict, " | ".join([*reasons(result, acceptance), *result.notes])
