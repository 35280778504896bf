"""What a layer's results say so far: what to measure again, and which nodes to go on without."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from shakedown.acceptance.checks import GUARD_BAND
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.speeds import judge_results
from shakedown.analysis.components import Component
from shakedown.analysis.evidence import can_show_fault, is_error_count
from shakedown.analysis.ratings import ratings
from shakedown.config.catalogue import KNOWN_GOOD
from shakedown.core.errors import InputError
from shakedown.core.estimates import Estimate
from shakedown.core.messages import say
from shakedown.health.explanation import Explanation
from shakedown.health.verdict import Health, health_of
from shakedown.measure.collect import author_files, collect_run
from shakedown.measure.job import Allocation
from shakedown.measure.journal import DATABASE, Attempt, launches_behind
from shakedown.measure.records import case_key
from shakedown.model.dataset import Dataset, Result, configuration_name
from shakedown.pipeline.faults_so_far import note_faults
from shakedown.plan.types import Group
from shakedown.store.read import load_dataset, load_runs
from shakedown.store.write import store_runs

_MOST_TOLD = 10
_say_once = cache(say)  # every review sees the faults in the inventory


@dataclass(frozen=True)
class Review:
    allocation: Allocation
    layer: str
    health: Health  # of this layer's cases, and of the nodes' inventory and counters

    @cached_property
    def in_doubt(self) -> dict[str, set[str]]:
        """The launches' folders that need a second stage, each with the cases under suspicion."""
        suspects, close = list(self._suspects()), list(_close_to_known_good(self.health))
        for row, has_failed in self._against_criteria():
            (suspects if has_failed else close).append(row)
        close += [row for row in self.health.context.dataset.results if "incomplete" in row.flags]
        found = {launches_behind(row.evidence[0].name): set[str]() for row in close if row.evidence}
        for row in (row for row in suspects if row.evidence):
            found.setdefault(launches_behind(row.evidence[0].name), set()).add(case_key(row.params))
        return found

    @property
    def spoilers(self) -> dict[int, str]:
        """The nodes that would spoil others' work. A fault that all share singles out none."""
        positions = {self.allocation.machines[node].host: node for node in self.allocation.active}
        nodes_with = defaultdict(set)
        for fault in self.health.faults:
            hosts = fault.component.hosts
            if len(hosts) == 1 and hosts[0] in positions and fault.component.kind != "storage":
                for symptom in (each for each in fault.symptoms if each.spoils_others):
                    nodes_with[symptom.kind, symptom.benchmark].add(positions[hosts[0]])
        nodes = {n for own in nodes_with.values() if len(own) < len(positions) for n in own}
        nodes = nodes if len(nodes) < len(positions) else set()
        return dict.fromkeys(sorted(nodes), f"found faulty in the layer '{self.layer}'")

    def tell(self) -> None:
        """Say which faults this layer has shown."""
        words, active = Explanation(self.health), self.allocation.active
        hosts = {self.allocation.machines[node].host for node in active}
        note_faults(self.allocation.attempt, words, self.layer)
        new = [f for f in self.health.faults if hosts.issuperset(f.component.hosts)]
        for fault in map(words.fault, new[:_MOST_TOLD]):
            place = words.place(fault.system, fault.hosts)
            _say_once(f"Fault in {place}, {fault.name}: {fault.evidence[0]}")
        if len(new) > _MOST_TOLD:
            _say_once(f"And {len(new) - _MOST_TOLD:,} more faults")

    def _suspects(self) -> Iterator[Result]:
        """The rows against the faulty parts, without the peers' that they are compared with."""
        for fault in self.health.faults:
            for symptom in (*fault.symptoms, *fault.effects):
                yield from (row for row in symptom.rows if _is_of(row, fault.component))

    def _against_criteria(self) -> Iterator[tuple[Result, bool]]:
        """The results that fail the study's criteria, and those that are too close to tell."""
        attempt, dataset = self.allocation.attempt, self.health.context.dataset
        name = attempt.header.setup.study.report.criteria
        for file in (file for file in author_files(attempt) if file.name == name):
            with suppress(InputError):  # the report will say that a unit does not fit
                clauses = parse_criteria(file.content, Path(file.name)).clauses
                delivery = Delivery(dataset, health=self.health)
                results = (
                    judge_results(0, one, delivery) for one in clauses if not one.requirement
                )
                for check in (check for result in results for check in result.checks):
                    if len(check.rows) == 1 and can_show_fault(check.row, dataset):
                        if not is_error_count(check.row) and is_close(check.estimate, check.bound):
                            yield check.row, False
                        elif check.margin < 0:
                            yield check.row, True


