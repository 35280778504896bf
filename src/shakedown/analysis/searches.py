"""The searches for a culprit whose conclusions still stand."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from shakedown.model import Params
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
                if (row.configuration, row.benchmark, row.kind)
                == (system, search.benchmark, "performance")
                and _work(row.params) == _work(search.params)
                and len(row.nodes) > 1
            ]
            rows = [row for row in alike if (row.run, row.params) == (run.id, search.params)]
            is_shown = any(row.run == run.id for row in dataset.history)
            if not is_shown or any(row.excluded for row in rows):
                continue
            later = (row for row in alike if dataset.ages[row.run] > age and row.status == "ok")
            passes = [set(row.nodes) for row in later]
            evidence = Evidence(search)
            conclusion = conclusion_of(evidence)
            named = [one for one in conclusion.named if _stands(one, present, passes)]
            if named or (rows and not conclusion.named and not passes):
                yield Traced(system, rows, evidence, replace(conclusion, named=named))


def _work(params: Params) -> Hashable:
    return frozenset(item for item in params.items() if item[0] not in _COUNTS)


def _stands(suspect: Suspect, present: set[str], passes: list[set[str]]) -> bool:
    """Uplinks are cleared only by a launch that crossed them."""
    hosts = present.intersection(suspect.hosts)
    must_leave = suspect.kind in ("uplinks", "set")
    return bool(hosts) and not any(hosts < own if must_leave else hosts <= own for own in passes)
