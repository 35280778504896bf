"""The searches for a culprit whose conclusions still stand."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.dimensions import grouped
from shakedown.model import FEWER_NODES, Params
from shakedown.model.dataset import Dataset, Result, configuration_name
from shakedown.search.conclusion import Conclusion, conclusion_of
from shakedown.search.evidence import Evidence, Suspect

_COUNTS = ("nodes", "gpus", "ranks")


@dataclass(frozen=True)
class Traced:
    system: str
    rows: list[Result]  # of the case on the whole machine
    evidence: Evidence
    conclusion: Conclusion


def traced(dataset: Dataset) -> Iterator[Traced]:
    """Each search, without the parts that were retired or have since passed the same work."""
    for run in dataset.runs.values():
        system, age = configuration_name(run.system, run.labels), dataset.ages[run.id]
        present = {machine.host for machine in dataset.machines.get(run.id, [])}
        for search in run.searches:
            alike = [
                row
                for row in dataset.history
                if (row.configuration, row.benchmark) == (system, search.benchmark)
                and row.kind in ("performance", "link")
                and _work(row.params, *row.definition.endpoints) == _work(search.params)
                and len(row.nodes) > 1
            ]
            rows = [row for row in alike if (row.run, row.params) == (run.id, search.params)]
            is_shown = any(row.run == run.id for row in dataset.history)
            if not is_shown or any(row.excluded for row in rows):
                continue
            later = (row for row in alike if dataset.ages[row.run] > age and row.status == "ok")
            passes = [_nodes_in(own, dataset) for own in grouped(later, _launch).values()]
            evidence = Evidence(search)
            conclusion = conclusion_of(evidence)
            named = [one for one in conclusion.named if _stands(one, present, passes)]
            if named or (rows and not conclusion.named and not passes):
                yield Traced(system, rows, evidence, replace(conclusion, named=named))


def _launch(row: Result) -> Hashable:
    return row.run, tuple(row.evidence[:1]) or row.case_id


def _nodes_in(launch: list[Result], dataset: Dataset) -> set[str]:
    """The nodes of a launch. In a bisection of an odd number, one has no link to show for it."""
    first, hosts = launch[0], {host for row in launch for host in row.nodes}
    retested = dataset.attendance[first.configuration].retested(dataset.runs[first.run])
    is_whole = first.has("bisection") and FEWER_NODES not in first.flags
    return hosts | retested if is_whole else hosts


def _work(params: Params, *ends: str) -> Hashable:
    return frozenset(item for item in params.items() if item[0] not in (*_COUNTS, *ends))


def _stands(suspect: Suspect, present: set[str], passes: list[set[str]]) -> bool:
    """Uplinks are cleared only by a launch that crossed them."""
    hosts = present.intersection(suspect.hosts)
    must_leave = suspect.kind in ("uplinks", "set")
    return bool(hosts) and not any(hosts < own if must_leave else hosts <= own for own in passes)