def review_of(allocation: Allocation, layer: str, groups: list[Group]) -> Review:
    """The review of these groups' results in the journal.

    Earlier runs have no part in it, except that a retest holds its nodes against the sound ones.
    """
    allocation.counters.take()
    attempt, names = allocation.attempt, {group.id for group in groups}
    with tempfile.TemporaryDirectory(dir=allocation.launcher.staging) as folder:
        database = Path(folder, DATABASE)
        store_runs(database, [collect_run(attempt.run, finished=False, groups=names)])
        dataset = _with_known_good(load_dataset(database), attempt)
    if retest := attempt.header.setup.retest:
        dataset = _with_sound_nodes(dataset, attempt, {*retest.hosts, *retest.avoided})
    return Review(allocation, layer, health_of(dataset))


def _with_known_good(dataset: Dataset, attempt: Attempt) -> Dataset:
    """The dataset with the entries that the results' database holds."""
    database = attempt.run.outdir / DATABASE
    runs = load_runs(database) if database.exists() else []
    known = {run.id: run for run in runs if run.site.get(KNOWN_GOOD) and run.id not in dataset.runs}
    return replace(dataset, runs=known | dataset.runs)


def _with_sound_nodes(dataset: Dataset, attempt: Attempt, unsound: set[str]) -> Dataset:
    """The dataset with the other nodes' earlier values of its benchmarks."""
    run, benchmarks = dataset.runs[attempt.run.id], {row.benchmark for row in dataset.results}
    system = configuration_name(run.system, run.labels)
    stored = load_dataset(attempt.run.outdir / DATABASE).of_systems([system])
    name = stored.attendance[system].name
    unsound = set(map(name, unsound))
    rows = [
        row
        for row in stored.latest().results
        if row.status == "ok" and row.run != run.id and row.benchmark in benchmarks
        if (row.is_on_one_node or row.kind == "link") and unsound.isdisjoint(map(name, row.nodes))
    ]
    used = {row.run for row in rows}
    runs = {
        each.id: replace(each, failed_tries=[]) for each in stored.runs.values() if each.id in used
    }
    machines = {
        each: [node for node in stored.machines.get(each, []) if name(node.host) not in unsound]
        for each in runs
    }
    return Dataset(runs | dataset.runs, rows + dataset.results, machines | dataset.machines)


def _is_of(row: Result, part: Component) -> bool:
    is_on_node = not (part.hosts and row.nodes) or not set(part.hosts).isdisjoint(row.nodes)
    names_gpus = part.kind in ("gpu", "gpu-links") and part.ids and row.gpus_named
    return is_on_node and not (names_gpus and set(part.ids).isdisjoint(row.gpus_named))


def _close_to_known_good(health: Health) -> Iterator[Result]:
    for one in ratings(health.context):
        found = Estimate(one.row.value or 0, one.row.ci_low, one.row.ci_high)
        if one.limit and is_close(found, one.limit.value):
            yield one.row


def is_close(found: Estimate, limit: float) -> bool:
    """Whether the launches so far cannot tell on which side of the limit the value is."""
    if found.low is None or found.high is None:
        return abs(found.value - limit) < GUARD_BAND * abs(found.value)
    return found.low < limit < found.high
