"""The faults that a run has found, kept in words for `status`, which has no time to analyse."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from shakedown.core.decoding import read_json, write_json
from shakedown.measure.journal import Attempt
from shakedown.measure.launch_index import progress_folder

if TYPE_CHECKING:
    from shakedown.health.explanation import Explanation


@dataclass(frozen=True)
class FaultSoFar:
    hosts: list[str]
    component: str
    evidence: str
    layer: str | None = None  # whose review found it; None at the run's end


def faults_file(attempt: Attempt) -> Path:
    return progress_folder(attempt.run.folder) / f"faults-{attempt.folder.name}.json"


def note_faults(attempt: Attempt, words: "Explanation", layer: str | None = None) -> None:
    """Add a layer's faults to the earlier layers'. Those at the run's end replace them all."""
    file, faults = faults_file(attempt), map(words.fault, words.health.faults)
    found = [FaultSoFar(each.hosts, each.name, each.evidence[0], layer) for each in faults]
    earlier = read_json(list[FaultSoFar], file) if layer and file.exists() else []
    by_part = {(*each.hosts, each.component): each for each in found + earlier}
    write_json(file, list(by_part.values()))
